"""`verify` on compute that rewrites, that rewrites more, and that does not; and what it leaves behind."""

import json
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from support import BINARY, PROJECTS, REPO, Project

COMBINATION = "unique_combination_of_columns"


def tables(project: Project) -> list[str]:
    query = f"select table_name from main.information_schema.tables where table_schema like '{project.schema}%'"
    return [name for (name,) in project.sql(query)]


def files(project: Project) -> dict[Path, bytes | None]:
    return {path: path.read_bytes() if path.is_file() else None for path in project.folder.rglob("*")}


def verify(project: Project, status: int, **env: str) -> tuple[dict[str, Any], dict[str, tuple[str, bool | None]]]:
    """The report, and each check's result and whether it scanned."""
    done = project.tool("verify", "--format", "json", **env)
    assert done.returncode == status, done.stdout + done.stderr
    report = json.loads(done.stdout)
    return report, {check["check"]: (check["result"], check["scans"]) for check in report["checks"]}


@pytest.fixture(scope="module")
def applied(new_project: Callable[..., Project]) -> Project:
    """The sample after `apply`, with a package, and with a hook and a table that `verify` must leave alone."""
    project = new_project(REPO / "sample_project", mode="V2")
    shutil.copytree(PROJECTS / "stand_ins/dbt_utils", project.folder / "dbt_packages/dbt_utils")
    project.write("packages.yml", {"packages": [{"local": "dbt_utils"}]})
    test = {f"dbt_utils.{COMBINATION}": {"combination_of_columns": ["order_id"]}}
    project.write("models/staging.yml", {"version": 2, "models": [{"name": "stg_orders", "data_tests": [test]}]})
    appended = {"materialized": "incremental", "incremental_strategy": "append"}
    keyed = {"meta": {"dbt_rely_fix": {"keys": [{"type": "unique", "columns": ["id"]}]}}}
    project.write("models/events.sql", "select 1 as id")
    project.write("models/events.yml", {"version": 2, "models": [{"name": "events", "config": appended | keyed}]})
    assert project.tool("apply", "--parse").returncode == 0
    settings = (project.folder / "dbt_project.yml").read_text()
    project.write("dbt_project.yml", settings + "\non-run-start: 'drop table {{ target.schema }}.bystander'\n")
    project.sql("create table bystander (id int)")
    return project


@pytest.fixture
def project(applied: Project) -> Iterator[Project]:
    """Whatever the test does, no file and no table may come or go."""
    before = files(applied)
    yield applied
    assert files(applied) == before
    assert tables(applied) == ["bystander"]


def test_fails_before_apply(new_project: Callable[..., Project]) -> None:
    project = new_project(REPO / "sample_project", dbt="1.8")
    before = files(project)
    report, results = verify(project, 1)
    assert results == {
        "built_in": ("blind", False),
        "unique": ("blind", False),
        "guard": ("missing", None),
        "orphans": ("caught", True),
    }
    assert report["unguarded"] == ["customers", "orders"]
    assert {(found["rule"], found["node"], found["fixable"]) for found in report["findings"]} == {
        ("failed-check", "", False),
        ("unguarded-write", "model.shop.customers", True),
        ("unguarded-write", "model.shop.orders", True),
    }
    assert report["schema"] == f"main.{project.schema}"  # not the schema of the stored manifest
    assert (files(project), tables(project)) == (before, [])


def test_passes_after_apply(project: Project) -> None:
    report, results = verify(project, 0)
    seeing = ["unique", COMBINATION, "key_test", "guard", "guard_join", "guard_append", "orphans"]
    assert results == {"built_in": ("blind", False)} | dict.fromkeys(seeing, ("caught", True))
    assert report["applies_rewrites"] and report["shows_rely"]


def test_fails_when_windows_fold_too(project: Project) -> None:
    _, results = verify(project, 1, LAB_FOLD_WINDOWS="1", LAB_DBT="1.10")
    assert results["unique"] == ("blind", False)
    assert results["guard"][0] == "blind"


def test_says_that_compute_without_rewrites_proves_nothing(project: Project) -> None:
    done = project.tool("verify", LAB_REWRITES="0", LAB_DBT="1.8")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "proves nothing about other compute" in " ".join(done.stdout.split())
    assert max(map(len, done.stdout.splitlines())) <= 80


def test_runs_on_each_compute_of_a_keyed_model(new_project: Callable[..., Project]) -> None:
    project = new_project(REPO / "sample_project", dbt="1.10")
    for model, compute in [("marts/orders", "folds_windows"), ("staging/stg_orders", "no_rewrites")]:
        code = (project.folder / f"models/{model}.sql").read_text()
        project.write(f"models/{model}.sql", f"{{{{ config(databricks_compute='{compute}') }}}}\n{code}")
    assert project.tool("apply", "--parse").returncode == 0
    report, results = verify(project, 1)
    assert results["guard"] == ("caught", True)
    [compute] = report["computes"]
    assert compute["name"] == "folds_windows"
    assert {check["check"]: check["result"] for check in compute["checks"]}["guard"] == "blind"
    assert all(found["message"].startswith("on the compute `folds_windows`") for found in report["findings"])
    assert tables(project) == []


def test_passes_a_failure_on_and_drops_its_tables(project: Project) -> None:
    done = project.tool("verify", LAB_REFUSE="insert into", LAB_DBT="1.8")
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot create the scratch tables: [INSUFFICIENT_PERMISSIONS]" in done.stderr


def test_ctrl_c_drops_the_tables_and_the_schema_that_it_made(project: Project) -> None:
    schema = f"{project.schema}_new"
    path = f"{REPO / 'tests/lab/bin'}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "LAB_SCHEMA": schema, "DO_NOT_TRACK": "1"}
    with subprocess.Popen(
        [BINARY, "verify"], cwd=project.folder, env=env, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as tool:
        while len(tables(project)) == 1:
            assert tool.poll() is None, tool.communicate()
            time.sleep(0.2)
        os.killpg(tool.pid, signal.SIGINT)
        _, stderr = tool.communicate()
    assert tool.returncode == 2
    assert stderr.endswith("error: interrupted\n"), stderr
    assert project.sql(f"show schemas like '{schema}'") == []
