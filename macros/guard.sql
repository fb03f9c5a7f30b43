{#- The last pre-hook. It fails the model if the write would add a duplicate to one of `keys` (lists of columns). -#}
{% macro rely_fix_guard(keys, node=none) %}
  {%- set outcome = 'The write was stopped, and the table was left as it was before the write.' -%}
  {%- do rely_fix_require_unique(keys, node, rely_fix_staged_keys, outcome) -%}
{% endmacro %}

{#- The key of each row that the model's query gives. A final semicolon would end the subquery, so it goes. -#}
{% macro rely_fix_staged_keys(key, is_recount) %}
  {%- set comment = '--[^\\n]*(?:\\n|$)|/\\*.*?\\*/' -%}
  {%- set text = "\\b[rR]'[^']*'|'(?:\\\\.|[^'\\\\])*'|\"(?:\\\\.|[^\"\\\\])*\"|`[^`]*`" -%}
  {%- set last_semicolon = '(?s)(' ~ text ~ '|' ~ comment ~ ')|;(?:[\\s;]|' ~ comment ~ ')*$' -%}
  {%- set query = modules.re.sub(last_semicolon, '\\1', compiled_code) if ';' in compiled_code else compiled_code -%}
  {%- set batch, values = '(\n' ~ query ~ '\n) rely_fix_model', [] -%}
  {%- set incremental_keys = rely_fix_incremental_keys if rely_fix_incremental_keys is defined else none -%}
  {%- if incremental_keys and dbt.is_incremental() %}{{ return(incremental_keys(key, batch, is_recount)) }}{% endif -%}
  {#- Materialization V2 casts to the contract's types, and 1.21 and 1.24 are one key in a DECIMAL(3, 1). -#}
  {%- set is_v2 = create_table_at is defined and adapter.behavior.use_materialization_v2.no_warn -%}
  {%- for column in rely_fix_quote(key) -%}
    {%- set typed = is_v2 and (config.get('contract') or {}).enforced and model.columns.get(key[loop.index0]) -%}
    {%- do values.append('cast(' ~ column ~ ' as ' ~ typed.data_type ~ ')' if typed else column) -%}
  {%- endfor -%}
  {{- rely_fix_select_keys(values, batch, is_recount or rely_fix_loses_join(values, batch)) -}}
{% endmacro %}

{#- Reading only the key is cheap, but lets the optimizer drop a join to a RELY table and miss its fan-out. -#}
{% macro rely_fix_loses_join(values, batch) %}
  {%- set joins = [] -%}
  {%- for columns in ['*', values | join(', ')] -%}
    {%- set plan = run_query('explain select ' ~ columns ~ ' from ' ~ batch).rows | map(attribute=0) | join('\n') -%}
    {%- do joins.append(plan.split('== Photon Explanation')[0].count('Join') if 'Physical Plan' in plan else -1) -%}
    {%- if joins[0] == 0 or joins[1:] %}{{ return(-1 in joins or joins[0] != joins[-1]) }}{% endif -%}
  {%- endfor -%}
{% endmacro %}

{#- `all_columns` keeps every join in the plan by naming every column. It is computed for next to no row. -#}
{% macro rely_fix_select_keys(values, source, keeps_joins=false) -%}
{%- set all_columns = 'if(hash(' ~ values[0] ~ ') = 0, length(cast(struct(*) as string)), null)' -%}
select {% for value in values %}{{ value }} as key_{{ loop.index }}, {% endfor -%}
{{ all_columns if keeps_joins else 'cast(null as int)' }} as all_columns from {{ source }}
{%- endmacro %}

{#- Fails the model if a key repeats in `rows`. `node` limits a hook that a path in dbt_project.yml may spread. -#}
{% macro rely_fix_require_unique(keys, node, rows, outcome) %}
  {%- if not execute or target.type != 'databricks' or node not in [none, model.unique_id] %}{{ return('') }}{% endif -%}
  {%- set skip, show, broken = var('rely_fix_skip', none) or [], var('rely_fix_show', 0) | int, [] -%}
  {%- if model.name in ([skip] if skip is string else skip) -%}
    {{- return(log('Warning: dbt-rely-fix leaves ' ~ model.name ~ ' unchecked, as rely_fix_skip asks.', info=true)) -}}
  {%- endif -%}
  {#- With fewer columns the optimizer may also drop a GROUP BY that the write keeps, so a failure is recounted. -#}
  {%- for key in keys %}{% for first in [rows(key, false)] if first and rely_fix_count(rely_fix_repeated(first, key | length)) -%}
    {%- set duplicates, values = rely_fix_repeated(rows(key, true), key | length), [] -%}
    {%- set count = rely_fix_count(duplicates) -%}
    {%- for row in (run_query(duplicates ~ ' order by key_1 limit ' ~ show).rows if show > 0 else []) -%}
      {%- do values.append((', such as (' if loop.first else ', (') ~ (row | list)[:key | length] | join(', ') ~ ')') -%}
    {%- endfor -%}
    {%- set what = count ~ ' duplicated key' ~ ('s' if count > 1 else '') ~ ' in (' ~ key | join(', ') ~ ')' -%}
    {%- do broken.extend([what ~ values | join] if count else []) -%}
  {%- endfor %}{% endfor -%}
  {%- if broken %}{% do exceptions.raise_compiler_error(
    'dbt-rely-fix: ' ~ model.name ~ ' has ' ~ broken | join(' and ') ~ ', which RELY declares unique. ' ~ outcome
    ~ "\nTo list the keys, add --vars '{rely_fix_show: 5}'."
    ~ "\nTo build it unchecked this once, add --vars '{rely_fix_skip: [" ~ model.name ~ "]}'.") %}{% endif -%}
{% endmacro %}

{% macro rely_fix_count(duplicates) %}
  {{- return(run_query('select count(*), count(all_columns) from (' ~ duplicates ~ ') duplicates').rows[0][0] | int) -}}
{% endmacro %}
