"""From a fresh clone to a green `check` with real dbt, and no `dbt parse` by hand."""

import fcntl
import json
import os
import pty
import shutil
import struct
import subprocess
import termios
from contextlib import suppress
from pathlib import Path

import pytest

from support import BINARY, REPO, Project

GREEN = "All 2 RELY keys are protected.\n"
# dbt 2.0 would go to the network for a driver, so it gets none.
DBT_2 = f"unshare --map-root-user --net '{REPO / 'tests/lab/.venv-2.0/bin/dbt'}'"
QUIET = {"DBT_DISABLE_VERSION_CHECK": "1", "DATABRICKS_HOST": "127.0.0.1"}
KEYED = """
models:
  - name: vessels
    config: {materialized: table, contract: {enforced: true}}
    constraints: [{type: primary_key, columns: ["{{ var('key', 'id') }}"], expression: RELY}]
    columns: [{name: id, data_type: int}, {name: hull, data_type: int}]
"""


def fleet(project: Project, flags: str = "{}") -> Project:
    project.write("dbt_project.yml", f"name: shop\nprofile: lab\nflags: {flags}\n")
    target = {"type": "databricks", "host": "127.0.0.1", "http_path": "/x", "token": "x", "catalog": "main"}
    project.write("profiles.yml", {"lab": {"target": "t", "outputs": {"t": target | {"schema": "s"}}}})
    project.write("models/vessels.sql", "select 1 as id, 1 as hull")
    project.write("models/vessels.yml", KEYED.replace("{{ var('key', 'id') }}", "id"))
    return project


def exits(status: int, done: subprocess.CompletedProcess[str]) -> str:
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def on_terminal(folder: Path, *arguments: str) -> str:
    """What a terminal of 72 columns receives."""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 72, 0, 0))
    env = os.environ | QUIET | {"NO_COLOR": "1", "DO_NOT_TRACK": "1"}
    env["DBT_RELY_FIX_DBT"] = str(REPO / "tests/lab/.venv/bin/dbt")
    received = b""
    with subprocess.Popen([BINARY, *arguments], cwd=folder, env=env, stdout=terminal, stderr=terminal):
        os.close(terminal)
        with suppress(OSError):  # Linux reports the end as an error
            while piece := os.read(screen, 4096):
                received += piece
    os.close(screen)
    return received.decode().replace("\r\n", "\n")


def test_a_person_at_the_repository_root(new_project):
    root = new_project().folder
    (root / "dbt_project.yml").unlink()
    shutil.copytree(REPO / "sample_project", root / "analytics", ignore=shutil.ignore_patterns("target", ".gitignore"))
    for command in (["init", "--quiet"], ["add", "--all"]):
        subprocess.run(["git", *command], cwd=root, check=True)

    said = on_terminal(root, "check")
    assert "\rThere is no manifest. Running `dbt parse`... (1s)" in said
    assert said.endswith("Found 6 errors. Run `dbt-rely-fix apply` to fix the errors.\n")
    table = on_terminal(root, "list").splitlines()
    assert max(map(len, table)) <= 72 and "_marts.yml:22  blind  none" in table[2]

    said = on_terminal(root, "apply")
    assert "analytics/models/marts/orders.sql\n@@" in said and "created analytics/macros/dbt_rely_fix/" in said
    assert "{% macro" not in said and "dbt parse" not in said
    assert on_terminal(root, "check").endswith(f"\n{GREEN}")

    on_terminal(root, "remove")
    changed = ["git", "ls-files", "--modified", "--others", "--exclude-standard"]
    assert subprocess.run(changed, cwd=root, check=True, capture_output=True).stdout == b""


def test_the_manifest_that_is_read_is_the_one_just_written(new_project):
    project = fleet(new_project())
    project.write("models/vessels.yml", KEYED)
    project.parse()
    for name, value in {"DBT_ENGINE_TARGET_PATH": "elsewhere", "DBT_ENGINE_WRITE_JSON": "false"}.items():
        listed = project.tool("list", "--format", "json", "--", "--vars", "{key: hull}", **{name: value})
        # The variable's default is listed too, as a key of other targets.
        parsed = [key["columns"] for key in json.loads(listed.stdout)["keys"] if key["origin"] == "constraint"]
        assert parsed == [["hull"]], listed.stderr


@pytest.mark.parametrize(
    ("dbt", "flags"),
    [
        ("1.8", "{warn_error_options: {include: all}}"),
        ("1.12", "{warn_error: true}"),
        ("2.0", "{warn_error: true}"),
    ],
)
def test_a_renamed_model_under_warn_error(new_project, dbt, flags):
    project = fleet(new_project(dbt=dbt), flags)
    env = QUIET | ({"DBT_RELY_FIX_DBT": DBT_2} if dbt == "2.0" else {})
    exits(0, project.tool("apply", **env))
    models = project.folder / "models"
    (models / "vessels.sql").rename(models / "ships.sql")
    project.write("models/vessels.yml", (models / "vessels.yml").read_text().replace("vessels", "ships"))

    assert "Run `dbt-rely-fix apply` to replace it" in exits(2, project.tool("check", **env))
    assert "Parsing without `warn_error`" in exits(0, project.tool("apply", **env))
    [test] = project.folder.glob("tests/dbt_rely_fix/*")
    assert "ships" in test.name
    assert "The RELY key is protected." in exits(0, project.tool("check", **env))


def test_our_parse_cures_a_test_that_a_partial_parse_left_disabled(new_project):
    project = fleet(new_project())
    exits(0, project.tool("apply"))

    def disabled_by_partial_parse():
        exits(0, project.run("dbt", "parse"))
        return list(json.loads((project.folder / "target/manifest.json").read_text())["disabled"])

    model = project.folder / "models/vessels.sql"
    code = model.read_text()
    model.write_text("{{ config(enabled=false) }}\n" + code)
    disabled_by_partial_parse()
    exits(0, project.tool("check"))
    model.write_text(code)
    assert [name.split(".")[0] for name in disabled_by_partial_parse()] == ["test"]
    assert "The RELY key is protected." in exits(0, project.tool("check"))
    assert disabled_by_partial_parse() == []


def test_a_config_among_a_tests_arguments_is_not_taken_for_a_change(new_project):
    project = fleet(new_project())
    tests = """    data_tests:
      - unique: {arguments: {column_name: id, where: id > 0, severity: warn}}
      - unique: {arguments: {column_name: hull, config: {where: hull > 0}}, config: {severity: warn}}
"""
    project.write("models/vessels.yml", (project.folder / "models/vessels.yml").read_text() + tests)
    assert "untested-key" in exits(1, project.tool("check"))
    project.write("models/vessels.yml", (project.folder / "models/vessels.yml").read_text().replace("> 0", "> 1"))
    assert "The manifest is stale" in exits(1, project.tool("check"))


def test_the_summary_promises_only_what_apply_fixes(new_project):
    project = fleet(new_project())
    project.write("tests/once.sql", "select id from {{ ref('vessels') }} group by id having count(*) > 1")
    said = " ".join(exits(1, project.tool("check")).split())
    assert "`dbt-rely-fix apply` fixes 2 of the errors. 1 is left for you to fix by hand." in said


def test_dbt_2_takes_our_flags_and_its_cause_is_shown(new_project):
    project = fleet(new_project())

    def tool(*arguments):
        # Not `project.tool`, which would start the lab for `audit`.
        env = os.environ | QUIET | {"DO_NOT_TRACK": "1", "DBT_RELY_FIX_DBT": DBT_2}
        command = [BINARY, *arguments]
        return subprocess.run(command, cwd=project.folder, env=env, capture_output=True, text=True, check=False)

    # `dbt run` starts, and then has no driver to read the catalog with.
    assert "[unreadable]" in exits(1, tool("audit", "--", "--no-partial-parse"))
    project.write("models/broken.sql", "select * from {{ ref('gone') }}")
    assert "Ref 'gone' not found" in exits(2, tool("check"))
    assert not (project.folder / "target/manifest.json").exists()
