{#- The tested `columns` once for each value that repeats, or that `also_fails`. NULLs count as equal. The text is used
    as the GROUP BY uses it, since it may hold expressions, or several columns in one string. -#}
{% macro rely_fix_repeated_groups(relation, columns, with_count=true, also_fails='false') %}
{%- set window = 'partition by ' ~ columns ~ ' order by ' ~ columns -%}
{%- set count = 'count(*) over (' ~ window ~ ' rows between unbounded preceding and unbounded following)' -%}
select {{ columns }}{{ ', ' ~ count ~ ' as n_records' if with_count else '' }}
from {{ relation }}
qualify ({{ count }} > 1 or {{ also_fails }}) and row_number() over ({{ window }}) = 1
{% endmacro %}
