"""The few Databricks statements that Apache Spark lacks. All other SQL reaches Spark unchanged."""

import re
from collections.abc import Callable

from pyspark.sql import DataFrame, SparkSession

from . import CATALOG, JVM_PACKAGE

CATALOGS = {CATALOG, "system"}
Shim = Callable[..., DataFrame]
SHIMS: list[tuple[re.Pattern[str], Shim]] = []
COMMENTS = r"(?:\s|--[^\n]*\n|/\*.*?\*/)*+"
NAME = r"((?:`[^`]+`|[\w.])+)"


def shim(pattern: str) -> Callable[[Shim], Shim]:
    """Register a whole-statement pattern. A space is any whitespace; groups become arguments."""

    def register(function: Shim) -> Shim:
        body = pattern.replace(" ", r"\s+")
        SHIMS.append((re.compile(rf"{COMMENTS}{body}\s*;?{COMMENTS}", re.IGNORECASE | re.DOTALL), function))
        return function

    return register


def run(spark: SparkSession, sql: str) -> DataFrame:
    mount_catalogs(spark)  # another session may have added one
    for pattern, function in SHIMS:
        if match := pattern.fullmatch(sql):
            return function(spark, *match.groups())
    return spark.sql(sql)


def nothing(spark: SparkSession) -> DataFrame:
    return spark.range(0).select()


def mount_catalogs(spark: SparkSession) -> None:
    for name in CATALOGS:
        spark.conf.set(f"spark.sql.catalog.{name}", f"{JVM_PACKAGE}.LabCatalog")


@shim(rf"create catalog (?:if not exists )?{NAME}")
def create_catalog(spark: SparkSession, catalog: str) -> DataFrame:
    CATALOGS.add(catalog.strip("`"))
    mount_catalogs(spark)
    return nothing(spark)


@shim(rf"show (?:schemas|databases) in {NAME}")
def show_schemas(spark: SparkSession, catalog: str) -> DataFrame:
    """dbt asks this first about each catalog that it writes to, so they all come to exist."""
    create_catalog(spark, catalog)
    return spark.sql(f"show schemas in {catalog}")


@shim(rf"use catalog {NAME}")
def use_catalog(spark: SparkSession, catalog: str) -> DataFrame:
    return spark.sql(f"set catalog {catalog}")


@shim(rf"alter table {NAME} (?:alter|change) column {NAME} set not null")
def set_not_null(spark: SparkSession, table: str, column: str) -> DataFrame:
    if nulls := spark.sql(f"select 1 from {table} where {column} is null").count():
        raise ValueError(f"[DELTA_NEW_NOT_NULL_VIOLATION] {nulls} rows in {table} have a null {column}")
    parts = table.replace("`", "").split(".")
    current = list(spark.sql("select current_catalog(), current_schema()").collect()[0])
    path = ".".join(current[: 3 - len(parts)] + parts).lower()
    spark._jvm.org.apache.spark.sql.relylab.Metastore.setNotNull(path, column.strip("`"))  # type: ignore[union-attr]
    return nothing(spark)


@shim(rf"describe (?:table )?extended {NAME} as json")
def describe_as_json(spark: SparkSession, relation: str) -> DataFrame:
    """Spark has this for temporary views, not for catalog tables. Only the columns are faithful."""
    spark.table(relation).createOrReplaceTempView("relylab_described")
    return spark.sql("describe extended relylab_described as json")


@shim(rf"insert (into|overwrite) {NAME} values\b(.*)")
def insert_values(spark: SparkSession, mode: str, table: str, rows: str) -> DataFrame:
    """dbt sends seed dates and overridden types as strings, which Spark will not cast on insert."""
    fields = spark.table(table).schema
    casts = ", ".join(f"cast(c{i} as {f.dataType.simpleString()})" for i, f in enumerate(fields))
    names = ", ".join(f"c{i}" for i in range(len(fields)))
    return spark.sql(f"insert {mode} {table} select {casts} from values {rows}\n as v({names})")


@shim(rf"insert into table {NAME} as (\w+) replace on (\(.*?\))\s*(\(select\b.*\)) as (\w+)")
def replace_on(spark: SparkSession, table: str, old: str, on: str, query: str, new: str) -> DataFrame:
    """delete+insert and insert_overwrite on warehouses, done as one atomic overwrite."""
    kept = f"select {old}.* from {table} {old} left anti join {query} {new} on {on}"
    return spark.sql(f"insert overwrite {table} {kept} union all {query}")


@shim(rf"insert into {NAME}( by name)? replace where (.*) table {NAME}")
def replace_where(spark: SparkSession, table: str, by_name: str | None, predicate: str, source: str) -> DataFrame:
    """replace_where and microbatch, done as one atomic overwrite. Like Delta, it refuses rows outside the predicate."""
    names = spark.table(table).columns
    batch = spark.table(source) if by_name else spark.table(source).toDF(*names)
    batch.createOrReplaceTempView("relylab_batch")
    outside = f"where ({predicate}\n) is not true"
    if spark.sql(f"select 1 from relylab_batch {outside}").count():
        raise ValueError(f"[DELTA_REPLACE_WHERE_MISMATCH] written data does not conform to {predicate}")
    columns = ", ".join("`" + name.replace("`", "``") + "`" for name in names)
    kept = f"select {columns} from {table} {outside}"
    return spark.sql(f"insert overwrite {table} {kept} union all select {columns} from relylab_batch")


@shim(r"(?:optimize|vacuum) .*")
@shim(rf"alter (?:table|view) {NAME} (?:alter column {NAME} )?(?:un)?set tags\b.*")
def ignore(spark: SparkSession, *_: str) -> DataFrame:
    return nothing(spark)
