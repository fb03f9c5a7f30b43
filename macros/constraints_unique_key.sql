{#-
  Replaces the dbt_constraints test on Databricks, where a RELY key makes its GROUP BY pass on duplicates.
  As there, NULLs count as equal, and the result has the tested columns and n_records.
-#}
{% macro databricks__test_unique_key(model, column_names, quote_columns=false) %}
{%- if not execute -%}
{#- A partial parse does not know the macros that this one calls. -#}
{%- elif rely_fix_holds_map(column_names) -%}
{{ dbt_constraints.default__test_unique_key(model, column_names, quote_columns) }}
{%- else -%}
{{ rely_fix_failing_groups(model, rely_fix_quote(column_names) if quote_columns else column_names) }}
{%- endif %}
{% endmacro %}
