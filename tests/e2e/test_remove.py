"""`remove` after real formatters, and the notes in YAML hooks under real dbt."""

import shutil

import pytest

from support import PROJECTS, REPO, errors

TOOLS = REPO / "tests/lab/.venv-formatters/bin"
KEY = "meta: {dbt_rely_fix: {keys: [{type: unique, columns: [id]}]}}"


def sources(project):
    files = (path for path in project.folder.rglob("*") if path.suffix in {".sql", ".yml", ".py"} and path.is_file())
    return {path: path.read_bytes() for path in files if "target" not in path.relative_to(project.folder).parts}


@pytest.mark.parametrize("formatter", [["sqlfmt", "--line-length", "50"], ["sqlfluff", "fix", "--FIX-EVEN-UNPARSABLE"]])
def test_format_1_comes_out_after_a_formatter(new_project, formatter):
    project = new_project(REPO / "tests/fixtures/format-1")
    shutil.copytree(PROJECTS / "stand_ins", project.folder / "dbt_packages")
    project.write(".sqlfluff", "[sqlfluff]\ntemplater = jinja\ndialect = databricks\n")
    before = sources(project)
    project.run(TOOLS / formatter[0], *formatter[1:], "macros", "models", "tests")
    assert sources(project) != before
    done = project.tool("remove")
    assert done.returncode == 0, done.stderr
    assert [path for path, text in sources(project).items() if b"rely_fix_" in text] == []
    project.parse()


@pytest.mark.parametrize("dbt", ["1.8", "1.12"])
def test_a_hook_with_a_note_runs_and_comes_out(new_project, dbt):
    project = new_project(dbt=dbt)
    project.write("dbt_project.yml", f"name: shop\nprofile: lab\nseeds:\n  +{KEY}\n  shop:\n")
    for name in ("single", "bare", "unlisted"):
        project.write(f"seeds/{name}.csv", "id\n1\n1\n")
    entries = "- name: single\n  config:\n    post_hook: select 1\n- name: bare\n  config:\n    post_hook: []\n"
    project.write("seeds/seeds.yml", f"version: 2\nseeds:\n{entries}")
    before = sources(project)
    applied = project.tool("apply", "--parse")
    assert applied.returncode == 0 and applied.stdout.count("{# to undo: ") == 3, applied.stdout + applied.stderr
    assert project.tool("check", "--parse").returncode == project.tool("diff", "--exit-code").returncode == 0
    failed = errors(project.dbt("seed"))
    assert len(failed) == 3 and all("has 1 duplicated key" in message for message in failed.values())
    assert project.tool("remove").returncode == 0
    assert sources(project) == before
    assert errors(project.dbt("seed")) == {}, "dbt's partial parse copes"
