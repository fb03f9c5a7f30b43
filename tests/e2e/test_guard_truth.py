"""The guard against the truth: the same write, with no hook, on a table with no RELY.

Each table packs many small generated scenarios that share no values. The guard must count exactly the duplicates
that the unguarded write makes, and must then pass once the scenarios that made them are out of the batch.
"""

import random
from collections import Counter, namedtuple
from dataclasses import dataclass, field

import pytest

from hooks import config, guard, reported
from support import errors

SCENARIOS = 150
COLUMNS = "scenario int, id int, code string, other int, day int, note string"
Row = namedtuple("Row", "scenario id code other day note")
OLD_DUPLICATE = 9  # the last digit of keys that are duplicated before the write, and that no batch holds


@dataclass
class Write:
    settings: dict
    keys: list = field(default_factory=lambda: [["id"], ["code", "day"]])
    exists: bool = True
    days: tuple = (None, 1, 2)  # of the batch


def incremental(strategy, **settings):
    return {"materialized": "incremental", "incremental_strategy": strategy, **settings}


WRITES = {
    "table": Write({"materialized": "table"}),
    "first_run": Write(incremental("merge", unique_key="other"), exists=False),
    "full_refresh": Write(incremental("append", full_refresh=True)),
    "append": Write(incremental("append", unique_key="id")),
    "merge_no_key": Write({"materialized": "incremental"}),
    "merge_same_key": Write(incremental("merge", unique_key="id"), keys=[["id"]]),
    "merge_one_of_two_keys": Write(incremental("merge", unique_key="id")),
    "merge_wider_key": Write(incremental("merge", unique_key=["id", "day"])),
    "merge_narrower_key": Write(incremental("merge", unique_key="id"), keys=[["id", "day"]]),
    "merge_other_key": Write(incremental("merge", unique_key="other", target_alias="t", source_alias="s")),
    "merge_update_columns": Write(incremental("merge", unique_key="other", merge_update_columns=["CODE", "note"])),
    "merge_exclude_columns": Write(incremental("merge", unique_key="other", merge_exclude_columns=["code"])),
    "delete_insert_same_key": Write(incremental("delete+insert", unique_key="id"), keys=[["id"]]),
    "delete_insert_wider_key": Write(incremental("delete+insert", unique_key=["id", "day"])),
    "delete_insert_other_key": Write(incremental("delete+insert", unique_key="other")),
    "replace_where": Write(incremental("replace_where", incremental_predicates=["day > 1", "id >= 0"]), days=(2,)),
    "replace_where_nothing": Write(incremental("replace_where")),
}


def values(row, columns):
    return tuple(getattr(row, column) for column in columns)


def duplicates(rows, key):
    """The scenario of each duplicated key."""
    counts = Counter((row.scenario, values(row, key)) for row in rows if row.id % 10 != OLD_DUPLICATE)
    return [scenario for (scenario, value), count in counts.items() if count > 1 and None not in value]


def scenario(number, write, rng):
    """Up to four old rows that keep the keys, and a batch of up to three that may not."""

    def row(note, days):
        code = rng.choice([None, f"{number}a", f"{number}b"])
        return Row(number, number * 10 + rng.randrange(4), code, number * 10 + rng.randrange(3), rng.choice(days), note)

    old, batch = [], []
    for _ in range(rng.randrange(5)):
        candidate = row("old", (None, 1, 2))
        if not any(duplicates([*old, candidate], key) for key in write.keys):
            old.append(candidate)
    if rng.random() < 0.2:
        value = number * 10 + OLD_DUPLICATE
        old += [Row(number, value, str(value), value, 1, "old")] * 2

    on = write.settings.get("unique_key") if write.settings.get("incremental_strategy") == "merge" else None
    on = [on] if isinstance(on, str) else on
    for _ in range(rng.randrange(4)):
        candidate = row("new", write.days)
        # A merge in which two new rows match one old row fails by itself, and so has no truth.
        if not (on and all(values(candidate, on) in [values(r, on) for r in rows] for rows in (old, batch))):
            batch.append(candidate)
    return old, batch


def create(project, table, rows, constraint=""):
    literals = ", ".join(repr(tuple(row)).replace("None", "null") for row in rows)
    project.sql(f"create table {table} ({COLUMNS}{constraint})", f"insert into {table} select * from values {literals}")


@pytest.fixture(scope="module")
def outcomes(new_project, mode):
    project = new_project(mode=mode)
    project.install_macros()
    before = {}
    for name, write in WRITES.items():
        rng = random.Random(f"{name} {mode}")
        pairs = [scenario(number, write, rng) for number in range(SCENARIOS)]
        old, batch = ([row for pair in pairs for row in pair[side]] for side in (0, 1))
        rely = f", unique ({', '.join(write.keys[0])}) rely"
        create(project, f"batch_{name}", batch, rely)
        if write.exists:
            create(project, f"truth_{name}", old)
            create(project, f"guarded_{name}", old, rely)
            before[f"guarded_{name}"] = sorted(map(tuple, old), key=repr)
        query = f"select * from {project.schema}.batch_{name}"
        project.write(f"models/truth_{name}.sql", config(**write.settings) + query)
        project.write(f"models/guarded_{name}.sql", config(**write.settings) + guard(write.keys) + query)

    dirty = project.dbt("run")
    assert {name: message for name, message in errors(dirty).items() if name.startswith("truth")} == {}
    assert {table: project.rows(table) for (_, table, _) in project.sql("show tables like 'guarded*'")} == before

    truths = {name: [Row(*row) for row in project.rows(f"truth_{name}")] for name in WRITES}
    broken = {name: {s for key in write.keys for s in duplicates(truths[name], key)} for name, write in WRITES.items()}
    for name in WRITES:
        project.sql(f"delete from batch_{name} where scenario in {tuple(broken[name])}")
    return project, truths, broken, dirty, project.dbt("run", "--select", "guarded_*")


@pytest.mark.parametrize("name", WRITES)
def test_the_guard_counts_the_duplicates_that_the_write_would_add(outcomes, name):
    _, truths, _, dirty, _ = outcomes
    expected = {", ".join(key): len(duplicates(truths[name], key)) for key in WRITES[name].keys}
    assert reported(dirty[f"guarded_{name}"]) == {key: count for key, count in expected.items() if count}


@pytest.mark.parametrize("name", WRITES)
def test_the_guard_lets_every_other_write_through(outcomes, name):
    project, truths, broken, _, clean = outcomes
    assert clean[f"guarded_{name}"]["status"] == "success", clean[f"guarded_{name}"]["message"]
    written = [row for row in project.rows(f"guarded_{name}") if row[0] not in broken[name]]
    assert written == [row for row in truths[name] if row.scenario not in broken[name]]
    assert sum(row[-1] == "new" for row in written) > 20
