//! The report of `audit`: the live keys, and then the findings.

use anstyle::Style;
use serde_json::{Value, json};

use super::findings::Report;
use super::terminal::{BAD, Colour, GOOD};
use crate::text::{count, printable};
use crate::warehouse::audit::{Audit, AuditedKey, Data};

pub fn report(audit: &Audit, colour: Colour) -> Report {
    let errors = audit.findings.iter().filter(|finding| finding.is_error()).count();
    let schemas = match &audit.schemas[..] {
        [schema] => schema.clone(),
        schemas => count(schemas.len(), "schema"),
    };
    let (keys, warnings) = (count(audit.keys.len(), "live RELY key"), audit.findings.len() - errors);
    let totals = format!("{}, {}", count(errors, "error"), count(warnings, "warning"));
    let mut summary = vec![format!("Found {keys} in {schemas}: {totals}.")];
    summary.extend((!audit.has_read_rows).then(|| "No rows were checked.".to_owned()));
    let keys: Value = audit.keys.iter().map(key_json).collect();
    let fields = json!({"version": 1, "passed": errors == 0, "schemas": audit.schemas, "keys": keys});
    Report {
        heading: key_list(audit, colour),
        summary,
        fields,
        ..Report::new("audit", audit.findings.clone())
    }
}

fn key_list(audit: &Audit, colour: Colour) -> String {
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
    text + if audit.keys.is_empty() { "" } else { "\n" }
}

fn state(key: &AuditedKey) -> (Style, &'static str) {
    match key.data {
        Data::NotChecked => (Style::new(), "not checked"),
        Data::Clean => (GOOD, "holds"),
        Data::Broken(_) => (BAD, "broken"),
        Data::Skipped | Data::Unreadable(_) => (BAD, "unreadable"),
    }
}

fn key_json(key: &AuditedKey) -> Value {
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
}
