{#-
  Plays a merge or a delete+insert through. A window over both sides stands in for the join, so the
  batch is evaluated once, and NULLs match as they do under the adapter's <=>.

  A merge updates in place, so one new row can give several old rows the same key. Where several new
  rows match an old one, they count as inserted: Delta refuses that merge anyway.
-#}
{% macro rely_fix_rows_after_upsert(strategy, batch, sides, matched_on) %}
  {%- set only = (config.get('merge_update_columns') or []) | map('trim', '`') | map('lower') | list -%}
  {%- set never = (config.get('merge_exclude_columns') or []) | map('lower') | list -%}
  {%- set window -%}
    partition by {% for column in matched_on %}match_{{ loop.index0 }}{{ '' if loop.last else ', ' }}{% endfor %}
  {%- endset -%}
  {#- Without REPLACE ON, the adapter deletes by a single column with IN, which matches no NULL. -#}
  {%- set spares_nulls = strategy == 'delete+insert' and matched_on | length == 1
    and not (adapter.has_dbr_capability is defined and adapter.has_dbr_capability('replace_on')) -%}
select
  {%- for side in sides %}
    {%- set i = loop.index0 %}
    {%- set is_updated = side.new != 'null' and side.name not in never and (not only or side.name in only) %}
    {%- set value = 'if(in_place, incoming_' ~ i ~ ', own_' ~ i ~ ')' if is_updated else 'own_' ~ i %}
    {{ value }} as value_{{ i }}, is_new or not ({{ value }} <=> own_{{ i }}) as is_new_{{ i }}{{ '' if loop.last else ',' }}
  {%- endfor %}
from (
    select
        *,
        {%- for side in sides %}
        max(if(is_new, own_{{ loop.index0 }}, null)) over ({{ window }}) as incoming_{{ loop.index0 }},
        {%- endfor %}
        max(is_new) over ({{ window }}){{ ' and match_0 is not null' if spares_nulls else '' }} as is_matched,
        {%- if strategy == 'merge' %}
        count_if(is_new) over ({{ window }}) = 1 and max(not is_new) over ({{ window }}) as in_place
        {%- else %}
        false as in_place
        {%- endif %}
    from (
        select
            {% for side in sides %}{{ side.stored }} as own_{{ loop.index0 }}, {% endfor %}
            {% for column in matched_on %}{{ column.new }} as match_{{ loop.index0 }}, {% endfor %}
            true as is_new
        from {{ batch }}
        union all
        select {{ (sides + matched_on) | map(attribute='old') | join(', ') }}, false
        from {{ this }}
    ) rely_fix_both
) rely_fix_matched
where if(in_place, not is_new, is_new or not is_matched)
{% endmacro %}
