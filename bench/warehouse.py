"""What the shipped macros cost on local Spark, over Parquet. Spark is not Databricks: read the ratios.

usage: PYTHONPATH=tests/lab tests/lab/.venv/bin/python bench/warehouse.py [--rows N] [--rounds N] [SHAPE...]
"""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

from pyspark.sql import SparkSession
from shapes import SHAPES, Shape, tables

from relylab import JVM_PACKAGE, macros
from relylab.engine import build_jar

BUILT_IN = (
    "select order_id as unique_field, count(*) as n_records from raw_orders"
    " where order_id is not null group by order_id having count(*) > 1"
)


def start(folder: str) -> SparkSession:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings: dict[str, Any] = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.driver.extraClassPath": str(build_jar()),
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC -XX:-UseDynamicNumberOfCompilerThreads",
        "spark.log.level": "ERROR",
        "spark.sql.extensions": f"{JVM_PACKAGE}.LabExtensions",
        "spark.sql.shuffle.partitions": "4",
        "spark.sql.warehouse.dir": folder,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    spark.conf.set("relylab.rewrites", "1")
    return spark


def cpu_seconds(spark: SparkSession) -> float:
    """Of all of Spark, planning included, but for the JVM's compiler, which a warm cluster no longer runs."""
    task = f"/proc/{spark._jvm.ProcessHandle.current().pid()}"  # type: ignore[union-attr]

    def ticks(folder: str) -> int:
        with open(f"{folder}/stat") as stat:
            return sum(map(int, stat.read().rsplit(")", 1)[1].split()[11:13]))

    def is_compiler(thread: str) -> bool:
        try:
            with open(f"{task}/task/{thread}/comm") as name:
                return "Compiler" in name.read()
        except OSError:  # The thread has ended.
            return False

    compiling = sum(ticks(f"{task}/task/{thread}") for thread in os.listdir(f"{task}/task") if is_compiler(thread))
    return (ticks(task) - compiling) / os.sysconf("SC_CLK_TCK")


def build(spark: SparkSession, shape: Shape, folder: str) -> None:
    """Parquet has no MERGE. Like Delta with deletion vectors, this finds the matched rows and writes only the batch."""
    if shape.config.get("incremental_strategy") == "merge":
        matched = "select h._metadata.file_path as file, h._metadata.row_index as row from history h"
        matched += f" join ({shape.query}) b on h.order_id <=> b.order_id"
        spark.sql(f"select file, collect_list(row) from ({matched}) group by file").collect()
    spark.sql(shape.query).write.parquet(f"{folder}/built", mode="overwrite")


def medians(spark: SparkSession, rounds: int, *runs: Callable[[], object]) -> list[float]:
    """The runs take turns, so that other load on the machine hits all. The first round only warms up."""

    def cost(run: Callable[[], object]) -> float:
        before = cpu_seconds(spark)
        run()
        return cpu_seconds(spark) - before

    costs = [[cost(run) for run in runs] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*costs[1:], strict=True)]


def main(folder: str, rows: int, rounds: int, chosen: list[str]) -> None:
    spark = start(folder)

    def run(sql: str) -> list[Any]:
        return spark.sql(sql).collect()

    for name, table in tables(rows).items():
        run(f"create table {name} using parquet tblproperties ('relylab.key' = '{table.key}') as {table.query}")

    print(f"Spark {spark.version}, {rows:,} rows, CPU seconds, median of {rounds}\n")
    print("| Model | RELY parent | Build | Guard | Extra |\n| --- | --- | ---: | ---: | ---: |")
    shares = []
    for name in chosen:
        shape = SHAPES[name]
        guard = partial(macros.load(run, shape.query, "history", **shape.config)["rely_fix_guard"], [shape.key])
        built, guarded = medians(spark, rounds, partial(build, spark, shape, folder), guard)
        shares.append(guarded / built)
        parent = "yes" if shape.has_rely_parent else "no"
        print(f"| {name} | {parent} | {built:.2f} s | {guarded:.2f} s | {shares[-1]:.0%} |", flush=True)
    print(f"\nMean {statistics.mean(shares):.0%}, worst {max(shares):.0%}")

    override = partial(macros.load(run)["databricks__test_unique"], "raw_orders", "order_id")
    tests = [lambda: run(f"select count(*) from ({BUILT_IN})"), lambda: run(f"select count(*) from ({override()})")]
    theirs, ours = medians(spark, rounds, *tests)
    print(f"unique: {theirs:.2f} s built in, {ours:.2f} s overridden, ratio {ours / theirs:.2f}")
    spark.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=3_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch, given.rows, given.rounds, given.shapes)
