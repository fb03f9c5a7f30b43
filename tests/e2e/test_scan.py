"""`scan` against what real PySpark and real data-quality tools see on the lab's optimizer."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from support import REPO, Project

LAB = REPO / "tests/lab"
FIXTURES = REPO / "tests/fixtures/scan"
CHECKS = sorted(str(path.relative_to(FIXTURES)) for path in FIXTURES.glob("*/**/*.*"))
ROWS = """
insert into shop.customers values (1, 'a@x', 'north'), (1, 'b@x', 'north'), (2, 'c@x', 'south');
insert into shop.orders values (10, 1), (11, 2);
"""

# For one check of each tool: the file that a user gets by putting the suggested rewrite in its place.
REWRITTEN = {
    "blind/having.sql": lambda old, new: new,
    "blind/group_count.py": lambda old, new: new,
    "tools/blind/cuallee_unique.py": lambda old, new: (
        f"from cuallee import Check\ncheck = Check()\n{assigned(new)}\nfound = result.first().status == 'FAIL'"
    ),
    "tools/blind/pandera_unique.py": lambda old, new: (
        f"import pandera.pyspark as pa\n{assigned(new)}\nfound = bool(result.pandera.errors)"
    ),
    "tools/blind/gx_proportion.py": lambda old, new: (
        f"{old.partition('expectation =')[0]}{assigned(new)}\nfound = not batch.validate(result).success"
    ),
    "tools/blind/soda_column.yml": lambda old, new: f"{old.splitlines()[0]}\ncolumns: []\nchecks:\n{new}",
    "tools/blind/odcs_unique.yml": lambda old, new: old.replace("        unique: true", textwrap.indent(new, " " * 4)),
}


def assigned(code):
    """The code, with the value of its last line in `result`."""
    *before, last = code.splitlines()
    return "\n".join([*before, f"result = {last}"])


def blind_checks(project):
    done = project.tool("scan", "--format", "json")
    findings = json.loads(done.stdout)["findings"]
    assert {finding["rule"] for finding in findings} == {"blind-check"}
    return {finding["file"]: finding for finding in findings}


@pytest.fixture(scope="module")
def outcome(new_project, tmp_path_factory):
    """The findings, and whether each check saw the duplicate with the rewrites off and on."""
    project, scratch = new_project(FIXTURES), tmp_path_factory.mktemp("checks")
    findings = blind_checks(project)
    for name, rewrite in REWRITTEN.items():
        project.write(f"rewritten/{name}", rewrite((FIXTURES / name).read_text(), findings[name]["lines"][0]))
    setup, results = scratch / "setup.sql", scratch / "results.json"
    setup.write_text(f"create schema shop;{(FIXTURES / 'keys.sql').read_text()}{ROWS}")
    checks = [*CHECKS, *(f"rewritten/{name}" for name in REWRITTEN)]
    command = [sys.executable, "-m", "relylab.checks", setup, results, *checks]
    [tools] = (LAB / ".venv-quality").glob("lib/*/site-packages")
    env = os.environ | {"PYTHONPATH": f"{LAB}{os.pathsep}{tools}", "LAB_STATE": str(scratch)}
    done = subprocess.run(command, cwd=project.folder, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return blind_checks(project), json.loads(results.read_text())


@pytest.mark.parametrize("name", CHECKS)
def test_scan_reports_exactly_the_checks_that_rely_blinds(outcome, name):
    findings, seen = outcome
    kind = Path(name).parent.name
    expected = {"blind": [[True, False]], "safe": [[True, True]], "unrelated": [[False, False], [True, True]]}
    assert seen[name] in expected["safe" if kind == "cached" else kind], seen[name]
    assert (name in findings) == (kind in ("blind", "cached"))
    assert kind != "cached" or findings[name]["severity"] == "warning"


@pytest.mark.parametrize("name", REWRITTEN)
def test_the_suggested_rewrite_sees_the_duplicate(outcome, name):
    findings, seen = outcome
    assert seen[f"rewritten/{name}"] == [True, True], seen[f"rewritten/{name}"]
    assert f"rewritten/{name}" not in findings


def source(table, schema, tests=()):
    columns = [{"name": "id", "data_tests": list(tests)}]
    return {"name": f"{table}_source", "schema": schema, "tables": [{"name": table, "columns": columns}]}


def keyed_sources(project):
    done = project.tool("list", "--format", "json")
    assert done.returncode == 0, done.stderr
    return {key["node"].split(".")[-1]: key["file"] for key in json.loads(done.stdout)["keys"]}


def test_a_source_gets_the_keys_of_a_sibling_project_and_a_notebook(new_project):
    root = new_project()
    (root.folder / "dbt_project.yml").unlink()
    root.run("git", "init", "--quiet")
    fleet, billing = (Project(root.folder / name, root.schema, "1.12") for name in ["fleet", "billing"])
    key = {"name": "id", "data_type": "int", "constraints": [{"type": "not_null"}]}
    key["constraints"].append({"type": "primary_key", "expression": "RELY"})
    models = ["vessels", "crews", "cargo"]
    config = {"materialized": "table", "contract": {"enforced": True}}
    fleet.write("dbt_project.yml", "name: fleet\nprofile: lab\n")
    fleet.write("models/keys.yml", {"models": [{"name": name, "config": config, "columns": [key]} for name in models]})
    for name in models:
        fleet.write(f"models/{name}.sql", "select 1 as id union all select 1")
    statements = [
        f"create table {root.schema}.ports (id int not null, constraint ports_pk primary key (id) rely)",
        f"create table {root.schema}.calls (id int, constraint calls_fk foreign key (id) "
        f"references {root.schema}.ports (id) rely)",
    ]
    root.write("setup.py", "".join(f"spark.sql('{statement}')\n" for statement in statements))
    sources = [
        source("vessels", "{{ target.schema }}", ["unique"]),
        source("crews", root.schema),
        source("cargo", "raw"),
        source("ports", root.schema),
        source("calls", root.schema),
    ]
    billing.write("dbt_project.yml", "name: billing\nprofile: lab\n")
    billing.write("models/sources.yml", {"sources": sources})
    billing.parse()

    keyed = {"vessels": "fleet/models/keys.yml", "ports": "setup.py", "calls": "setup.py"}
    assert keyed_sources(billing) == keyed
    # Only the sibling's manifest shows which schema its target has.
    assert {result["status"] for result in fleet.dbt("run").values()} == {"success"}
    assert keyed_sources(billing) == keyed | {"crews": "fleet/models/keys.yml"}
    root.sql(*statements, "insert into ports values (1), (1)", "insert into calls values (2)")
    assert [result["status"] for result in billing.dbt("test").values()] == ["pass"]
    assert billing.tool("check").returncode == 1

    assert billing.tool("apply").returncode == 0
    assert [result["status"] for result in billing.dbt("test").values()] == ["fail"] * 4
    assert billing.tool("check").returncode == 0
    shutil.rmtree(fleet.folder / "target")
    done = billing.tool("check")
    assert done.returncode == 0, done.stdout + done.stderr
