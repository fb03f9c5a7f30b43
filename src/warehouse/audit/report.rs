//! `audit` for a terminal and as JSON.

use anstyle::Style;
use serde_json::{Value, json};

use super::data::Data;
use super::{Audit, AuditedKey, Finding};
use crate::report::{BAD, Colour, DOUBTFUL, GOOD, json::document, labelled, paragraph, printable};
use crate::text::count;

pub fn text(audit: &Audit, colour: Colour) -> String {
    let mut text = String::new();
    for keys in audit.keys.chunk_by(|a, b| a.live.table == b.live.table) {
        text += &(colour.paint(Style::new().bold(), printable(&keys[0].live.table.to_string())) + "\n");
        for key in keys {
            let (style, state) = state(key);
            let unknown =
                if key.is_declared { String::new() } else { colour.paint(BAD, ", not in the project") };
            text +=
                &format!("  {}: {}{unknown}\n", printable(&key.live.to_string()), colour.paint(style, state));
        }
    }
    text += if audit.keys.is_empty() { "" } else { "\n" };
    text.extend(audit.findings.iter().map(|found| finding(found, colour)));
    text + &paragraph(&summary(audit), 0) + if audit.has_read_rows { "" } else { "No rows were checked.\n" }
}

fn state(key: &AuditedKey) -> (Style, &'static str) {
    match key.data {
        Data::NotChecked => (Style::new(), "not checked"),
        Data::Clean => (GOOD, "holds"),
        Data::Broken(_) => (BAD, "broken"),
        Data::Skipped | Data::Unreadable(_) => (BAD, "unreadable"),
    }
}

fn severity(finding: &Finding) -> &'static str {
    if finding.problem.is_error() { "error" } else { "warning" }
}

fn finding(finding: &Finding, colour: Colour) -> String {
    let label = format!("{}[{}]:", severity(finding), json!(finding.problem).as_str().unwrap_or_default());
    let style = if finding.problem.is_error() { BAD } else { DOUBTFUL };
    let mut text = labelled(&label, style, &finding.message, colour) + &paragraph(&finding.help, 2);
    text += if finding.lines.is_empty() { "" } else { "\n" };
    let lines = finding.lines.iter().flat_map(|lines| lines.lines());
    text.extend(lines.map(|line| format!("    {}\n", printable(line))));
    text + "\n"
}

fn summary(audit: &Audit) -> String {
    let errors = audit.findings.iter().filter(|finding| finding.problem.is_error()).count();
    let schemas = match &audit.schemas[..] {
        [schema] => schema.clone(),
        schemas => count(schemas.len(), "schema"),
    };
    format!(
        "Found {} in {schemas}: {}, {}.",
        count(audit.keys.len(), "live RELY key"),
        count(errors, "error"),
        count(audit.findings.len() - errors, "warning"),
    )
}

pub fn json(audit: &Audit) -> String {
    let key = |key: &AuditedKey| {
        let live = &key.live;
        json!({
            "table": live.table.to_string(),
            "node": key.node,
            "constraint": live.name,
            "kind": live.kind,
            "columns": live.columns,
            "references": live.parent.as_ref().map(|table| json!({"table": table.to_string(), "columns": live.parent_columns})),
            "declared": key.is_declared,
            "state": state(key).1.replace(' ', "_"),
            "violations": match key.data {
                Data::Clean => Some(0),
                Data::Broken(found) => Some(found),
                _ => None,
            },
        })
    };
    let finding = |finding: &Finding| {
        json!({
            "problem": finding.problem,
            "severity": severity(finding),
            "subject": finding.subject,
            "constraint": finding.constraint,
            "message": finding.message,
            "help": finding.help,
            "lines": finding.lines,
        })
    };
    document(&json!({
        "version": 1,
        "passed": !audit.has_failed(),
        "schemas": audit.schemas,
        "keys": audit.keys.iter().map(key).collect::<Value>(),
        "findings": audit.findings.iter().map(finding).collect::<Value>(),
    }))
}
