{#- One row per duplicated key, with its number of rows. As in SQL, a key with a NULL is no duplicate. -#}
{% macro rely_fix_duplicate_keys(relation, columns) %}
{%- set key = rely_fix_quote(columns) -%}
select {{ key | join(', ') }}, rely_fix_records as n_records
{{ rely_fix_key_counts(relation, key) }}
{% endmacro %}
