//! A command's findings, in the form that every output format takes.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::model::Finding;
use crate::text::{printable, sha256};

pub struct Report {
    pub command: &'static str,
    pub entries: Vec<Entry>,
    /// What a terminal shows above the findings, such as the table of `verify`.
    pub heading: String,
    /// What a terminal shows between the findings and the summary, such as the counts by rule.
    pub totals: String,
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
        Self {
            command,
            entries,
            heading: String::new(),
            totals: String::new(),
            summary: Vec::new(),
            fields: json!({}),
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
}

/// The findings on each key together, and every other finding alone.
pub fn by_key<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Vec<&'a Finding>> {
    grouped(findings, |finding| {
        let place = (&finding.location.file.shown, finding.location.span.start);
        finding.is_about_key().then_some((finding.node, &finding.key, place))
    })
}

/// The groups are in the order of their first findings. A finding for which `group` gives None stays alone.
pub fn grouped<'a, K: Hash + Eq>(
    findings: impl IntoIterator<Item = &'a Finding>,
    group: impl Fn(&'a Finding) -> Option<K>,
) -> Vec<Vec<&'a Finding>> {
    let (mut groups, mut positions) = (Vec::<Vec<_>>::new(), FxHashMap::default());
    for finding in findings {
        let position =
            group(finding).map_or(groups.len(), |key| *positions.entry(key).or_insert(groups.len()));
        match groups.get_mut(position) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups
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
