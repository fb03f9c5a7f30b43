{#- The keys of the batch, and those of the old rows that survive an incremental write and could collide with it.
    Empty if the batch is already known to add no duplicate. -#}
{% macro rely_fix_incremental_keys(key, batch, is_recount) %}
  {%- set strategy = config.get('incremental_strategy') or 'merge' -%}
  {%- set unique_key = config.get('unique_key') or [] -%}
  {%- set unique_key = [unique_key] if unique_key is string else unique_key -%}
  {%- set new_types, old_types = rely_fix_types(batch), rely_fix_types(this) -%}
  {%- set columns = rely_fix_sides(key, new_types, old_types) -%}
  {%- set stored, old = columns | map(attribute='stored') | list, columns | map(attribute='old') | list -%}
  {%- set is_upsert = unique_key and strategy in ['merge', 'delete+insert'] -%}
  {%- set matched_on = rely_fix_sides(unique_key if is_upsert else [], new_types, old_types, is_sql=true) -%}

  {#- An upsert on the key itself replaces each old row that shares a key with the batch. -#}
  {%- if is_upsert and (matched_on | map(attribute='old') | sort != old | sort or stored != old) -%}
    {%- set values = stored + matched_on | map(attribute='new') | list -%}
    {%- set new_rows = rely_fix_select_keys(values, batch, is_recount or rely_fix_loses_join(values, batch)) -%}
    {{- return(rely_fix_play_upsert(strategy, new_rows, columns, matched_on)) -}}
  {%- endif -%}

  {%- set keeps_joins = is_recount or rely_fix_loses_join(stored, batch) -%}
  {%- set new_rows = rely_fix_select_keys(stored, batch, keeps_joins) -%}
  {%- if is_upsert or strategy not in ['append', 'merge', 'replace_where'] or 'null' in old -%}
    {{- return(new_rows) -}}
  {%- endif -%}
  {%- set replaced = config.get('predicates') or config.get('incremental_predicates') if strategy == 'replace_where' else none -%}
  {%- set replaced = replaced if not replaced or replaced is string else replaced | join(' and ') -%}
  {%- set old_rows = rely_fix_select_keys(old, this ~ (' where (' ~ replaced ~ '\n) is not true' if replaced else '')) -%}
  {%- if not keeps_joins and rely_fix_is_small_and_new(new_rows, old_rows, key | length) %}{{ return('') }}{% endif -%}
  {#- Only old rows with a key of the batch are sorted. With `=`, a NULL filter would move into the model's query. -#}
with rely_fix_new as ({{ new_rows }})
select * from rely_fix_new
union all
select * from ({{ old_rows }}) old_rows
left semi join rely_fix_new
  {%- for column in key %}
    {{ 'on' if loop.first else 'and' }} old_rows.key_{{ loop.index }} <=> rely_fix_new.key_{{ loop.index }}
  {%- endfor %}
{% endmacro %}

{#- The usual night: a small batch, all of whose keys are new. Behind a LIMIT the batch is evaluated once, no filter
    moves into it, and it is safe to broadcast. So the table's keys are read, but not shuffled. -#}
{% macro rely_fix_is_small_and_new(new_rows, old_rows, key_count) %}
  {%- set most, key = 500000, 'key_' ~ range(1, key_count + 1) | join(', key_') -%}
  {%- set query -%}
with rely_fix_new as (select {{ key }} from ({{ new_rows }}) new_rows limit {{ most }})
select count(*), count(case when n_records > 1 then 1 end) from (
    select count(key_1) over (
        partition by {{ key }} order by {{ key }} rows between unbounded preceding and unbounded following
    ) as n_records from (
        select * from rely_fix_new
        union all
        select /*+ broadcast(rely_fix_new) */ {{ key }} from ({{ old_rows }}) old_rows
        left semi join rely_fix_new using ({{ key }})
    ) both_sides
) counted
  {%- endset -%}
  {%- set counts = run_query(query).rows[0] -%}
  {{- return(counts[0] < most and counts[1] == 0) -}}
{% endmacro %}

{#- The type of each column of `source`, by name. This reads no rows. -#}
{% macro rely_fix_types(source) %}
  {%- set types = {} -%}
  {%- for row in run_query('describe query select * from ' ~ source).rows -%}
    {%- do types.update({row[0]: row[1]}) -%}
  {%- endfor -%}
  {{- return(types) -}}
{% endmacro %}

{#- Each of `names` as SQL over the batch (new), over the table (old), and as the table will store the batch's value
    (stored): 1.2 and 1.4 are one key in an INT column. A side that lacks the column gives NULL. Before adapter 1.11,
    a unique_key is SQL: a quoted name, or the field of a struct. -#}
{% macro rely_fix_sides(names, new_types, old_types, is_sql=false) %}
  {%- set sides = [] -%}
  {%- for written in names -%}
    {%- set spellings = [written, written | trim | trim('`')] -%}
    {%- set new_name, old_name = rely_fix_find(spellings, new_types), rely_fix_find(spellings, old_types) -%}
    {%- set unknown = written if is_sql and not new_name else 'null' -%}
    {%- set new = rely_fix_quote([new_name])[0] if new_name else unknown -%}
    {%- set is_cast = old_name and old_types[old_name] != new_types.get(new_name)
      and (not new_name or config.get('on_schema_change') != 'sync_all_columns') -%}
    {%- do sides.append({
      'name': written | lower,
      'new': new,
      'old': rely_fix_quote([old_name])[0] if old_name else unknown,
      'stored': 'cast(' ~ new ~ ' as ' ~ old_types[old_name] ~ ')' if is_cast else new,
    }) -%}
  {%- endfor -%}
  {{- return(sides) -}}
{% endmacro %}

{#- The column that one of `spellings` names. Letter case decides only where it can, as under spark.sql.caseSensitive. -#}
{% macro rely_fix_find(spellings, types) %}
  {%- for name in types if name in spellings %}{{ return(name) }}{% endfor -%}
  {%- for name in types if name | lower in spellings | map('lower') | list %}{{ return(name) }}{% endfor -%}
  {{- return('') -}}
{% endmacro %}

{#- Plays a merge or a delete+insert on other columns through, and keeps the keys that it puts in place. A window over
    both sides stands in for the join, so the batch is evaluated once, and NULLs match as under the adapter's <=>.

    A merge updates in place, so one new row can give several old rows the same key. Where several new rows match an
    old one, they count as inserted: Delta refuses that merge anyway. -#}
{% macro rely_fix_play_upsert(strategy, new_rows, columns, matched_on) %}
  {%- set only = (config.get('merge_update_columns') or []) | map('trim', '`') | map('lower') | list -%}
  {%- set never = (config.get('merge_exclude_columns') or []) | map('lower') | list -%}
  {%- set frame = ' rows between unbounded preceding and unbounded following' -%}
  {%- set key = 'key_' ~ range(1, columns | length + 1) | join(', key_') -%}
  {%- set match = 'key_' ~ range(columns | length + 1, (columns + matched_on) | length + 1) | join(', key_') -%}
  {%- set matches = 'partition by ' ~ match ~ ' order by ' ~ match ~ frame -%}
  {#- Without REPLACE ON, the adapter deletes by a single column with IN, which matches no NULL. -#}
  {%- set spares_nulls = strategy == 'delete+insert' and matched_on | length == 1 and not adapter.has_dbr_capability('replace_on') -%}
  {%- set values, changes = [], ['is_new'] -%}
  {%- for column in columns -%}
    {%- set is_updated = column.new != 'null' and column.name not in never and (not only or column.name in only) -%}
    {%- set own = 'key_' ~ loop.index -%}
    {%- do values.append('case when in_place then new_' ~ own ~ ' else ' ~ own ~ ' end' if is_updated else own) -%}
    {%- do changes.append('not (' ~ values[-1] ~ ' <=> ' ~ own ~ ')') -%}
  {%- endfor -%}
select {{ key }}, all_columns from (
    select *, max(is_written) over (partition by {{ key }} order by {{ key }}{{ frame }}) as has_new from (
        select {% for value in values %}{{ value }} as key_{{ loop.index }}, {% endfor %}all_columns,
            {{ changes | join(' or ') }} as is_written
        from (
            select *,
              {%- for column in columns %}
                max(case when is_new then key_{{ loop.index }} end) over ({{ matches }}) as new_key_{{ loop.index }},
              {%- endfor %}
                max(is_new) over ({{ matches }}){{ ' and ' ~ match ~ ' is not null' if spares_nulls else '' }} as is_matched,
                {{ strategy == 'merge' }} and count(case when is_new then 1 end) over ({{ matches }}) = 1
                    and max(not is_new) over ({{ matches }}) as in_place
            from (
                select *, true as is_new from ({{ new_rows }}) new_rows
                union all
                select *, false from ({{ rely_fix_select_keys((columns + matched_on) | map(attribute='old') | list, this) }}) old_rows
            ) both_sides
        ) matches
        where case when in_place then not is_new else is_new or not is_matched end
    ) after_write
) flagged where has_new
{% endmacro %}
