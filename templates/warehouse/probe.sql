{#- A probe is a model that builds nothing. Jinja cannot catch an error, but dbt goes on after a failed model. -#}
{% materialization probe, default %}
  {%- call noop_statement('main', 'OK') %}{% endcall -%}
  {{- return({'relations': []}) -}}
{% endmaterialization %}


{#- Hands a fact to dbt-rely-fix, which reads dbt's log. -#}
{% macro probe_tell(topic, rows) %}
  {%- do log('dbt-rely-fix-fact ' ~ tojson([model.name, topic, rows]), info=true) -%}
{% endmacro %}


{% macro probe_query(topic, query) %}
  {%- set rows = [] -%}
  {%- for row in dbt.run_query(query).rows -%}
    {%- set cells = [] -%}
    {%- for cell in row -%}
      {%- do cells.append('' if cell is none else cell | string) -%}
    {%- endfor -%}
    {%- do rows.append(cells) -%}
  {%- endfor -%}
  {%- do probe_tell(topic, rows) -%}
{% endmacro %}


{#- Only SQL warehouses are documented to have this setting. It lasts for the session. -#}
{% macro probe_skip_cache() %}
  {%- if '/warehouses/' in target.http_path or '/endpoints/' in target.http_path -%}
    {%- do dbt.run_query('set use_cached_result = false') -%}
  {%- endif -%}
{% endmacro %}


{#- Counts a test's rows as dbt does, so no row value leaves the warehouse. -#}
{% macro probe_test(test) %}
  {%- set query = 'select count(*) from (\n' ~ test ~ '\n) probed_test' -%}
  {%- do probe_skip_cache() -%}
  {%- do probe_query('count', query) -%}
  {%- do probe_query('plan', 'explain ' ~ query) -%}
{% endmacro %}
