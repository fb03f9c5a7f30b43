//! Workflow commands, which GitHub Actions turns into annotations.

use std::collections::BTreeSet;

use super::findings::{Report, details, grouped};
use super::markup::fit;
use crate::model::Finding;
use crate::text::count;

/// In bytes. GitHub cuts a message after 4,096 characters.
const ROOM: usize = 4_000;

/// GitHub shows only ten errors of a step, so a line gets one annotation for all its findings.
pub fn findings(report: &Report) -> String {
    let lines = grouped(report.new_findings(), |finding| {
        finding.has_place().then(|| (&finding.location.file.shown, finding.location.line()))
    });
    lines.into_iter().map(annotation).collect()
}

fn annotation(mut findings: Vec<&Finding>) -> String {
    findings.sort_by_key(|finding| !finding.is_error());
    let (first, location) = (findings[0], &findings[0].location);
    let (line, columns) = (location.line(), location.columns());
    let rules: BTreeSet<_> = findings.iter().map(|finding| finding.rule).collect();
    let rules: Vec<_> = rules.into_iter().map(|rule| rule.name()).collect();
    let message = if findings.len() == 1 { details(first) } else { together(first, &findings[1..]) };
    format!(
        "::{} file={},line={line},endLine={line},col={},endColumn={},title={}::{}\n",
        first.level(),
        property(&location.file.shown),
        columns.start,
        columns.end,
        property(&format!("dbt-rely-fix ({})", rules.join(", "))),
        data(&message),
    )
}

fn together(first: &Finding, rest: &[&Finding]) -> String {
    let part = |finding: &Finding| format!("{}[{}]: {}", finding.level(), finding.rule, details(finding));
    let first = part(first);
    let rest =
        fit(rest.iter().map(|finding| format!("\n\n{}", part(finding))), ROOM.saturating_sub(first.len()));
    let more = (rest.left_out > 0).then(|| format!("\n\nAnd {}.", count(rest.left_out, "more finding")));
    first + &rest.text + &more.unwrap_or_default()
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
