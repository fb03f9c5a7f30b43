"""An edit that could change the verdict makes the manifest stale. Nothing else does."""

import dataclasses
import json
import os
import re
import shutil

import pytest

MODELS = """\
version: 2
models:
  # The keyed ones.
  - name: orders
    description: One row per order
    config:
      materialized: incremental
      pre_hook: ["select 1", "select 2"]
    constraints:
      - {type: primary_key, columns: [id, day], expression: RELY}
    columns:
      - name: id
        data_tests:
          - unique:
              config: {severity: error}
          - not_null
      - name: day
    data_tests:
      - twins: {column_name: day, other: "{{ ref('plain') }}"}
  - name: plain
    constraints:
      - {type: primary_key, columns: [id], expression: NOT ENFORCED}
  - name: bare
  - name: over_orders
    columns:
      - {name: id, data_tests: [unique]}
  - name: copy_of_orders
    config: {materialized: table}
  - name: beside_orders
    data_tests:
      - twins: {column_name: id, other: "ref('orders')"}
  - name: switched_off
    config: {enabled: false}
    constraints: [{type: primary_key, columns: [id], expression: RELY}]
  - name: versioned
    latest_version: 1
    columns: [{name: id, constraints: [{type: primary_key, expression: rely}]}]
    versions:
      - v: 1
      - v: 2
"""
FILES = {
    "dbt_project.yml": """\
name: shop
profile: lab
on-run-end: ["select 0"]
models:
  shop:
    +materialized: table
    over_orders: {+materialized: view}
    orders: {+incremental_strategy: merge, +catalog: silver}
data_tests:
  shop: {+error_if: "!= 0"}
""",
    "packages.yml": "packages: [{local: other}]",
    "dbt_packages/other/dbt_project.yml": "name: other",
    "dbt_packages/other/macros/helper.sql": "{% macro helper() %}1{% endmacro %}",
    "dbt_packages/other/models/packaged.sql": "select 1 as id",
    "macros/twins.sql": "{% test twins(model, column_name, other) %}\nselect 1 from {{ other }}\n{% endtest %}\n",
    "models/all.yml": MODELS,
    "models/orders.sql": "{{ config(tags='x') }}\nselect 1 as id, 2 as day, 3 as is_enabled, 4 as webhook\n",
    "models/sources.yml": """\
sources:
  - name: raw
    database: bronze
    tables:
      - name: events
        meta: {dbt_rely_fix: {keys: [{type: unique, columns: [id]}]}}
      - name: logs
""",
    "seeds/codes.csv": "id\n1\n",
    "snapshots/history.sql": "{% snapshot history %}\n{{ config(target_schema='s', unique_key='id', strategy='check',"
    " check_cols='all') }}\nselect 1 as id\n{% endsnapshot %}\n",
    "tests/single.sql": "{{ config(tags='x') }}\nselect * from {{ ref('orders') }} limit 5\n",
    **{f"models/{name}.sql": "select 1 as id\n" for name in ["plain", "bare", "beside_orders", "switched_off"]},
    **{f"models/versioned_v{version}.sql": "select 1 as id\n" for version in (1, 2, 3)},
    **{f"models/{name}.sql": "select * from {{ ref('orders') }}\n" for name in ("over_orders", "copy_of_orders")},
}
PADDING = "".join(f"  - name: absent_{n}\n    description: {'words ' * 40}\n" for n in range(140))
KEY = "constraints: [{type: primary_key, columns: [id], expression: RELY}]"
HOOK = "'alter table {{ this }} add primary key (id) rely'"
SETTINGS = "meta: {dbt_rely_fix: {keys: [{type: unique, columns: [id]}]}}"
AS_PARSED = ("--manifest", "target/manifest.json")
YAML, PROJECT = "models/all.yml", "dbt_project.yml"

# name: (file, old text, new text). Without old text the file is written, and without new text deleted.
HARMFUL = {
    "key_added": (YAML, "name: bare", f"name: bare\n    {KEY}"),
    "rely_added": (YAML, "NOT ENFORCED", "NOT ENFORCED rely"),
    "rely_for_prod": (YAML, "NOT ENFORCED", "\"{{ var('option', '') }} ENABLE\""),
    "rely_removed": (YAML, "day], expression: RELY", "day], expression: NORELY"),
    "key_narrowed": (YAML, "[id, day]", "[day]"),
    "key_column_respelled": (YAML, "- name: day", "- name: DAY"),
    "key_declared": (YAML, "name: bare", f"name: bare\n    {SETTINGS}"),
    "key_hook_added": (YAML, "name: bare", f"name: bare\n    config: {{post_hook: {HOOK}}}"),
    "hook_removed": (YAML, ', "select 2"', ""),
    "hooks_reordered": (YAML, '"select 1", "select 2"', '"select 2", "select 1"'),
    "materialization": (YAML, "      materialized: incremental\n", ""),
    "predicates": (YAML, "      pre_hook", "      incremental_predicates: [day > 1]\n      pre_hook"),
    "alias": (YAML, "      pre_hook", "      alias: all_orders\n      pre_hook"),
    "database": (YAML, "      pre_hook", "      database: gold\n      pre_hook"),
    "project_catalog": (PROJECT, "    +materialized: table", "    +materialized: table\n    +catalog: gold"),
    "project_catalog_removed": (PROJECT, ", +catalog: silver", ""),
    "project_schema": (PROJECT, "    +materialized: table", "    +materialized: table\n    +schema: marts"),
    "model_disabled": (YAML, "      pre_hook", "      enabled: false\n      pre_hook"),
    "model_enabled": (YAML, "{enabled: false}", "{enabled: true}"),
    "entry_renamed": (YAML, "name: orders", "name: old_orders"),
    "table_to_view": (YAML, "{materialized: table}", "{materialized: view}"),
    "test_removed": (YAML, "          - unique:\n              config: {severity: error}\n", ""),
    "test_added": (YAML, "- name: day", "- {name: day, data_tests: [unique]}"),
    "test_warns": (YAML, "severity: error", "severity: warn"),
    "test_filtered": (YAML, "severity: error", "where: day > 1"),
    "test_disabled": (YAML, "severity: error", "enabled: false"),
    "test_argument": (YAML, "column_name: day", "column_name: id"),
    "test_argument_in_jinja": (YAML, "ref('plain')", "ref('bare')"),
    "test_argument_to_jinja": (YAML, "column_name: day", "column_name: \"{{ 'id' }}\""),
    "test_on_view_removed": (YAML, "{name: id, data_tests: [unique]}", "{name: id}"),
    "test_elsewhere_changed": (YAML, "ref('orders')", "ref('bare')"),
    "version_added": (YAML, "- v: 2", "- v: 2\n      - v: 3"),
    "version_removed": (YAML, "      - v: 2\n", ""),
    "latest_version": (YAML, "latest_version: 1", "latest_version: 2"),
    "latest_version_unset": (YAML, "    latest_version: 1\n", ""),
    "properties_deleted": (YAML, "", None),
    "package_model_keyed": ("models/new.yml", None, f"models:\n  - name: packaged\n    {KEY}"),
    "singular_test_limited": ("tests/new.yml", None, "data_tests: [{name: single, config: {limit: 0}}]"),
    "source_key_changed": ("models/sources.yml", "[id]", "[code]"),
    "source_key_added": ("models/sources.yml", "name: logs", f"name: logs\n        {SETTINGS}"),
    "source_database": ("models/sources.yml", "bronze", "gold"),
    "source_catalog": ("models/sources.yml", "database: bronze", "catalog: gold"),
    "source_schema": ("models/sources.yml", "name: raw", "name: raw\n    schema: landing"),
    "source_identifier": ("models/sources.yml", "name: events", "name: events\n        identifier: clicks"),
    "source_added": ("models/new.yml", None, f"sources: [{{name: more, {SETTINGS}, tables: [{{name: t}}]}}]"),
    "project_hook": (PROJECT, "    +materialized: table", f"    +materialized: table\n    +post-hook: {HOOK}"),
    "project_settings": (PROJECT, "    over_orders", f"    bare: {{+{SETTINGS}}}\n    over_orders"),
    "project_strategy": (PROJECT, "merge", "microbatch"),
    "project_threshold": (PROJECT, "!= 0", "> 5"),
    "project_on_run_end": (PROJECT, "select 0", "select 9"),
    "model_edited": ("models/orders.sql", "'x'", "'x', post_hook='select 1'"),
    "model_added": ("models/new.sql", None, "select 1"),
    "model_deleted": ("models/over_orders.sql", "", None),
    "macro_edited": ("macros/twins.sql", "select 1", "select 2"),
    "macro_commented_out": ("macros/twins.sql", "select 1", "-- select 1"),
    "macro_added": ("macros/new.sql", None, "{% macro default__test_unique(model, column_name) %}{% endmacro %}"),
    "generic_test_added": ("tests/generic/new.sql", None, "{% test unique(model, column_name) %}{% endtest %}"),
    "singular_test_edited": ("tests/single.sql", "limit 5", "limit 0"),
    "singular_test_deleted": ("tests/single.sql", "", None),
    "snapshot_edited": ("snapshots/history.sql", "'all'", f"'all', post_hook={HOOK}"),
    "package_listed": ("packages.yml", "}]", "}, {package: dbt-labs/dbt_utils, version: 1.3.0}]"),
    "package_macro_edited": ("dbt_packages/other/macros/helper.sql", "1", "2"),
    "package_key_added": ("dbt_packages/other/models/new.yml", None, f"models:\n  - name: packaged\n    {KEY}"),
}
HARMLESS = {
    "description": (YAML, "One row per order", "We rely on one row per order"),
    "yaml_comment": (YAML, "# The keyed ones.", "# expression: RELY"),
    "yaml_style": (YAML, "columns: [id, day], expression: RELY", "expression: 'RELY', columns: [\"id\",   day]"),
    "column_added": (YAML, "- name: day", "- name: day\n      - name: total"),
    "not_null_removed": (YAML, "          - not_null\n", ""),
    "test_far_from_keys": (YAML, "name: bare", "name: bare\n    columns: [{name: id, data_tests: [unique]}]"),
    "project_comment": (PROJECT, "name: shop", "name: shop # no hook says RELY"),
    "sql_comment": ("models/orders.sql", "select", "-- One row per order's day.\n{# Really. #}\nselect"),
    "macro_comment": ("macros/twins.sql", "select", "-- Why.\nselect"),
    "catalog_respelled": (PROJECT, "+catalog", "+database"),
    "source_name_spelled_out": ("models/sources.yml", "database: bronze", "catalog: Bronze\n    schema: raw"),
    "seed_rows": ("seeds/codes.csv", "1", "1\n2"),
    "notes": ("models/notes.md", None, "PRIMARY KEY (id) RELY"),
    "editor_file": ("models/.#orders.sql", None, "select 1"),
}


@pytest.fixture(scope="module", params=["small", "large"])
def parsed(new_project, request):
    """Properties over 32 KiB are read one entry at a time."""
    project = new_project()
    for path, text in FILES.items():
        project.write(path, text + PADDING if (path, request.param) == (YAML, "large") else text)
    project.parse()
    assert project.tool("check", *AS_PARSED).returncode == 1
    return project


@pytest.fixture
def project(parsed, tmp_path):
    shutil.copytree(parsed.folder, tmp_path / "copy", ignore=shutil.ignore_patterns("logs", "*.msgpack"))
    return dataclasses.replace(parsed, folder=tmp_path / "copy")


def edit(project, path, old, new):
    file = project.folder / path
    if new is None:
        file.unlink()
    elif old is None:
        project.write(path, new)
    else:
        assert file.read_text().count(old) == 1
        project.write(path, file.read_text().replace(old, new))


def findings(project):
    done = project.tool("check", *AS_PARSED, "--format", "json")
    assert done.returncode == 1, done.stderr
    return [(found["rule"], found["node"], found["file"]) for found in json.loads(done.stdout)["findings"]]


@pytest.mark.parametrize("name", HARMFUL)
def test_an_edit_that_could_change_the_verdict_is_named(project, name):
    edit(project, *HARMFUL[name])
    done = project.tool("check", *AS_PARSED)
    assert (done.returncode, HARMFUL[name][0] in done.stderr) == (2, True), done.stderr
    assert "dbt parse" in done.stderr


@pytest.mark.parametrize("name", HARMLESS)
def test_a_harmless_edit_changes_nothing(parsed, project, name):
    edit(project, *HARMLESS[name])
    assert findings(project) == findings(parsed)


def test_a_new_checkout_with_crlf_is_fresh(parsed, project):
    for path in FILES:
        file = project.folder / path
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    os.utime(project.folder / "target/manifest.json", (0, 0))
    assert findings(project) == findings(parsed)


def test_a_manifest_with_windows_paths_and_line_endings_is_fresh(parsed, project):
    def as_on_windows(fields):
        for key in fields.keys() & {"path", "original_file_path", "patch_path", "raw_code", "macro_sql"}:
            old, new = (r"(?<![:/])/", r"\\") if key.endswith("path") else ("\n", "\r\n")
            fields[key] = fields[key] and re.sub(old, new, fields[key])
        return fields

    manifest = project.folder / "target/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text(), object_hook=as_on_windows)))
    assert findings(project) == findings(parsed)


ODD = r"""---
version: 2
shared:
  key: &key {type: primary_key, columns: [id], expression: RELY}
  strict: &strict {severity: ERROR, error_if: '>0'}
  base: &base
    constraints: [*key]
    columns: [{name: id, data_type: int, tests: [unique]}]
models:
- <<: *base
  name: merged
  config: {materialized: view, materialized: table, enabled: yes, persist_constraints: Off}
- name: "quoted"
  constraints:
  - <<: *key
    expression: >-
      NOT ENFORCED
      RELY
  - {type: not_null, columns: [id], expression: "{{ var('none', '') }}"}
  - {type: check, expression: "id > {{ var('least', 0) }}"}
  columns:
  - name: id
    quote: true
    data_tests:
    - unique: {config: {<<: *strict, where: null, limit: 0x10}}
    - test_name: unique
      name: second
      where: "id > {{ var('least', 0) }}"
      severity: "{{ 'warn' }}"
    - unique: {name: dropped_switch, enabled: false, config: {tags: [a]}}
    - dbt.unique: {name: switched_off, enabled: false}
  - {name: Größe, data_tests: [unique]}
  - {name: "{{ var('column', 'code') }}", data_tests: [unique]}
  - {name: id, description: again}
  data_tests:
  - anything:
      name: values
      numbers: [010, 1_000, 1e3, 1.0e+3, 1.50, -0.0, 1:30, +7, 9007199254740993, '7', !!str 8, 0.1]
      words: [on, No, ~, '', "tab\t", " padded ", y, "{{ this }}", "ref('merged')"]
      days: [2024-01-31, 2024-01-31 10:00:00, 2024-01-31T10:00:00Z]
      map: {1: a, 2: {c: []}}
      text: |+
        two
          lines

  - unique: {column_name: "id || '-'"}
  - anything: {column_name: [id, code], config: {meta: {a: 1}}}
  - anything: {name: nested, arguments: {column_name: id, a: 1}}
  - self_configured
- name: hooked
  <<: *base
  config:
    materialized: "{{ 'incremental' if true else 'table' }}"
    catalog: "{{ 'gold' }}_eu"
    incremental_predicates: ["id > {{ var('least', 0) }}"]
    pre_hook: {sql: "select {{ 1 }}", transaction: false}
    pre-hook: select lost
    post-hook:
    - "select {{ var('least', 0) }}"
    - '{"sql": "select 3", "transaction": true}'
    - "{% raw %}select '{{ this }}'{% endraw %}"
    - |
      select
        4
- {name: by_catalog, <<: *base}
- {name: in_python, constraints: [*key]}
- {name: configured_by_macro, <<: *base}
- {name: configured_by_dict, <<: *base}
- name: versioned
  <<: *base
  config: {pre_hook: select 1, post_hook: [select 2], meta: {owner: a}, incremental_predicates: [id > 0]}
  data_tests: [{anything: {a: "{{ var('least', 0) }}"}}]
  versions:
  - {v: 1.0, defined_in: first, config: {pre_hook: select 5, post_hook: [select 6]}, data_tests: []}
  - v: 2
    columns: [{include: all, exclude: [id]}, {name: id, data_tests: [{anything: {a: "{{ 1 }}"}}]}]
    config: {meta: {dbt_rely_fix: {ignore: {blind-test: Known}}}, incremental_predicates: [id < 9]}
  - {v: 10, config: {enabled: false}}
  - {v: 3, columns: [{include: [id]}], data_tests: [{anything: {b: "{{ 2 }}"}}], config: {post_hook: []}}
- {name: "{{ 'computed' }}", <<: *base}
- {name: packaged, <<: *base}
seeds:
- name: codes
  config: {post_hook: "alter table {{ this }} add primary key (id) rely", column_types: {id: int}, catalog: Gold}
snapshots:
- name: history
  config: {target_catalog: gold, post_hook: "alter table {{ this }} add primary key (id) rely"}
sources:
- name: raw
  schema: "{{ target.schema }}"
  catalog: "{{ var('catalog', '') }}"
  tables:
  - name: 2024_events
    identifier: Events 2024
    meta: &declared {dbt_rely_fix: {keys: [{type: unique, columns: [id]}]}}
    columns: [{name: id, tests: [unique, {unique: {name: off_too, config: {enabled: false}}}]}]
  - {name: unused, config: {enabled: false}, meta: *declared}
- {name: twice, database: bronze, tables: [{name: with_catalog, meta: *declared}]}
- {name: twice, tables: [{name: without, meta: *declared}]}
- {name: retested, overrides: other, tables: [{name: t, columns: [{name: id, tests: [unique]}]}]}
...
"""
ODD_FILES = {
    "dbt_project.yml": """\
name: shop
profile: lab
model-paths: [./models/]
on-run-start: select 1
on-run-end: ["{{ log('a') }}", "{{ log('a') }}"]
models:
  +materialized: view
  shop:
    materialized: table
    pre-hook: "select {{ 0 }}"
    enabled: "{{ (target.name != 'never') | as_bool }}"
    tables: {+materialized: view, +post_hook: [{sql: select 7}]}
    off: {+enabled: false}
  other: {+materialized: table}
tests:
  +where: id > -1
  shop: {+severity: Error, +limit: 100}
""".replace("    off:", "    'off':"),
    "models/odd.yaml": ODD,
    "models/empty.yml": "# nothing\n",
    "models/empty.sql": "",
    "models/absent.yml": f"models:\n  - name: no_such_model\n    {KEY}",
    "models/off/merged.sql": "select * from {{ ref('quoted') }}",
    "models/tables/in_python.py": "def model(dbt, session):\n    return dbt.ref('merged')\n",
    "models/configured_by_macro.sql": "{{ incrementally() }} select 1 as id",
    "models/configured_by_dict.sql": "{% set c = {'materialized': 'view', 'pre-hook': 'x'} %}{{ config(c) }} select 1",
    "models/hooked.sql": "\ufeff{{ config(post_hook='select 8') }}\r\nselect 1 as id\r\n",
    "macros/odd.sql": """
{# {% macro commented() %}{% endmacro %} #}
{%- macro incrementally() -%}{{ config(materialized='incremental', post_hook='select 9') }}{%- endmacro -%}
{% macro tricky(a='%}') %}{% raw %}{% endmacro %}{% endraw %}{% set b %}{% endset %}{% endmacro %}
{% test anything(model) %}select '{{ kwargs | length }}' from {{ model }}{% endtest %}
{% test self_configured(model) %}{{ config(severity='warn') }} select 1{% endtest %}
{% materialization own, default %}{{ return({'relations': []}) }}{% endmaterialization %}
""",
    "models/overrides.yml": "sources: [{name: moved, overrides: other, schema: landing}]",
    "dbt_packages/other/models/sources.yml": "sources:\n"
    + "".join(f"- {{name: {name}, tables: [{{name: t, {SETTINGS}}}]}}\n" for name in ("moved", "retested")),
    "models/by_catalog.sql": "{{ config(catalog='gold') }} select 1 as id",
    "tests/generic/helper.sql": "{% macro unread() %}{% endmacro %}{% test read(model) %}select 1{% endtest %}",
    "tests/singular.sql": "{{ config(severity='warn') }} select * from {{ ref('merged') }}",
    "tests/switched.sql": "{{ config(enabled=false) }} select * from {{ ref('merged') }}",
    **{path: FILES[path] for path in FILES if path.startswith(("dbt_packages", "packages", "seeds", "snapshots"))},
    **{
        f"models/{name}.sql": "select 1 as id"
        for name in ["merged", "quoted", "computed", "first", "versioned_v2", "versioned_v3", "versioned_v10"]
    },
}


@pytest.mark.parametrize("dbt", ["1.12", "1.10", "1.8"])
def test_odd_but_valid_files_are_fresh_after_a_parse(new_project, dbt):
    project = new_project(dbt=dbt)
    for path, text in ODD_FILES.items():
        project.write(path, text)
    project.parse()
    keyed = {node.split(".", 2)[2] for _, node, _ in findings(project)}
    assert keyed >= {"history", "by_catalog", "raw.2024_events", "twice.without", "moved.t", "retested.t"}
    assert keyed >= {"merged", "quoted", "hooked", "in_python", "versioned.v2", "computed", "packaged", "codes"}
