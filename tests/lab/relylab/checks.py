"""Runs duplicate checks in a Spark of its own, with the rewrites off and on, and saves what each one saw.

Usage: python -m relylab.checks SETUP.sql RESULTS.json CHECK...
For checks that use a data-quality tool, put the packages of `.venv-quality` on PYTHONPATH.
"""

import json
import os
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from . import CATALOG, shims
from .engine import Engine

NO_TELEMETRY = {"GX_ANALYTICS_ENABLED": "false", "SODA_CORE_TELEMETRY_ENABLED": "false", "DO_NOT_TRACK": "1"}


def run_python(spark: SparkSession, check: Path) -> bool:
    """A check sets `found`, or fails an assertion."""
    names: dict[str, Any] = {"spark": spark, "found": False}
    try:
        exec(compile(check.read_text(), check, "exec"), names)
    except AssertionError as error:
        if error.args:  # a library's own, which says why
            raise
        return True
    return bool(names["found"])


def run_soda(spark: SparkSession, check: Path) -> bool:
    source = import_module("soda_sparkdf").SparkDataFrameDataSource.from_existing_session(spark, "lab", True)
    verify = import_module("soda_core.contracts").verify_contract_locally
    result = verify(data_sources=[source], contract_file_path=str(check))
    if result.has_errors:
        raise RuntimeError(result.get_errors_str())
    return bool(result.is_failed)


def run_odcs(spark: SparkSession, check: Path) -> bool:
    run = import_module("datacontract.data_contract").DataContract(data_contract_file=str(check), spark=spark).test()
    if run.result not in ("passed", "failed"):
        raise RuntimeError(run.pretty())
    return bool(run.result == "failed")


def sees_duplicate(spark: SparkSession, check: Path, rewrites: str) -> bool:
    spark.catalog.clearCache()  # a table that an earlier check has cached shows no key
    spark.conf.set("relylab.rewrites", rewrites)
    if check.suffix == ".sql":
        return bool(spark.sql(check.read_text()).collect())
    if check.suffix == ".py":
        return run_python(spark, check)
    return run_odcs(spark, check) if "DataContract" in check.read_text() else run_soda(spark, check)


def main(setup: Path, results: Path, *checks: Path) -> None:
    os.environ.update(NO_TELEMETRY)
    spark = Engine().spark  # the tools look for the active session
    shims.mount_catalogs(spark)
    spark.conf.set("spark.sql.defaultCatalog", CATALOG)
    for statement in filter(str.strip, setup.read_text().split(";")):
        shims.run(spark, statement)
    seen: dict[str, list[bool] | str] = {}
    for check in checks:
        try:
            seen[str(check)] = [sees_duplicate(spark, check, rewrites) for rewrites in "01"]
        except Exception:
            seen[str(check)] = traceback.format_exc()
    results.write_text(json.dumps(seen))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
