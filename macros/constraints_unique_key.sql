{#-
  Replaces the dbt_constraints test on Databricks, where a RELY key makes its GROUP BY pass on duplicates.
  As there, NULLs count as equal, and the result has the tested columns and n_records.
-#}
{% macro databricks__test_unique_key(model, column_names, quote_columns=false) %}
{%- set key = rely_fix_quote(column_names) if quote_columns else column_names -%}
{%- if rely_fix_holds_map(column_names) -%}
{{ dbt_constraints.default__test_unique_key(model, column_names, quote_columns) }}
{%- else -%}
select {{ key | join(', ') }}, rely_fix_records as n_records
{{ rely_fix_key_counts(model, key, keep_nulls=true) }}
{%- endif %}
{% endmacro %}
