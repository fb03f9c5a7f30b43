{#-
  Replaces the dbt_utils test on Databricks, where a RELY key makes its GROUP BY pass on duplicates.
  As there, NULLs count as equal, and the result has the tested columns, which may be expressions.
-#}
{% macro databricks__test_unique_combination_of_columns(model, combination_of_columns, quote_columns=false) %}
{%- if not execute -%}
{#- A partial parse does not know the macros that this one calls. -#}
{%- elif rely_fix_holds_map(combination_of_columns) -%}
{{ dbt_utils.default__test_unique_combination_of_columns(model, combination_of_columns, quote_columns) }}
{%- else -%}
{{ rely_fix_failing_groups(model, rely_fix_quote(combination_of_columns) if quote_columns else combination_of_columns, with_count=false) }}
{%- endif %}
{% endmacro %}
