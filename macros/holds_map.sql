{#-
  Is one of these columns of the node under test declared with a MAP in its data_type?
  A MAP can be grouped but not ordered, so no window can count it. It cannot be a key either.
-#}
{% macro rely_fix_holds_map(column_names) %}
  {%- if execute -%}
    {%- set names = column_names | map('replace', '`', '') | map('lower') | list -%}
    {%- for id in model.depends_on.nodes -%}
      {%- set node = graph.nodes.get(id) or graph.sources.get(id) or {} -%}
      {%- for column in node.get('columns', {}).values() if column.name | replace('`', '') | lower in names -%}
        {%- if 'map<' in (column.data_type or '') | replace(' ', '') | lower -%}
          {{- return(true) -}}
        {%- endif -%}
      {%- endfor -%}
    {%- endfor -%}
  {%- endif -%}
  {{- return(false) -}}
{% endmacro %}
