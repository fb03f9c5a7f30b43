//! What `check` found, as every format takes it.

use rustc_hash::FxHashMap;

use crate::analysis::Analysis;
use crate::coverage::Guard;
use crate::rules::{Finding, Remedy};
use crate::text::{count, sha256};

pub struct Checked {
    /// In the order of the files.
    pub entries: Vec<Entry>,
    keys: usize,
    ignored: usize,
    is_all_guarded: bool,
    is_whole_project: bool,
}

pub struct Entry {
    pub finding: Finding,
    /// The finding's own, made distinct where one node repeats a mistake.
    pub fingerprint: String,
    /// The `--state` manifest had it too.
    pub is_old: bool,
}

impl Checked {
    pub fn new(
        analysis: &Analysis,
        findings: Vec<Finding>,
        mut is_old: impl FnMut(&Finding) -> bool,
    ) -> Self {
        let mut seen = FxHashMap::<String, usize>::default();
        let entry = |finding: Finding| {
            let own = finding.fingerprint();
            let fingerprint = match *seen.entry(own.clone()).and_modify(|repeats| *repeats += 1).or_default()
            {
                0 => own,
                repeats => sha256(&format!("{own} {repeats}"))[..own.len()].to_owned(),
            };
            Entry { is_old: is_old(&finding), fingerprint, finding }
        };
        Self {
            entries: findings.into_iter().map(entry).collect(),
            keys: analysis.protections.len(),
            ignored: analysis.suppressions.len(),
            is_all_guarded: analysis.protections.iter().all(|found| found.guard != Guard::RefreshesAlone),
            is_whole_project: analysis.selection.is_everything(),
        }
    }

    /// The findings that count: all of them, without `--state`.
    pub fn new_findings(&self) -> impl Iterator<Item = &Finding> + Clone {
        self.entries.iter().filter(|entry| !entry.is_old).map(|entry| &entry.finding)
    }

    pub fn old_findings(&self) -> impl Iterator<Item = &Finding> + Clone {
        self.entries.iter().filter(|entry| entry.is_old).map(|entry| &entry.finding)
    }

    pub fn has_failed(&self) -> bool {
        self.new_findings().any(Finding::is_error)
    }

    /// The closing words of `check`: its result, then a line for any old findings.
    pub fn summary(&self) -> Vec<String> {
        let old = tally(self.old_findings(), "");
        let new = tally(self.new_findings(), if old.is_some() { "new " } else { "" });
        let result = [
            (!self.has_failed()).then(|| self.verdict()),
            new.map(|new| format!("Found {new}.")),
            self.remedy(),
            (!self.is_whole_project && !self.has_failed())
                .then(|| "Only the selected nodes were checked.".to_owned()),
        ];
        let result = result.into_iter().flatten().collect::<Vec<_>>().join(" ");
        [result]
            .into_iter()
            .chain(old.map(|old| format!("Still open from before this change: {old}.")))
            .collect()
    }

    fn verdict(&self) -> String {
        match self.keys {
            _ if self.old_findings().any(Finding::is_error) => "No new errors.".to_owned(),
            0 => "No RELY keys found.".to_owned(),
            keys if self.ignored > 0 => {
                format!(
                    "No errors on {}, with {} ignored.",
                    count(keys, "RELY key"),
                    count(self.ignored, "rule")
                )
            }
            keys if !self.is_all_guarded => format!("No errors on {}.", count(keys, "RELY key")),
            1 => "The RELY key is protected.".to_owned(),
            keys => format!("All {keys} RELY keys are protected."),
        }
    }

    fn remedy(&self) -> Option<String> {
        let errors = self.new_findings().filter(|finding| finding.is_error());
        match errors.clone().filter(|finding| finding.remedy != Remedy::Person).count() {
            0 => None,
            all if all == errors.count() => Some("Run `dbt-rely-fix apply` to fix the errors.".to_owned()),
            some => Some(format!("`dbt-rely-fix apply` fixes {some} of the errors.")),
        }
    }
}

/// `2 errors and 1 warning`.
fn tally<'a>(findings: impl Iterator<Item = &'a Finding> + Clone, adjective: &str) -> Option<String> {
    let part = |(is_error, noun)| {
        let number = findings.clone().filter(|finding| finding.is_error() == is_error).count();
        (number > 0).then(|| count(number, &format!("{adjective}{noun}")))
    };
    [(true, "error"), (false, "warning")].into_iter().filter_map(part).reduce(|a, b| format!("{a} and {b}"))
}
