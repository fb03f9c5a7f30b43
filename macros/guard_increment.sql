{#- The key columns of the batch, and of the old rows that survive an incremental write. -#}
{% macro rely_fix_rows_after_increment(keys, columns) %}
  {%- set strategy = rely_fix_strategy() -%}
  {%- set new_types = rely_fix_column_types(rely_fix_batch(none)) -%}
  {%- set old_types = rely_fix_column_types(this) -%}
  {%- set sides = rely_fix_column_sides(columns, new_types, old_types) -%}
  {%- set batch = rely_fix_batch(sides[0].new if sides[0].new != 'null' else rely_fix_quote(new_types | list)[0]) -%}
  {%- set stored = sides | map(attribute='stored') | list -%}

  {%- if strategy in ['merge', 'delete+insert'] -%}
    {%- set unique_key = config.get('unique_key') -%}
    {%- set names = [] -%}
    {%- set matched_on = [] -%}
    {%- for written in ([unique_key] if unique_key is string else unique_key) -%}
      {#- Before adapter 1.11, unique_key is SQL: a quoted name, or the field of a struct. -#}
      {%- set name = (written if written | lower in new_types else written | trim | trim('`')) | lower -%}
      {%- do names.append(name) -%}
      {%- do matched_on.append(
        rely_fix_column_sides([name], new_types, old_types)[0] if name in new_types else {'new': written, 'old': written}
      ) -%}
    {%- endfor -%}
    {#- An upsert on the key itself replaces each old row that shares a key with the batch. -#}
    {%- set is_on_key = keys | length == 1 and names | sort == sides | map(attribute='name') | sort -%}
    {%- if not (is_on_key and stored == sides | map(attribute='old') | list) -%}
      {{- return(rely_fix_rows_after_upsert(strategy, batch, sides, matched_on)) -}}
    {%- endif -%}
  {%- endif -%}

  {%- set predicate = rely_fix_predicate() -%}
  {{- rely_fix_new_rows(batch, stored) -}}
  {%- if predicate and config.get('incremental_strategy') == 'delete+insert' %}
where {{ predicate }}
  {%- elif strategy in ['append', 'replace_where'] %}
union all
select {{ sides | map(attribute='old') | join(', false, ') }}, false
from {{ this }}
    {%- if predicate and strategy == 'replace_where' %}
where ({{ predicate }}
) is not true
    {%- endif %}
  {%- endif %}
{% endmacro %}


{#-
  How this run treats the old rows: 'append', 'merge', 'delete+insert' or 'replace_where'.
  It is none where that depends on options or on the compute. Then only the batch is checked here.
-#}
{% macro rely_fix_strategy() %}
  {%- set strategy = config.get('incremental_strategy') or 'merge' -%}
  {%- set options = [rely_fix_predicate()] -%}
  {%- if strategy == 'merge' -%}
    {%- for name in ['matched_condition', 'not_matched_condition', 'not_matched_by_source_action'] -%}
      {%- do options.append(config.get(name)) -%}
    {%- endfor -%}
    {%- for name in ['skip_matched_step', 'skip_not_matched_step'] -%}
      {%- do options.append(config.get(name) | lower == 'true') -%}
    {%- endfor -%}
  {%- endif -%}
  {%- if strategy in ['merge', 'delete+insert'] and not options | select | list -%}
    {{- return(strategy if config.get('unique_key') else 'append') -}}
  {%- endif -%}
  {{- return(strategy if strategy in ['append', 'replace_where'] else none) -}}
{% endmacro %}


{#- The incremental predicates, as the adapter reads and joins them. -#}
{% macro rely_fix_predicate() %}
  {%- set alias = none if config.get('incremental_strategy') == 'delete+insert' else config.get('predicates') -%}
  {%- set predicates = alias or config.get('incremental_predicates') or [] -%}
  {{- return(predicates if predicates is string else predicates | join(' and ')) -}}
{% endmacro %}
