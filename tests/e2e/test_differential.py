"""Generated projects, built with and without `apply`. Set SEED to try others."""

import json
import os
import random
from itertools import cycle, islice

import pytest

from hooks import config

MODELS = 16
# Each delivery is one run's data. `note` marks the rows that only some models read.
RAW = [
    # delivery, id, code, shop, note
    (1, 1, "1", 1, ""),
    (1, 2, "2", 1, ""),
    (1, 0, "UNREADABLE", 0, ""),  # Shop 0 does not exist, so a join discards the row before its cast or division.
    (2, 3, "3", 1, ""),
    (2, 4, "4", 1, ""),
    (2, 0, "UNREADABLE", 0, ""),
    (2, 1, "1", 1, "update"),
    (2, 4, "4", 1, "rejected"),
    (3, 5, "5", 2, ""),
    (3, 5, "5", 2, "twin"),
]
ROWS = "(select * from {{{{ target.schema }}}}.raw where delivery = {{{{ var('delivery') }}}} and note in ({notes})) r"
REST = "r.delivery as day, r.note"
QUERIES = {
    "plain": f"select r.id as KEY, 1 as n, {REST} from ROWS where r.shop > 0;",
    "throwing": f"select cast(r.code as int) as KEY, int(2 div r.shop) as n, {REST} from ROWS"
    " inner join {{ target.schema }}.shops s on r.shop = s.shop",
    "windowed": f"with t as (select r.id as KEY, int(count(*) over ()) as n, {REST} from ROWS where r.shop > 0)"
    " select * from t -- the end",
    # Its planted duplicate is in the RELY parent.
    "fan_out": f"select r.id as KEY, l.n, {REST} from ROWS"
    " left join {{ target.schema }}.labels l on r.shop = l.shop where r.shop > 0 and r.note <> 'twin'",
}
NAMES = ["id", "OrderNo", "key_1", "n_records", "all_columns", "the key", "größe", "it's"]


def incremental(strategy, notes=(), **settings):
    common = {"materialized": "incremental", "on_schema_change": "append_new_columns"}
    return common | {"incremental_strategy": strategy} | settings, notes


def writes(key):
    """Each kind of write, with the marked rows that it copes with."""
    return [
        ({"materialized": "table"}, ()),
        ({"materialized": "table"}, ()),
        incremental("append"),
        incremental("merge", ["update"], unique_key=key),
        incremental("merge", unique_key=[key, "note"]),
        incremental(
            "merge", ["rejected"], unique_key=key, not_matched_condition="DBT_INTERNAL_SOURCE.note <> 'rejected'"
        ),
        incremental("merge", unique_key=key, incremental_predicates=["DBT_INTERNAL_DEST.day > 0"]),
        incremental("delete+insert", ["update"], unique_key=key),
        incremental("delete+insert", unique_key="day"),
        incremental("replace_where", incremental_predicates="day > 0"),
        incremental("insert_overwrite", partition_by="day"),
    ]


HOOKS = [
    ({}, ()),
    ({"pre_hook": "select 1", "post_hook": "insert into {{ target.schema }}.log values ('{{ this.name }}')"}, ()),
    ({"post_hook": "delete from {{ this }} where note = 'rejected'"}, ["rejected"]),
    ({}, ()),
    ({"post_hook": "update {{ this }} set n = n + 1"}, ()),
]


def dealt(rng, options):
    """As evenly as possible, so that a small project still has each."""
    return rng.sample(list(islice(cycle(rng.sample(options, len(options))), MODELS)), MODELS)


def generate(seed):
    rng, files, models = random.Random(seed), {}, []
    choices = [list(QUERIES), NAMES, list(range(len(writes("")))), HOOKS, ["contract", "hook", "meta"]]
    for number, (query, key, write, (hooks, cleaned), origin) in enumerate(
        zip(*(dealt(rng, c) for c in choices), strict=True)
    ):
        name, quoted = f"m{number}", f"`{key}`"
        settings, coped = writes(key)[write]
        settings = settings | hooks
        tests = [{"unique": {"arguments": {"column_name": "day"}, "config": {"severity": "warn"}}}]
        tests += [{"unique": {"name": f"unique_{name}", "arguments": {"column_name": quoted}}}] * rng.randrange(2)
        entry = {"name": name, "data_tests": tests}
        if origin == "contract" and key.isidentifier() and key.isascii():
            settings["contract"] = {"enforced": True}
            types = {key: "int", "n": "int", "day": "int", "note": "string"}
            entry["columns"] = [{"name": column, "data_type": kind} for column, kind in types.items()]
            entry["columns"][0]["constraints"] = [{"type": "not_null"}, {"type": "primary_key", "expression": "RELY"}]
        elif origin == "hook":
            settings["post_hook"] = [settings.get("post_hook", "select 1")] + [
                "alter table {{ this }} " + change
                for change in ("drop constraint if exists once", f"add constraint once unique ({quoted}) rely")
            ]
        else:
            entry["config"] = {"meta": {"dbt_rely_fix": {"keys": [{"type": "unique", "columns": [key]}]}}}
        rows = ROWS.format(notes=", ".join(map(repr, ["", "twin", *coped, *cleaned])))
        files[f"models/{name}.sql"] = config(**settings) + QUERIES[query].replace("KEY", quoted).replace("ROWS", rows)
        models.append(entry)
    return files | {"models/models.yml": json.dumps({"models": models})}


@pytest.fixture(scope="module")
def projects(new_project, mode):
    files, pair = generate(os.environ.get("SEED", "") + mode), [new_project(mode=mode) for _ in range(2)]
    for project in pair:
        for path, text in files.items():
            project.write(path, text)
        project.sql(
            f"create table raw as values {', '.join(map(repr, RAW))} t(delivery, id, code, shop, note)",
            "create table shops (shop int primary key rely)",
            "insert into shops values (1), (2)",
            "create table labels (shop int primary key rely, n int)",
            "insert into labels values (1, 10), (2, 20)",
            "create table log (name string)",
        )
    done = pair[1].tool("apply", "--parse", "--", "--vars", "{delivery: 1}")
    assert done.returncode == 0, done.stderr
    return pair


def test_apply_changes_nothing_on_clean_data_and_no_planted_duplicate_gets_through(projects):
    names = [f"m{number}" for number in range(MODELS)]

    def outcome(project, command, delivery):
        results = project.dbt(command, "--vars", f"{{delivery: {delivery}}}")
        problems = {name: r["message"] for name, r in results.items() if r["status"] in ("error", "fail", "skipped")}
        assert problems == {}
        theirs = {name: (r["status"], r["failures"]) for name, r in results.items() if not name.startswith("rely_")}
        return theirs, {name: project.rows(name) for name in [*names, "log"]}

    plain, applied = projects
    for command, delivery in [("run", 1), ("build", 2)]:
        expected = outcome(plain, command, delivery)
        assert outcome(applied, command, delivery) == expected
    assert ("warn", 1) in expected[0].values() and all(expected[1][name] for name in names)

    applied.sql("insert into labels values (2, 21)")
    results = applied.dbt("run", "--vars", "{delivery: 3}")
    assert [name for name in names if f"{name} has 1 duplicated key" not in results[name]["message"]] == []
