{#- The rows of dbt's built-in unique test, one per duplicated value, counted with a window. -#}
{% macro rely_fix_duplicate_values(relation, column_name) %}
{%- if rely_fix_holds_map([column_name]) -%}
{{ dbt.default__test_unique(relation, column_name) }}
{%- else -%}
select unique_field, rely_fix_records as n_records
{{ rely_fix_key_counts(relation, [column_name], [column_name ~ ' as unique_field']) }}
  and rely_fix_records > 1
{%- endif %}
{% endmacro %}
