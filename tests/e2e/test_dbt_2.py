"""The macros, `verify` and `audit` on dbt 2.0. It has no driver for the lab, which runs the SQL that it renders."""

import json
import os
import re
import shlex
import subprocess
import sys

from hooks import call, config
from support import REPO

# The wheel would go to the network for a driver, so it gets none.
OFFLINE = ["unshare", "--map-root-user", "--net", str(REPO / "tests/lab/.venv-2.0/bin/dbt")]
QUIET = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_DISABLE_VERSION_CHECK": "1"}
PROFILE = {"type": "databricks", "host": "127.0.0.1", "http_path": "/x", "token": "x", "catalog": "main"}
# Each statement is printed, and gets the answer that the model's `meta` asks for.
STAND_INS = """
{% macro databricks__create_schema(relation) %}{% endmacro %}
{% macro run_query(sql) %}
  {% if execute %}{% do print('SENT ' ~ tojson([model.name, sql])) %}{% endif %}
  {% if sql.startswith('describe') %}{{ return({'rows': [['id', 'int'], ['v', 'int']]}) }}{% endif %}
  {% if sql.startswith('explain') %}{{ return({'rows': [['== Physical Plan ==']]}) }}{% endif %}
  {{ return({'rows': [[var('found', 0), 2]]}) }}
{% endmacro %}
{% macro hooked() %}
  {% for hook in pre_hooks + post_hooks %}{% do render(hook.get('sql')) %}{% endfor %}
{% endmacro %}
{% materialization table, adapter='databricks' %}
  {% do hooked() %}{{ return({'relations': []}) }}
{% endmaterialization %}
"""
BATCH = "select * from values (1, 1), (1, 2) as t(id, v); -- it's the end"
HOOKS = {
    "plain": {},
    "contracted": {"contract": {"enforced": True}},
    "appended": {"incremental_strategy": "append"},
    "merged": {"incremental_strategy": "merge", "unique_key": "v"},
}
TESTS = {
    "unique": "databricks__test_unique('stored', 'id')",
    "batched": "databricks__test_aggregated_unique('stored', ['id', 'v'])",
    "combination": "databricks__test_unique_combination_of_columns('stored', ['id'], true)",
    "primary": "databricks__test_primary_key('stored', ['id'])",
    "unique_key": "databricks__test_unique_key('stored', ['id'])",
    "singular": "rely_fix_duplicate_keys('stored', ['id'])",
    "orphans": "rely_fix_orphans('stored', ['v'], 'stored', ['id'])",
}


def test_the_macros_run_and_their_sql_finds_the_duplicate(new_project):
    project = new_project()
    project.install_macros()
    # dbt.is_incremental() needs the driver.
    guard = project.folder / "macros/rely_fix/guard.sql"
    guard.write_text(guard.read_text().replace("dbt.is_incremental()", "config.get('incremental_strategy')"))
    project.write("macros/stand_ins.sql", STAND_INS)
    project.write("profiles.yml", {"lab": {"target": "t", "outputs": {"t": PROFILE | {"schema": project.schema}}}})
    columns = [{"name": name, "data_type": "int"} for name in ("id", "v")]
    project.write("models/contracted.yml", {"models": [{"name": "contracted", "columns": columns}]})
    for name, settings in HOOKS.items():
        hook = call("rely_fix_guard", [["id"]])
        project.write(f"models/{name}.sql", config(materialized="table", pre_hook=hook, **settings) + BATCH)
        project.sql(f"create table {name} as select 7 as id, 7 as v")
    hook = call("rely_fix_check_table", [["id"]])
    project.write("models/stored.sql", config(materialized="table", post_hook=hook) + "select 1 as id")
    project.sql("create table stored (id int primary key rely, v int)", "insert into stored values (1, 1), (1, 2)")
    for name, test in TESTS.items():
        hook = "{% do run_query('select count(*) from (' ~ " + test + " ~ ')') %}"
        project.write(f"models/test_{name}.sql", config(materialized="table", pre_hook=hook) + "select 1")

    def run(*arguments):
        done = project.run(*OFFLINE, "run", *arguments, **QUIET)
        return done.returncode, done.stdout + done.stderr

    status, output = run()
    assert status == 0, output
    sent = [json.loads(line) for line in re.findall(r"SENT (.*)", output)]
    found = {name: project.sql(sql)[0][0] for name, sql in sent if sql.startswith("select count")}
    assert found == dict.fromkeys([*HOOKS, "stored", *(f"test_{name}" for name in TESTS)], 1)

    status, output = run("--vars", "{found: 1, rely_fix_show: 5, rely_fix_skip: [merged]}")
    assert status != 0 and "leaves merged unchecked" in output
    failed = set(re.findall(r"dbt-rely-fix: (\w+) has 1 duplicated key in \(id\), such as \(1\)", output))
    assert failed == {*HOOKS, "stored"} - {"merged"}, output


def test_a_yaml_hook_with_a_note_runs_and_comes_out(new_project):
    project = new_project()
    project.write("profiles.yml", {"lab": {"target": "t", "outputs": {"t": PROFILE | {"schema": "s"}}}})
    key = "meta: {dbt_rely_fix: {keys: [{type: unique, columns: [id]}]}}"
    # A seed's hook goes into YAML, where dbt 2 renders more than dbt 1 does.
    settings = f"name: shop\nprofile: lab\nseeds:\n  +{key}\n  shop:\n"
    entries = "seeds:\n- name: single\n  config:\n    post_hook: select 1\n- name: bare\n  config:\n    post_hook: []\n"
    files = {"dbt_project.yml": settings, "seeds/seeds.yml": entries}
    seeds = ["bare", "single", "unlisted"]
    for path, text in (files | {f"seeds/{name}.csv": "id\n1\n" for name in seeds}).items():
        project.write(path, text)
    materialization = "{% materialization seed, adapter='databricks' %}"
    project.write("macros/stand_ins.sql", re.sub(r"{% materialization .*", materialization, STAND_INS))

    def tool(command):
        done = project.tool(command, DBT_RELY_FIX_DBT=shlex.join(OFFLINE), **QUIET)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert tool("apply").count("{# to undo: ") == 3
    assert tool("check") == "All 3 RELY keys are protected.\n" and tool("diff") == ""
    done = subprocess.run(
        [*OFFLINE, "seed", "--vars", "{found: 1}"],
        cwd=project.folder,
        env=os.environ | QUIET,
        capture_output=True,
        text=True,
        check=False,
    )
    output = done.stdout + done.stderr
    assert sorted(set(re.findall(r"dbt-rely-fix: (\w+) has 1 duplicated key", output))) == seeds, output
    tool("remove")
    assert {path: (project.folder / path).read_text() for path in files} == files


def sample_on_dbt_2(new_project):
    """The sample, and a way to run a command on it through relylab/replay.py."""
    project = new_project(REPO / "sample_project")

    def run(command, schema=project.schema, **env):
        name = re.search(r"profile: (\w+)", (project.folder / "dbt_project.yml").read_text())[1]
        project.write("profiles.yml", {name: {"target": "t", "outputs": {"t": PROFILE | {"schema": schema}}}})
        dbt = f"{sys.executable} -m relylab.replay"
        done = project.tool(command, "--format", "json", "--dbt", dbt, PYTHONPATH=str(REPO / "tests/lab"), **env)
        assert done.returncode < 2, done.stderr
        return json.loads(done.stdout)

    return project, run


def test_audit_only_reads_and_names_the_engine_that_drops_rely(new_project):
    project, run = sample_on_dbt_2(new_project)
    project.sql(
        "create table customers (customer_id int not null, constraint c primary key (customer_id) rely)",
        "insert into customers values (1), (1)",
        "create table orders (order_id int not null, constraint o primary key (order_id))",
        "create table secret (id int not null, constraint s primary key (id) rely)",
    )
    # If dbt made a schema itself, it would ask for the driver and fail.
    report = run("audit", LAB_REFUSE=r"\b(create|alter|drop|insert|merge|update|delete)\s|`secret`")
    found = {finding["rule"]: finding for finding in report["findings"]}
    assert [(key["constraint"], key["violations"]) for key in report["keys"]] == [("c", 1)]
    assert "default materialization of dbt 2.0.0" in found["missing-key"]["help"]
    assert found["unreadable"]["message"].endswith("The lab refuses this statement. SQLSTATE: 42501")


def test_verify_passes_and_drops_the_schema_that_it_made(new_project):
    project, run = sample_on_dbt_2(new_project)
    assert project.tool("apply", "--parse").returncode == 0
    report = run("verify", schema=f"{project.schema}_new")
    results = {check["check"]: check["result"] for check in report["checks"]}
    assert results == {"built_in": "blind"} | dict.fromkeys(["unique", "guard", "guard_join", "orphans"], "caught")
    assert project.sql(f"show schemas like '{project.schema}_new'") == []
