//! The report of `scan`, and its closing words.

use serde_json::{Value, json};

use super::findings::Report;
use crate::load::repository::TableKey;
use crate::model::Finding;
use crate::scan::Scan;
use crate::text::count;

pub fn report(scan: Scan) -> Report {
    let errors = scan.findings.iter().filter(|finding| finding.is_error()).count();
    let read = match (count(scan.file_count, "file"), scan.project_count) {
        (files, 0) => files,
        (_, projects) if scan.file_count == 0 => count(projects, "dbt project"),
        (files, projects) => format!("{files} and {}", count(projects, "dbt project")),
    };
    let keys = count(scan.keys.len(), "RELY key");
    let mut summary = match (scan.keys.len(), scan.findings.len()) {
        (0, 0) => format!("No RELY keys found in {read}. For keys that are made elsewhere, pass --audit."),
        (_, 0) => format!("Found {keys} in {read}, and no blind check."),
        (_, all) => {
            format!("Found {keys} in {read}: {}, {}.", count(errors, "error"), count(all - errors, "warning"))
        }
    };
    if !scan.ignored.is_empty() {
        summary += &format!(" Comments ignore {}.", count(scan.ignored.len(), "blind check"));
    }
    if scan.project_count > 0 {
        summary += " `dbt-rely-fix check` judges dbt's own tests.";
    }
    let keys: Value = scan.keys.iter().map(key_json).collect();
    let ignored: Value = scan.ignored.iter().map(ignored_json).collect();
    let fields = json!({"version": 1, "keys": keys, "ignored": ignored});
    Report { summary: vec![summary], fields, ..Report::new("scan", scan.findings) }
}

fn key_json(key: &TableKey) -> Value {
    let parent = key.parent_names.first();
    json!({
        "table": key.names[0].to_string(),
        "kind": key.kind,
        "columns": key.columns,
        "references": parent.map(|table| json!({"table": table.to_string(), "columns": key.parent_columns})),
        "file": key.location.file.shown,
        "line": key.location.line(),
    })
}

fn ignored_json((finding, reason): &(Finding, String)) -> Value {
    let location = &finding.location;
    json!({"rule": finding.rule, "file": location.file.shown, "line": location.line(), "reason": reason})
}
