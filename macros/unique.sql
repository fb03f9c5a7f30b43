{#- Replaces dbt's unique test, whose GROUP BY passes on duplicates under RELY. It gives the same rows and columns. -#}
{% macro databricks__test_unique(model, column_name) %}
{%- if execute and rely_fix_can_sort(model, column_name) -%}
{%- set rows = 'select ' ~ column_name ~ ' as key_1 from ' ~ model ~ ' where ' ~ column_name ~ ' is not null' -%}
select key_1 as unique_field, n_records from ({{ rely_fix_repeated(rows, 1) }}) duplicates
{%- elif execute -%} {#- A partial parse does not know the macros that this one calls. -#}
{{ dbt.default__test_unique(rely_fix_hide_keys(model), column_name) }}
{%- endif %}
{% endmacro %}
