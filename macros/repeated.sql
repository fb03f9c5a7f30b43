{#- One of `rows` for each value of key_1, key_2, ... that repeats, with its n_records. A key with a NULL never does.
    RELY lets the optimizer skip a GROUP BY, so this counts with a window. The ORDER BY keeps that from becoming a
    GROUP BY, and the frame from becoming a running count. No filter names the key: it would move below the model's
    joins, and run its casts on rows that the model discards. -#}
{% macro rely_fix_repeated(rows, key_count) %}
{%- set key = 'key_' ~ range(1, key_count + 1) | join(', key_') -%}
select * from (
    select *, row_number() over (partition by {{ key }} order by {{ key }}) as n_row from (
        select *, count(case when {{ key | replace(',', ' is not null and') }} is not null then 1 end) over (
            partition by {{ key }} order by {{ key }} rows between unbounded preceding and unbounded following
        ) as n_records from ({{ rows }}) rely_fix_rows
    ) counted where n_records > 1
) numbered where n_row = 1
{%- endmacro %}

{#- Raw column names as SQL identifiers. Adapters differ on a quote inside a name, so adapter.quote only gives the mark. -#}
{% macro rely_fix_quote(names) %}
  {%- set mark, quoted = adapter.quote('x')[-1], [] -%}
  {%- for name in names %}{% do quoted.append(mark ~ name.replace(mark, mark ~ mark) ~ mark) %}{% endfor -%}
  {{- return(quoted) -}}
{% endmacro %}

{#- A window cannot sort a MAP. An ephemeral model cannot be asked for its types, and `dbt compile` has no tables. -#}
{% macro rely_fix_can_sort(relation, columns) %}
  {%- if '__dbt__cte__' in relation | string %}{{ return(false) }}{% endif -%}
  {%- if flags.WHICH not in ['test', 'build', 'retry'] %}{{ return(true) }}{% endif -%}
  {%- set described = run_query('describe query select ' ~ columns ~ ' from ' ~ relation).rows -%}
  {{- return('map<' not in described | map(attribute=1) | join | lower) -}}
{% endmacro %}

{#- The same rows. But explode() could repeat them, so the optimizer can no longer take a key to be unique. -#}
{% macro rely_fix_hide_keys(rows) %}{{ rows }} lateral view explode(array(1)) rely_fix as rely_fix_once{% endmacro %}
