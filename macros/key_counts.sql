{#-
  A FROM and a WHERE clause that give one row of `relation` per failing value of `key` (a list of
  its columns), and in rely_fix_records how many rows have that value.

  Under RELY, Databricks may answer GROUP BY key with a count of 1 without reading the table,
  so this counts with a window. The ORDER BY keeps the window from being rewritten to a GROUP BY.
  Only the failing rows are numbered, which is faster. If row_number() were ever folded to 1,
  this would return more rows, never fewer.
-#}
{% macro rely_fix_key_counts(relation, key, keep_nulls=false, fails='rely_fix_records > 1') %}
{%- set window = 'partition by ' ~ key | join(', ') ~ ' order by ' ~ key | join(', ') -%}
from (
    select *, row_number() over ({{ window }}) as rely_fix_row
    from (
        select *, count(*) over ({{ window }}) as rely_fix_records
        from {{ relation }}
        {%- if not keep_nulls %}
        where {{ key | join(' is not null and ') }} is not null
        {%- endif %}
    ) rely_fix_counted
    where {{ fails }}
) rely_fix_keys
where rely_fix_row = 1
{%- endmacro %}
