//! `scan` through the binary, and the keys that the rest of a repository puts on a project's sources.

mod common;

use std::collections::BTreeSet;

use common::{MANIFEST, Project, repo_path};
use serde_json::{Value, json};

const KEY: &str = "alter table main.shop.customers add primary key (id) rely";
const RELY_MODEL: &str = "models:\n  - name: vessels\n    config: {materialized: table}\n    columns:\n      \
                          - name: id\n        constraints: [{type: primary_key, expression: RELY}]\n";

fn check_of(table: &str) -> String {
    format!("select id from {table} group by id having count(*) > 1")
}

fn repository(files: &[(&str, &str)]) -> Project {
    let repository = tempfile::TempDir::new().unwrap();
    let project = Project { folder: repository.path().to_owned(), repository };
    project.git(&["init", "--quiet"]);
    files.iter().for_each(|(name, text)| project.write(name, text));
    project
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Such as `error blind-check a.sql:1`. The exit status must agree.
fn findings(project: &Project, arguments: &[&str]) -> Vec<String> {
    let run = project.run(&[&["scan", "--format", "json"], arguments].concat());
    let summary = |found: &Value| {
        format!(
            "{} {} {}:{}",
            text(&found["severity"]),
            text(&found["rule"]),
            text(&found["file"]),
            found["line"]
        )
    };
    let found: Vec<_> = run.json()["findings"].as_array().unwrap().iter().map(summary).collect();
    run.exits(found.iter().any(|found| found.starts_with("error")).into());
    found
}

fn keys(project: &Project) -> Vec<String> {
    let report = project.run(&["scan", "--format", "json"]).json();
    let summary = |key: &Value| format!("{} {} {}", text(&key["table"]), key["columns"], text(&key["file"]));
    report["keys"].as_array().unwrap().iter().map(summary).collect()
}

#[test]
fn exactly_the_blind_fixtures_are_errors() {
    let project = repository(&[]);
    let fixtures = repo_path("tests/fixtures/scan");
    let mut blind = Vec::new();
    for path in glob::glob(&format!("{}/**/*.*", glob::Pattern::escape(fixtures.to_str().unwrap()))).unwrap()
    {
        let path = path.unwrap();
        let name = path.strip_prefix(&fixtures).unwrap().to_str().unwrap().replace('\\', "/");
        project.write(&name, std::fs::read(&path).unwrap());
        blind.extend(name.starts_with("blind/").then(|| format!("error blind-check {name}")));
    }
    let found = findings(&project, &["blind", "safe", "unrelated"]);
    assert_eq!(found.iter().map(|found| found.split(':').next().unwrap()).collect::<Vec<_>>(), blind);
}

#[test]
fn a_finding_names_the_cell_the_call_the_key_and_the_rewrite() {
    let helper = "def unique(df, key):\n    assert df.count() == df.select(key).distinct().count()\n";
    let notebook = "# Databricks notebook source\nfrom checks import unique\n\n# COMMAND ----------\n\n\
                    unique(spark.table('main.shop.customers'), 'ID')\n\n# COMMAND ----------\n\n# MAGIC %sql\n# MAGIC ";
    let notebook = format!("{notebook}{}\n", check_of("customers"));
    let project = repository(&[("setup.sql", KEY), ("checks.py", helper), ("nightly.py", &notebook)]);
    let before = project.tree();
    let found = project.run(&["scan", "--format", "json"]).exits(1).json()["findings"].take();
    assert_eq!(
        found[0]["notes"].as_array().unwrap()[..2],
        ["it is called from nightly.py:6", "the RELY primary key (id) is declared at setup.sql:1"]
    );
    assert!(text(&found[0]["lines"][0]).contains("Window.partitionBy(\"id\")"));
    assert_eq!([&found[1]["severity"], &found[1]["notes"][0]], ["warning", "the check is in cell 3"]);
    assert_eq!(
        found[1]["notes"][3],
        "it is a guess that `customers` here is the key's `main.shop.customers`"
    );
    assert!(text(&found[1]["lines"][0]).contains("over (partition by id order by id)"));
    for format in ["text", "sarif", "github", "gitlab", "junit", "markdown"] {
        let output = project.run(&["scan", "--format", format]).exits(1).stdout;
        assert!(output.contains("blind-check") && output.contains("checks.py"), "{format}");
    }
    assert_eq!(project.tree(), before);
}

#[test]
fn doubt_makes_a_warning_and_another_table_nothing() {
    let joined =
        "select (select count(*) from o) - (select count(*) from o join main.shop.customers c on o.c = c.id)";
    let foreign = "alter table o add foreign key (c) references main.shop.customers rely;";
    for (sql, expected) in [
        (check_of("MAIN.`shop`.Customers"), "error"),
        (check_of("${catalog}.shop.customers"), "warning"),
        (check_of("main.${schema}.customers"), "warning"),
        (check_of("main.raw.customers"), ""),
        (check_of("${table}"), ""),
        ("select count(*), count(distinct id) from main.shop.customers".to_owned(), "warning"),
        (joined.to_owned(), ""),
        (format!("{foreign}{joined}"), "error"),
    ] {
        let found = findings(&repository(&[("key.sql", KEY), ("a.sql", &sql)]), &[]).concat();
        assert_eq!(found.trim_end_matches(" blind-check a.sql:1"), expected, "{sql}");
    }
}

#[test]
fn a_comment_with_a_reason_suppresses_a_finding() {
    let with = |comment| format!("-- dbt-rely-fix: ignore[{comment}\n{}", check_of("main.shop.customers"));
    let project = repository(&[
        ("key.sql", KEY),
        ("a.sql", &with("blind-check] On a copy")),
        ("b.sql", &with("blind-check]")),
        ("c.sql", "alter table ${t} add primary key (id) rely"),
        (
            "d.sql",
            "alter table ${t} add primary key (id) rely -- dbt-rely-fix: ignore[unresolved-rely] Audited",
        ),
    ]);
    assert_eq!(
        findings(&project, &[]),
        ["warning missing-reason b.sql:1", "error blind-check b.sql:2", "error unresolved-rely c.sql:1"]
    );
    let ignored = project.run(&["scan", "--format", "json"]).json()["ignored"].take();
    assert_eq!(ignored, json!([{"rule": "blind-check", "file": "a.sql", "line": 2, "reason": "On a copy"}]));
}

#[test]
fn paths_choose_the_checks_and_not_the_keys() {
    let check = check_of("main.shop.customers");
    let files = [("ddl/key.sql", KEY), ("a/a.sql", &check), ("b/b.sql", &check), (".gitignore", "b/")];
    let project = repository(&files);
    assert_eq!(findings(&project, &[]), ["error blind-check a/a.sql:1"]);
    assert_eq!(findings(&project, &["ddl"]), [""; 0]);
    assert_eq!(findings(&project, &["b/b.sql", "b"]), ["error blind-check b/b.sql:1"]);
    assert_eq!(
        findings(&Project { folder: project.path("a"), ..project }, &[]),
        ["error blind-check a/a.sql:1"]
    );
    repository(&[]).run(&["scan", "missing"]).refuses(&["cannot read missing"]);
}

#[test]
fn a_file_that_does_not_parse_fails_only_if_it_says_rely() {
    let deep = format!("x = {}1 # RELY", "-(".repeat(20_000));
    let project = repository(&[("key.sql", KEY), ("a.py", "def f(:"), ("b.py", &deep)]);
    assert_eq!(findings(&project, &[]), ["warning unread-file a.py:1", "error unread-file b.py:1"]);
    assert_eq!(findings(&project, &["key.sql"]), ["warning unread-file b.py:1"]);
    project.write(".ignore", "*.py");
    assert_eq!(findings(&project, &[]), [""; 0]);
}

#[test]
fn a_saved_audit_gives_keys() {
    let key = json!({"table": "c.s.t", "kind": "primary_key", "columns": ["id"], "references": null});
    let audit = json!({"schemas": ["c.s"], "keys": [key]}).to_string();
    let project = repository(&[("a.sql", &check_of("c.s.t")), ("audit.out", &audit)]);
    assert_eq!(findings(&project, &[]), [""; 0]);
    assert_eq!(findings(&project, &["--audit", "audit.out"]), ["error blind-check a.sql:1"]);
    project.run(&["scan", "--audit", "a.sql"]).refuses(&["a.sql is not a saved audit"]);
}

#[test]
fn a_dbt_project_has_the_same_keys_without_its_manifest() {
    for project in [Project::sample_in("dbt"), Project::awkward("1.12")] {
        let without_schema = |keys: Vec<String>| -> BTreeSet<_> {
            keys.iter().map(|key| key.splitn(3, '.').last().unwrap().to_owned()).collect()
        };
        let parsed = keys(&project);
        std::fs::remove_file(project.path(MANIFEST)).unwrap();
        let unparsed = keys(&project);
        assert!(!parsed[0].starts_with('?') && unparsed[0].starts_with('?'));
        assert_eq!(without_schema(unparsed), without_schema(parsed));
    }
}

#[test]
fn a_stale_manifest_hides_no_key_and_a_broken_project_is_named() {
    let project = Project::sample_in("dbt");
    project.write("models/vessels.sql", "{{ config(schema='gold', alias='ships') }} select 1 as id");
    project.write("models/vessels.yml", RELY_MODEL);
    project.write("a.sql", check_of("gold.ships"));
    project.write("b.sql", check_of("raw.ships"));
    project.write("c.sql", check_of("dev_gold.ships"));
    assert_eq!(findings(&project, &[]), ["error blind-check dbt/a.sql:1", "warning blind-check dbt/c.sql:1"]);
    project.write("models/vessels.yml", format!("{RELY_MODEL}]"));
    assert_eq!(findings(&project, &[]), ["error unread-file dbt/dbt_project.yml:1"]);
}

/// The sample in `dbt/`, with the source `main.shop.vessels` and nothing that tests it.
fn with_source(files: &[(&str, &str)]) -> Project {
    let project = Project::sample_in("dbt");
    project.write("models/sources.yml", "sources:\n  - name: shop\n    tables: [{name: vessels}]\n");
    project.edit_manifest(|manifest| {
        let name = manifest["metadata"]["project_name"].clone();
        manifest["sources"][format!("source.{}.shop.vessels", text(&name))] = json!({
            "name": "vessels", "resource_type": "source", "source_name": "shop", "package_name": name,
            "original_file_path": "models/sources.yml", "database": "main", "schema": "shop",
            "fqn": [name, "shop", "vessels"], "config": {"enabled": true},
        });
    });
    files.iter().for_each(|(name, text)| project.write(&format!("../{name}"), text));
    project
}

#[test]
fn a_source_is_keyed_only_where_its_schema_agrees() {
    let alter = |table| format!("spark.sql(f'alter table {table} add primary key (id) RELY')");
    let sibling = |config| {
        let model = format!("{{{{ config({config}) }}}} select 1 as id");
        [
            ("fleet/dbt_project.yml", "name: fleet"),
            ("fleet/models/v.yml", RELY_MODEL),
            ("fleet/models/vessels.sql", &model),
        ]
        .map(|(name, text)| (name, text.to_owned()))
        .to_vec()
    };
    for (files, expected) in [
        (vec![("setup.py", alter("main.shop.vessels"))], "untested-key setup.py"),
        (vec![("setup.py", alter("{catalog}.SHOP.vessels"))], "untested-key setup.py"),
        (vec![("setup.py", alter("main.gold.vessels"))], ""),
        (vec![("setup.py", alter("vessels"))], ""),
        (vec![("setup.py", alter("shop.vessels") + ")")], "unresolved-rely setup.py"),
        (sibling("schema='shop'"), "untested-key fleet/models/v.yml"),
        (sibling("schema='gold'"), ""),
        (sibling(""), ""),
    ] {
        let project = with_source(&files.iter().map(|(name, text)| (*name, &**text)).collect::<Vec<_>>());
        let report = project.run(&["check", "--format", "json"]).exits(1).json();
        let found = report["findings"].as_array().unwrap().iter();
        let found = found.filter(|found| text(&found["node"]).starts_with("source."));
        let found: String =
            found.map(|found| format!("{} {}", text(&found["rule"]), text(&found["file"]))).collect();
        assert_eq!(found, expected, "{files:?}");
    }
}
