"""Writes that no pre-hook can judge exactly: the guard checks the batch, and the post-hook checks the table."""

from datetime import date

import pytest

from hooks import STOPPED, WRITTEN, call, check_table, config, guard, reported

KEYS = [["id"]]
OLD = "(1, date'2025-01-01'), (2, date'2025-01-02')"
# Each batch is for the second day. The first moves a key there from the day that stays.
BATCHES = {WRITTEN: [1, 3], STOPPED: [3, 3], "clean": [2, 3]}
WRITES = {
    "overwrite": {"incremental_strategy": "insert_overwrite", "partition_by": "day"},
    "microbatch": {
        "incremental_strategy": "microbatch",
        "event_time": "day",
        "batch_size": "day",
        "begin": "2025-01-01",
    },
    "predicates": {"unique_key": "id", "incremental_predicates": ["DBT_INTERNAL_DEST.day > '2025-01-01'"]},
}


@pytest.fixture(scope="module")
def built(new_project, mode):
    project = new_project(mode=mode)
    project.install_macros()
    for name, settings in WRITES.items():
        for number, ids in enumerate(BATCHES.values()):
            project.sql(
                f"create table {name}_{number} (id int primary key rely, day date)",
                f"insert into {name}_{number} values {OLD}",
            )
            project.write(
                f"models/{name}_{number}.sql",
                config(materialized="incremental", incremental_apply_config_changes=False, **settings)
                + guard(KEYS)
                + check_table(KEYS)
                + f"select explode(array{tuple(ids)}) as id, date'2025-01-02' as day",
            )
    done = project.run("dbt", "run", "--event-time-start", "2025-01-02", "--event-time-end", "2025-01-03")
    return project, done.stdout


@pytest.mark.parametrize("name", WRITES)
def test_one_of_the_two_hooks_fails_each_write_that_adds_a_duplicate(built, name):
    project, output = built

    def error(number):
        lines = [line for line in output.splitlines() if f"dbt-rely-fix: {name}_{number} has " in line]
        return lines[0] if lines else None

    def ids(number):
        return [row[0] for row in project.rows(f"{name}_{number}")]

    assert "1 duplicated key in (id)" in error(0) and WRITTEN in error(0)
    assert ids(0).count(1) == 2
    assert "1 duplicated key in (id)" in error(1) and STOPPED in error(1)
    assert project.rows(f"{name}_1") == [(1, date(2025, 1, 1)), (2, date(2025, 1, 2))]
    assert (error(2), ids(2)) == (None, [1, 2, 3])


def test_the_post_hook_checks_seeds_snapshots_and_the_last_of_several_microbatches(new_project):
    project = new_project()
    project.install_macros()
    hook = {"+post-hook": call("rely_fix_check_table", KEYS)}
    project.write("dbt_project.yml", {"name": "shop", "profile": "lab", "seeds": hook, "snapshots": hook})
    for name, last in {"dirty": 1, "clean": 2}.items():
        project.write(f"seeds/seed_{name}.csv", f"id\n1\n{last}\n")
        project.write(
            f"snapshots/{name}.sql",
            f"{{% snapshot snapshot_{name} %}}"
            + config(strategy="check", check_cols="all", unique_key="n", target_schema=project.schema)
            + f"select * from values (1, 1), ({last}, 2) as t(id, n){{% endsnapshot %}}",
        )
        project.write(
            f"models/days_{name}.sql",
            config(materialized="incremental", **WRITES["microbatch"])
            + guard(KEYS)
            + check_table(KEYS)
            + f"select * from values (1, date'2025-01-01'), ({last}, date'2025-01-02') as t(id, day)"
            + " where day = date('{{ model.batch.event_time_start if model.batch }}')",
        )
    results = project.dbt("build", "--event-time-start", "2025-01-01", "--event-time-end", "2025-01-03")
    assert [results[f"{kind}_clean"]["status"] for kind in ("seed", "snapshot", "days")] == ["success"] * 3
    assert [reported(results[f"{kind}_dirty"], WRITTEN) for kind in ("seed", "snapshot")] == [{"id": 1}] * 2
    assert results["days_dirty"]["status"] == "partial success"
    assert "days_dirty has 1 duplicated key in (id)" in (project.folder / "logs" / "dbt.log").read_text()


def test_hooks_of_nodes_that_the_lab_cannot_build(new_project):
    """Real dbt parses the nodes and runs their hooks, around a table that stands in for the write."""
    project = new_project()
    project.install_macros()
    models = []
    for kind in ("table", "materialized_view", "streaming_table"):
        project.write(
            f"macros/{kind}.sql",
            f"{{% materialization {kind}, adapter='databricks', supported_languages=['sql', 'python'] %}}"
            "{{ run_hooks(pre_hooks) }}{% call statement('main') %}select 1{% endcall %}{{ run_hooks(post_hooks) }}"
            "{{ return({'relations': []}) }}{% endmaterialization %}",
        )
        for name, last in {f"{kind}_dirty": 1, f"{kind}_clean": 2}.items():
            project.sql(f"create table {name} (id int primary key rely)", f"insert into {name} values (1), ({last})")
            hooks = {"post_hook": call("rely_fix_check_table", KEYS)}
            models.append({"name": name, "config": {"materialized": kind, **hooks}})
            if kind == "table":
                project.write(f"models/{name}.py", "def model(dbt, session):\n    return session.range(1)\n")
            else:
                project.write(f"models/{name}.sql", "select * from stream nowhere")
    project.write("models/models.yml", {"models": models})
    results = project.dbt("run")
    assert [reported(result, WRITTEN) for name, result in results.items() if "dirty" in name] == [{"id": 1}] * 3
    assert [result["status"] for name, result in results.items() if "clean" in name] == ["success"] * 3
