{#- Raw column names as SQL identifiers. adapter.quote does not escape a quote inside a name. -#}
{% macro rely_fix_quote(names) %}
  {%- set marks = adapter.quote('x') -%}
  {%- set quoted = [] -%}
  {%- for name in names -%}
    {%- do quoted.append(marks[0] ~ name.replace(marks[-1], marks[-1] ~ marks[-1]) ~ marks[-1]) -%}
  {%- endfor -%}
  {{- return(quoted) -}}
{% endmacro %}
