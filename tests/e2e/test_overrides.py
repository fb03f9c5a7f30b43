"""Each override, on a table with RELY, gives the rows and columns that the original gives with the rewrites off."""

import shutil

import pytest

from hooks import call, config
from support import PROJECTS, errors

ROWS = (
    "(1, 'a', 1, map(1, 1)), (1, 'a', 2, map(1, 1)), (2, 'b', 3, map(1, 2)), (2, 'b', 3, null), (2, 'b', 4, null),"
    " (3, null, 5, null), (3, null, 6, null), (null, 'c', 7, null), (null, 'c', 8, null), (4, null, 9, null)"
)
COMBINATION = "dbt_utils.unique_combination_of_columns"
TESTS = {  # name: (test, arguments, config, failures)
    "column": ("unique", {"column_name": "id"}, {}, 3),
    "quoted": ("unique", {"column_name": "`the code`"}, {}, 3),
    "expression": ("unique", {"column_name": "id || '-' || n"}, {}, 1),
    "filtered": ("unique", {"column_name": "id"}, {"where": "n > 1"}, 2),
    "limited": ("unique", {"column_name": "id"}, {"limit": 2}, 2),
    "summed": ("unique", {"column_name": "id"}, {"fail_calc": "coalesce(sum(n_records), 0)"}, 7),
    "stored": ("unique", {"column_name": "id"}, {"store_failures": True}, 3),
    "clean": ("unique", {"column_name": "id"}, {"where": "n in (1, 4, 7, 8)"}, 0),
    "map": ("unique", {"column_name": "tags"}, {}, 1),
    "nested_map": ("unique", {"column_name": "nested"}, {}, 2),
    "combination": (COMBINATION, {"combination_of_columns": ["id", "`the code`"]}, {}, 4),
    "combination_quoted": (COMBINATION, {"combination_of_columns": ["id", "the code"], "quote_columns": True}, {}, 4),
    "combination_expression": (COMBINATION, {"combination_of_columns": ["id", "n % 2"]}, {"where": "n > 1"}, 1),
    "combination_qualified": (COMBINATION, {"combination_of_columns": ["raw.id", "raw.n"]}, {}, 1),
    "combination_map": (COMBINATION, {"combination_of_columns": ["n < 9", "tags"]}, {}, 2),
    "combination_in_one_string": (COMBINATION, {"combination_of_columns": ["id, n"]}, {}, 1),
    "helper_names": (COMBINATION, {"combination_of_columns": ["n_records", "key_1", "n_row"]}, {}, 1),
    "helper_name": ("unique", {"column_name": "n_records"}, {}, 1),
    "map_expression": ("unique", {"column_name": "map(1, id)"}, {}, 4),
    "primary": ("dbt_constraints.primary_key", {"column_names": ["id", "the code"], "quote_columns": True}, {}, 5),
    "primary_map": ("dbt_constraints.primary_key", {"column_names": ["tags"]}, {}, 2),
    "unique_key": ("dbt_constraints.unique_key", {"column_names": ["id"]}, {}, 4),
    "unique_key_map": ("dbt_constraints.unique_key", {"column_names": ["tags"]}, {}, 2),
}


def with_tests(project, packages):
    project.sql(
        "create table raw (id int unique rely, `the code` string unique rely, n int, tags map<int, int>,"
        " nested array<map<int, int>>, n_records int, key_1 int, n_row int)",
        f"insert into raw select *, array(col4), col3, col3, 1 from values {ROWS}",
    )
    shutil.copytree(packages, project.folder / "dbt_packages")
    project.write("packages.yml", {"packages": [{"local": "dbt_utils"}, {"local": "dbt_constraints"}]})
    tests = []
    for name, (test, arguments, settings, _) in TESTS.items():
        given = arguments if project.dbt_version == "1.8" else {"arguments": arguments}
        tests.append({test: {"name": name, "config": settings, **given}})
    table = {"name": "raw", "data_tests": tests}
    project.write("models/raw.yml", {"sources": [{"name": project.schema, "tables": [table]}]})
    return project


@pytest.fixture(scope="module")
def originals(new_project):
    """The columns and rows of each original test's query."""
    project = with_tests(new_project(), PROJECTS / "stand_ins")
    results = project.dbt("compile")
    project.sql("set relylab.rewrites = 0")
    return {name: answer(project, results[name]) for name in TESTS}


def answer(project, result):
    columns, rows = project.db.execute(result["compiled_code"])
    return columns, sorted(rows, key=repr)


@pytest.mark.parametrize("dbt", ["1.12", "1.10", "1.8"])
def test_overrides_see_what_the_originals_see_without_rely(new_project, originals, dbt):
    project = with_tests(new_project(dbt=dbt), PROJECTS / "stand_ins")
    project.install_macros()
    results = project.dbt("test")
    assert errors(results) == {}
    assert {name: results[name]["failures"] for name in TESTS} == {name: test[-1] for name, test in TESTS.items()}
    assert {name: answer(project, results[name]) for name in TESTS} == originals


@pytest.mark.parametrize("dbt", ["1.12", "1.8"])
def test_a_partial_parse_takes_the_new_overrides(new_project, dbt):
    project = with_tests(new_project(dbt=dbt), PROJECTS / "stand_ins")
    wrapper = "{% test once(model, column_name) %}{{ dbt.test_unique(model, column_name) }}{% endtest %}"
    project.write("macros/once.sql", wrapper)
    table = {"name": "raw", "data_tests": [{"once": {"name": "once", "column_name": "id"}}]}
    project.write("models/again.yml", {"sources": [{"name": "again", "schema": project.schema, "tables": [table]}]})
    project.parse()
    project.install_macros()
    # As the guard's line does for a model, an edit has the tests parsed again.
    for path in (project.folder / "models").iterdir():
        path.write_text(path.read_text().replace("name: raw", "name: raw\n    description: Edited"))
    results = project.dbt("test", "--partial-parse", "--select", "once", "combination", "primary", "unique_key")
    failures = {name: result["failures"] for name, result in results.items()}
    assert failures == {"once": 3, "combination": 4, "primary": 5, "unique_key": 4}


def test_on_an_ephemeral_model_they_take_a_map_and_still_see_duplicates(new_project):
    project = with_tests(new_project(), PROJECTS / "stand_ins")
    project.install_macros()
    project.write("models/passing.sql", config(materialized="ephemeral") + f"select * from {project.schema}.raw")
    names = ["column", "map", "filtered", "combination", "combination_map", "primary"]
    tests = [{TESTS[n][0]: {"name": f"on_{n}", "arguments": TESTS[n][1], "config": TESTS[n][2]}} for n in names]
    project.write("models/passing.yml", {"models": [{"name": "passing", "data_tests": tests}]})
    results = project.dbt("test", "--select", "passing")
    assert [results[f"on_{name}"]["failures"] for name in names] == [TESTS[name][-1] for name in names]


def test_the_unique_override_can_be_called_outside_a_test(new_project):
    project = with_tests(new_project(), PROJECTS / "stand_ins")
    project.install_macros()
    query = f"adapter.dispatch('test_unique', 'dbt')('{project.schema}.raw', 'id')"
    project.write(
        "macros/probe.sql", "{% macro probe() %}{{ print('seen ' ~ run_query(" + query + ") | length) }}{% endmacro %}"
    )
    assert "seen 3\n" in project.run("dbt", "run-operation", "probe").stdout


def test_the_batched_unique_test_of_dbt_2(new_project):
    project = with_tests(new_project(), PROJECTS / "stand_ins")
    project.install_macros()
    source = f"source('{project.schema}', 'raw')"
    for name, columns in {"batched": ["id", "tags", "n || '!'"], "no_columns": []}.items():
        test = call("databricks__test_aggregated_unique", "SOURCE", columns).replace('"SOURCE"', source)
        project.write(f"tests/{name}.sql", test)
    results = project.dbt("test", "--select", "test_type:singular")
    columns, rows = project.db.execute(results["batched"]["compiled_code"])
    assert [name for name, _ in columns] == ["column_name", "unique_field", "n_records", "failures"]
    assert rows[0] == ("id", "2", 3, 1)
    assert sorted(rows[1:]) == [
        ("id", "1", 2, 1),
        ("id", "3", 2, 1),
        ("n || '!'", "3!", 2, 1),
        ("tags", "{1 -> 1}", 2, 1),
    ]
    assert results["no_columns"]["status"] == "pass"
