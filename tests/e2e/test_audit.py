"""`audit` on a schema that has drifted from its project in every way."""

import json
import textwrap
from collections.abc import Callable
from typing import Any

import pytest

from support import REPO, Project, errors

WRITES = r"\b(create|alter|drop|insert|merge|update|delete)\s"
ODD = "it's {{ odd }}"
SOURCES = """\
version: 2
sources:
  - name: raw
    schema: "{{ target.schema }}"
    tables:
      - name: payments
"""


@pytest.fixture(scope="module")
def project(new_project: Callable[..., Project]) -> Project:
    """The sample, built by an adapter that drops RELY, and then changed by hand."""
    project = new_project(REPO / "sample_project", dbt="1.10")
    project.write("models/sources.yml", SOURCES)
    assert errors(project.dbt("build", "--exclude-resource-type", "test")) == {}
    [(name,)] = project.sql(
        "select constraint_name from main.information_schema.table_constraints"
        f" where table_schema = '{project.schema}' and table_name = 'customers'"
    )
    project.sql(
        f"alter table customers drop constraint `{name}`",
        "alter table customers add constraint customers_pk primary key (customer_id) rely",
        "insert into customers select * from customers limit 1",
        "create table payments (customer_id bigint)",
        "alter table payments add constraint payer foreign key (customer_id) references customers (customer_id) rely",
        "insert into payments values (404), (null)",
        f"create table by_hand (`{ODD}` int not null, constraint odd primary key (`{ODD}`) rely)",
        "insert into by_hand values (1), (2)",
        "create table secret (id int not null, constraint secret_pk primary key (id) rely)",
    )
    return project


@pytest.fixture(scope="module")
def report(project: Project) -> dict[str, Any]:
    """A whole audit, by a user who may neither write nor read `secret`."""
    done = project.tool("audit", "--format", "json", LAB_REFUSE=f"{WRITES}|`secret`")
    assert done.returncode == 1, done.stdout + done.stderr
    assert len(done.stderr.splitlines()) == 4, "one line, and one run of dbt, for each step"
    return json.loads(done.stdout)


def findings(report: dict[str, Any], problem: str) -> dict[str, dict[str, Any]]:
    return {found["subject"].split(".")[-1]: found for found in report["findings"] if found["problem"] == problem}


def test_finds_a_late_duplicate_and_an_orphan(report: dict[str, Any]) -> None:
    states = {key["constraint"]: (key["state"], key["violations"]) for key in report["keys"]}
    assert states == {"customers_pk": ("broken", 1), "payer": ("broken", 1), "odd": ("holds", 0)}
    assert (list(findings(report, "duplicates")), list(findings(report, "orphans"))) == (["customers"], ["payments"])


def test_finds_the_keys_added_by_hand(report: dict[str, Any]) -> None:
    unknown = {table: found["constraint"] for table, found in findings(report, "unknown-key").items()}
    assert unknown == {"by_hand": "odd", "payments": "payer"}


def test_finds_the_key_that_the_adapter_dropped(report: dict[str, Any]) -> None:
    [(table, found)] = findings(report, "missing-key").items()
    assert table == "orders"
    assert "dbt-databricks 1.10.19 drops RELY" in found["help"]


def test_reports_a_table_that_it_cannot_read(report: dict[str, Any]) -> None:
    [(table, found)] = findings(report, "unreadable").items()
    assert (table, found["severity"]) == ("secret", "error")
    assert "INSUFFICIENT_PERMISSIONS" in found["message"]


def test_findings_have_the_fields_of_check(report: dict[str, Any]) -> None:
    found = findings(report, "duplicates")["customers"]
    assert (found["rule"], found["node"], found["fixable"]) == ("duplicates", "model.shop.customers", False)
    assert found["file"].endswith("models/marts/_marts.yml")
    assert findings(report, "unknown-key")["by_hand"]["file"].endswith("dbt_project.yml")
    assert len({found["fingerprint"] for found in report["findings"]}) == len(report["findings"])


def test_prints_in_a_ci_format(project: Project) -> None:
    done = project.tool("audit", "--select", "payments", "--catalog-only", "--format", "sarif")
    assert done.returncode == 1, done.stdout + done.stderr
    [run] = json.loads(done.stdout)["runs"]
    [result] = run["results"]
    assert result["ruleId"] == "unknown-key" and 'type: "foreign_key"' in result["message"]["text"]
    assert "unknown-key" in [rule["id"] for rule in run["tool"]["driver"]["rules"]]


def test_the_meta_lines_declare_the_key(project: Project, report: dict[str, Any]) -> None:
    lines = "\n".join(findings(report, "unknown-key")["payments"]["lines"])
    project.write("models/sources.yml", SOURCES + textwrap.indent(lines, " " * 8))
    done = project.tool("audit", "--select", "payments", "--catalog-only", LAB_DBT="1.8", LAB_REFUSE="count")
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines() == [
        f"main.{project.schema}.payments",
        "  foreign key (customer_id): not checked",
        "",
        f"Found 1 live RELY key in main.{project.schema}: 0 errors, 0 warnings.",
        "No rows were checked.",
    ]


def test_the_meta_lines_declare_a_column_that_looks_like_jinja(project: Project, report: dict[str, Any]) -> None:
    lines = "\n".join(findings(report, "unknown-key")["by_hand"]["lines"])
    project.write("models/sources.yml", SOURCES + "      - name: by_hand\n" + textwrap.indent(lines, " " * 8))
    done = project.tool("audit", "--select", "by_hand", "--catalog-only", "--format", "json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [(key["columns"], key["declared"]) for key in json.loads(done.stdout)["keys"]] == [([ODD], True)]


def test_a_folded_check_is_not_clean_and_its_statements_go_back_to_norely(project: Project) -> None:
    done = project.tool("audit", "--select", "customers", "--format", "json", LAB_FOLD_WINDOWS="1", LAB_DBT="1.12")
    assert done.returncode == 1, done.stdout + done.stderr
    [found] = json.loads(done.stdout)["findings"]
    assert "without a scan" in found["message"]

    grouped = "select customer_id from customers group by customer_id having count(*) > 1"
    assert project.sql(grouped) == []
    project.sql(*found["lines"])
    assert len(project.sql(grouped)) == 1
    [definition] = [row[1] for row in project.sql("describe extended payments") if row[0] == "payer"]
    assert "RELY" not in definition.split()


CANDIDATES = """\
models:
  - name: users
    columns:
      - name: id
        data_type: int
        constraints:
          - type: not_null
          - type: primary_key
  - name: visits
    constraints:
      - type: custom
        name: visits_pk
        expression: PRIMARY KEY (id) NORELY
      - {type: foreign_key, columns: [user_id], to: ref('users'), to_columns: [id]}
    columns: [{name: id, data_type: int, constraints: [{type: not_null}]}, {name: user_id, data_type: int}]
  - name: twice
    columns: [{name: id, data_type: int, constraints: [{type: not_null}, {type: primary_key}]}]
  - name: hooked
    config:
      contract: {enforced: false}
      post_hook:
        - alter table {{ this }} alter column id set not null
        - alter table {{ this }} add constraint hooked_pk primary key (id)
"""


def test_candidates_are_checked_and_their_changes_turn_rely_on(new_project: Callable[..., Project]) -> None:
    project = new_project()
    settings = {"+materialized": "table", "+contract": {"enforced": True}}
    project.write("dbt_project.yml", {"name": "shop", "profile": "lab", "models": settings})
    project.write("models/keys.yml", CANDIDATES)
    project.write("models/users.sql", "select 1 as id")
    project.write("models/visits.sql", "select 7 as id, id as user_id from {{ ref('users') }}")
    project.write("models/twice.sql", "select 1 as id union all select 1")
    project.write("models/hooked.sql", "select 1 as id")
    assert errors(project.dbt("run")) == {}
    project.sql("create table by_hand (id int not null, constraint hand primary key (id))")

    done = project.tool("audit", "--candidates", "--format", "json", LAB_REFUSE=WRITES)
    assert done.returncode == 0, done.stdout + done.stderr
    found = {(key["table"].split(".")[-1], key["kind"][0]): key for key in json.loads(done.stdout)["candidates"]}
    twice = found.pop(("twice", "p"))
    assert (twice["state"], twice["violations"], twice["change"]) == ("broken", 1, None)
    changes = {name: key["change"] for name, key in found.items()}
    assert {name: change["line"] for name, change in changes.items()} == {
        ("by_hand", "p"): None,
        ("hooked", "p"): 23,
        ("users", "p"): 8,
        ("visits", "f"): 14,
        ("visits", "p"): 13,
    }

    lines = CANDIDATES.splitlines()
    lines[22] += " RELY"
    lines[7] += "\n" + " " * 12 + changes["users", "p"]["lines"][0]
    lines[13] = textwrap.indent("\n".join(changes["visits", "f"]["lines"]), " " * 6)
    lines[12] = " " * 8 + changes["visits", "p"]["lines"][0]
    project.write("models/keys.yml", "\n".join(lines))
    assert errors(project.dbt("run")) == {}
    project.sql(*changes["by_hand", "p"]["lines"])
    done = project.tool("audit", "--candidates")
    assert "Found 5 live RELY keys" in done.stdout and "Found 1 key without RELY" in done.stdout, done.stdout
    assert "primary key (id), without RELY: not safe: 1 duplicated key" in done.stdout
