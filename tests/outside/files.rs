use serde_json::json;

use crate::*;

const KEY: &str = "alter table t add primary key (id) rely";
const CHECK: &str = "select id from t group by id having count(*) > 1";

#[test]
fn a_source_notebook_reads_the_same_however_it_is_saved() {
    let notebook = "# Databricks notebook source
# /// script
# ///
# MAGIC %md
# MAGIC alter table no add primary key (id) rely

# COMMAND ----------

# DBTITLE 1,Größe
# MAGIC %sql
# MAGIC use shop;
# MAGIC alter table t -- é
# MAGIC add primary key (id) RELY

# COMMAND ----------

if new:
    %pip install x
spark.sql('''select 'é' from t
  group by id having count(*) > 1''')
";
    for text in [notebook.to_owned(), format!("\u{feff}{}", notebook.replace('\n', "\r\n"))] {
        let found = read(&[("A.PY", &text)]);
        assert_eq!([keys(&found), checks(&found)], [["shop.t(id)"], ["GroupCount shop.t(id)"]]);
        let places = [&found.keys[0].place, &found.checks[0].place]
            .map(|place| (place.text(), line(place), place.cell));
        assert_eq!(places, [("RELY", 13, Some(2)), ("count(*) > 1", 20, Some(3))]);
        assert!(found.problems.is_empty());
    }
}

#[test]
fn a_lone_cr_ends_a_line() {
    let sql = "-- keys\ralter table t add primary key (id) rely";
    let contract = "id: a\rkind: datacontract\rschema:\r- name: t\r  properties: [{name: id, unique: true}]";
    let found = read(&[("a.sql", sql), ("a.yml", contract)]);
    assert_eq!([keys(&found), checks(&found)], [["t(id)"], ["GroupCount t(id)"]]);
}

#[test]
fn a_cell_may_be_indented_or_start_on_the_line_of_its_command() {
    let start = "-- Databricks notebook source\n-- MAGIC %python";
    let cells =
        [format!(" spark.sql('{CHECK}')"), format!("\n-- MAGIC   if a:\n-- MAGIC     spark.sql('{CHECK}')")];
    assert_checks("a.sql", start, &cells.each_ref().map(|cell| (&**cell, &["GroupCount t(id)"][..])));
}

#[test]
fn run_passes_widgets_and_takes_names_back() {
    let setup =
        "# Databricks notebook source\ndbutils.widgets.text('c', 'dev')\nc = dbutils.widgets.get('c')";
    let notebook = "-- Databricks notebook source\n-- MAGIC %run \"./my setup\" $c=\"prod\"\n\n-- COMMAND ----------\n\n\
                    -- MAGIC %python\n-- MAGIC spark.sql(f'use {c}.s')\n\n-- COMMAND ----------\n\n";
    let found = read(&[("my setup.py", setup), ("a.sql", &format!("{notebook}{CHECK}"))]);
    assert_eq!(checks(&found), ["GroupCount prod.s.t(id)"]);
}

#[test]
fn places_in_a_jupyter_notebook_are_in_its_json() {
    let code = |lines: &[&str]| json!({"cell_type": "code", "source": lines, "outputs": [CHECK]});
    let notebook = json!({
        "cells": [
            {"cell_type": "markdown", "source": [KEY]},
            code(&["%sql\n", "alter table ${c}.s.t add primary key (id)\n", "RELY"]),
            code(&["df = spark.table(\"é.t\")\n", "df.groupBy(\"id\").count().filter(\"count > 1\")"]),
        ],
        "metadata": {"application/vnd.databricks.v1+notebook": {"language": "python", "widgets": {"c": {"currentValue": "dev"}}}},
    });
    for text in [format!("{notebook:#}"), notebook.to_string().replace('é', "\\u00e9")] {
        let found = read(&[("a.ipynb", &text)]);
        assert_eq!([keys(&found), checks(&found)], [["~dev.s.t(id)"], ["GroupCount é.t(id)"]]);
        let places = [&found.keys[0].place, &found.checks[0].place].map(|place| (place.text(), place.cell));
        assert_eq!(places, [("RELY", Some(2)), ("groupBy(\\\"id\\\")", Some(3))]);
    }
}

#[test]
fn saved_queries_dashboards_and_alerts() {
    let options =
        json!({"language": "sql", "notebookMetadata": {"sqlQueryOptions": {"catalog": "c", "schema": "s"}}});
    let query = json!({"cells": [{"cell_type": "code", "source": CHECK}], "metadata": {"application/vnd.databricks.v1+notebook": options}});
    assert_checks("a.dbquery.ipynb", "", &[(&query.to_string(), &["GroupCount c.s.t(id)"])]);

    let field = json!({"datasetName": "b", "fields": [{"expression": "COUNT(`*`) - COUNT(DISTINCT `k`)"}]});
    let dashboard = json!({
        "datasets": [{"queryLines": ["select id from t\n", "group by id having count(*) > 1"]}, {"name": "b", "query": "select * from u"}],
        "pages": [{"layout": [{"widget": {"queries": [{"query": field}]}}]}],
    });
    assert_checks(
        "a.lvdash.json",
        "",
        &[(&dashboard.to_string(), &["GroupCount t(id)", "DistinctCount u(k)"])],
    );

    let alert = |threshold: u32| {
        let evaluation = json!({"source": {"name": "n"}, "comparison_operator": "GREATER_THAN", "threshold": {"value": {"double_value": threshold}}});
        json!({"query_lines": ["select count(*) n -- copies", "from t group by id"], "evaluation": evaluation}).to_string()
    };
    assert_checks("a.dbalert.json", "", &[(&alert(1), &["GroupCount t(id)"]), (&alert(50), &[])]);
    assert_checks(
        "a.yml",
        "resources:\n  alerts:\n    a:\n      query_text: ",
        &[(CHECK, &["GroupCount t(id)"])],
    );
}

#[test]
fn a_saved_audit_gives_live_keys() {
    let key = json!({"table": "c.s.t", "kind": "primary_key", "columns": ["id"], "references": null, "declared": true, "violations": 0});
    let audit = json!({"version": 1, "schemas": ["c.s"], "keys": [key]});
    let found = read(&[("audit.json", &audit.to_string()), ("other.json", "not JSON, and we rely on it")]);
    assert_eq!(keys(&found), ["c.s.t(id)"]);
    assert!(found.keys[0].is_live && found.keys[0].parent.is_none() && found.problems.is_empty());
}

#[test]
fn the_walk_leaves_out_ignored_files_and_those_of_dbt() {
    let files = folder(&[
        (".gitignore", "build/"),
        ("build/a.sql", KEY),
        ("dbt/dbt_project.yml", "name: shop\nmodel-paths: [sql]"),
        ("dbt/sql/a.sql", KEY),
        ("dbt/tests/a.sql", KEY),
        ("dbt/dbt_packages/p/dbt_project.yml", ""),
        ("dbt/notebooks/a.sql", CHECK),
    ]);
    let repository = Repository::walk(&[files.path().to_owned()]).unwrap();
    assert_eq!(repository.dbt_projects, [files.path().canonicalize().unwrap().join("dbt")]);
    let (alone, with_keys) = (repository.read(false), repository.read(true));
    assert_eq!((alone.keys.len(), alone.checks.len(), with_keys.checks.len()), (0, 0, 1));
    assert!(Repository::walk(&[files.path().join("missing")]).is_err());
}
