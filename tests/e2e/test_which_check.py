"""Which check each kind of write gets, and what `check` says where hooks are not enough."""

import json

import pytest

from hooks import config

BEFORE, AFTER, BOTH = {"guard"}, {"check_table"}, {"guard", "check_table"}
QUERY = "select 1 as id, 2 as day"
KEY = {"meta": {"dbt_rely_fix": {"keys": [{"type": "unique", "columns": ["id"]}]}}}
MACROS = """
{% macro audit() %}{% if target.name == 'prod' %}insert into logs.runs values ('{{ this }}'){% endif %}{% endmacro %}
{% macro clean() %}{% if target.name == 'prod' %}{% do run_query('delete from ' ~ this) %}{% endif %}{% endmacro %}
{% macro databricks__get_incremental_replace_where_sql(arguments) %}select 1{% endmacro %}
"""


def table(query=QUERY, **settings):
    return config(materialized="table", **settings) + query


def incremental(query=QUERY, **settings):
    return config(materialized="incremental", **settings) + query


MODELS = {
    "plain": (table(), BEFORE),
    "granted": (table(post_hook=["grant select on {{ this }} to x", "{{ audit() }}"]), BEFORE),
    "cleaned_in_prod": (table(post_hook="{{ clean() }}"), AFTER),
    "hook_from_variable": (table(post_hook="{{ var('statement', 'select 1') }}"), AFTER),
    "hook_for_prod": ("{{ config(post_hook=['delete from x'] if target.name == 'prod' else []) }}" + table(), AFTER),
    "key_not_selected": (table("select 2 as day"), AFTER),
    "merged": (incremental(unique_key="day", skip_matched_step="false"), BEFORE),
    "identity": (incremental("select * from somewhere", incremental_strategy="append"), AFTER),
    "predicates_on_key": (incremental(unique_key="id", incremental_predicates=["day > 1"]), BOTH),
    "predicates": (incremental(unique_key="day", incremental_predicates=["day > 1"]), AFTER),
    "condition": (incremental(unique_key="id", matched_condition="day > 1"), AFTER),
    "filtered": (incremental(incremental_strategy="delete+insert", unique_key="id", incremental_predicates="x"), AFTER),
    "overwritten": (incremental(incremental_strategy="insert_overwrite"), BOTH),
    "own_strategy": (incremental(incremental_strategy="newest"), AFTER),
    "replaced_strategy": (incremental(incremental_strategy="replace_where"), AFTER),
    "refreshed": (config(materialized="materialized_view") + QUERY, AFTER),
    "streamed": (config(materialized="streaming_table") + QUERY, AFTER),
}
SEEDS = """seeds:
  - name: codes
    config:
      meta: {dbt_rely_fix: {keys: [{type: unique, columns: [id]}]}}
      post_hook:
        - "{{ rely_fix_check_table([['id']]) }}"
        - insert into {{ this }} values (1)
"""


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project()
    project.write("macros/hooks.sql", MACROS)
    for name, (code, _) in MODELS.items():
        project.write(f"models/{name}.sql", code)
    project.write("models/keys.yml", json.dumps({"models": [{"name": name, "config": KEY} for name in MODELS]}))
    project.write("seeds/codes.csv", "id\n1\n")
    project.write("seeds/codes.yml", SEEDS)
    assert project.tool("apply", "--parse").returncode == 0
    project.parse()
    return project


def findings(project):
    found = json.loads(project.tool("check", "--format", "json").stdout)["findings"]
    return {(f["node"].split(".")[2], f["rule"], f["severity"], f["fixable"]) for f in found}


def test_each_write_gets_its_checks_and_the_table_check_comes_last(project):
    nodes = json.loads((project.folder / "target/manifest.json").read_text())["nodes"]

    def checks(node):
        last = [hook["sql"] for phase in ("pre-hook", "post-hook") for hook in node["config"][phase][-1:]]
        return {name for name in BOTH if any(f"rely_fix_{name}(" in sql for sql in last)}

    assert {name: checks(nodes[f"model.shop.{name}"]) for name in MODELS} == {n: m[1] for n, m in MODELS.items()}
    assert checks(nodes["seed.shop.codes"]) == AFTER


def test_a_refresh_is_not_called_guarded_and_a_standing_skip_is_an_error(project):
    refreshes = {(name, "unguarded-write", "warning", False) for name in ("refreshed", "streamed")}
    assert findings(project) == refreshes
    keys = json.loads(project.tool("list", "--format", "json").stdout)["keys"]
    assert {key["node"] for key in keys if not key["guarded"]} == {"model.shop.refreshed", "model.shop.streamed"}
    checked = project.tool("check")
    assert checked.returncode == 0 and "rely_unique_streamed" in checked.stdout and "protected" not in checked.stdout

    for variables in ({"rely_fix_skip": ["plain", "gone"]}, {"shop": {"rely_fix_skip": "plain"}}):
        project.write("dbt_project.yml", {"name": "shop", "profile": "lab", "vars": variables})
        project.parse()
        assert findings(project) == refreshes | {("plain", "unguarded-write", "error", False)}
