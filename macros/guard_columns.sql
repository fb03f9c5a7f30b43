{#- The type of each column of `source`, by lower-case name. This reads no rows. -#}
{% macro rely_fix_column_types(source) %}
  {%- set types = {} -%}
  {%- for row in run_query('describe query select * from ' ~ source).rows -%}
    {%- do types.update({row[0] | lower: row[1]}) -%}
  {%- endfor -%}
  {{- return(types) -}}
{% endmacro %}


{#-
  Each of `columns` as SQL over the batch (new), over the table (old), and as the table will store
  the batch's value (stored): 1.2 and 1.4 are one key in an INT column. A side that lacks it gives NULL.
-#}
{% macro rely_fix_column_sides(columns, new_types, old_types) %}
  {%- set sides = [] -%}
  {%- for quoted in rely_fix_quote(columns) -%}
    {%- set name = columns[loop.index0] | lower -%}
    {%- set new_type, old_type = new_types.get(name), old_types.get(name) -%}
    {%- set new = quoted if new_type else 'null' -%}
    {%- set is_cast = old_type and old_type != new_type and config.get('on_schema_change') != 'sync_all_columns' -%}
    {%- do sides.append({
      'name': name,
      'new': new,
      'old': quoted if old_type else 'null',
      'stored': 'cast(' ~ new ~ ' as ' ~ old_type ~ ')' if is_cast else new,
    }) -%}
  {%- endfor -%}
  {{- return(sides) -}}
{% endmacro %}
