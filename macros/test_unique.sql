{#-
  Replaces dbt's unique test on Databricks, where a RELY key makes its GROUP BY pass on duplicates.
  The rows and columns are the same, so thresholds and stored failures keep their meaning.
-#}
{% macro databricks__test_unique(model, column_name) %}
{#- A partial parse does not know the macros that this one calls. -#}
{{ rely_fix_duplicate_values(model, column_name) if execute else '' }}
{% endmacro %}
