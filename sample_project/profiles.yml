# Enough for `dbt parse`. To build, point the variables at a workspace.
shop:
  target: dev
  outputs:
    dev:
      type: databricks
      host: "{{ env_var('DATABRICKS_HOST', '127.0.0.1') }}"
      http_path: "{{ env_var('DATABRICKS_HTTP_PATH', '/sql/1.0/warehouses/none') }}"
      token: "{{ env_var('DATABRICKS_TOKEN', 'none') }}"
      catalog: main
      schema: shop
