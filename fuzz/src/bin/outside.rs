//! The readers of notebooks, SQL, dashboards and contracts. The first byte picks the kind of file.

#![no_main]

use std::sync::LazyLock;

use dbt_rely_fix::outside::Repository;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tempfile::TempDir;

/// A name, and what stands around the input so that it gets past the outer format. `@` is a JSON string of it.
const FILES: &[(&str, &str, &str)] = &[
    ("a.sql", "", ""),
    ("a.sql", "-- Databricks notebook source\n", ""),
    ("a.sql", "select id, count(*) n from t ", ""),
    ("a.py", "", ""),
    ("a.py", "# Databricks notebook source\ndf = spark.table('t')\n", ""),
    ("a.py", "spark.sql(f'''", "''')"),
    ("a.ipynb", r#"{"cells": [{"cell_type": "code", "source": [@"#, "]}]}"),
    ("a.lvdash.json", r#"{"datasets": [{"query": @"#, "}]}"),
    ("a.dbalert.json", r#"{"evaluation": {"comparison_operator": "EQUAL"}, "query_lines": [@"#, "]}"),
    ("a.yml", "checks for t:\n  - duplicate_count(", ""),
    ("a.yml", "dataset: a/b/t\n", ""),
    ("a.yml", "kind: DataContract\nschema:\n  - name: t\n    ", ""),
];

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
/// The readers need more stack than a thread has by default.
static THREAD: LazyLock<ThreadPool> =
    LazyLock::new(|| ThreadPoolBuilder::new().num_threads(1).stack_size(16 << 20).build().unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((kind, Ok(text))) = input.split_first().map(|(kind, text)| (*kind, str::from_utf8(text))) else {
        return;
    };
    let (name, start, end) = FILES[usize::from(kind) % FILES.len()];
    let text = match start.strip_suffix('@') {
        Some(start) => format!("{start}{}{end}", serde_json::Value::from(text)),
        None => format!("{start}{text}{end}"),
    };
    let path = FOLDER.path().join(name);
    std::fs::write(&path, text).unwrap();
    let found = THREAD.install(|| Repository::walk(&[path]).unwrap().read(true));
    let places = found.keys.iter().map(|key| &key.place).chain(found.checks.iter().map(|check| &check.place));
    for place in places.chain(found.problems.iter().map(|problem| &problem.place)) {
        assert!(!place.text().contains('\n'), "{place:?} is more than one line");
    }
    assert!(found.keys.iter().all(|key| !key.columns.is_empty()));
});
