{#- A probe is a model that builds nothing. Jinja cannot catch an error, but dbt goes on after a failed model. -#}
{% materialization probe, default %}
  {%- call noop_statement('main', 'OK') %}{% endcall -%}
  {{- return({'relations': []}) -}}
{% endmaterialization %}


{#- dbt would create a missing target schema, and an audit only reads. dbt 2 heeds only the second form. -#}
{% macro create_schema(relation) %}{% endmacro %}
{% macro databricks__create_schema(relation) %}{% endmacro %}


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


{#- Only SQL warehouses are documented to have this setting. It lasts for the session.
    The kind of a named compute is unknown, but it only reads new tables, of which no result is cached. -#}
{% macro probe_skip_cache() %}
  {%- set is_warehouse = '/warehouses/' in target.http_path or '/endpoints/' in target.http_path -%}
  {%- if is_warehouse and not config.get('databricks_compute') -%}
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
