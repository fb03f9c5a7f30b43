{#- Does a hook have work to do? `node` limits a hook that a path in dbt_project.yml may spread. -#}
{% macro rely_fix_hook_applies(node) %}
  {{- return(execute and target.type == 'databricks' and node in [none, model.unique_id]) -}}
{% endmacro %}


{#- The columns of all keys, each once. -#}
{% macro rely_fix_key_columns(keys) %}
  {%- set columns = [] -%}
  {%- for key in keys -%}
    {%- for column in key if column not in columns -%}
      {%- do columns.append(column) -%}
    {%- endfor -%}
  {%- endfor -%}
  {{- return(columns) -}}
{% endmacro %}


{#- The rows of `source` as rely_fix_assert_unique takes them, all counted as new. -#}
{% macro rely_fix_new_rows(source, values) %}
select
  {%- for value in values %}
    {{ value }} as value_{{ loop.index0 }}, true as is_new_{{ loop.index0 }}{{ '' if loop.last else ',' }}
  {%- endfor %}
from {{ source }}
{% endmacro %}


{#-
  Fails the model if a new value of a key occurs twice in `rows`. For the i-th of the key columns,
  that query gives value_i, and in is_new_i whether the write puts the value there.

  RELY lets Databricks skip a GROUP BY, so this counts with ordered windows: one per key, over
  one evaluation of `rows`. Only counts come back, so no row value reaches a log.
-#}
{% macro rely_fix_assert_unique(rows, keys, outcome) %}
  {%- set columns = rely_fix_key_columns(keys) -%}
  {%- set query -%}
select {% for key in keys %}count_if(duplicated_{{ loop.index0 }}){{ '' if loop.last else ', ' }}{% endfor %}
from (
    select
    {%- for key in keys %}
      {%- set values, is_new = [], [] %}
      {%- for column in key %}
        {%- do values.append('value_' ~ columns.index(column)) %}
        {%- do is_new.append('is_new_' ~ columns.index(column)) %}
      {%- endfor %}
      {%- set window = 'partition by ' ~ values | join(', ') ~ ' order by ' ~ values | join(', ') %}
        {{ values | join(' is not null and ') }} is not null
        and count(*) over ({{ window }}) > 1
        and row_number() over ({{ window }}) = 1
        and max({{ is_new | join(' or ') }}) over ({{ window }}) as duplicated_{{ loop.index0 }}{{ '' if loop.last else ',' }}
    {%- endfor %}
    from ({{ rows }}) rely_fix_rows
) rely_fix_keys
  {%- endset -%}

  {%- set counts = run_query(query).rows[0] -%}
  {%- set broken = [] -%}
  {%- for key in keys -%}
    {%- set count = counts[loop.index0] | int -%}
    {%- if count > 0 -%}
      {%- do broken.append(count ~ ' duplicated ' ~ ('key' if count == 1 else 'keys') ~ ' in (' ~ key | join(', ') ~ ')') -%}
    {%- endif -%}
  {%- endfor -%}
  {%- if broken -%}
    {%- do exceptions.raise_compiler_error(
      'dbt-rely-fix: ' ~ model.name ~ ' has ' ~ broken | join(' and ') ~ ', which RELY declares unique. ' ~ outcome
    ) -%}
  {%- endif -%}
{% endmacro %}
