{#-
  Replaces the dbt_constraints test on Databricks, where a RELY key makes its GROUP BY pass on duplicates.
  As there, a key with a NULL fails too, and the result has the tested columns and n_records.
-#}
{% macro databricks__test_primary_key(model, column_names, quote_columns=false) %}
{%- set key = rely_fix_quote(column_names) if quote_columns else column_names -%}
{%- set fails = 'rely_fix_records > 1 or ' ~ key | join(' is null or ') ~ ' is null' -%}
{%- if rely_fix_holds_map(column_names) -%}
{{ dbt_constraints.default__test_primary_key(model, column_names, quote_columns) }}
{%- else -%}
select {{ key | join(', ') }}, rely_fix_records as n_records
{{ rely_fix_key_counts(model, key, keep_nulls=true, fails=fails) }}
{%- endif %}
{% endmacro %}
