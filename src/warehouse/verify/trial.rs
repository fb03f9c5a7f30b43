//! What became of each check on the planted rows, and the findings that follow from it.

use serde::Serialize;

use super::checks::{BUILT_IN, Check, Method};
use crate::model::{Finding, Location, Rule};
use crate::warehouse::scratch::ProbeResults;

const FAILED_CHECK: Rule = Rule("failed-check");
const INCONCLUSIVE: Rule = Rule("inconclusive");

pub struct Trial {
    pub check: Check,
    pub result: Verdict,
    pub scans: Option<bool>,
    /// dbt's message, if the check could not run.
    pub error: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Caught,
    Blind,
    Missing,
    Failed,
}

impl Trial {
    pub fn is_error(&self) -> bool {
        self.check.is_needed && self.result != Verdict::Caught
    }

    pub fn judge(check: Check, results: &ProbeResults, prefix: &str) -> Self {
        let model = check.model(prefix);
        let caught = match check.method {
            Method::Test(_) => results.count(&model).map(|rows| rows > 0),
            // A hook's error must be its own: any other would stop the write as well.
            Method::Guard { .. } | Method::TableCheck => match results.outcome(&model) {
                Err(message) if message.contains(&format!("{model} has 1 duplicated key")) => Ok(true),
                outcome => outcome.map(|()| false),
            },
        };
        let (result, error) = match caught {
            _ if !check.is_present => (Verdict::Missing, None),
            Ok(true) => (Verdict::Caught, None),
            Ok(false) => (Verdict::Blind, None),
            Err(message) => (Verdict::Failed, Some(message)),
        };
        Self { scans: results.scans(&model, check.tables), check, result, error }
    }
}

/// Does this compute rewrite queries under RELY? None if dbt's own test, which shows it, could not run.
pub fn applies_rewrites(trials: &[Trial]) -> Option<bool> {
    let built_in = trials.iter().find(|trial| trial.check.id == BUILT_IN)?;
    built_in.error.is_none().then_some(built_in.result == Verdict::Blind)
}

/// These are about the compute and no one node, so they all point at `place`.
pub fn findings(trials: &[Trial], shows_rely: bool, place: &Location) -> Vec<Finding> {
    let finding = |is_error, subject: &str, message, help| {
        let rule = if is_error { FAILED_CHECK } else { INCONCLUSIVE };
        let finding =
            Finding { subject: subject.to_owned(), ..Finding::new(rule, place.clone(), message, help) };
        if is_error { finding } else { finding.warning() }
    };
    // The guard is a window whatever the project dispatches, so it tells the two causes apart.
    let are_windows_blind = trials.iter().any(|trial| {
        trial.result == Verdict::Blind
            && ["guard", "key_test", "table_check", "orphans"].contains(&&*trial.check.id)
    });
    let if_blind = if are_windows_blind {
        "unless `dbt-rely-fix check` finds the generated macros edited, this compute rewrites them too: \
         change the keys to NORELY"
    } else {
        "run `dbt-rely-fix check` for the cause, and `dbt-rely-fix apply` to fix it"
    };
    let mut findings = Vec::new();
    for trial in trials.iter().filter(|trial| trial.is_error() || trial.error.is_some()) {
        let (what, help) = match (&trial.error, trial.result) {
            (Some(error), _) => (format!("could not run: {error}"), "remove the cause, and run this again"),
            (_, Verdict::Missing) => ("is not in the project".to_owned(), "run `dbt-rely-fix apply`"),
            _ => ("missed the planted defect, and the project depends on it".to_owned(), if_blind),
        };
        let message = format!("the check \"{}\" {what}", trial.check.title);
        findings.push(finding(trial.is_error(), &trial.check.id, message, help));
    }
    if applies_rewrites(trials) == Some(false) {
        let message = "even the built-in test saw the duplicate, so this compute does not apply the RELY \
                       rewrites, and this run proves nothing about other compute";
        let help = "run it where the project is built and queried";
        findings.push(finding(false, "rewrites", message.into(), help));
    }
    if !shows_rely {
        let message = "DESCRIBE did not show the planted RELY in a known form";
        let help = "`dbt-rely-fix audit` would miss keys here";
        findings.push(finding(false, "describe", message.into(), help));
    }
    findings
}
