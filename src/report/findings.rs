//! A command's findings, in the form that every output format takes.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::model::Finding;
use crate::text::{printable, sha256};

pub struct Report {
    pub command: &'static str,
    pub entries: Vec<Entry>,
    /// What a terminal shows above the findings, such as the table of `verify`.
    pub heading: String,
    /// The closing paragraphs.
    pub summary: Vec<String>,
    /// The command's JSON document. The format fills in `findings`, and `old_findings` if that is there.
    pub fields: Value,
}

pub struct Entry {
    pub finding: Finding,
    /// The finding's fingerprint, made unique if a node has the same mistake twice.
    pub fingerprint: String,
    /// The `--state` manifest had it too.
    pub is_old: bool,
}

impl Report {
    pub fn new(command: &'static str, findings: Vec<Finding>) -> Self {
        let mut seen = FxHashMap::<String, usize>::default();
        let entry = |finding: Finding| {
            let own = finding.fingerprint();
            let repeats = *seen.entry(own.clone()).and_modify(|repeats| *repeats += 1).or_default();
            let fingerprint =
                if repeats == 0 { own } else { sha256(&format!("{own} {repeats}"))[..own.len()].to_owned() };
            Entry { is_old: false, fingerprint, finding }
        };
        let entries = findings.into_iter().map(entry).collect();
        Self { command, entries, heading: String::new(), summary: Vec::new(), fields: json!({}) }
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
}

/// The message, the notes and the help, a line each.
pub fn details(finding: &Finding) -> String {
    let notes: String = finding.notes.iter().map(|note| format!("note: {}\n", printable(note))).collect();
    let (message, help) = (printable(&finding.message), printable(&finding.help));
    format!("{message}\n{notes}help: {help}{}", lines_to_copy(finding))
}

/// Indented, and each after a line break.
pub fn lines_to_copy(finding: &Finding) -> String {
    let lines = finding.lines.iter().flat_map(|lines| lines.lines());
    lines.map(|line| format!("\n    {}", printable(line))).collect()
}
