{#- The tested `columns`, which may be expressions, once for each value that repeats. NULLs count as equal. -#}
{% macro rely_fix_failing_groups(relation, columns, with_count=true, null_fails=false) %}
{%- set key = [] -%}
{%- set rows -%}
(
select {{ columns | join(', ') }}
  {%- for column in columns -%}
    {%- do key.append('rely_fix_key_' ~ loop.index) -%}
    , {{ column }} as {{ key[-1] }}
  {%- endfor %}
from {{ relation }}
) rely_fix_values
{%- endset -%}
{%- set fails = 'rely_fix_records > 1' ~ (' or ' ~ key | join(' is null or ') ~ ' is null' if null_fails else '') -%}
select * except ({{ key | join(', ') }}, rely_fix_records, rely_fix_row){{ ', rely_fix_records as n_records' if with_count else '' }}
{{ rely_fix_key_counts(rows, key, keep_nulls=true, fails=fails) }}
{% endmacro %}
