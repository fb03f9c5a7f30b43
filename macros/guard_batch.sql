{#-
  The model's SQL as a subquery, without a final semicolon.

  A check that read only the key would let the optimizer drop a join to another RELY table, and miss
  the fan-out that the write gets. So the filter, which is always true, names every column. Its left
  side spares nearly all rows the cost of the right.
-#}
{% macro rely_fix_batch(column) %}
  {%- set text = "\\b[rR]'[^']*'|'(?:\\\\.|[^'\\\\])*'|\"(?:\\\\.|[^\"\\\\])*\"|`[^`]*`" -%}
  {%- set comment = '--[^\\n]*(?:\\n|$)|/\\*.*?\\*/' -%}
  {%- set pattern = '(?s)(' ~ text ~ '|' ~ comment ~ ')|;(?:[\\s;]|' ~ comment ~ ')*$' -%}
(
select * from (
{{ modules.re.sub(pattern, '\\1', compiled_code) if ';' in compiled_code else compiled_code }}
) rely_fix_model
  {%- if column %}
where hash({{ column }}) <> 0 or length(cast(struct(*) as string)) >= 0
  {%- endif %}
) rely_fix_batch
{%- endmacro %}
