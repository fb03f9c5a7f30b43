"""The lab itself: it gives the published results, and its rewrites are right where the keys hold."""

from contextlib import closing

import pytest

from relylab import client
from support import PROJECTS, errors, scans

WINDOW = "select count(*) from (select count(*) over (partition by {key}) n from {table}) where n > 1"
GROUPS = "select count(*) from (select {key} from {table} group by {key} having count(*) > 1)"


def test_a_rely_primary_key_blinds_the_built_in_unique_test(new_project, mode):
    project = new_project(PROJECTS / "articles", mode=mode)
    results = project.dbt("build")
    kinds = ("nokey", "norely", "rely")
    tests = [results[f"unique_orders_{kind}_order_id"] for kind in kinds]

    def answers(sql):
        return [project.sql(sql.format(kind))[0][0] for kind in kinds]

    assert errors(results) == {}
    assert [(test["status"], test["failures"]) for test in tests] == [("fail", 1), ("fail", 1), ("pass", 0)]
    assert [scans(project.db, test["compiled_code"]) for test in tests] == [1, 1, 0]
    assert answers("select count(*) from orders_{0} where order_id = 3") == [2, 2, 2]
    assert answers("select count(distinct order_id) from orders_{0}") == [5, 5, 6]
    assert answers("select count(*) from orders_{0} left join customers_{0} using (customer_id)") == [8, 8, 6]
    assert answers(WINDOW.format(key="order_id", table="orders_{0}")) == [2, 2, 2]


def test_rely_unique_and_foreign_keys_change_answers_until_they_are_dropped(db):
    db.rows("create or replace table customers as values (1), (2), (3), (3) as t(customer_id)")
    db.rows(
        "create or replace table orders as values (101, 1, 10), (102, 2, 20), (103, 3, 30), (104, 3, 40),"
        " (105, 9, 50) as t(order_id, customer_id, amount)"
    )
    join = "select count(*), sum(amount) from orders o join customers c on o.customer_id = c.customer_id"
    extra = "select count(*) - count(distinct {}) from customers"
    answers = {  # query: (true answer, answer under RELY)
        "select count(distinct customer_id) from customers": ((3,), (4,)),
        join: ((6, 170), (5, 150)),
        GROUPS.format(key="customer_id", table="customers"): ((1,), (0,)),
        GROUPS.format(key="customer_id + 0", table="customers"): ((1,), (0,)),
        extra.format("customer_id"): ((1,), (0,)),
        extra.format("cast(customer_id as string)"): ((1,), (1,)),
        WINDOW.format(key="customer_id", table="customers"): ((2,), (2,)),
        "select count(*) from orders left anti join customers using (customer_id)": ((1,), (1,)),
        "select count(*) from orders where customer_id not in (select * from customers)": ((1,), (1,)),
    }
    for option in ("norely", "rely", "norely"):
        db.rows("alter table orders drop constraint if exists orders_fk")
        db.rows("alter table customers drop constraint if exists customers_uk")
        db.rows(f"alter table customers add constraint customers_uk unique (customer_id) {option}")
        db.rows(
            "alter table orders add constraint orders_fk foreign key (customer_id)"
            f" references customers (customer_id) {option}"
        )
        expected = {sql: pair[option == "rely"] for sql, pair in answers.items()}
        assert {sql: db.rows(sql)[0] for sql in answers} == expected
        assert scans(db, join) == (1 if option == "rely" else 2)


@pytest.fixture(scope="module")
def clean_tables(new_project):
    project = new_project()
    project.sql(
        "create table dim (id int primary key rely, tag string)",
        "create table fact (a int, b int, dim_id int, v decimal(5,2), primary key (a, b) rely,"
        " foreign key (dim_id) references dim (id) rely)",
        "insert into dim values (1, 'x'), (2, 'x'), (3, null)",
        "insert into fact values (1, 1, 1, 1.5), (1, 2, 1, null), (2, 1, null, 3), (2, 2, 2, 4)",
    )
    return project.schema


@pytest.mark.parametrize(
    ("is_rewritten", "sql"),
    [
        (True, "select a, b, count(v), sum(v), avg(v), count(*) filter (where v > 2) from fact group by a, b"),
        (False, "select a, count(*) from fact group by a"),
        (False, "select id % 2, count(*) from dim group by 1"),
        (False, "select id, count(*) from dim join fact on id = dim_id group by id"),
        (False, "select count(distinct id) from (from dim union all from dim)"),
        (True, "select a, b from fact join dim on id = dim_id"),
        (False, "select a, b from fact join dim on id = dim_id where id > 1"),
        (False, "select a, b from fact join dim on id = a + b"),
        (False, "select l.id from dim l left join dim r on l.tag = r.tag"),
        (True, "select count(*) over (partition by id), row_number() over (partition by id order by id) from dim"),
        (False, "select a, count(*) over (partition by a) from fact"),
    ],
)
def test_rewrites_change_plans_but_not_answers_where_keys_hold(clean_tables, is_rewritten, sql):
    answers, plans = [], []
    for settings in ({"relylab.foldWindows": "1"}, {"relylab.rewrites": "0"}):
        with closing(client.Session(schema=clean_tables, settings=settings)) as db:
            answers.append(sorted(db.rows(sql), key=repr))
            plan = db.rows(f"explain {sql}")[0][0]
            plans.append([word in plan for word in ("Aggregate", "Join", "Window")])
    assert answers[0] == answers[1]
    assert (plans[0] != plans[1]) == is_rewritten


@pytest.mark.parametrize(
    ("switch", "seen"), [({}, "0 2"), ({"LAB_REWRITES": "0"}, "1 2"), ({"LAB_FOLD_WINDOWS": "1"}, "0 0")]
)
def test_switches_reach_the_dbt_on_path(new_project, switch, seen):
    project = new_project()
    project.sql("create table t (id int primary key rely)", "insert into t values (1), (1)")
    groups, window = (sql.format(key="id", table=f"{project.schema}.t") for sql in (GROUPS, WINDOW))
    project.write(
        "macros/probe.sql",
        f"""{{% macro probe() %}}
          {{% do run_query('SET use_cached_result = false') %}}
          {{% do print('seen ' ~ run_query('{groups}')[0][0] ~ ' ' ~ run_query('{window}')[0][0]) %}}
        {{% endmacro %}}""",
    )
    assert f"seen {seen}\n" in project.run("dbt", "run-operation", "probe", **switch).stdout


def test_replace_where_refuses_rows_outside_its_predicate(db):
    db.rows("create or replace table days as values (1, 'old'), (2, 'old'), (null, 'old') as t(day, age)")
    db.rows("create temporary view batch as select 'new' as age, 2 as day")
    with pytest.raises(client.LabError, match="DELTA_REPLACE_WHERE_MISMATCH"):
        db.rows("insert into days by name replace where day = 1 table batch")
    db.rows("insert into days by name replace where day = 2 table batch")
    assert db.rows("select * from days order by day") == [(None, "old"), (1, "old"), (2, "new")]
