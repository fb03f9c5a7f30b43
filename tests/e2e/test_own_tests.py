"""The macros behind the singular tests that `apply` writes, in the lab and on DuckDB."""

import sys
from pathlib import Path

import pytest

from hooks import check_table, config, guard
from support import errors

ODD = 'a`"b {{ é'
TESTS = {  # name: (call, failures)
    "one_column": ("rely_fix_duplicate_keys(ref('child'), ['id'])", 2),
    "two_columns": (f"rely_fix_duplicate_keys(ref('child'), ['id', {ODD!r}])", 1),
    "no_duplicates": ("rely_fix_duplicate_keys(ref('parent'), ['id'])", 0),
    "orphans": ("rely_fix_orphans(ref('child'), ['id'], ref('parent'), ['id'])", 1),
    "composite_orphans": (f"rely_fix_orphans(ref('child'), ['id', {ODD!r}], ref('parent'), ['id', 'order'])", 2),
    "self_reference": ("rely_fix_orphans(ref('parent'), ['order'], ref('parent'), ['id'])", 1),
    "no_orphans": ("rely_fix_orphans(ref('parent'), ['id'], ref('child'), ['id'])", 0),
    "named_parent": ("rely_fix_orphans(ref('child'), ['id'], '`main`.`' ~ target.schema ~ '`.`parent`', ['id'])", 1),
}
FAILURES = {name: failures for name, (_, failures) in TESTS.items()}
CHILDREN = "(1, 1), (1, 1), (1, 5), (2, null), (2, null), (null, 1), (null, 1), (9, 1)"


def write(project, quote, hooks=""):
    project.install_macros()
    odd = "{% raw %}" + quote + ODD.replace(quote, quote * 2) + quote + "{% endraw %}"
    table = config(materialized="table") + hooks
    project.write("models/child.sql", f"{table}select * from (values {CHILDREN}) t(id, {odd})")
    project.write("models/parent.sql", f"{table}select * from (values (1, 1), (2, 7)) t(id, {quote}order{quote})")
    for name, (call, _) in TESTS.items():
        project.write(f"tests/{name}.sql", "{{ " + call + " }}")


@pytest.mark.parametrize("dbt", ["1.12", "1.8"])
def test_they_see_duplicates_and_orphans_under_rely(new_project, dbt):
    project = new_project(dbt=dbt)
    write(project, "`")
    odd = "`" + ODD.replace("`", "``") + "`"
    project.sql(
        "create table parent (id int unique rely, `order` int)",
        f"create table child (id int unique rely, {odd} int, foreign key (id) references parent (id) rely)",
        "insert into parent values (1, 1), (2, 7)",
        f"insert into child select * from values {CHILDREN}",
    )
    results = project.dbt("test")
    assert errors(results) == {}
    assert {name: results[name]["failures"] for name in TESTS} == FAILURES


def test_on_duckdb_they_run_and_the_hooks_do_nothing(new_project):
    project = new_project()
    write(project, '"', guard([["id"]]) + check_table([["id"]]))
    output = {"type": "duckdb", "path": ":memory:"}
    project.write("profiles.yml", {"lab": {"target": "duck", "outputs": {"duck": output}}})
    project.write("dbt_project.yml", {"name": "shop", "profile": "lab", "data_tests": {"+severity": "warn"}})
    results = project.dbt("build", PATH=str(Path(sys.executable).parent))
    assert errors(results) == {}
    assert {name: results[name]["failures"] for name in TESTS} == FAILURES | {"named_parent": 0}


@pytest.mark.parametrize("dbt", ["1.12", "1.8"])
def test_the_parent_builds_before_its_child_exists(new_project, dbt):
    project = new_project(dbt=dbt)
    write(project, "`")
    results = project.dbt("build", "--select", "parent", "--exclude", "self_reference", "no_orphans")
    assert errors(results) == {}
    assert results["orphans"]["status"] == "pass"
    assert project.dbt("build", "--select", "child")["orphans"]["failures"] == 1
