//! Findings as Markdown, for a job summary or a comment.

use minijinja::context;
use minijinja::value::Serde;

use super::findings::Report;
use super::markup::{Fitted, ROOM, code, fit, prose, render};
use crate::model::{Finding, Rule};

pub fn findings(report: &Report) -> String {
    let is_broken = |rule: &Rule| report.new_findings().any(|finding| finding.rule == *rule);
    let rules: Vec<_> =
        Rule::all().iter().copied().filter(is_broken).map(|rule| (rule.name(), rule.summary())).collect();
    let values = context! {
        command => report.command,
        summary => report.summary.join(" "),
        findings => Serde(table(report.new_findings(), ROOM)),
        rules => Serde(rules),
    };
    render(include_str!("../../templates/findings.md"), values)
}

/// Errors come first, so that no warning takes their room.
pub(super) fn table<'a>(findings: impl Iterator<Item = &'a Finding>, room: usize) -> Fitted {
    let mut findings: Vec<_> = findings.collect();
    findings.sort_by_key(|finding| !finding.is_error());
    let row = |finding: &Finding| {
        let (place, message, help) =
            (code(&finding.location.to_string()), prose(&finding.message), prose(&finding.help));
        let lines = finding.lines.iter().flat_map(|lines| lines.lines());
        let help = lines.fold(help, |help, line| format!("{help}<br>{}", code(line)));
        format!("| **{}** `{}`<br>{place} | {message} | {help} |\n", finding.level(), finding.rule)
    };
    let mut table = fit(findings.into_iter().map(row), room);
    if !table.text.is_empty() {
        table.text.insert_str(0, "| Finding | Problem | Remedy |\n| --- | --- | --- |\n");
    }
    table
}
