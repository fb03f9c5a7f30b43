//! `check --state`: which findings an older manifest already had.
//!
//! That manifest comes without its files, so its analysis can be wrong. When unsure, a finding counts as new.

use std::path::Path;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Analysis;
use crate::coverage::Guard;
use crate::dbt::constraint::Constraint;
use crate::dbt::manifest::Manifest;
use crate::dbt::selection::Selection;
use crate::dbt::workspace::Workspace;
use crate::load::{OwnOutput, load};
use crate::model::{Finding, Rule};
use crate::rules;

pub struct Baseline {
    analysis: Analysis,
    /// By fingerprint.
    findings: FxHashMap<String, Finding>,
}

impl Baseline {
    pub fn read(manifest: &Path) -> Result<Self> {
        let loaded = load(None, || Manifest::read(manifest), OwnOutput::Counts)?;
        let analysis = Analysis::new(loaded, Selection::default())?;

        // Without their files, the working macros of an earlier release look edited.
        let untrusted = analysis.protections.iter().filter(|found| found.guard == Guard::Untrusted);
        let maybe_guarded: FxHashSet<_> = untrusted.map(|found| found.key.node.id.0).collect();
        let mut findings = rules::findings(&analysis);
        findings.retain(|old| old.rule != Rule::UNGUARDED_WRITE || !maybe_guarded.contains(old.node));
        let findings = findings.into_iter().map(|finding| (finding.fingerprint(), finding)).collect();
        Ok(Self { analysis, findings })
    }

    /// Was the finding there, as severe and for the same reason? An old finding matches at most one new one.
    pub fn take(&mut self, finding: &Finding, now: &Analysis) -> bool {
        self.findings.remove(&finding.fingerprint()).is_some_and(|old| {
            let has_same_cause = match finding.rule {
                // Its notes only say where the test is.
                rules::BLIND_TEST => true,
                Rule::UNRESOLVED_RELY => {
                    unresolved_code(&old, &self.analysis) == unresolved_code(finding, now)
                }
                _ => old.notes.iter().all(|note| finding.notes.contains(note)),
            };
            has_same_cause && finding.severity <= old.severity && finding.message == old.message
        })
    }
}

/// The code that could not be worked out. Any change to it may add a key.
fn unresolved_code(finding: &Finding, analysis: &Analysis) -> Vec<String> {
    let Workspace { manifest, namespace, .. } = analysis.workspace;
    let mut nodes = analysis.unresolved.iter().map(|unresolved| unresolved.node);
    let node = manifest.node(finding.node).or_else(|| nodes.find(|node| node.id == finding.node));
    let Some(node) = node else { return Vec::new() };
    let constraints = Constraint::parsed(node).into_iter().filter(Constraint::says_rely);
    // The subject is the text of the unresolved hook, model or macro.
    let macros = namespace.reachable(&finding.subject, &node.package_name).into_iter();
    let macros = macros.filter(|found| !manifest.is_internal(&found.package_name));
    let macros = macros.map(|found| found.macro_sql.text().into());
    constraints.map(|found| found.expression).chain(macros).collect()
}
