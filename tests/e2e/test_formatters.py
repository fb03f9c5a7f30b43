"""Our output under sqlfmt, sqlfluff and whitespace hooks, and the upgrade of format 1, which they did change."""

import json
import shutil

import pytest

from hooks import reported
from support import PROJECTS, REPO, errors

TOOLS = REPO / "tests/lab/.venv-formatters/bin"
FOLDERS = ["macros", "models", "snapshots", "tests"]
LONG = ["warehouse_region_code", "shipment_tracking_number", "parcel_sequence_number"]
SNAPSHOT = """{% snapshot history %}
    {{ config(unique_key="loaf", strategy="check", check_cols="all") }}
    select loaf
    from {{ ref("loaves") }}
{% endsnapshot %}
"""


def succeeds(project, *command):
    done = project.run(*command)
    assert done.returncode == 0, done.stdout + done.stderr


def contents(project):
    return {path: path.read_bytes() for folder in FOLDERS for path in (project.folder / folder).rglob("*.*")}


def stored_format_1(new_project):
    """tests/fixtures/format-1 is what `apply` of commit b506ecf wrote."""
    project = new_project(REPO / "tests/fixtures/format-1")
    shutil.copytree(PROJECTS / "stand_ins", project.folder / "dbt_packages")
    (project.folder / "snapshots").mkdir()
    project.write(".sqlfluff", "[sqlfluff]\ntemplater = jinja\ndialect = databricks\n")
    return project


def test_formatters_and_linters_that_passed_still_pass(new_project):
    project = new_project()
    project.write(".sqlfluff", "[sqlfluff]\ntemplater = jinja\ndialect = databricks\n")
    project.write("dbt_project.yml", "name: shop\nprofile: lab\nvars: {hooks: [select 1]}\n")
    two_rows = "select 1 as loaf\nunion all\nselect 2 as loaf\n"
    project.write("models/loaves.sql", two_rows)
    project.write("models/listed.sql", '{{ config(pre_hook=var("hooks")) }}\n\n' + two_rows)
    project.write("models/parcels.sql", "select\n" + ",\n".join(f"    1 as {name}" for name in LONG) + "\n")
    project.write("snapshots/history.sql", SNAPSHOT)

    def keyed(name, columns, **settings):
        keys = [{"type": "unique", "columns": columns}]
        return {"name": name, "config": {"meta": {"dbt_rely_fix": {"keys": keys}}, **settings}}

    overwritten = {"materialized": "incremental", "incremental_strategy": "insert_overwrite"}
    models = [keyed(name, ["loaf"], materialized="table") for name in ("loaves", "listed")]
    project.write("models/keys.yml", json.dumps({"models": [*models, keyed("parcels", LONG, **overwritten)]}))
    project.write("snapshots/keys.yml", {"snapshots": [keyed("history", ["loaf"])]})

    succeeds(project, TOOLS / "sqlfmt", "--quiet", "models", "snapshots")
    assert project.tool("apply", "--parse").returncode == 0
    applied = contents(project)
    succeeds(project, TOOLS / "sqlfmt", "--check", *FOLDERS)
    succeeds(project, TOOLS / "sqlfluff", "lint", "macros", "models", "tests")
    succeeds(project, TOOLS / "sqlfluff", "fix", "macros", "models", "tests")
    assert contents(project) == applied
    lines = [line for text in applied.values() for line in text.splitlines()]
    assert all(line == line.rstrip() for line in lines)

    # Other settings do move our line, and a checkout or a hook may change the whitespace of any file.
    succeeds(project, TOOLS / "sqlfmt", "--quiet", "--line-length", "50", *FOLDERS)
    for path, text in contents(project).items():
        path.write_bytes(text.rstrip().replace(b"\n", b"\r\n"))
    assert project.tool("check", "--parse").returncode == project.tool("diff", "--exit-code").returncode == 0


@pytest.mark.parametrize("formatter", [None, ["sqlfmt", "--quiet"], ["sqlfluff", "fix", "--FIX-EVEN-UNPARSABLE"]])
def test_one_apply_upgrades_format_1(new_project, formatter):
    project = stored_format_1(new_project)
    before = contents(project)
    if formatter:
        project.run(TOOLS / formatter[0], *formatter[1:], *FOLDERS)
        assert contents(project) != before
    checked = project.tool("check", "--parse", "--format", "json")
    findings = json.loads(checked.stdout)["findings"]
    assert all(finding["fixable"] for finding in findings)
    assert {finding["rule"] for finding in findings} == {"outdated-macros", "leftover-code"}
    # Its old guard stops a duplicate that a post-hook would remove.
    assert [found["node"].split(".")[2] for found in findings if found["rule"] == "leftover-code"] == ["bookings"]

    assert project.tool("apply").returncode == 0
    ours = [path.read_text() for path in project.folder.glob("*/dbt_rely_fix/*")]
    assert len(ours) > 10 and all("(format 2," in text for text in ours)
    assert project.tool("check", "--parse").returncode == project.tool("diff", "--exit-code").returncode == 0
    assert "rely_fix" not in (project.folder / "models/costly.sql").read_text()
    assert "rely_fix_guard" not in (project.folder / "models/bookings.sql").read_text()


def test_format_1_hooks_work_on_the_old_macros_and_on_the_new(new_project):
    project = stored_format_1(new_project)
    assert errors(project.dbt("run", "--select", "events")) == {}
    assert reported(project.dbt("run", "--select", "events")["events"]) == {"id": 2}
    # The macros are upgraded, and the hook of `events` is not looked at.
    assert project.tool("apply", "--parse", "--select", "orders").returncode == 0
    assert reported(project.dbt("run", "--select", "events")["events"]) == {"id": 2}


def test_an_edit_to_format_1_is_still_noticed_after_a_formatter(new_project):
    project = stored_format_1(new_project)
    project.run(TOOLS / "sqlfmt", "--quiet", *FOLDERS)
    project.parse()
    test = next(project.folder.glob("tests/dbt_rely_fix/rely_unique_orders*"))
    for path, old, new in [
        (project.folder / "macros/dbt_rely_fix/key_counts.sql", "> 1", "> 2"),
        (test, "error", "warn"),
    ]:
        text = path.read_text()
        path.write_text(text.replace(old, new, 1))
        done = project.tool("apply")
        assert done.returncode == 2 and f"{path.name} was edited" in done.stderr
        path.write_text(text)
