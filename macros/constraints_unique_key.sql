{#- Replaces the dbt_constraints test, whose GROUP BY passes on duplicates under RELY. NULLs count as equal. -#}
{% macro databricks__test_unique_key(model, column_names, quote_columns=false) %}
{%- if execute -%} {#- A partial parse does not know the macros that this one calls. -#}
  {%- set columns = rely_fix_quote(column_names) if quote_columns else column_names -%}
  {%- if rely_fix_can_sort(model, columns | join(', ')) -%}
{{ rely_fix_repeated_groups(model, columns | join(', ')) }}
  {%- else -%}
{{ dbt_constraints.default__test_unique_key(rely_fix_hide_keys(model), column_names, quote_columns) }}
  {%- endif -%}
{%- endif %}
{% endmacro %}
