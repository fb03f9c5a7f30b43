{#- The tables that the user may see in `schemas`, their keys, and the tables that refer to those keys. -#}
{% macro probe_catalog(catalog, schemas) %}
  {%- set views = catalog ~ '.information_schema' -%}
  {%- set tables -%}
    select table_schema, table_name from {{ views }}.tables where lower(table_schema) in ({{ schemas }})
  {%- endset -%}
  {%- set keys -%}
    select table_schema, table_name, constraint_name
    from {{ views }}.table_constraints
    where lower(table_schema) in ({{ schemas }}) and constraint_type <> 'CHECK'
  {%- endset -%}
  {%- set references -%}
    select parent.table_schema, parent.table_name, child.table_schema, child.table_name
    from {{ views }}.referential_constraints link
    join {{ views }}.table_constraints child
      on child.constraint_schema = link.constraint_schema and child.constraint_name = link.constraint_name
    join {{ views }}.table_constraints parent
      on parent.constraint_catalog = link.unique_constraint_catalog
      and parent.constraint_schema = link.unique_constraint_schema
      and parent.constraint_name = link.unique_constraint_name
    where lower(parent.table_schema) in ({{ schemas }})
  {%- endset -%}
  {%- do probe_skip_cache() -%}
  {%- do probe_query('tables', tables) -%}
  {%- do probe_query('keys', keys) -%}
  {%- do probe_query('references', references) -%}
{% endmacro %}


{#- A plan without a scan is suspect only if the table has rows to check. -#}
{% macro probe_key(test, table, columns) %}
  {%- set filter = rely_fix_quote(columns) | join(' is not null and ') ~ ' is not null' -%}
  {%- do probe_test(test) -%}
  {%- do probe_query('any', 'select 1 from ' ~ table ~ ' where ' ~ filter ~ ' limit 1') -%}
{% endmacro %}
