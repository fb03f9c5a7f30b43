"""Each generated query shape on DataFusion: a second optimizer that trusts keys, and one that we did not write."""

import re

import pytest
from datafusion import SessionContext

from relylab import macros

TYPES = {"int32": "int"}


@pytest.fixture
def run():
    context = SessionContext()

    def rows(sql):
        if sql.startswith("describe query "):
            schema = context.sql(sql.removeprefix("describe query ")).schema()
            return [(field.name, TYPES.get(str(field.type), str(field.type))) for field in schema]
        # DataFusion has no hash() and no struct(*). Its plan is in a form that the guard does not know.
        sql = re.sub(r"if\(hash\(.*?string\)\), null\)", "cast(null as int)", sql)
        return [tuple(row.values()) for row in context.sql(sql).to_arrow_table().to_pylist()]

    for name, values in {"dirty": "(1, 1), (1, 2), (1, 3), (2, 4)", "clean": "(3, 1), (4, 2)", "old": "(3, 9)"}.items():
        rows(f"create table {name} (k int primary key, v int) as values {values}")
    return rows


def test_it_trusts_the_key(run):
    assert len(run("select distinct k from dirty")) == 4


def test_the_tests_count_every_row_of_a_duplicated_key(run):
    loaded = macros.load(run)
    for table, expected in {"dirty": [(1, 3)], "clean": []}.items():
        for sql in [
            loaded["databricks__test_unique"](table, "k"),
            loaded["databricks__test_unique_key"](table, ["k"]),
            loaded["databricks__test_primary_key"](table, ["k"]),
            loaded["rely_fix_duplicate_keys"](table, ["k"]),
        ]:
            assert run(sql) == expected, sql
        assert run(loaded["databricks__test_unique_combination_of_columns"](table, ["k"])) == [(1,)] * len(expected)
        batched = run(loaded["databricks__test_aggregated_unique"](table, ["k", "v"]))
        assert batched == [("k", "1", 3, 1)] * len(expected)
    assert run(loaded["rely_fix_orphans"]("clean", ["k"], "old", ["k"])) == [(4,)]


@pytest.mark.parametrize(
    ("macro", "dirty", "clean", "config"),
    [
        ("rely_fix_guard", ("dirty", ""), ("clean", ""), {}),
        ("rely_fix_check_table", ("", "dirty"), ("", "clean"), {}),
        ("rely_fix_guard", ("dirty", "old"), ("clean", "old"), {"incremental_strategy": "merge", "unique_key": "k"}),
        ("rely_fix_guard", ("clean", "old"), ("old", "dirty"), {"incremental_strategy": "append"}),
    ]
    + [
        ("rely_fix_guard", ("old", "clean"), ("old", "old"), {"incremental_strategy": strategy, **settings})
        for strategy, settings in [
            ("replace_where", {"predicates": "v > 5"}),
            ("merge", {"unique_key": "v"}),
            ("delete+insert", {"unique_key": "v"}),
        ]
    ],
)
def test_the_hooks_fail_on_a_duplicate_only(run, macro, dirty, clean, config):
    def hook(batch, table):
        macros.load(run, f"select * from {batch}", table, **config)[macro]([["k"]])

    hook(*clean)
    with pytest.raises(macros.Stopped, match="has 1 duplicated key in"):
        hook(*dirty)
