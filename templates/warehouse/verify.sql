{#- The scratch table with this role. Its name is that of the model that would build it. -#}
{% macro probe_table(role) %}
  {{- return(api.Relation.create(target.database, target.schema, probe_prefix() ~ role)) -}}
{% endmacro %}


{#- A target schema that is missing is made here, and is then ours to drop. -#}
{% macro probe_schema() %}
  {%- set schemas = dbt.run_query('show schemas in ' ~ adapter.quote(target.database)).rows -%}
  {%- if target.schema | lower not in schemas | map(attribute=0) | map('lower') | list -%}
    {%- do dbt.run_query('create schema ' ~ probe_table('').without_identifier()) -%}
    {%- do probe_tell('schema', []) -%}
  {%- endif -%}
{% endmacro %}


{#- The parent holds key 1 twice, and the child refers to a key 9 that the parent lacks. -#}
{% macro probe_plant() %}
  {%- set parent, child, history = probe_table('parent'), probe_table('child'), probe_table('history') -%}
  {%- do probe_schema() -%}
  {%- do probe_tell('target', [[target.name, target.database ~ '.' ~ target.schema]]) -%}
  {%- for table in [parent, history] -%}
    {%- do dbt.run_query('create table ' ~ table ~ ' (id bigint not null, label string, constraint '
      ~ table.identifier ~ '_pk primary key (id) rely)') -%}
  {%- endfor -%}
  {%- do dbt.run_query('create table ' ~ child ~ ' (id bigint, parent_id bigint, constraint '
    ~ child.identifier ~ '_fk foreign key (parent_id) references ' ~ parent ~ ' (id) rely)') -%}
  {%- do dbt.run_query('insert into ' ~ parent ~ " values (1, 'a'), (1, 'b'), (2, 'c')") -%}
  {%- do dbt.run_query('insert into ' ~ history ~ " values (1, 'a'), (2, 'c')") -%}
  {%- do dbt.run_query('insert into ' ~ child ~ ' values (10, 1), (11, 2), (12, 9)') -%}
  {%- do probe_query('description', 'describe table extended ' ~ parent) -%}
{% endmacro %}


{#- The hooks send their SQL through this macro, so here is the plan of exactly what they run. -#}
{% macro run_query(sql) %}
  {%- if 'rely_fix_rows' in sql -%}
    {%- do probe_skip_cache() -%}
    {%- do probe_query('plan', 'explain ' ~ sql) -%}
  {%- endif -%}
  {{- return(dbt.run_query(sql)) -}}
{% endmacro %}


{#- Without CASCADE, a schema in which someone has since built a table stays. -#}
{% macro probe_drop(roles, with_schema=false) %}
  {%- if execute -%}
    {%- for role in roles -%}
      {%- do dbt.run_query('drop table if exists ' ~ probe_table(role)) -%}
    {%- endfor -%}
    {%- if with_schema -%}
      {%- do dbt.run_query('drop schema if exists ' ~ probe_table('').without_identifier() ~ ' restrict') -%}
    {%- endif -%}
    {%- do probe_tell('dropped', []) -%}
  {%- endif -%}
{% endmacro %}
