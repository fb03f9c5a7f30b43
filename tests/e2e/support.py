"""A scratch dbt project, and ways to run real dbt and the built binary on it."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import yaml

from relylab import client

REPO = Path(__file__).resolve().parents[2]
PROJECTS = Path(__file__).parent / "projects"
BINARY = REPO / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / "dbt-rely-fix"

Results = dict[str, dict[str, Any]]


@dataclass
class Project:
    folder: Path
    schema: str
    dbt_version: str

    @classmethod
    def create(cls, folder: Path, source: Path | None, mode: str, dbt_version: str) -> Self:
        project = cls(folder, folder.name, dbt_version)
        if source:
            shutil.copytree(source, folder, dirs_exist_ok=True)
        else:
            project.write("dbt_project.yml", "name: shop\nprofile: lab\n")
        if mode == "V2":
            project.enable_v2()
        return project

    @cached_property
    def db(self) -> client.Session:
        """A session in the project's schema. Spark starts here, so a test that only parses never waits for it."""
        client.up()
        session = client.Session()
        session.execute(f"create schema if not exists {self.schema}")
        session.execute(f"use {self.schema}")
        return session

    def enable_v2(self) -> None:
        """Set the flag, and keep the rest of dbt_project.yml as it is written."""
        text = (self.folder / "dbt_project.yml").read_text()
        before, _, after = text.partition("\nflags:\n")
        self.write("dbt_project.yml", f"{before}\nflags:\n  use_materialization_v2: true\n{after}")

    def write(self, path: str, content: str | dict[str, Any]) -> None:
        """Write a file of the project. A dict becomes YAML."""
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else yaml.safe_dump(content), encoding="utf-8")

    def install_macros(self) -> None:
        """Copy in all the macros that we ship, without the binary."""
        shutil.copytree(REPO / "macros", self.folder / "macros" / "rely_fix")

    def sql(self, *statements: str) -> list[client.Row]:
        """Run statements in the project's schema, and return the rows of the last."""
        return [self.db.rows(statement) for statement in statements][-1]

    def rows(self, table: str) -> list[client.Row]:
        """All rows of a table, in a fixed order."""
        return sorted(self.sql(f"select * from {table}"), key=repr)

    def run(self, *command: str | Path, **env: str) -> subprocess.CompletedProcess[str]:
        """Run a program in the project's folder, with a `dbt` on PATH that reaches the lab."""
        if needs_warehouse(command):
            _ = self.db  # starts the lab and creates the schema
        lab = {
            "PATH": f"{REPO / 'tests/lab/bin'}{os.pathsep}{os.environ['PATH']}",
            "LAB_SCHEMA": self.schema,
            "LAB_DBT": self.dbt_version,
            "DO_NOT_TRACK": "1",
            "NO_COLOR": "1",
        }
        environment = os.environ | lab | env
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False)

    def tool(self, *arguments: str, **env: str) -> subprocess.CompletedProcess[str]:
        """Run the built dbt-rely-fix."""
        return self.run(BINARY, *arguments, **env)

    def parse(self) -> dict[str, Any]:
        """Run a full `dbt parse`, and return the manifest."""
        done = self.run("dbt", "parse", "--no-partial-parse")
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads((self.folder / "target" / "manifest.json").read_text())

    def dbt(self, *arguments: str, **env: str) -> Results:
        """Run a dbt command that runs nodes, and return each node's entry in run_results.json by name."""
        results = self.folder / "target" / "run_results.json"
        results.unlink(missing_ok=True)
        done = self.run("dbt", *arguments, **env)
        assert results.exists(), done.stdout + done.stderr
        return {result["unique_id"].split(".")[2]: result for result in json.loads(results.read_text())["results"]}


def needs_warehouse(command: tuple[str | Path, ...]) -> bool:
    """Can the command connect? An unknown program may run dbt, so it counts."""
    program, *arguments = command
    if program == BINARY:
        return not {"verify", "audit"}.isdisjoint(arguments)
    if program == "dbt":
        return {"parse", "deps", "ls", "list"}.isdisjoint(arguments[:1])
    return program != "git"


def errors(results: Results) -> dict[str, str]:
    """The message of each node that could not run."""
    return {name: result["message"] for name, result in results.items() if result["status"] == "error"}


def scans(db: client.Session, sql: str) -> int:
    """How many table scans the plan of a query has."""
    plan = db.rows(f"explain {sql}")[0][0]
    assert "== Physical Plan ==" in plan, plan  # EXPLAIN reports errors as text
    return plan.count("BatchScan")
