//! SARIF 2.1.0, with all that GitHub code scanning requires.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::findings::{Entry, Report, details};
use super::json;
use crate::model::Rule;
use crate::text::count;

/// GitHub refuses a run with more results.
const RESULTS: usize = 25_000;

/// Code scanning compares runs itself, and would close the alert of an old finding that is left out.
pub fn findings(report: &Report) -> String {
    let mut entries: Vec<_> = report.entries.iter().collect();
    entries.sort_by_key(|entry| (entry.is_old, !entry.finding.is_error()));
    let left_out = (entries.len() > RESULTS).then(|| {
        let text = format!("Left out {}, over GitHub's limit.", count(entries.len() - RESULTS, "finding"));
        json!({"level": "warning", "message": {"text": text}})
    });
    let rules: BTreeSet<_> = entries.iter().map(|entry| entry.finding.rule).chain(Rule::of_check()).collect();
    let mut log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": env!("CARGO_PKG_NAME"),
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.into_iter().map(rule).collect::<Value>(),
            }},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": left_out.as_slice()}],
            "columnKind": "unicodeCodePoints",
        }],
    });
    log["runs"][0]["results"] = entries.into_iter().take(RESULTS).map(result).collect();
    json::document(&log)
}

fn rule(rule: Rule) -> Value {
    json!({
        "id": rule,
        "shortDescription": {"text": message(&rule.summary())},
        "fullDescription": {"text": message(&rule.summary())},
        "help": {"text": rule.explanation(), "markdown": rule.explanation()},
    })
}

fn result(Entry { finding, fingerprint, .. }: &Entry) -> Value {
    let (line, columns) = (finding.location.line(), finding.location.columns());
    json!({
        "ruleId": finding.rule,
        "level": finding.level(),
        "message": {"text": message(&details(finding))},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": uri(&finding.location.file.shown), "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": line, "endLine": line, "startColumn": columns.start, "endColumn": columns.end},
        }}],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
    })
}

/// In a message, braces mark an argument and brackets a link.
fn message(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}").replace('[', "\\[").replace(']', "\\]")
}

fn uri(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    let encoded = |byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") };
    path.bytes().map(encoded).collect()
}
