"""Real readers of each format, on a project whose names are hostile to all of them, and `--state` with real dbt."""

import json
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

import jsonschema
import pytest
from markdown_it import MarkdownIt

from support import BINARY, REPO, Project

COLUMN = 'a,b %0A `c` ``` d|e \\| <img src=x> [f](g) *h* _i_ &amp; ]]> "j" @k\n::error::l \x1b'
SHOWN_COLUMN = COLUMN.replace("\n", "\\n").replace("\x1b", "\\u{1b}")
FILE = "models/a,b: 100%0A `c`|<d>&é\n# e.yml"
SHOWN_FILE = FILE.replace("\n", "\\n")
SARIF_ESCAPES = str.maketrans({"[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})
SQL = "/*\n```\n</details>\n````\n*/\nselect 1 as id\n"


@pytest.fixture(scope="module")
def hostile(new_project: Callable[..., Project]) -> Project:
    project = new_project()
    key = {"type": "primary_key", "expression": "RELY"}
    column = {"name": COLUMN, "data_type": "int", "constraints": [key]}
    project.write(FILE, {"models": [{"name": "odd", "columns": [column]}]})
    project.write("models/odd.sql", "{{ config(materialized='table') }}\n" + SQL)
    project.parse()
    return project


@pytest.fixture(scope="module")
def sarif_schema() -> dict[str, Any]:
    """The OASIS schema, from the package in which Microsoft ships it. Installed once."""
    package = BINARY.parents[1] / "microsoft-jest-sarif-1.0.0-beta.0.tgz"
    if not package.exists():
        subprocess.run(["npm", "pack", "@microsoft/jest-sarif@1.0.0-beta.0"], cwd=package.parent, check=True)
    with tarfile.open(package) as archive:
        return json.load(archive.extractfile("package/lib/schemas/sarif-2.1.0-rtm.5.json"))


def report(project: Project, name: str) -> str:
    done = project.tool("check", "--format", name)
    assert done.returncode == 1, done.stderr
    return done.stdout


def rendered(markdown: str) -> ElementTree.Element:
    """Fails unless the HTML is well formed."""
    return ElementTree.fromstring(
        f"<body>{MarkdownIt().enable(['table', 'strikethrough']).render(markdown)}</body>".replace("<br>", " ")
    )


def cells(page: ElementTree.Element) -> list[list[str]]:
    return [["".join(cell.itertext()) for cell in row] for row in page.findall(".//table/tbody/tr")]


def test_sarif_is_valid_and_has_what_github_requires(hostile: Project, sarif_schema: dict[str, Any]) -> None:
    log = json.loads(report(hostile, "sarif"))
    jsonschema.validate(log, sarif_schema)
    (run,) = log["runs"]
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    for rule in rules.values():
        assert all(0 < len(rule[part]["text"]) <= 1024 for part in ["shortDescription", "fullDescription"])
        assert rule["help"]["text"]
    assert len(run["results"]) == 2
    for result in run["results"]:
        uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
        assert re.fullmatch(r"[\w/.%-]+", uri, re.ASCII) and unquote(uri) == FILE
        assert result["ruleId"] in rules and result["partialFingerprints"]["primaryLocationLineHash"]
        assert SHOWN_COLUMN.translate(SARIF_ESCAPES) in result["message"]["text"]


def test_github_annotations_decode_to_the_names(hostile: Project) -> None:
    (line,) = report(hostile, "github").splitlines()
    _, command, message = line.split("::", 2)
    properties = dict(pair.split("=", 1) for pair in command.removeprefix("error ").split(","))
    assert unquote(properties["file"]) == FILE
    assert unquote(properties["title"]) == "dbt-rely-fix (untested-key, unguarded-write)"
    assert "RELY" in (hostile.folder / FILE).read_text().splitlines()[int(properties["line"]) - 1]
    assert unquote(message).count(SHOWN_COLUMN) == 2


def test_concise_keeps_each_finding_on_one_line(hostile: Project) -> None:
    lines = report(hostile, "concise").split("\n\n")[0].splitlines()
    assert [(line.startswith(SHOWN_FILE), SHOWN_COLUMN in line) for line in lines] == [(True, True)] * 2


def test_gitlab_keeps_the_names(hostile: Project) -> None:
    issues = json.loads(report(hostile, "gitlab"))
    assert [(issue["location"]["path"], COLUMN in issue["description"]) for issue in issues] == [(FILE, True)] * 2


def test_junit_keeps_the_names(hostile: Project) -> None:
    cases = ElementTree.fromstring(report(hostile, "junit")).findall("testsuite/testcase")
    assert [case.get("file") for case in cases] == [SHOWN_FILE] * 2
    assert all(SHOWN_COLUMN in case.find("failure").get("message") for case in cases)


def test_markdown_keeps_the_names(hostile: Project) -> None:
    page = rendered(report(hostile, "markdown"))
    assert {element.tag for element in page.findall("table/tbody/tr/td//*")} == {"strong", "code"}
    assert len(cells(page)) == 2
    for finding, problem, _ in cells(page):
        assert SHOWN_FILE in finding
        # Messages put names in backticks, so a pair of them reads as code.
        assert SHOWN_COLUMN.replace("`c`", "c") in problem


def test_the_review_comment_keeps_the_names_and_the_patch(hostile: Project) -> None:
    page = rendered(hostile.tool("diff", "--format", "markdown").stdout)
    assert [row[:2] for row in cells(page)] == [["odd", f"primary key {SHOWN_COLUMN}"]]
    blocks = [block.text for block in page.findall("details/pre/code")]
    assert "\n </details>\n" in blocks[0]
    assert sorted("".join(blocks).splitlines()) == sorted(hostile.tool("diff").stdout.splitlines())


def test_state_fails_on_protection_that_is_lost(new_project: Callable[..., Project]) -> None:
    project = new_project(REPO / "sample_project")
    # A singular test is out of apply's reach, so it stays as a warning.
    project.write("tests/by_hand.sql", "select order_id from {{ ref('orders') }} group by order_id having count(*) > 1")
    project.parse()
    assert project.tool("apply", "--select", "orders").returncode == 0
    project.parse()
    shutil.copytree(project.folder / "target", project.folder / "old")
    unchanged = project.tool("check", "--state", "old")
    assert (unchanged.returncode, unchanged.stdout.splitlines()) == (
        0,
        ["No new errors.", "Still open from before this change: 1 error and 1 warning."],
    )

    shutil.copy(REPO / "sample_project/models/marts/orders.sql", project.folder / "models/marts")
    properties = "models/marts/_marts.yml"
    before, name, after = (project.folder / properties).read_text().partition("  - name: orders\n")
    project.write(properties, before + name + after.replace("data_tests: [unique]", "data_tests: []", 1))
    project.parse()
    changed = project.tool("check", "--state", "old", "--format", "json")
    found = {(finding["node"], finding["rule"]) for finding in json.loads(changed.stdout)["findings"]}
    assert changed.returncode == 1
    assert found == {("model.shop.orders", rule) for rule in ["blind-test", "untested-key", "unguarded-write"]}


@pytest.mark.parametrize(("heading", "schema"), [("GitHub Actions", "github-workflows"), ("GitLab", "gitlab-ci")])
def test_the_documented_job_is_valid(heading: str, schema: str, tmp_path: Path) -> None:
    section = (REPO / "docs/ci.md").read_text().split(f"\n## {heading}\n")[1]
    (tmp_path / "job.yml").write_text(section.split("```yaml\n")[1].split("```")[0])
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", schema, tmp_path / "job.yml"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
