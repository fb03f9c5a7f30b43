{% test unique_combination_of_columns(model, combination_of_columns, quote_columns=false) %}
  {% set chosen = adapter.dispatch('test_unique_combination_of_columns', 'dbt_utils') %}
  {{ chosen(model, combination_of_columns, quote_columns) }}
{% endtest %}

{% macro default__test_unique_combination_of_columns(model, combination_of_columns, quote_columns=false) %}
  {% set mark = '`' if quote_columns else '' %}
  select {{ mark ~ combination_of_columns | join(mark ~ ', ' ~ mark) ~ mark }}
  from {{ model }} group by all having count(*) > 1
{% endmacro %}
