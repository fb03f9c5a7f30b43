{#- One row per duplicated key, with its number of rows. As in SQL, a key with a NULL is no duplicate. -#}
{% macro rely_fix_duplicate_keys(relation, columns) %}
{%- set key = rely_fix_quote(columns) -%}
{%- set rows -%}
select {% for column in key %}{{ column }} as key_{{ loop.index }}{{ '' if loop.last else ', ' }}{% endfor %}
from {{ relation }} where {{ key | join(' is not null and ') }} is not null
{%- endset -%}
{%- set count_name = 'rely_fix_records' if 'n_records' in columns | map('lower') | list else 'n_records' -%}
select {% for column in key %}key_{{ loop.index }} as {{ column }}, {% endfor %}n_records as {{ count_name }}
from ({{ rely_fix_repeated(rows, key | length) }}) duplicates
{% endmacro %}
