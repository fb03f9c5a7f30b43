{% test primary_key(model, column_names, quote_columns=false) %}
  {{ adapter.dispatch('test_primary_key', 'dbt_constraints')(model, column_names, quote_columns) }}
{% endtest %}

{% test unique_key(model, column_names, quote_columns=false) %}
  {{ adapter.dispatch('test_unique_key', 'dbt_constraints')(model, column_names, quote_columns) }}
{% endtest %}

{% macro default__test_unique_key(model, column_names, quote_columns=false) %}
  {% set mark = '`' if quote_columns else '' %}
  select {{ mark ~ column_names | join(mark ~ ', ' ~ mark) ~ mark }}, count(*) as n_records
  from {{ model }} group by all having n_records > 1
{% endmacro %}

{% macro default__test_primary_key(model, column_names, quote_columns=false) %}
  {% set mark = '`' if quote_columns else '' %}
  {{ dbt_constraints.default__test_unique_key(model, column_names, quote_columns) }}
  {% for name in column_names %} or {{ mark ~ name ~ mark }} is null {% endfor %}
{% endmacro %}
