{#- Post-hook for writes that cannot be checked beforehand: fails the model if its table breaks a key. -#}
{% macro rely_fix_check_table(keys, node=none) %}
  {%- if rely_fix_hook_applies(node) -%}
    {%- do rely_fix_assert_unique(
      rely_fix_new_rows(this, rely_fix_quote(rely_fix_key_columns(keys))),
      keys,
      'The write has already happened: queries on ' ~ this ~ ' can be wrong until the duplicates are removed.'
    ) -%}
  {%- endif -%}
{% endmacro %}
