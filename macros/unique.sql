{#- Replaces dbt's unique test, whose GROUP BY passes on duplicates under RELY. It gives the same rows and columns. -#}
{% macro databricks__test_unique(model, column_name) %}
{%- if execute and rely_fix_can_sort(model, column_name) -%}
{%- set rows = 'select ' ~ column_name ~ ' as key_1 from ' ~ model ~ ' where ' ~ column_name ~ ' is not null' -%}
select key_1 as unique_field, n_records from ({{ rely_fix_repeated(rows, 1) }}) duplicates
{%- elif execute -%} {#- A partial parse does not know the macros that this one calls. -#}
{{ dbt.default__test_unique(rely_fix_hide_keys(model), column_name) }}
{%- endif %}
{% endmacro %}

{#- A window cannot sort a MAP. An ephemeral model cannot be asked for its types, and `dbt compile` has no tables. -#}
{% macro rely_fix_can_sort(relation, columns) %}
  {%- if '__dbt__cte__' in relation | string %}{{ return(false) }}{% endif -%}
  {%- if flags.WHICH not in ['test', 'build', 'retry'] %}{{ return(true) }}{% endif -%}
  {%- set described = run_query('describe query select ' ~ columns ~ ' from ' ~ relation).rows -%}
  {{- return('map<' not in described | map(attribute=1) | join | lower) -}}
{% endmacro %}

{#- The same rows. But explode() could repeat them, so the optimizer can no longer take a key to be unique. -#}
{% macro rely_fix_hide_keys(rows) %}{{ rows }} lateral view explode(array(1)) rely_fix as rely_fix_once{% endmacro %}
