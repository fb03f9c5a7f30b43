//! `verify` for a terminal and as JSON.

use anstyle::Style;
use serde_json::{Value, json};

use super::{Trial, Verdict, Verification};
use crate::report::{BAD, Colour, DOUBTFUL, GOOD, json::document, labelled, paragraph};
use crate::text::{count, first_few};

/// How many nodes an error names.
const NAMED: usize = 10;

pub fn text(verification: &Verification, colour: Colour) -> String {
    let Verification { target, schema, trials, .. } = verification;
    let mut text =
        paragraph(&format!("Planted a duplicate and an orphan under RELY in {schema} (target {target})."), 0);
    let heading = format!("{:<32}{:<10}{:<17}Needed", "Check", "Result", "Plan");
    text += &format!("\n  {}\n", colour.paint(Style::new().bold(), heading));
    text.extend(trials.iter().map(|trial| row(trial, colour)));
    text.push('\n');
    for error in errors(verification) {
        text += &labelled("error:", BAD, &error, colour);
    }
    for note in notes(verification) {
        text += &labelled("note:", DOUBTFUL, &note, colour);
    }
    let needed = trials.iter().filter(|trial| trial.check.is_needed).count();
    let summary = match needed {
        _ if verification.has_failed() => "Failed: the RELY keys are not shown to be protected.".to_owned(),
        0 => "The project depends on none of these checks.".to_owned(),
        _ => format!("Passed: the project depends on {}, and none is blind here.", count(needed, "check")),
    };
    text + &paragraph(&summary, 0)
}

fn row(trial: &Trial, colour: Colour) -> String {
    let result = match trial.result {
        Verdict::Caught => "caught",
        Verdict::Blind => "blind",
        Verdict::Missing => "missing",
        Verdict::Failed => "failed",
    };
    let style = match trial.result {
        Verdict::Caught => GOOD,
        _ if trial.is_error() => BAD,
        _ => Style::new(),
    };
    let plan = trial.scans.map_or("-", |scans| if scans { "scans the table" } else { "skips the table" });
    let needed = if trial.check.is_needed { "yes" } else { "no" };
    format!("  {:<32}{}{plan:<17}{needed}\n", trial.check.title, colour.paint(style, format!("{result:<10}")))
}

fn errors(verification: &Verification) -> Vec<String> {
    let Verification { trials, unguarded, untested, unresolved, .. } = verification;
    let needed = || trials.iter().filter(|trial| trial.is_error());
    let mut errors: Vec<_> = needed().filter_map(failure).collect();
    let blind = needed().filter(|trial| trial.result == Verdict::Blind).count();
    // The guard is a window whatever the project dispatches, so it tells the two causes apart.
    let are_windows_blind = trials.iter().any(|trial| {
        trial.result == Verdict::Blind
            && ["guard", "key_test", "table_check", "orphans"].contains(&&*trial.check.id)
    });
    if blind > 0 {
        let remedy = match are_windows_blind {
            true => {
                "Unless `dbt-rely-fix check` finds the generated macros edited, this compute rewrites them too: \
                 change the keys to NORELY."
            }
            false => "Run `dbt-rely-fix check` for the cause, and `dbt-rely-fix apply` to fix it.",
        };
        errors.push(format!(
            "{} that the project depends on missed the defect. {remedy}",
            count(blind, "check")
        ));
    }
    for (nodes, problem, command) in [
        (unguarded, "The guard is not in place", "apply"),
        (untested, "No test is shown to cover a key", "apply"),
        (unresolved, "RELY could not be worked out", "check"),
    ] {
        if !nodes.is_empty() {
            errors.push(format!("{problem} on {}. Run `dbt-rely-fix {command}`.", first_few(nodes, NAMED)));
        }
    }
    errors
}

fn failure(trial: &Trial) -> Option<String> {
    Some(format!("The check \"{}\" could not run: {}", trial.check.title, trial.error.as_ref()?))
}

fn notes(verification: &Verification) -> Vec<String> {
    let mut notes: Vec<_> =
        verification.trials.iter().filter(|trial| !trial.is_error()).filter_map(failure).collect();
    if verification.applies_rewrites() == Some(false) {
        notes.push(
            "Even the built-in test saw the duplicate, so this compute does not apply the RELY rewrites, and this \
             run proves nothing about other compute. Run it where the project is built and queried."
                .to_owned(),
        );
    }
    if !verification.shows_rely {
        notes.push(
            "DESCRIBE did not show the planted RELY in a known form, so `dbt-rely-fix audit` would miss keys here."
                .to_owned(),
        );
    }
    notes
}

pub fn json(verification: &Verification) -> String {
    let check = |trial: &Trial| {
        json!({
            "check": trial.check.id,
            "result": trial.result,
            "scans": trial.scans,
            "needed": trial.check.is_needed,
            "error": trial.error,
        })
    };
    document(&json!({
        "version": 1,
        "passed": !verification.has_failed(),
        "target": verification.target,
        "schema": verification.schema,
        "applies_rewrites": verification.applies_rewrites(),
        "shows_rely": verification.shows_rely,
        "checks": verification.trials.iter().map(check).collect::<Value>(),
        "unguarded": verification.unguarded,
        "untested": verification.untested,
        "unresolved": verification.unresolved,
    }))
}
