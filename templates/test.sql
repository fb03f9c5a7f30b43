{{ config(severity='error', error_if='!= 0', warn_if='!= 0', fail_calc='count(*)', enabled=true<% if needs_limit %>, limit=1000<% endif %><% if group %>, group=<< group >><% endif %>) }}
<% if parent -%>
{# Databricks trusts this RELY foreign key without checking it. Each row returned is an orphan. #}
{{ rely_fix_orphans(<< relation >>, << columns >>, << parent >>, << parent_columns >>) }}
<%- else -%>
{# Databricks trusts this RELY key without checking it. Each row returned is a duplicated key. #}
{{ rely_fix_duplicate_keys(<< relation >>, << columns >>) }}
<%- endif %>
