"""Which macro a test runs, as `check` resolves it and as `dbt compile` does, before and after `apply`.

Each macro of the user's counts by a column of its own, and each model has a key on every such column.
So the key that a test covers shows which macro `check` took it to run.
"""

import json
import re
import shutil

import pytest

from support import PROJECTS

OVERRIDE = "macro databricks__test_unique(relation, column)"
DEFAULT = "macro default__test_unique(relation, column)"
OWN_TEST = "test unique(model, column_name)"
COMBINATION = "test_unique_combination_of_columns(relation, columns, quote_columns)"
TESTS = {  # model: its test
    "plain": {"unique": {"column_name": "id"}},
    "qualified": {"dbt.unique": {"column_name": "id"}},
    "packaged": {"unique": {"column_name": "id"}},
    "combined": {"dbt_utils.unique_combination_of_columns": {"combination_of_columns": ["id"]}},
}
ROOT, PACKAGE, STOCK = "by_root", "by_package", "id"


def searching(**orders):
    return {"dispatch": [{"macro_namespace": name, "search_order": order} for name, order in orders.items()]}


# name: (the column and signature in each macro file, project settings, the column that each of TESTS counts by)
SETUPS = {
    "overrides": (
        {
            "macros/a.sql": (ROOT, OVERRIDE),
            "macros/b.sql": ("by_loser", DEFAULT),
            "macros/c.sql": (ROOT, f"macro databricks__{COMBINATION}"),
        },
        {},
        [ROOT, ROOT, ROOT, ROOT],
    ),
    "weaker_prefixes": (
        {
            "macros/a.sql": (ROOT, "macro spark__test_unique(model, column_name)"),
            "macros/b.sql": ("by_loser", DEFAULT),
            "macros/c.sql": (ROOT, f"macro default__{COMBINATION}"),
        },
        {},
        [ROOT, ROOT, ROOT, ROOT],
    ),
    "package_test_beside_root_default": (
        {"macros/a.sql": (ROOT, DEFAULT), "dbt_packages/other/macros/a.sql": (PACKAGE, OWN_TEST)},
        {},
        [ROOT, ROOT, PACKAGE, STOCK],
    ),
    "overrides_that_dbt_does_not_read": (
        {
            "dbt_packages/other/macros/a.sql": (PACKAGE, OVERRIDE),
            "tests/generic/a.sql": (ROOT, OVERRIDE),
            "elsewhere/a.sql": (ROOT, OVERRIDE),
            "macros/ignored.sql": (ROOT, OVERRIDE),
        },
        {},
        [STOCK, STOCK, STOCK, STOCK],
    ),
    "root_not_searched": (
        {"macros/a.sql": (ROOT, OVERRIDE), "macros/c.sql": (ROOT, f"macro databricks__{COMBINATION}")},
        searching(dbt=["other", "dbt"], dbt_utils=["other", "dbt_utils"]),
        [STOCK, STOCK, STOCK, STOCK],
    ),
    "root_searched_last": (
        {"macros/a.sql": (ROOT, OVERRIDE), "dbt_packages/other/macros/c.sql": (PACKAGE, f"macro spark__{COMBINATION}")},
        searching(dbt=["dbt", "shop"], dbt_utils=["shop", "other", "dbt_utils"]),
        [STOCK, STOCK, STOCK, PACKAGE],
    ),
    "package_searched_first": (
        {"macros/a.sql": (ROOT, OVERRIDE), "dbt_packages/other/macros/a.sql": (PACKAGE, DEFAULT)},
        searching(dbt=["other", "shop", "dbt"]),
        [PACKAGE, PACKAGE, PACKAGE, STOCK],
    ),
    "root_test": ({"tests/generic/a.sql": (ROOT, OWN_TEST)}, {}, [ROOT, STOCK, ROOT, STOCK]),
    "root_test_as_macro": (
        {"lib/a.sql": (ROOT, "macro test_unique(model, column_name)"), "lib/b.sql": ("by_loser", OVERRIDE)},
        {"macro-paths": ["lib"]},
        [ROOT, "by_loser", ROOT, STOCK],
    ),
}


def write_project(project, macros, settings):
    project.write("dbt_project.yml", {"name": "shop", "profile": "lab", **settings})
    project.write(".dbtignore", "ignored.sql\n")
    project.write("packages.yml", {"packages": [{"local": "dbt_utils"}, {"local": "other"}]})
    project.write("dbt_packages/other/dbt_project.yml", {"name": "other"})
    shutil.copytree(PROJECTS / "stand_ins/dbt_utils", project.folder / "dbt_packages/dbt_utils")
    for path, (column, signature) in macros.items():
        table = re.search(r"\((\w+)", signature)[1]
        query = f"select * from {{{{ {table} }}}} qualify count(*) over (partition by {column}) > 1"
        project.write(path, f"{{% {signature} %}}{query}{{% end{signature.split()[0]} %}}")
    keys = [{"type": "unique", "columns": [column]} for column in (STOCK, ROOT, PACKAGE, "by_loser")]
    for name, test in TESTS.items():
        folder = "dbt_packages/other/models" if name == "packaged" else "models"
        tests = [{macro: {"name": f"test_{name}", **arguments} for macro, arguments in test.items()}]
        config = {"materialized": "table", "meta": {"dbt_rely_fix": {"keys": keys}}}
        project.write(f"{folder}/{name}.sql", "select 1 as id")
        project.write(f"{folder}/{name}.yml", {"models": [{"name": name, "config": config, "data_tests": tests}]})


def compile_tests(project):
    """The SQL of every test, by name."""
    results = project.dbt("compile", "--no-partial-parse", "--no-populate-cache", "--select", "resource_type:test")
    return {name: result["compiled_code"] for name, result in results.items()}


def counted_by(compiled):
    return [(re.findall(r"by_\w+", compiled[f"test_{name}"]) or [STOCK])[0] for name in TESTS]


def report(project, command, field):
    done = project.tool(command, "--format", "json")
    assert done.returncode != 2, done.stderr
    return json.loads(done.stdout)[field]


@pytest.mark.parametrize("setup", SETUPS)
def test_check_resolves_as_dbt_does_and_apply_displaces_no_macro(new_project, setup):
    macros, settings, expected = SETUPS[setup]
    project = new_project()
    write_project(project, macros, settings)
    assert counted_by(compile_tests(project)) == expected
    covered = [(key["node"], *key["columns"]) for key in report(project, "list", "keys") if key["test"]]
    blind = [(found["node"], STOCK) for found in report(project, "check", "findings") if found["rule"] == "blind-test"]
    resolved = [(node.split(".")[2], column) for node, column in covered + blind]
    assert sorted(resolved) == sorted(zip(TESTS, expected, strict=True))

    done = project.tool("apply")
    assert done.returncode == 0, done.stdout + done.stderr
    compiled = compile_tests(project)
    assert counted_by(compiled) == expected
    assert [found for found in report(project, "check", "findings") if found["severity"] == "error"] == []
    for key in report(project, "list", "keys"):
        column, sql = key["columns"][0], compiled[key["test"].split(".")[2]]
        counted = re.search(rf"\b{column}`? as (key_1)", sql)
        assert re.search(rf"over \(partition by `?{counted[1] if counted else column}\b", sql)
