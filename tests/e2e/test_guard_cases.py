"""Awkward models. Each is built twice, from a batch that adds one duplicate and from one that adds none."""

from dataclasses import dataclass, field

import pytest

from hooks import WRITTEN, call, check_table, config, guard, reported
from relylab import macros
from support import errors

ODD = ['it\'s "q" {{ 1 }} {% x %} \\', "größe 名", "a`b", "select"]
ODD_SQL = ", ".join("`" + name.replace("`", "``") + "`" for name in ODD)


@dataclass
class Case:
    dirty: str
    clean: str
    sql: str = "select * from values ROWS as t(id, v)"
    settings: dict = field(default_factory=dict)
    keys: list = field(default_factory=lambda: [["id"]])
    old: str = ""  # the statement that makes THIS beforehand
    columns: dict = field(default_factory=dict)  # the types in its contract
    only: str = ""  # the start of the setups whose adapter can build it


def shape(sql, **more):
    return Case("(1, 1), (1, 2)", "(1, 1), (2, 2)", sql, **more)


def increment(strategy, old, dirty, clean, sql=Case.sql, only="", **settings):
    settings |= {"materialized": "incremental", "incremental_strategy": strategy}
    return Case(dirty, clean, sql, settings, old=f"create table THIS as select * from values {old}", only=only)


CASES = {
    "semicolon": shape(f"{Case.sql};\n"),
    "comment": shape(f"{Case.sql} -- it's the end;"),
    "semicolon_and_comments": shape(f"-- it's first\n{Case.sql}; -- it's done\n/* ; */\n"),
    "semicolon_in_string": shape(f"{Case.sql} where length(';-- ') = 4 and length('\\';--') = 4"),
    "cte": shape(f"with t as ({Case.sql}) select * from t order by v"),
    "ephemeral_parent": shape("select t.* from values ROWS as t(id, v), {{ ref('ephemeral') }}"),
    "all_types": shape("select *, map(1, v) m, array(v) a, binary('x') b from values ROWS as t(id, v)"),
    "unsent_header": shape(Case.sql, settings={"sql_header": "select raise_error('the header ran');"}),
    "letter_case": shape(Case.sql, keys=[["ID"]]),
    "null_keys": Case("(1, 1), (1, 2), (null, 3), (null, 4)", "(1, 1), (null, 3), (null, 4)"),
    "composite": Case("(1, 1), (1, 1)", "(1, 1), (1, 2), (2, 1), (3, null), (3, null)", keys=[["id", "v"]]),
    "odd_names": Case(
        "(1, 1, 1, 1), (1, 1, 1, 1)",
        "(1, 1, 1, 1), (1, 1, 1, 2)",
        f"select * from values ROWS as t({{% raw %}}{ODD_SQL}{{% endraw %}})",
        keys=[ODD],
        only="1.12-V1",
    ),
    "fan_out": Case(
        "(1, 7)",
        "(1, 8)",
        "select t.id, d.name from values ROWS as t(id, v) left join {{ target.schema }}.broken d on t.v = d.id",
    ),
    "distinct_over_rely": Case(
        "(7)", "(8)", "select distinct id from {{ target.schema }}.broken where id in (select * from values ROWS)"
    ),
    "contract": shape(Case.sql, columns={"id": "int", "v": "int"}),
    "replaces_view": Case(
        "(1, 1), (1, 2)",
        "(1, 1)",
        settings={"materialized": "incremental", "incremental_strategy": "append"},
        old="create view THIS as select 1 as id, 1 as v",
    ),
    "reload_after_own_delete": increment(
        "append", "(1, 1), (2, 2) t(id, v)", "(1, 2)", "(2, 2)", pre_hook="delete from {{ this }} where v = 2"
    ),
    "upsert_on_old_duplicate": increment(
        "merge", "(1, 1), (1, 2) t(id, v)", "(1, 3)", "(1, 2)", unique_key=["id", "v"]
    ),
    "two_new_rows_match_one": increment("merge", "(1, 1) t(id, v)", "(2, 1), (2, 1)", "(2, 1)", unique_key="v"),
    "null_unique_key": increment(
        "merge", "(1, null), (2, 2) t(id, v)", "(2, int(null))", "(1, int(null))", unique_key="v"
    ),
    "null_delete_insert": increment(
        "delete+insert", "(1, null), (2, 2) t(id, v)", "(2, int(null))", "(1, int(null))", only="1.12", unique_key="v"
    ),
    "rounded_by_append": increment("append", "(1, 1) t(id, v)", "(2.2, 1), (2.4, 1)", "(2.2, 1), (3.2, 1)"),
    "rounded_by_merge": increment("merge", "(1, 1) t(id, v)", "(1.2, 2)", "(1.0, 2)", unique_key="id"),
    "new_key_column": increment(
        "append", "(1), (2) t(v)", "(1, 1), (1, 2)", "(1, 1), (2, 2)", on_schema_change="append_new_columns"
    ),
    "collated": increment("append", "('a' collate utf8_lcase, 1) t(id, v)", "('A', 2)", "('B', 2)", only="1.12"),
}
SETUPS = [("1.12", "V1"), ("1.12", "V2"), ("1.10", "V2"), ("1.8", "V1")]


@pytest.fixture(scope="module")
def built(new_project, request):
    dbt, mode = request.param
    project = new_project(mode=mode, dbt=dbt)
    project.install_macros()
    project.sql(
        "create table broken (id int primary key rely, name string)",
        "insert into broken values (7, 'a'), (7, 'b'), (8, 'c')",
    )
    project.write("models/ephemeral.sql", config(materialized="ephemeral") + "select 1 as one")
    cases = {name: case for name, case in CASES.items() if f"{dbt}-{mode}".startswith(case.only)}
    before = {}
    for name, case in cases.items():
        for model, rows in {f"{name}_dirty": case.dirty, f"{name}_clean": case.clean}.items():
            settings = {"materialized": "table", "contract": {"enforced": bool(case.columns)}} | case.settings
            project.write(f"models/{model}.sql", config(**settings) + guard(case.keys) + case.sql.replace("ROWS", rows))
            if case.columns:
                columns = [{"name": column, "data_type": kind} for column, kind in case.columns.items()]
                project.write(f"models/{model}.yml", {"models": [{"name": model, "columns": columns}]})
            if case.old:
                project.sql(case.old.replace("THIS", model))
        if case.old and "pre_hook" not in case.settings:
            before[name] = project.rows(f"{name}_dirty")
    return project, cases, before, project.dbt("run")


@pytest.mark.parametrize("built", SETUPS, indirect=True, ids="-".join)
def test_the_guard_stops_the_dirty_batch_and_passes_the_clean_one(built):
    project, cases, before, results = built
    assert {name: message for name, message in errors(results).items() if name.endswith("_clean")} == {}
    for name, case in cases.items():
        assert results[f"{name}_clean"]["status"] == "success"
        assert reported(results[f"{name}_dirty"]) == {", ".join(case.keys[0]): 1}, name
    assert {name: project.rows(f"{name}_dirty") for name in before} == before
    made = {table for _, table, _ in project.sql("show tables like '*_dirty'")}
    assert made <= {f"{name}_dirty" for name, case in cases.items() if case.old}


def test_the_error_names_the_model_and_each_key_but_no_value(new_project):
    project = new_project()
    project.install_macros()
    project.sql("create table raw as values ('s3cret', 1, 1), ('s3cret', 1, 2), ('x', 2, 3), ('y', 2, 4) t(a, b, c)")
    query = f"select * from {project.schema}.raw"
    project.write("models/orders.sql", config(materialized="table") + guard([["a"], ["b"], ["c"]]) + query)
    assert (
        "dbt-rely-fix: orders has 1 duplicated key in (a) and 2 duplicated keys in (b), which RELY declares unique."
        " The write was stopped, and the table was left as it was before the write."
        " To list the keys, add --vars '{rely_fix_show: 5}'."
        " To build it unchecked this once, add --vars '{rely_fix_skip: [orders]}'."
    ) in " ".join(project.dbt("run")["orders"]["message"].split())
    assert "s3cret" not in (project.folder / "logs" / "dbt.log").read_text()

    project.write("models/late.sql", config(materialized="table") + check_table([["b", "a"]]) + query)
    project.write("models/order.sql", config(materialized="table") + guard([["b"]]) + query)
    done = project.run("dbt", "run", "--warn-error", "--vars", "{rely_fix_show: 1, rely_fix_skip: orders}")
    assert "order has 2 duplicated keys in (b), such as (1), which" in done.stdout
    assert "late has 1 duplicated key in (b, a), such as (1, s3cret), which" in done.stdout
    assert "Warning: dbt-rely-fix leaves orders unchecked" in done.stdout
    assert len(project.rows("orders")) == 4


def test_it_reads_only_the_key_unless_that_loses_a_join_and_recounts_a_failure(new_project):
    project = new_project()
    project.install_macros()
    project.sql(
        "create table broken (id int primary key rely, v int)", "insert into broken values (1, 1), (1, 2), (2, 3)"
    )
    broken = f"{project.schema}.broken"
    queries = {
        "no_join": f"select v as id, id as v from {broken}",
        "kept_join": f"select a.v as id, b.id as v from {broken} a left join {broken} b on a.v = b.v",
        "lost_join": f"select a.v as id, b.v from {broken} a left join {broken} b on a.v + 1 = b.id",
        # The optimizer drops this GROUP BY only where the list is not read.
        "grouped": f"select id, collect_list(v) as v from {broken} group by id",
    }
    for name, query in queries.items():
        project.write(f"models/{name}.sql", config(materialized="table") + guard([["id"]]) + query)
    assert errors(project.dbt("run")) == {}
    log = (project.folder / "logs" / "dbt.log").read_text()
    assert {name for name, query in queries.items() if f"null) as all_columns from (\n\n\n{query}" in log} == {
        "lost_join",
        "grouped",
    }


def test_an_empty_run_passes_whatever_the_source_holds(new_project, mode):
    project = new_project(mode=mode)
    project.install_macros()
    project.sql("create table raw as values (1), (1) t(id)", "create table appended as values (1) t(id)")
    project.write("models/raw.yml", {"sources": [{"name": project.schema, "tables": [{"name": "raw"}]}]})
    query = guard([["id"]]) + f"select * from {{{{ source('{project.schema}', 'raw') }}}}"
    project.write("models/rebuilt.sql", config(materialized="table") + query)
    project.write("models/appended.sql", config(materialized="incremental", incremental_strategy="append") + query)
    assert errors(project.dbt("run", "--empty")) == {}
    assert (project.rows("rebuilt"), project.rows("appended")) == ([], [(1,)])


def test_a_hook_on_a_package_path_acts_on_its_own_node_only(new_project):
    project = new_project()
    project.install_macros()
    hooks = {
        "+materialized": "table",
        "+pre-hook": call("rely_fix_guard", [["id"]], "model.vendor.orders"),
        "+post-hook": call("rely_fix_check_table", [["id"]], "model.vendor.late"),
    }
    project.write("dbt_project.yml", {"name": "shop", "profile": "lab", "models": {"vendor": {"orders": hooks}}})
    project.write("packages.yml", {"packages": [{"local": "vendor"}]})
    project.write("dbt_packages/vendor/dbt_project.yml", {"name": "vendor"})
    for path in ("orders", "orders/neighbour", "orders/late"):
        project.write(f"dbt_packages/vendor/models/{path}.sql", "select * from values (1), (1) as t(id)")
    results = project.dbt("run")
    assert reported(results["orders"]) == {"id": 1}
    assert reported(results["late"], WRITTEN) == {"id": 1}
    assert results["neighbour"]["status"] == "success"


def test_a_header_that_the_query_needs_runs_once_and_leaves_the_check_to_the_post_hook(new_project):
    project = new_project()
    project.install_macros()
    # Spark takes one statement at a time, so this sends the header by itself, at the point where dbt sends it.
    project.write(
        "macros/header.sql",
        "{% macro databricks__get_empty_subquery_sql(select_sql, select_sql_header=none) %}"
        "{% if select_sql_header %}{% do run_query(select_sql_header) %}{% endif %}"
        "{{ dbt.default__get_empty_subquery_sql(select_sql) }}{% endmacro %}",
    )
    for name, rows in {"dirty": "(1), (1)", "clean": "(1), (2)"}.items():
        header = f"create temporary view {name}_rows as select * from values {rows} as t(id);"
        settings = config(materialized="table", contract={"enforced": True}, sql_header=header)
        hooks = check_table([["id"]])
        project.write(f"models/{name}.sql", f"{settings}{hooks}select id from {name}_rows")
        columns = [{"name": "id", "data_type": "int"}]
        project.write(f"models/{name}.yml", {"models": [{"name": name, "columns": columns}]})
    results = project.dbt("run")
    assert reported(results["dirty"], WRITTEN) == {"id": 1}
    assert results["clean"]["status"] == "success"


def test_only_v2_rounds_a_key_to_the_type_of_the_contract(new_project, mode):
    project = new_project(mode=mode)
    project.install_macros()
    settings = config(materialized="table", contract={"enforced": True})
    project.write("models/prices.sql", settings + guard([["id"]]) + "select * from values (1.21), (1.24) as t(id)")
    columns = [{"name": "id", "data_type": "decimal(3, 1)"}]
    project.write("models/prices.yml", {"models": [{"name": "prices", "columns": columns}]})
    result = project.dbt("run")["prices"]
    if mode == "V2":
        assert reported(result) == {"id": 1}
    else:
        assert len(set(project.rows("prices"))) == 2


def test_delete_insert_on_an_old_runtime_keeps_rows_with_a_null_unique_key(new_project):
    project = new_project()
    project.install_macros()
    settings = config(materialized="incremental", incremental_strategy="delete+insert", unique_key="v")
    for name, key in {"dirty": 1, "clean": 2}.items():
        project.sql(f"create table {name} as select 1 as id, int(null) as v")
        project.write(f"models/{name}.sql", settings + guard([["id"]]) + f"select {key} as id, int(null) as v")
    results = project.dbt("run", LAB_HTTP_PATH="/sql/protocolv1/o/1/lab", LAB_RUNTIME="15.4")
    assert reported(results["dirty"]) == {"id": 1}
    assert project.rows("clean") == [(1, None), (2, None)]


def test_a_duplicate_beyond_the_size_of_a_small_batch_is_found(new_project):
    project = new_project()
    project.sql("create table old (id bigint)", "insert into old values (600000)")

    def guard(last):
        batch = f"select id from range(0, {last + 1}, 1, 1)"
        macros.load(project.sql, batch, "old", incremental_strategy="append")["rely_fix_guard"]([["id"]])

    guard(599_999)
    with pytest.raises(macros.Stopped, match="has 1 duplicated key"):
        guard(600_000)
