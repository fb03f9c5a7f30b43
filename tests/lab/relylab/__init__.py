"""Run real dbt-databricks against a local Spark whose optimizer trusts RELY keys."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / ".lab"  # compiled jar
CATALOG = "main"
JVM_PACKAGE = "org.apache.spark.sql.relylab"


def state() -> Path:
    """The folder of the server to use. There is one server per folder."""
    return Path(os.environ.get("LAB_STATE", BUILD)).resolve()


def url_file() -> Path:
    return state() / "url"
