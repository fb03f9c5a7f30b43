{#-
  A FROM and a WHERE clause that give one row per value of `key` (a list of SQL expressions):
  the `selected` expressions, and in rely_fix_records how many rows have that value.

  Under RELY, Databricks may answer GROUP BY key with a count of 1 without reading the table,
  so this counts with a window. The ORDER BY keeps the window from being rewritten to a GROUP BY.
  If row_number() were ever folded to 1, this would return more rows, never fewer.
-#}
{% macro rely_fix_key_counts(relation, key, selected, keep_nulls=false) %}
{%- set window = 'partition by ' ~ key | join(', ') ~ ' order by ' ~ key | join(', ') -%}
from (
    select
        {{ selected | join(', ') }},
        count(*) over ({{ window }}) as rely_fix_records,
        row_number() over ({{ window }}) as rely_fix_row
    from {{ relation }}
    {%- if not keep_nulls %}
    where {{ key | join(' is not null and ') }} is not null
    {%- endif %}
) rely_fix_keys
where rely_fix_row = 1
{%- endmacro %}
