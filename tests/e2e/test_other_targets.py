"""RELY that the parsed manifest does not show: it comes from another target, a variable, or an edit after the parse."""

import json
from dataclasses import replace

import pytest

from support import errors

IN_PROD = "target.schema.endswith('_prod')"
ADD = "alter table {{ this }} add constraint k unique (id) "
PROJECT = {"name": "shop", "profile": "lab", "models": {"+materialized": "table"}}
QUERY = "select 1 as id"


def keyed(name, tests=("unique",), **config):
    """Without a name or `warn_unenforced`, the adapter itself warns."""
    key = {"type": "primary_key", "name": f"{name}_pk", "expression": "RELY", "warn_unenforced": False}
    constraints = [{"type": "not_null"}, key]
    column = {"name": "id", "data_type": "int", "constraints": constraints, "data_tests": list(tests)}
    return {"name": name, "config": {"contract": {"enforced": True}, **config}, "columns": [column]}


def parsed(project, files):
    for path, content in ({"dbt_project.yml": PROJECT} | files).items():
        project.write(path, content)
    project.parse()
    return project


def check(project):
    return project.tool("check", "--manifest", "target/manifest.json", "--format", "json")


def findings(project):
    done = check(project)
    assert done.returncode != 2, done.stderr
    return {(found["node"].split(".")[2], found["rule"]) for found in json.loads(done.stdout)["findings"]}


def test_a_model_that_only_another_target_builds_is_protected_in_both(new_project):
    by_variable = keyed("by_variable", tests=[], enabled="{{ var('track', false) | as_bool }}")
    dev = parsed(
        new_project(),
        {
            "dbt_project.yml": PROJECT | {"flags": {"warn_error": True}},
            "models/always.sql": QUERY,
            "models/by_target.sql": f"{{% if not {IN_PROD} %}}{{{{ config(enabled=false) }}}}{{% endif %}}\n{QUERY}",
            "models/by_variable.sql": QUERY,
            "models/all.yml": {"models": [keyed("by_target"), by_variable]},
        },
    )
    assert {("by_target", "unguarded-write"), ("by_variable", "unguarded-write")} <= findings(dev)
    assert dev.tool("apply").returncode == 0
    assert set(dev.dbt("build")) == {"always"}
    assert findings(dev) == set()

    prod, tracked = replace(dev, schema=f"{dev.schema}_prod"), ("--vars", "{track: true}")
    results = prod.dbt("build", *tracked)
    assert {result["status"] for result in results.values()} == {"success", "pass"}
    assert any(name.startswith("rely_unique_by_variable") for name in results)
    assert findings(prod) == set()
    model = prod.folder / "models/by_target.sql"
    model.write_text(model.read_text().replace(QUERY, "select explode(array(1, 1)) as id"))
    assert "1 duplicated key" in errors(prod.dbt("run", "--select", "by_target", *tracked))["by_target"]


def test_apply_in_dev_keeps_the_guard_that_prod_needs(new_project):
    meta = {"options": f"{{% if {IN_PROD} %}}RELY{{% else %}}NORELY{{% endif %}}"}
    hook = ADD + "{{ config.get('meta')['options'] if execute }}"
    properties = {"models": [{"name": "berths", "config": {"meta": meta, "post_hook": hook}}]}
    dev = parsed(new_project(), {"models/berths.sql": QUERY, "models/berths.yml": properties})
    assert ("berths", "unguarded-write") in findings(dev)
    assert replace(dev, schema=f"{dev.schema}_prod").tool("apply", "--parse").returncode == 0
    assert dev.tool("diff", "--parse", "--exit-code").returncode == 0
    assert findings(dev) == set()


def test_a_variable_or_package_that_brings_rely_after_the_parse_is_seen(new_project):
    config = {"meta": {"options": "{{ var('mode') }}"}, "post_hook": ADD + "{{ config.meta_get('options') }}"}
    project = parsed(
        new_project(),
        {
            "dbt_project.yml": PROJECT | {"vars": {"mode": "NORELY"}},
            "models/berths.sql": QUERY,
            "models/berths.yml": {"models": [{"name": "berths", "config": config}]},
            "fleet/dbt_project.yml": {"name": "fleet"},
        },
    )
    project.write("dbt_project.yml", PROJECT | {"vars": {"mode": "RELY"}})
    assert ("berths", "unguarded-write") in findings(project)
    project.write("packages.yml", {"packages": [{"local": "fleet"}]})
    done = check(project)
    assert (done.returncode, "dbt deps" in done.stderr) == (2, True)


@pytest.fixture(scope="module")
def hidden(new_project):
    narrowed = {
        "name": "narrowed",
        "config": {"contract": {"enforced": True}},
        "constraints": [{"type": "primary_key", "columns": ["Quay", "id"], "expression": "RELY"}],
        "columns": [{"name": name, "data_type": "int"} for name in ("quay", "id")],
    }
    hooked = {"name": "from_vars_file", "config": {"post_hook": "alter table {{ this }} {{ var('clause') }}"}}
    python = "def model(dbt, session):\n    session.sql(DDL)\n    return session.table('t')\n"
    files = {
        "vars.yml": {"vars": {"clause": "add constraint k unique (id) RELY"}},
        "models/from_vars_file.sql": QUERY,
        "models/narrowed.sql": "select 1 as quay, 2 as id",
        "models/all.yml": {"models": [narrowed, hooked]},
        "macros/keys.sql": "{% macro formatted(table, key) %}"
        "{% do run_query('alter table %s add %s rely' % (table, key)) %}{% endmacro %}",
        "models/triple_quotes.py": 'DDL = {"key":\n"""\nalter table t add unique (id) RELY\n"""}["key"]\n' + python,
        "models/hash_in_string.py": "DDL = \"create table t (id int comment 'no # 1', unique (id) RELY)\"\n" + python,
    }
    return parsed(new_project(), files)


def test_rely_in_a_variable_a_format_string_or_python_is_an_error(hidden):
    unresolved = {(name, "unresolved-rely") for name in ("formatted", "triple_quotes", "hash_in_string")}
    assert findings(hidden) >= {("from_vars_file", "unguarded-write"), *unresolved}


def test_the_narrower_key_that_the_adapter_sends_is_guarded(hidden):
    assert ("narrowed", "inert-rely") in findings(hidden)
    hidden.tool("apply", "--select", "narrowed")
    assert "['id']" in (hidden.folder / "models/narrowed.sql").read_text()


def test_prose_a_column_named_rely_and_a_tight_comment_are_quiet(new_project):
    macro = """{% macro key_on_all() %}{% set names = [] %}
      {% for column in adapter.get_columns_in_relation(this) %}{% do names.append(column.name) %}{% endfor %}
      {% do log("Informational only, so do not rely on it: " ~ this) %}
      alter table {{ this }} add constraint {{ this.identifier }}_pk primary key ({{ names | join(', ') }})
    {% endmacro %}"""
    in_hook = "{% if var('checks', true) %}alter table {{ this }} add constraint c CHECK (rely > 0){% endif %}"
    models = [
        {"name": "logged", "config": {"post_hook": "{{ key_on_all() if execute }}"}},
        {"name": "in_hook", "config": {"post_hook": in_hook}},
        {"name": "custom", "constraints": [{"type": "custom", "expression": "CHECK (rely > 0)"}]},
    ]
    files = {f"models/{name}.sql": "select 3 as rely" for name in ("logged", "in_hook", "custom", "tight")}
    files["models/tight.yml"] = (
        "models:\n- name: tight\n  constraints:\n  - type: primary_key\n    columns: [rely]\n"
        '    expression: "NORELY"# not trusted yet\n'
    )
    files["seeds/answers.csv"] = "text\nrely\nWe rely on a unique (and old) primary key\n"
    project = parsed(new_project(), files | {"macros/keys.sql": macro, "models/all.yml": {"models": models}})
    assert findings(project) == set()


def test_a_skip_in_the_vars_file_is_reported(new_project):
    project = parsed(new_project(), {"models/orders.sql": QUERY, "models/orders.yml": {"models": [keyed("orders")]}})
    assert project.tool("apply").returncode == 0
    project.write("vars.yml", {"vars": {"rely_fix_skip": ["orders"]}})
    done = project.tool("check", "--parse")
    assert (done.returncode, "rely_fix_skip" in done.stdout) == (1, True)


def test_a_second_call_that_a_query_decides_on_is_not_hidden_by_the_first(new_project):
    add = "{% macro add(c) %}{% do run_query('alter table ' ~ this ~ ' add unique (' ~ c ~ ') RELY') %}{% endmacro %}"
    hooks = {
        "unsure": "{{ add('id') }}{% if run_query('select 1') | length > 3 %}{{ add('code') }}{% endif %}",
        "sure": "{{ add('id') }}{% if run_query('select 1') %}{{ add('code') }}{% endif %}",
    }
    files = {f"models/{name}.sql": f'{{{{ config(post_hook="{hook}") }}}}{QUERY}' for name, hook in hooks.items()}
    found = findings(parsed(new_project(), files | {"macros/add.sql": add}))
    assert {name for name, rule in found if rule == "unresolved-rely"} == {"unsure"}
