"""Local Spark with the lab's catalog and optimizer rule, one session per connection."""

import hashlib
import os
import subprocess
import time
import uuid
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import SparkSession

from . import BUILD, JVM_PACKAGE, shims, state


def build_jar() -> Path:
    """Compile jvm/*.scala with the Scala compiler that ships inside pyspark. Cached by content."""
    sources = sorted((Path(__file__).parent / "jvm").glob("*.scala"))
    digest = hashlib.sha256(b"".join(s.read_bytes() for s in sources)).hexdigest()[:12]
    jar = BUILD / f"relylab-{pyspark.__version__}-{digest}.jar"
    if not jar.exists():
        BUILD.mkdir(exist_ok=True)
        partial = BUILD / f"partial-{os.getpid()}.jar"
        jars = Path(pyspark.__file__).parent / "jars" / "*"
        scalac = ["java", "-XX:TieredStopAtLevel=1", "-cp", str(jars), "scala.tools.nsc.Main"]
        subprocess.run([*scalac, "-usejavacp", "-d", partial, *sources], check=True)
        partial.rename(jar)
    return jar


class Engine:
    def __init__(self) -> None:
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", TZ="UTC")
        time.tzset()
        settings: dict[str, Any] = {
            "spark.master": "local[2]",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraClassPath": str(build_jar()),
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.extensions": f"{JVM_PACKAGE}.LabExtensions",
            "spark.sql.warehouse.dir": str(state() / "warehouse"),
            "spark.sql.session.timeZone": "UTC",
            # Tiny tables and short runs: favour latency over throughput.
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.adaptive.enabled": "false",
            "spark.sql.codegen.wholeStage": "false",
            "spark.sql.artifact.isolation.enabled": "false",
        }
        self.spark = SparkSession.builder.config(map=settings).getOrCreate()
        self.sessions: dict[str, SparkSession] = {}

    def open(self, catalog: str, schema: str | None, settings: dict[str, str]) -> str:
        spark = self.spark.newSession()
        shims.create_catalog(spark, catalog)
        for key, value in settings.items():
            spark.conf.set(key, value)
        spark.conf.set("spark.sql.defaultCatalog", catalog)
        spark.sql("create schema if not exists default")
        if schema and spark.sql(f"show schemas in `{catalog}` like '{schema}'").collect():
            spark.sql(f"use `{catalog}`.`{schema}`")
        session = uuid.uuid4().hex
        self.sessions[session] = spark
        return session

    def close(self, session: str) -> None:
        self.sessions.pop(session, None)

    def execute(self, session: str, sql: str) -> dict[str, Any]:
        frame = shims.run(self.sessions[session], sql)
        columns = [(f.name, f.dataType.simpleString()) for f in frame.schema]
        return {"columns": columns, "rows": frame.collect() if columns else []}
