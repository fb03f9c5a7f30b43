"""Each test's verdict, against what the test does in the lab when its table holds a duplicate or an orphan.

Every case has a source of its own on one of the same few tables, so one `check` judges them all.
"""

import json
from dataclasses import dataclass, field

import pytest

from support import errors

WINDOW = "count(*) over (partition by id)"
NUMBER = "row_number() over (partition by id order by code)"
COUNTED = f"(select *, {WINDOW} as n from THIS) counted"
NUMBERED = f"(select *, {NUMBER} as n from THIS) numbered"
FOUND = f"select * from {COUNTED} where n > 1"
GROUPED = "select id from THIS group by id having count(*) > 1"
PAIR = "row_number() over (partition by a order by b) as n"


@dataclass
class Case:
    """THIS in the SQL is the keyed table, or the view if there is one. PARENT is what `children` refers to."""

    sql: str = ""
    generic: str = ""
    config: dict = field(default_factory=dict)
    view: str = ""
    table: str = "items"


def over(window, function="count(*)", condition="n > 1"):
    return f"select * from (select {function} over ({window}) as n from THIS) w where {condition}"


def orphans(sql):
    return Case(f"select * from THIS c {sql}", table="children")


def behind(view, sql=FOUND):
    return Case(sql, view=view)


SAFE = {
    "count": FOUND,
    "number": f"select * from {NUMBERED} where n > 1",
    "second_row": f"select * from {NUMBERED} where n = 2",
    "mirrored": f"select * from {COUNTED} where 2 <= n",
    "not_one": f"select * from {COUNTED} where (n <> 1) and 1 = 1",
    "article": f"select id as unique_field, n from (select id, {WINDOW} as n from THIS where id is not null) where n>1",
    "qualify": f"select * from THIS qualify {WINDOW} > 1",
    "qualify_alias": f"select id, {NUMBER} as n from THIS qualify n > 1",
    "ctes": "with a as (select id as k from THIS), b as (select count(1) over (partition by k) n from a)\n"
    "select * from b where n >= 2 order by n",
    "named_window": "select * from (select count(*) over w as n from THIS window w as (partition by id)) where n > 1",
    "shouting": "SELECT * FROM (SELECT COUNT(T.`ID`) OVER (PARTITION BY T.`ID`) AS N FROM THIS T) WHERE n > 1",
    "sum_of_ones": over("partition by id", "sum(1)"),
    "full_frame": over("partition by id order by code rows between unbounded preceding and unbounded following"),
    "one_row_per_key": f"select * from (select {WINDOW} n, {NUMBER} r from THIS) where n > 1 and r = 1",
    "numbered_after_count": f"select * from (select *, {NUMBER} r from {COUNTED} where n > 1) where r = 1",
    "distinct_after": f"select distinct id from {COUNTED} where n > 1",
    "limited_after": f"{FOUND} limit 1",
    "or_more": f"{FOUND} or code = 'none'",
    "union": f"select id from THIS where id < 0 union all select id from {COUNTED} where n > 1",
    "jinja": "{% set key = ['id'] %}" + over("partition by {{ key | join(', ') }}"),
    "own_generic": Case(generic="no_twins"),
    "summed": Case(generic="unique", config={"fail_calc": "sum(n_records)", "error_if": "> 0"}),
    "built_in": Case(generic="dbt.unique", config={"limit": 1, "warn_if": "> 9", "severity": "ERROR"}),
    "view": behind("select * from THIS"),
    "renaming_view": behind("select id as k from THIS", over("partition by k")),
    "window_in_view": behind(f"select * from {COUNTED}", "select * from THIS where n > 1"),
    "pair": Case(over("partition by b, a"), table="pairs"),
    "part_of_pair": Case(over("partition by a"), table="pairs"),
    "anti_join": orphans("left anti join PARENT p on c.parent_id = p.parent_id where c.parent_id is not null"),
    "anti_join_using": orphans("anti join PARENT p using (parent_id)"),
    "not_exists": orphans("where not exists (select 1 from PARENT p where p.parent_id = c.parent_id)"),
    "not_in": orphans("where c.parent_id not in (select p.parent_id from PARENT p where parent_id is not null)"),
}

BLIND = {
    "group_by": GROUPED,
    "group_by_position": "select id, count(*) as n from THIS group by 1 having n > 1",
    "group_by_all": "select * from (select id, count(1) as n from THIS group by all) where n > 1",
    "group_by_wider": "select id from THIS group by id, part having sum(1) > 1",
    "group_by_shifted": "select id + 0 from THIS group by id + 0 having count(*) > 1",
    "count_distinct": "select 1 from THIS having count(distinct id) <> count(id)",
    "counted_distinct": "select 1 where (select count(*) from (select distinct id from THIS))"
    " < (select count(*) from THIS)",
    "in_subquery": f"select * from THIS where id in ({GROUPED})",
    "window_in_comment": f"-- {WINDOW} > 1\n{GROUPED} /* qualify {WINDOW} > 1 */",
    "window_in_jinja_comment": "{# " + WINDOW + " #}" + GROUPED,
    "grouped_view": behind("select * from THIS", GROUPED),
    "grouped_filtered_view": behind("select id from THIS where part = 1", GROUPED),
    "own_grouping_generic": Case(generic="grouped"),
}

# These look right, and pass in the lab on the planted rows.
MISSES = {
    "wider_partition": over("partition by id, code"),
    "other_partition": over("partition by code"),
    "ordered_count": over("partition by id order by code rows current row"),
    "nullable_count": over("partition by id", "count(nothing)"),
    "rank": over("partition by id order by id", "rank()"),
    "above_two": f"select * from {COUNTED} where n > 2",
    "third_row": f"select * from {NUMBERED} where n = 3",
    "two_orderings": f"select * from (select {NUMBER} n, row_number() over (partition by id order by code desc) m"
    " from THIS) where n = 2 and m = 2",
    "counted_after_other_count": "select * from (select * from THIS qualify count(*) over (partition by code) > 1)"
    f" qualify {WINDOW} > 1",
    "counted_after_number": f"select * from (select * from {NUMBERED} where n > 1) qualify {WINDOW} > 1",
    "qualified_input": f"select * from (select * from THIS qualify {NUMBER} = 1) qualify {WINDOW} > 1",
    "filtered_input": f"select * from THIS where code <> 'b' qualify {WINDOW} > 1",
    "filtered_output": f"{FOUND} and part = 7",
    "other_not_null": f"{FOUND} and nothing is not null",
    "limited_input": f"select * from (select * from THIS limit 1) qualify {WINDOW} > 1",
    "sampled": f"select * from THIS tablesample (1 rows) qualify {WINDOW} > 1",
    "limit_zero": f"{FOUND} limit 0",
    "offset": f"{FOUND} limit 5 offset 5",
    "joined": f"select * from {COUNTED} join (select 7 as part) using (part) where n > 1",
    "semi_joined": f"select * from {COUNTED} semi join (select 7 as part) using (part) where n > 1",
    "excepted": f"{FOUND} except {FOUND}",
    "minus": f"select id from ({FOUND}) minus select id from THIS",
    "having": f"select id from ({FOUND}) group by id having max(part) > 7",
    "exploded": f"select explode(array_remove(array(1), 1)) from ({FOUND})",
    "exploded_in_quotes": f"select `explode`(array_remove(array(1), 1)) from ({FOUND})",
    "lateral_view": f"select * from {COUNTED} lateral view explode(array_remove(array(1), 1)) e where n > 1",
    "swapped_column": f"select * from (select * except (id), code as id from THIS) qualify {WINDOW} > 1",
    "renamed_columns": f"select * from (select id, code from THIS) t(code, id) qualify {WINDOW} > 1",
    "shadowed_cte": f"with a as ({FOUND}) select * from (with a as (select 1 where false) select * from a)",
    "unused_cte": f"with a as ({FOUND}) select 1 where false",
    "null_takes_the_place": Case(
        f"select * from (select *, {PAIR} from THIS) where n = 2 and b is not null", table="pairs"
    ),
    "warns": Case(generic="unique", config={"severity": "warn"}),
    "warns_in_code": "{{ config(severity='warn') }}" + FOUND,
    "threshold": Case(generic="unique", config={"error_if": "> 1"}),
    "where": Case(generic="unique", config={"where": "code <> 'b'"}),
    "fail_calc": Case(generic="no_twins", config={"fail_calc": "count(*) * 0"}),
    "filtered_by_macro": Case(generic="unique", config={"meta": {"recent": True}}),
    "own_filtered_by_macro": Case(generic="no_twins", config={"meta": {"recent": True}}),
    "filtering_view": Case(generic="unique", view="select * from THIS where code <> 'b'"),
    "grouping_in_view": behind("select id, count(*) as n from THIS group by id", "select * from THIS where n > 1"),
    "inner_join": orphans("join PARENT p on c.parent_id = p.parent_id where p.parent_id is null"),
    "not_in_nullable": orphans("where parent_id not in (select parent_id from PARENT)"),
    "not_in_itself": orphans("where parent_id not in (select c.parent_id from PARENT where c.parent_id is not null)"),
    "not_in_outer_filter": orphans(
        "where parent_id not in (select p.parent_id from PARENT p where c.parent_id is not null)"
    ),
    "not_in_rollup": orphans(
        "where parent_id not in (select parent_id from PARENT where parent_id is not null group by rollup(parent_id))"
    ),
    "not_in_either": Case(
        "with p as (select * from PARENT where parent_id is not null or name = 'none')"
        " select * from THIS where parent_id not in (select parent_id from p)",
        table="children",
    ),
    "exists_inner_name": orphans("where not exists (select 1 from PARENT p where p.parent_id = parent_id)"),
    "exists_count": orphans("where not exists (select count(*) from PARENT p where p.parent_id = c.parent_id)"),
    "anti_join_or": orphans("anti join PARENT p on c.parent_id = p.parent_id or p.name = 'none'"),
    "anti_join_itself": orphans("anti join THIS p on c.parent_id = p.parent_id where c.parent_id is not null"),
    "anti_join_filtered": orphans("anti join PARENT p using (parent_id) where parent_id < 9"),
}

# These fail on the planted rows, but would not on other rows, targets or runtimes.
UNPROVEN = {
    "ephemeral": Case(generic="unique", view="{{ config(materialized='ephemeral') }} select id from THIS"),
    "exactly_two": f"select * from {COUNTED} where n = 2",
    "running_count": over("partition by id order by code"),
    "expression": over("partition by id % 100"),
    # The lab drops these de-duplications, because it trusts the key. Compute that ignores RELY would not.
    "distinct_input": f"select * from (select {WINDOW} n from (select distinct id from THIS)) where n > 1",
    "grouped_input": f"select * from (select {WINDOW} n from THIS group by id) where n > 1",
    "union_input": f"select * from (select id from THIS union select id from THIS) qualify {WINDOW} > 1",
    "distinct_view": Case(generic="unique", view="select distinct id from THIS"),
    "by_target": FOUND + "{% if target.name == 'prod' %} and false {% endif %}",
    "by_variable": f"select * from {COUNTED} where n > " + "{{ var('copies', 1) }}",
    "by_schema": FOUND + "{% if 'prod' in this.schema %} and false {% endif %}",
    "by_model_schema": FOUND + "{% if 'prod' in model.schema %} and false {% endif %}",
    "by_version": FOUND + "{% if dbt_version == '1.8.0' %} and false {% endif %}",
    "severity_by_target": Case(
        generic="unique", config={"severity": "{{ 'warn' if target.name == 'prod' else 'error' }}"}
    ),
    "severity_in_comment": Case("-- severity=error\n" + FOUND, config={"severity": "{{ var('level', 'error') }}"}),
    "view_by_target": behind("select * from THIS {% if target.name == 'prod' %} limit 1 {% endif %}"),
    "merged_in_prod": behind(
        "{{ config({'materialized': 'incremental' if target.name == 'prod' else 'view', 'unique_key': 'id'}) }}"
        " select * from THIS"
    ),
    "view_off_in_prod": behind("{{ config(enabled=target.name != 'prod') }} select * from THIS"),
    "left_join": orphans("left join PARENT p on c.parent_id = p.parent_id where p.parent_id is null"),
}

CASES = {
    name: case if isinstance(case, Case) else Case(case) for name, case in (SAFE | BLIND | MISSES | UNPROVEN).items()
}
MACROS = """
{% test no_twins(model, column_name) %}
select * from {{ model }} qualify count(*) over (partition by {{ column_name }}) > 1
{% endtest %}
{% test grouped(model, column_name) %}{{ dbt.default__test_unique(model, column_name) }}{% endtest %}
{% macro default__get_where_subquery(relation) %}
  {% set where = "code <> 'b'" if (config.get('meta') or {}).get('recent') else config.get('where') %}
  {{ return('(select * from ' ~ relation ~ ' where ' ~ where ~ ') dbt_subquery' if where else relation) }}
{% endmacro %}
"""
KEYS = {
    "items": {"type": "unique", "columns": ["id"]},
    "pairs": {"type": "unique", "columns": ["a", "b"]},
    "children": {
        "type": "foreign_key",
        "columns": ["parent_id"],
        "to": "source('lab', 'parents')",
        "to_columns": ["parent_id"],
    },
}
CLEAN = {
    "items": "(1, 'a', 1, null), (2, 'b', 1, null), (null, 'z', 1, null)",
    "pairs": "(1, 5)",
    "children": "(1)",
}
PLANTED = {"items": "(2, 'c', 1, null)", "pairs": "(1, null), (1, null), (1, 5)", "children": "(99)"}
OTHER_PLANTINGS = {
    "exact_copy": {"items": "(2, 'b', 1, null)", "pairs": "(1, 5)", "children": "(99), (99)"},
    "many_among_nulls": {
        "items": "(1, null, null, null), (1, null, null, null), (null, null, null, null)",
        "pairs": "(1, 5), (1, 5), (null, 5), (1, null)",
        "children": "(null), (-1)",
    },
}


def plant(project, rows):
    for table, values in CLEAN.items():
        project.sql(f"insert overwrite {table} values {values}, {rows[table]}")


def write_cases(project):
    tables, views, singular = [{"name": "parents"}], [], []
    for name, case in CASES.items():
        this = f"{{{{ source('lab', '{name}') }}}}"
        subject = {"name": name, "identifier": case.table, "meta": {"dbt_rely_fix": {"keys": [KEYS[case.table]]}}}
        tables.append(subject)
        subject["columns"] = [{"name": column} for column in KEYS[case.table]["columns"]]
        if case.view:
            project.write(f"models/{name}_view.sql", case.view.replace("THIS", this))
            this, subject = f"{{{{ ref('{name}_view') }}}}", {"name": f"{name}_view", "columns": [{"name": "id"}]}
            views.append(subject)
        if case.generic:
            subject["columns"][0]["data_tests"] = [{case.generic: {"name": name, "config": case.config}}]
        else:
            sql = case.sql.replace("PARENT", "{{ source('lab', 'parents') }}")
            project.write(f"tests/{name}.sql", sql.replace("THIS", this))
            singular += [{"name": name, "config": case.config}] if case.config else []
    source = {"name": "lab", "schema": project.schema, "tables": tables}
    project.write("models/cases.yml", {"sources": [source], "models": views, "data_tests": singular})
    project.write("macros/tests.sql", MACROS)


@pytest.fixture(scope="module")
def project(new_project):
    project = new_project()
    project.sql(
        "create table items (id int unique rely, code string, part int, nothing int)",
        "create table pairs (a int, b int, unique (a, b) rely)",
        "create table parents (parent_id int unique rely, name string)",
        "create table children (parent_id int references parents (parent_id) rely)",
        "insert into parents values (1, 'one'), (null, 'none')",
    )
    write_cases(project)
    # Our overrides, and none of the tests that would cover each key whatever its case does.
    project.parse()
    project.tool("apply")
    for file in project.folder.glob("tests/**/*.sql"):
        if file.stem not in CASES:
            file.unlink()
    return project


@pytest.fixture(scope="module")
def results(project):
    plant(project, PLANTED)
    assert errors(project.dbt("run")) == {}
    return project.dbt("test")


@pytest.fixture(scope="module")
def verdicts(project, results):
    done = project.tool("check", "--format", "json")
    assert done.returncode == 1, done.stderr
    verdicts = dict.fromkeys(CASES, "safe")
    for finding in sorted(json.loads(done.stdout)["findings"], key=lambda finding: finding["rule"], reverse=True):
        verdicts[finding["node"].split(".")[-1]] = "blind" if finding["rule"] == "blind-test" else "not safe"
    return verdicts


@pytest.mark.parametrize(
    ("cases", "verdict", "fails"),
    [(SAFE, "safe", True), (BLIND, "blind", False), (MISSES, "not safe", False), (UNPROVEN, "not safe", True)],
    ids=["safe", "blind", "misses", "unproven"],
)
def test_each_verdict_agrees_with_the_lab(verdicts, results, cases, verdict, fails):
    assert {name: error for name, error in errors(results).items() if name in cases} == {}
    assert [name for name in cases if (results[name]["status"] == "fail") != fails] == []
    assert {name: verdicts[name] for name in cases if verdicts[name] != verdict} == {}


@pytest.mark.parametrize("planting", OTHER_PLANTINGS)
def test_no_query_judged_safe_misses_other_planted_rows(project, verdicts, results, planting):
    plant(project, OTHER_PLANTINGS[planting])
    safe = [name for name, verdict in verdicts.items() if verdict == "safe"]
    assert [name for name in safe if not project.sql(results[name]["compiled_code"])] == []
