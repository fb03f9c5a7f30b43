"""The Action's shell steps, run as a GitHub runner runs them, with the built binary on PATH."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from support import BINARY, REPO

ACTION = yaml.safe_load((REPO / "action.yml").read_text())
FOLDER = "-my $(touch ran) 'shop'; *"


@dataclass
class Job:
    status: int
    log: str
    summary: str


@pytest.fixture
def workspace(tmp_path: Path) -> Path:
    shutil.copytree(REPO / "sample_project", tmp_path / "work" / FOLDER)
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path / "work", check=True)
    return tmp_path / "work"


def run_action(workspace: Path, inputs: dict[str, str]) -> Job:
    runner = workspace.parent
    files = {name: runner / name for name in ["GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"]}
    for file in files.values():
        file.write_text("")
    inputs = {name: it.get("default", "") for name, it in ACTION["inputs"].items()} | {"project-dir": FOLDER} | inputs
    log = ""
    for step in (step for step in ACTION["runs"]["steps"] if "run" in step):
        assert "${{" not in step["run"], "an expression in a script would be read as shell"
        env = os.environ | files | {"GITHUB_ACTION_PATH": REPO, "RUNNER_TEMP": runner}
        env["PATH"] = f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"
        for name, value in step.get("env", {}).items():
            env[name] = inputs[re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", value)[1]]
        shell = [step["shell"], "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(shell, cwd=workspace, env=env, capture_output=True, text=True, check=False)
        log += done.stdout + done.stderr
        if done.returncode:
            break
    return Job(done.returncode, log, files["GITHUB_STEP_SUMMARY"].read_text())


def test_errors_fail_the_job_with_annotations_and_the_patch(workspace: Path) -> None:
    job = run_action(workspace, {})
    assert job.status == 1
    assert job.log.count(f"\n::error file={FOLDER}/models/marts/_marts.yml,line=") == 2
    assert "Found 6 errors." in job.summary and "```diff" in job.summary
    assert [path.name for path in workspace.glob("[!.]*")] == [FOLDER]


def test_globs_come_one_to_a_line(workspace: Path) -> None:
    job = run_action(workspace, {"select": "orders*\nstg_*\n", "exclude": "orders"})
    assert (job.status, "::error" in job.log) == (0, False)
    assert "No RELY keys found." in job.summary


def test_old_findings_pass_and_are_counted(workspace: Path) -> None:
    shutil.copy(workspace / FOLDER / "target/manifest.json", workspace / "old one.json")
    job = run_action(workspace, {"state": "old one.json"})
    assert (job.status, "::error" in job.log) == (0, False)
    assert "Still open from before this change: 6 errors." in job.summary


def test_a_check_that_cannot_run_fails_the_job(workspace: Path) -> None:
    job = run_action(workspace, {"manifest": "missing.json"})
    assert job.status == 2
    assert "there is no manifest at missing.json" in job.log and "no key was checked" in job.summary


def test_the_only_project_is_found(workspace: Path) -> None:
    assert "Found 6 errors." in run_action(workspace, {"project-dir": ""}).summary


def test_scan_reads_the_given_paths_and_needs_no_project(workspace: Path) -> None:
    shutil.rmtree(workspace / FOLDER)
    (workspace / "-my jobs").mkdir()
    (workspace / "clean.sql").write_text("select 1")
    (workspace / "-my jobs/orders.sql").write_text(
        "create table main.shop.orders (id int not null primary key rely);\n"
        "select id from main.shop.orders group by id having count(*) > 1;\n"
    )
    scan = {"command": "scan", "project-dir": ""}
    for paths in ["", "clean.sql\n-my jobs\n"]:
        job = run_action(workspace, scan | {"paths": paths})
        assert job.status == 1 and "::error file=-my jobs/orders.sql,line=2" in job.log
        assert "`blind-check`" in job.summary
    assert run_action(workspace, scan | {"paths": "clean.sql"}).status == 0


@pytest.mark.parametrize("inputs", [{"command": "apply"}, {"command": "scan"}, {"paths": "models"}])
def test_inputs_that_do_not_fit_the_command_fail_the_job(workspace: Path, inputs: dict[str, str]) -> None:
    job = run_action(workspace, inputs)
    assert (job.status, "::error title=dbt-rely-fix::" in job.log, job.summary) == (2, True, "")
