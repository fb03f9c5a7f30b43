//! The safe way to write a check, in its own language or tool.

use regex::regex;

use super::found::Tool;
use crate::databricks::sql::quoted;

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sql => "SQL",
            Self::PySpark => "PySpark",
            Self::LakeflowSql | Self::LakeflowPython => "Lakeflow",
            Self::SodaChecks | Self::SodaContract => "Soda",
            Self::Odcs => "ODCS",
            Self::Deequ => "Deequ",
            Self::Pandera => "pandera",
            Self::Cuallee => "cuallee",
            Self::GreatExpectations => "Great Expectations",
            Self::Dqx => "DQX",
        }
    }

    /// Code that finds duplicates of a key in spite of RELY. `table` holds the known parts of its name.
    ///
    /// Each window has an ORDER BY, since Databricks may turn one without it into a GROUP BY.
    pub fn safe_rewrite(self, table: &[String], columns: &[String]) -> String {
        let name = |name: &String| {
            if regex!("^[A-Za-z_][A-Za-z0-9_]*$").is_match(name) { name.clone() } else { quoted(name) }
        };
        // A JSON string is also a Python string and a YAML one.
        let string = |text: String| serde_json::Value::from(text).to_string();
        let table = table.iter().map(name).collect::<Vec<_>>().join(".");
        let key = columns.iter().map(name).collect::<Vec<_>>().join(", ");
        let copies = format!("count(*) over (partition by {key} order by {key}) as copies");
        let duplicates = format!("from (select {key}, {copies} from {table}) where copies > 1");
        let key = columns.iter().map(|column| string(name(column))).collect::<Vec<_>>().join(", ");
        let copies_column = format!("F.count(\"*\").over(Window.partitionBy({key}).orderBy({key}))");
        let frame = format!("spark.table({}).withColumn(\"copies\", copies)", string(table.clone()));
        let imports = "from pyspark.sql import Window, functions as F";
        let counted = format!("{imports}\ncopies = {copies_column}\ncounted = {frame}");
        match self {
            Self::Sql => format!("select * {duplicates}"),
            Self::PySpark | Self::Dqx => format!("{counted}\nassert counted.where(\"copies > 1\").isEmpty()"),
            Self::LakeflowSql => format!(
                "create or refresh materialized view key_check (constraint unique_key expect (copies = 1))\n\
                 as select {copies} from {table}"
            ),
            Self::LakeflowPython => format!(
                "{imports}\n@dp.materialized_view\n@dp.expect_or_fail(\"unique_key\", \"copies = 1\")\n\
                 def key_check():\n    copies = {copies_column}\n    return {frame}"
            ),
            Self::SodaChecks => {
                format!("- failed rows:\n    fail query: {}", string(format!("select * {duplicates}")))
            }
            Self::SodaContract => {
                format!("- failed_rows:\n    query: {}", string(format!("select * {duplicates}")))
            }
            Self::Odcs => format!(
                "quality:\n  - type: sql\n    query: {}\n    mustBe: 0",
                string(format!("select count(*) {duplicates}"))
            ),
            Self::Deequ => {
                format!("{counted}\ncheck.hasMax(\"copies\", lambda most: most == 1)  # Run it on `counted`.")
            }
            Self::Pandera => format!(
                "{counted}\npa.DataFrameSchema({{\"copies\": pa.Column(\"long\", pa.Check.eq(1))}}).validate(counted)"
            ),
            Self::Cuallee => format!("{counted}\ncheck.has_max(\"copies\", 1).validate(counted)"),
            Self::GreatExpectations => format!(
                "gx.expectations.UnexpectedRowsExpectation(unexpected_rows_query={})",
                string(format!("select * {duplicates}"))
            ),
        }
    }
}
