{#-
  Pre-hook: fails the model, before its table changes, if the write would add a duplicate to one of
  `keys` (lists of column names). It must be the last pre-hook, since the others may delete rows.
-#}
{% macro rely_fix_guard(keys, node=none) %}
  {%- if rely_fix_hook_applies(node) and rely_fix_batch_is_known() -%}
    {%- set columns = rely_fix_key_columns(keys) -%}
    {%- if dbt.is_incremental() -%}
      {%- set rows = rely_fix_rows_after_increment(keys, columns) -%}
    {%- else -%}
      {%- set rows = rely_fix_rows_after_rebuild(columns) -%}
    {%- endif -%}
    {%- do rely_fix_assert_unique(rows, keys, 'The write was stopped, and the table was left as it was.') -%}
  {%- endif -%}
{% endmacro %}


{#-
  Is the model's SQL what gets written, and can it run now? If not, a post-hook checks the table.
  The adapter sends a sql_header only with its contract check, after this hook. Statements in it may
  define what the query needs, and may not be safe to run twice.
-#}
{% macro rely_fix_batch_is_known() %}
  {%- set waits_for_header = model.config.contract.enforced and ';' in (config.get('sql_header') or '') -%}
  {{- return(model.language == 'sql' and model.config.materialized in ['table', 'incremental'] and not waits_for_header) -}}
{% endmacro %}


{#- A new table holds the batch alone, which materialization V2 casts to the types of the contract. -#}
{% macro rely_fix_rows_after_rebuild(columns) %}
  {#- An adapter without create_table_at has no V2, and fails when asked for the flag. -#}
  {%- set is_v2 = create_table_at is defined and adapter.behavior.use_materialization_v2.no_warn -%}
  {%- set types = {} -%}
  {%- for column in model.columns.values() if is_v2 and model.config.contract.enforced -%}
    {%- do types.update({column.name | lower: column.data_type}) -%}
  {%- endfor -%}
  {%- set quoted = rely_fix_quote(columns) -%}
  {%- set values = [] -%}
  {%- for column in quoted -%}
    {%- set type = types.get(columns[loop.index0] | lower) -%}
    {%- do values.append('cast(' ~ column ~ ' as ' ~ type ~ ')' if type else column) -%}
  {%- endfor -%}
  {{- rely_fix_new_rows(rely_fix_batch(quoted[0]), values) -}}
{% endmacro %}
