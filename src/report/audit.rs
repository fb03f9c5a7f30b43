//! The report of `audit`: the live keys, the candidates for RELY, and then the findings.

use anstyle::Style;
use serde_json::{Value, json};

use super::findings::Report;
use super::terminal::{BAD, Colour, DOUBTFUL, GOOD, wrapped};
use crate::model::Location;
use crate::text::{count, printable};
use crate::warehouse::audit::{Audit, AuditedKey, Candidate, Data};
use crate::warehouse::catalog::LiveKey;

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
    let mut fields = json!({"version": 1, "passed": errors == 0, "schemas": audit.schemas, "keys": keys});
    let mut heading = key_list(audit, colour);
    if let Some(candidates) = &audit.candidates {
        heading.extend(candidates.iter().map(|candidate| candidate_text(candidate, colour)));
        summary.push(candidate_summary(candidates));
        fields["candidates"] = candidates.iter().map(candidate_json).collect();
    }
    Report { heading, summary, fields, ..Report::new("audit", audit.findings.clone()) }
}

fn key_list(audit: &Audit, colour: Colour) -> String {
    let mut text = String::new();
    for keys in audit.keys.chunk_by(|a, b| a.live.table == b.live.table) {
        text += &(colour.paint(Style::new().bold(), printable(&keys[0].live.table.to_string())) + "\n");
        for key in keys {
            let (style, state) = state(&key.data);
            let unknown =
                if key.is_declared { String::new() } else { colour.paint(BAD, ", not in the project") };
            text +=
                &format!("  {}: {}{unknown}\n", printable(&key.live.to_string()), colour.paint(style, state));
        }
    }
    text + if audit.keys.is_empty() { "" } else { "\n" }
}

fn candidate_text(Candidate { live, data, change, .. }: &Candidate, colour: Colour) -> String {
    let verdict = match data {
        Data::Broken(rows) if live.parent.is_some() => format!("not safe: {}", count(*rows, "orphan")),
        Data::Broken(keys) => format!("not safe: {}", count(*keys, "duplicated key")),
        data => state(data).1.to_owned(),
    };
    let verdict = colour.paint(if change.is_some() { GOOD } else { DOUBTFUL }, verdict);
    let table = colour.paint(Style::new().bold(), printable(&live.table.to_string()));
    let mut details = cause(data).map(|cause| wrapped(cause, 4)).unwrap_or_default();
    if let Some(change) = change {
        details.extend(change.location.iter().map(|location| printable(&format!("--> {location}"))));
        details.extend(wrapped(&change.help, 4));
        details.extend(
            change.lines.iter().flat_map(|lines| lines.lines()).map(|line| format!("  {}", printable(line))),
        );
    }
    let details: String = details.iter().map(|line| format!("    {line}\n")).collect();
    format!("{table}\n  {}, without RELY: {verdict}\n{details}\n", printable(&live.to_string()))
}

fn candidate_summary(candidates: &[Candidate]) -> String {
    let found = format!("Found {} without RELY", count(candidates.len(), "key"));
    match candidates.iter().filter(|candidate| candidate.change.is_some()).count() {
        0 if candidates.is_empty() => format!("{found}."),
        0 => format!("{found}, and the rows are shown to hold under none."),
        safe => format!(
            "{found}, and the rows hold under {safe}. After turning RELY on, run `dbt-rely-fix apply` before the \
             next build, so that they keep holding."
        ),
    }
}

/// Why nothing is known of the rows.
fn cause(data: &Data) -> Option<&str> {
    match data {
        Data::Unreadable(cause) => Some(cause),
        Data::Skipped => Some("The optimizer answered the check without a scan."),
        _ => None,
    }
}

fn state(data: &Data) -> (Style, &'static str) {
    match data {
        Data::NotChecked => (Style::new(), "not checked"),
        Data::Clean => (GOOD, "holds"),
        Data::Broken(_) => (BAD, "broken"),
        Data::Skipped | Data::Unreadable(_) => (BAD, "unreadable"),
    }
}

fn key_json(key: &AuditedKey) -> Value {
    let mut fields = live_json(&key.live, key.node, &key.data);
    fields["declared"] = key.is_declared.into();
    fields
}

fn candidate_json(Candidate { live, node, data, change }: &Candidate) -> Value {
    let mut fields = live_json(live, *node, data);
    fields["error"] = cause(data).into();
    fields["change"] = json!(change.as_ref().map(|change| {
        let location = change.location.as_ref();
        let (file, line) = (location.map(|place| &place.file.shown), location.map(Location::line));
        json!({"file": file, "line": line, "help": change.help, "lines": change.lines})
    }));
    fields
}

fn live_json(live: &LiveKey, node: Option<&str>, data: &Data) -> Value {
    json!({
        "table": live.table.to_string(),
        "node": node,
        "constraint": live.name,
        "kind": live.kind,
        "columns": live.columns,
        "references": live.parent.as_ref().map(|table| json!({"table": table.to_string(), "columns": live.parent_columns})),
        "state": state(data).1.replace(' ', "_"),
        "violations": match *data {
            Data::Clean => Some(0),
            Data::Broken(found) => Some(found),
            _ => None,
        },
    })
}
