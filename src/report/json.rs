//! `--format json`. Fields may be added within a version, and none is removed.

use serde_json::{Value, json};

use super::findings::{Entry, Report};
use crate::analysis::Analysis;
use crate::coverage::{Guard, Protection};
use crate::keys::Suppression;

pub fn document(value: &Value) -> String {
    serde_json::to_string_pretty(value).expect("a value is always JSON") + "\n"
}

pub fn findings(report: &Report) -> String {
    let finding = |Entry { finding, fingerprint, .. }: &Entry| {
        let mut fields = json!({
            "rule": finding.rule,
            "severity": finding.severity,
            "node": finding.node,
            "file": finding.location.file.shown,
            "line": finding.location.line(),
            "column": finding.location.columns().start,
            "message": finding.message,
            "notes": finding.notes,
            "help": finding.help,
            "fixable": finding.is_fixable(),
            "fingerprint": fingerprint,
        });
        if let Some(object) = &finding.in_catalog {
            (fields["problem"], fields["lines"]) = (json!(finding.rule), json!(finding.lines));
            (fields["subject"], fields["constraint"]) = (json!(object.name), json!(object.constraint));
        }
        fields
    };
    let list = |is_old| report.entries.iter().filter(|entry| entry.is_old == is_old).map(finding).collect();
    let mut fields = report.fields.clone();
    fields["findings"] = list(false);
    if let Some(old) = fields.get_mut("old_findings") {
        *old = list(true);
    }
    document(&fields)
}

pub fn keys(analysis: &Analysis) -> String {
    let key = |protection: &Protection| {
        let Protection { key, guard, .. } = protection;
        let parent = key.parent.as_ref().map(|parent| {
            let table = parent.node.map_or_else(|| parent.name.join("."), |node| node.relation().join("."));
            json!({"node": parent.node.map(|node| node.id.0), "table": table, "columns": parent.columns})
        });
        json!({
            "node": key.node.id.0,
            "kind": key.kind,
            "columns": key.columns,
            "references": parent,
            "origin": key.origin,
            "file": key.location.file.shown,
            "line": key.location.line(),
            "test": protection.safe_test().map(|test| test.id.0),
            "guarded": (*guard != Guard::NotNeeded).then_some(*guard == Guard::InPlace),
        })
    };
    let ignored = |it: &Suppression| json!({"node": it.node.id.0, "rule": it.rule, "reason": it.reason});
    let ignored: Value = analysis.suppressions.iter().map(ignored).collect();
    let keys: Value = analysis.protections.iter().map(key).collect();
    document(&json!({"version": 1, "keys": keys, "ignored": ignored}))
}
