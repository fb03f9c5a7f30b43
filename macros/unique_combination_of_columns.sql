{#- Replaces the dbt_utils test, whose GROUP BY passes on duplicates under RELY. NULLs count as equal. -#}
{% macro databricks__test_unique_combination_of_columns(model, combination_of_columns, quote_columns=false) %}
{%- if execute -%} {#- A partial parse does not know the macros that this one calls. -#}
  {%- set columns = rely_fix_quote(combination_of_columns) if quote_columns else combination_of_columns -%}
  {%- if rely_fix_can_sort(model, columns | join(', ')) -%}
{{ rely_fix_repeated_groups(model, columns | join(', '), with_count=false) }}
  {%- else -%}
{{ dbt_utils.default__test_unique_combination_of_columns(rely_fix_hide_keys(model), combination_of_columns, quote_columns) }}
  {%- endif -%}
{%- endif %}
{% endmacro %}
