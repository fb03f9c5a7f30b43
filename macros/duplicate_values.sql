{#- The rows of dbt's built-in unique test, one per duplicated value, counted with a window. -#}
{% macro rely_fix_duplicate_values(relation, column_name) %}
{%- if rely_fix_holds_map([column_name]) -%}
{{ dbt.default__test_unique(relation, column_name) }}
{%- else -%}
{%- set values = '(select ' ~ column_name ~ ' as unique_field from ' ~ relation ~ ') rely_fix_values' -%}
select unique_field, rely_fix_records as n_records
{{ rely_fix_key_counts(values, ['unique_field']) }}
{%- endif %}
{% endmacro %}
