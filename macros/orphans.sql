{#-
  The rows of `child` whose foreign key has no parent. As in SQL, a key with a NULL is no orphan.
  Under RELY, Databricks may drop an inner or outer join to the parent; an anti join is reported to hold.
-#}
{% macro rely_fix_orphans(child, columns, parent, parent_columns) %}
{#- `dbt build --select parent` selects this test too, and the child may not be built yet. -#}
{%- set may_be_missing = execute and flags.WHICH in ['test', 'build', 'retry'] and child is not string and not child.is_cte -%}
{%- if may_be_missing and load_relation(child) is none and not adapter.get_columns_in_relation(child) -%}
  {{- return('select 1 as no_child where 1 = 0') -}}
{%- endif -%}
{%- set key = rely_fix_quote(columns) -%}
{%- set parent_key = rely_fix_quote(parent_columns) -%}
{%- set parents = '(select ' ~ parent_key | join(', ') ~ ' from ' ~ parent ~ ') rely_fix_parent' -%}
{%- set matches -%}
  {%- for column in key -%}
    rely_fix_child.{{ column }} = rely_fix_parent.{{ parent_key[loop.index0] }}{{ '' if loop.last else ' and ' }}
  {%- endfor -%}
{%- endset -%}
select rely_fix_child.*
from (
    select {{ key | join(', ') }}
    from {{ child }}
    where {{ key | join(' is not null and ') }} is not null
) rely_fix_child
{% if target.type == 'databricks' -%}
left anti join {{ parents }} on {{ matches }}
{%- elif parent is string -%}
where 1 = 0 {#- The parent is named as a Databricks table, which this warehouse does not have. #}
{%- else -%}
where not exists (select 1 from {{ parents }} where {{ matches }})
{%- endif %}
{% endmacro %}
