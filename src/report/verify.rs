//! The report of `verify`: a table of the checks that it tried, and then the findings.

use anstyle::Style;
use serde_json::{Value, json};

use super::findings::Report;
use super::terminal::{BAD, Colour, GOOD, paragraphs};
use crate::text::{count, printable};
use crate::warehouse::verify::{Compute, Trial, Verdict, Verification};

pub fn report(verification: &Verification, colour: Colour) -> Report {
    let Verification { default, named, .. } = verification;
    let Compute { target, schema, trials, .. } = default;
    let report = Report::new("verify", verification.findings.clone());
    let intro =
        paragraphs(&[format!("Planted a duplicate and an orphan under RELY in {schema} (target {target}).")]);
    let tables: String = [default].into_iter().chain(named).map(|compute| table(compute, colour)).collect();
    let summary = match trials.iter().filter(|trial| trial.check.is_needed).count() {
        _ if report.has_failed() => "Failed: the RELY keys are not shown to be protected.".to_owned(),
        0 => "The project depends on none of these checks.".to_owned(),
        needed => {
            format!("Passed: the project depends on {}, and none is blind here.", count(needed, "check"))
        }
    };
    let fields = json!({
        "version": 1,
        "passed": !report.has_failed(),
        "target": target,
        "schema": schema,
        "applies_rewrites": default.applies_rewrites(),
        "shows_rely": default.shows_rely,
        "checks": trials.iter().map(trial_json).collect::<Value>(),
        "computes": named.iter().map(compute_json).collect::<Value>(),
        "unguarded": verification.unguarded,
        "untested": verification.untested,
        "unresolved": verification.unresolved,
    });
    Report { heading: format!("{intro}\n{tables}"), summary: vec![summary], fields, ..report }
}

fn compute_json(compute: &Compute) -> Value {
    json!({
        "name": compute.name,
        "applies_rewrites": compute.applies_rewrites(),
        "shows_rely": compute.shows_rely,
        "checks": compute.trials.iter().map(trial_json).collect::<Value>(),
    })
}

fn trial_json(trial: &Trial) -> Value {
    json!({
        "check": trial.check.id,
        "result": trial.result,
        "scans": trial.scans,
        "needed": trial.check.is_needed,
        "error": trial.error,
    })
}

fn table(compute: &Compute, colour: Colour) -> String {
    let name = compute.name.iter().map(|name| format!("On the compute `{}`:\n\n", printable(name)));
    let titles =
        colour.paint(Style::new().bold(), format!("{:<32}{:<10}{:<17}Needed", "Check", "Result", "Plan"));
    let rows: String = compute.trials.iter().map(|trial| row(trial, colour)).collect();
    format!("{}  {titles}\n{rows}\n", name.collect::<String>())
}

fn row(trial: &Trial, colour: Colour) -> String {
    let result = json!(trial.result);
    let result = result.as_str().unwrap_or_default();
    let style = match trial.result {
        Verdict::Caught => GOOD,
        _ if trial.is_error() => BAD,
        _ => Style::new(),
    };
    let plan = trial.scans.map_or("-", |scans| if scans { "scans the table" } else { "skips the table" });
    let needed = if trial.check.is_needed { "yes" } else { "no" };
    format!("  {:<32}{}{plan:<17}{needed}\n", trial.check.title, colour.paint(style, format!("{result:<10}")))
}
