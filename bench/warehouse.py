"""Times the SQL of the shipped macros on local Spark, over Parquet. Spark is not Databricks: read the ratios.

usage: tests/lab/.venv/bin/python bench/warehouse.py [ROWS]
"""

import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

import jinja2
from pyspark.sql import SparkSession

MACROS = Path(__file__).resolve().parent.parent / "macros"
ROUNDS = 5

# 20 columns: the key, the customer and 15 more from orders, and three from customers.
FACTS = {
    **{f"quantity_{i}": f"int(pmod(hash(id, {i}), 1000))" for i in range(4)},
    **{f"amount_{i}": f"cast(pmod(hash(id, 1{i}), 1000000) / 100 as decimal(12, 2))" for i in range(4)},
    **{f"day_{i}": f"date_add(date'2020-01-01', pmod(hash(id, 2{i}), 2000))" for i in range(3)},
    **{f"label_{i}": f"concat('label ', pmod(hash(id, 3{i}), 5000))" for i in range(4)},
}
MODEL = "select o.*, c.name, c.country, c.segment from orders o left join customers c on o.customer_id = c.id"
BUILT_IN = (
    "select order_id as unique_field, count(*) as n_records from orders"
    " where order_id is not null group by order_id having count(*) > 1"
)


class Return(Exception):
    """dbt's return(), which leaves a macro with a value."""


def leave(value: object) -> NoReturn:
    raise Return(value)


def load_macros(spark: SparkSession) -> dict[str, Any]:
    """The shipped macros as functions, in as much of dbt's context as a table model needs."""

    def function(macro: Callable[..., str]) -> Callable[..., object]:
        def call(*arguments: object, **named: object) -> object:
            try:
                return macro(*arguments, **named)
            except Return as left:
                return left.args[0]

        return call

    config = {"materialized": "table", "contract": {"enforced": False}}
    context: dict[str, Any] = {
        "adapter": {"quote": "`{}`".format},
        "compiled_code": MODEL,
        "config": config,
        "dbt": {"is_incremental": lambda: False},
        "exceptions": {"raise_compiler_error": sys.exit},
        "execute": True,
        "model": {"name": "bench", "language": "sql", "config": config, "columns": {}, "depends_on": {"nodes": []}},
        "modules": {"re": re},
        "return": leave,
        "run_query": lambda sql: SimpleNamespace(rows=spark.sql(sql).collect()),
        "target": {"type": "databricks"},
    }
    source = "".join(file.read_text() for file in MACROS.glob("*.sql"))
    environment = jinja2.Environment(extensions=["jinja2.ext.do"])
    for block in re.findall(r"\{% macro .*?endmacro %\}", source, re.DOTALL):
        # Alone in its template, a macro finds the others in the shared context, as it does in dbt.
        module = environment.from_string(block).make_module(context, shared=True)
        context |= {name: function(value) for name, value in vars(module).items() if callable(value)}
    return context


def create_tables(spark: SparkSession, folder: Path, rows: int) -> None:
    customers = rows // 100
    facts = ", ".join(f"{sql} as {name}" for name, sql in FACTS.items())
    tables = {
        # Multiplying by a prime scatters the keys, so that no sort finds its input in order.
        "orders": f"select id * 15485863 % {rows} as order_id, pmod(hash(id), {customers}) as customer_id, {facts}"
        f" from range({rows})",
        "customers": "select id, concat('customer ', id) as name, concat('country ', id % 50) as country,"
        f" id % 7 as segment from range({customers})",
    }
    for name, sql in tables.items():
        spark.sql(sql).write.parquet(str(folder / name))
        spark.read.parquet(str(folder / name)).createOrReplaceTempView(name)


def compare(goal: str, runs: dict[str, Callable[[], object]]) -> None:
    """Print the median of two runs that take turns, so that other load on the machine hits both."""
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    for run in runs.values():
        run()  # The first run pays for the JVM's compiler.
    for _ in range(ROUNDS):
        for name, run in runs.items():
            start = time.perf_counter()
            run()
            seconds[name].append(time.perf_counter() - start)
    for name, times in seconds.items():
        print(f"{name:16} {statistics.median(times):5.1f} s  (from {min(times):.1f} to {max(times):.1f})")
    theirs, ours = map(statistics.median, seconds.values())
    print(f"{'ratio':16} {ours / theirs:5.2f}    (goal: {goal})\n", flush=True)


def main(rows: int) -> None:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings: dict[str, Any] = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    macros = load_macros(spark)
    override = macros["databricks__test_unique"]("orders", "order_id")

    def test(sql: str) -> Callable[[], object]:
        return lambda: spark.sql(f"select count(*) from ({sql})").collect()

    with tempfile.TemporaryDirectory() as folder:
        create_tables(spark, Path(folder), rows)
        print(f"Spark {spark.version}, 2 cores, {rows:,} rows, median of {ROUNDS}\n")
        compare("at most 1.15", {"built-in unique": test(BUILT_IN), "override": test(override)})
        compare(
            "at most 0.60",
            {
                "build the table": lambda: spark.sql(MODEL).write.parquet(f"{folder}/built", mode="overwrite"),
                "guard": lambda: macros["rely_fix_guard"]([["order_id"]]),
            },
        )
    spark.stop()


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000)
