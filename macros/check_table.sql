{#- The last post-hook, for writes that cannot be checked beforehand. It fails the model if its table breaks a key. -#}
{% macro rely_fix_check_table(keys, node=none) %}
  {%- set outcome = 'The write has already happened: queries on ' ~ this ~ ' can be wrong until the duplicates are removed.' -%}
  {%- do rely_fix_require_unique(keys, node, rely_fix_stored_keys, outcome) -%}
{% endmacro %}

{% macro rely_fix_stored_keys(key, is_recount) %}
  {{- rely_fix_select_keys(rely_fix_quote(key), this) -}}
{% endmacro %}
