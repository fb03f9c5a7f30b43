{#-
  Replaces the dbt_constraints test on Databricks, where a RELY key makes its GROUP BY pass on duplicates.
  As there, a key with a NULL fails too, and the result has the tested columns and n_records.
-#}
{% macro databricks__test_primary_key(model, column_names, quote_columns=false) %}
{%- set key = rely_fix_quote(column_names) if quote_columns else column_names -%}
{%- set has_null = key | join(' is null or ') ~ ' is null as rely_fix_has_null' -%}
{%- if rely_fix_holds_map(column_names) -%}
{{ dbt_constraints.default__test_primary_key(model, column_names, quote_columns) }}
{%- else -%}
select * except (rely_fix_has_null, rely_fix_records, rely_fix_row), rely_fix_records as n_records
{{ rely_fix_key_counts(model, key, key + [has_null], keep_nulls=true) }}
  and (rely_fix_records > 1 or rely_fix_has_null)
{%- endif %}
{% endmacro %}
