{#-
  With --batch-tests, dbt 2.0 merges the unique tests of a model into this one, whose GROUP BY
  passes on duplicates under RELY. Each row is one failure of the test on column_name.
-#}
{% macro databricks__test_aggregated_unique(model, column_names) %}
{%- for column in column_names if execute and column not in aggregated_test_skip_column_names | default([]) %}
select
    '{{ column.replace('\\', '\\\\').replace("'", "\\'") }}' as column_name,
    cast(unique_field as string) as unique_field,
    n_records,
    1 as failures
from ({{ databricks__test_unique(model, column) }}) rely_fix_duplicates
{{ 'order by column_name, n_records desc' if loop.last else 'union all' }}
{%- else %}
select '' as column_name, '' as unique_field, 0 as n_records, 0 as failures where false
{%- endfor %}
{% endmacro %}
