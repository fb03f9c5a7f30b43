//! The report of `check`, and its closing words.

use std::collections::BTreeMap;

use serde_json::json;

use super::findings::Report;
use crate::analysis::Analysis;
use crate::baseline::Baseline;
use crate::coverage::Guard;
use crate::model::{Finding, Remedy, Rule};
use crate::text::count;

pub fn report(analysis: &Analysis, findings: Vec<Finding>, baseline: Option<Baseline>) -> Report {
    let mut report = Report::new("check", findings);
    if let Some(mut baseline) = baseline {
        report.entries.iter_mut().for_each(|entry| entry.is_old = baseline.take(&entry.finding, analysis));
    }
    let (old, has_passed) = (tally(report.old_findings(), ""), !report.has_failed());
    let new = tally(report.new_findings(), if old.is_some() { "new " } else { "" });
    let is_partial = has_passed && !analysis.selection.is_everything();
    let result = [
        has_passed.then(|| passed(analysis, &report)),
        new.map(|new| format!("Found {new}.")),
        next_step(&report),
        is_partial.then(|| "Only the selected nodes were checked.".to_owned()),
    ];
    report.summary.push(result.into_iter().flatten().collect::<Vec<_>>().join(" "));
    report.summary.extend(old.map(|old| format!("Still open from before this change: {old}.")));
    let fields = json!({"version": 1, "findings": [], "old_findings": []});
    Report { totals: counts_by_rule(&report), fields, ..report }
}

fn passed(analysis: &Analysis, report: &Report) -> String {
    match (analysis.protections.len(), analysis.suppressions.len()) {
        _ if report.old_findings().any(Finding::is_error) => "No new errors.".to_owned(),
        (0, _) => "No RELY keys found.".to_owned(),
        (keys, 0) if analysis.protections.iter().any(|found| found.guard == Guard::RefreshesAlone) => {
            format!("No errors on {}.", count(keys, "RELY key"))
        }
        (1, 0) => "The RELY key is protected.".to_owned(),
        (keys, 0) => format!("All {keys} RELY keys are protected."),
        (keys, rules) => {
            format!("No errors on {}, with {} ignored.", count(keys, "RELY key"), count(rules, "rule"))
        }
    }
}

/// Sends the user to `apply` only for the errors that it clears.
fn next_step(report: &Report) -> Option<String> {
    let errors = report.new_findings().filter(|finding| finding.is_error());
    let [fixed, softened, manual] = [Remedy::Apply, Remedy::ApplyBeside, Remedy::Manual]
        .map(|remedy| errors.clone().filter(|finding| finding.remedy == remedy).count());
    let left = softened + manual;
    let rest = format!("{left} {} left for you to fix by hand.", if left == 1 { "is" } else { "are" });
    match (fixed, left) {
        (0, 0) => None,
        (0, _) => Some("`dbt-rely-fix explain RULE` shows how to fix each by hand.".to_owned()),
        (_, 0) => Some("Run `dbt-rely-fix apply` to fix the errors.".to_owned()),
        _ => Some(format!("`dbt-rely-fix apply` fixes {fixed} of the errors. {rest}")),
    }
}

/// A line for each rule, with how many of its findings `apply` clears.
pub fn counts_by_rule(report: &Report) -> String {
    let mut counts = BTreeMap::<(bool, Rule), [usize; 2]>::new();
    for finding in report.new_findings() {
        let [all, fixable] = counts.entry((!finding.is_error(), finding.rule)).or_default();
        (*all, *fixable) = (*all + 1, *fixable + usize::from(finding.is_fixable()));
    }
    let digits = counts.values().map(|[all, _]| all.to_string().len()).max().unwrap_or(0);
    let name =
        |&(is_warning, rule): &(bool, Rule)| format!("{rule}{}", if is_warning { " (warning)" } else { "" });
    let width = counts.keys().map(|rule| name(rule).len()).max().unwrap_or(0);
    let line = |(rule, &[all, fixable]): (_, &[usize; 2])| {
        let remedy = match fixable {
            0 => "by hand".to_owned(),
            _ if fixable == all => "fixable".to_owned(),
            _ => format!("{fixable} fixable"),
        };
        format!("{all:digits$}  {:width$}  {remedy}\n", name(rule))
    };
    counts.iter().map(line).collect::<String>() + if counts.is_empty() { "" } else { "\n" }
}

/// `2 errors and 1 warning`.
fn tally<'a>(findings: impl Iterator<Item = &'a Finding> + Clone, adjective: &str) -> Option<String> {
    let part = |level| {
        let number = findings.clone().filter(|finding| finding.level() == level).count();
        (number > 0).then(|| count(number, &format!("{adjective}{level}")))
    };
    ["error", "warning"].into_iter().filter_map(part).reduce(|a, b| format!("{a} and {b}"))
}
