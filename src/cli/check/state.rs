//! `check --state`: which findings an older manifest already had.
//!
//! That manifest comes without its files, so its analysis can be wrong. In doubt, a finding is new.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Analysis;
use crate::cli::input::Input;
use crate::coverage::Guard;
use crate::dbt::freshness::OwnOutput;
use crate::dbt::manifest::Manifest;
use crate::dbt::selection::Selection;
use crate::dbt::workspace::Workspace;
use crate::keys::constraint::Constraint;
use crate::rules::{self, Finding, Rule};

pub struct State {
    analysis: Analysis,
    /// By fingerprint.
    findings: FxHashMap<String, Finding>,
}

impl State {
    /// Takes a manifest or, as dbt's `--state` does, the folder that holds it.
    pub fn read(path: &Path, input: &Input) -> Result<Self> {
        let path = if path.is_dir() { path.join("manifest.json") } else { path.to_owned() };
        let real = dunce::canonicalize(&path).ok().with_context(|| {
            format!(
                "--state: there is no manifest at {}\nName one that dbt wrote before the change.",
                path.display()
            )
        })?;
        let project = input.project()?;
        let own = [input.manifest_path(&project), input.parsed_path(&project)];
        ensure!(
            !own.iter().flatten().any(|own| dunce::canonicalize(own).is_ok_and(|own| own == real)),
            "--state names the project's own manifest, so no finding could be new\n\
             Name a copy of one that dbt wrote before the change."
        );
        let analysis = Manifest::read(&path)
            .and_then(|old| {
                Analysis::new(Workspace::of_manifest(old), Selection::default(), OwnOutput::Counts)
            })
            .context("--state")?;

        // Without their files, the working macros of an earlier release look edited.
        let untrusted = analysis.protections.iter().filter(|found| found.guard == Guard::Untrusted);
        let maybe_guarded: FxHashSet<_> = untrusted.map(|found| found.key.node.id.0).collect();
        let findings = rules::findings(&analysis)
            .into_iter()
            .filter(|finding| finding.rule != Rule::UnguardedWrite || !maybe_guarded.contains(finding.node))
            .map(|finding| (finding.fingerprint(), finding))
            .collect();
        Ok(Self { analysis, findings })
    }

    /// Was the finding there, as severe and for the same reason? Each old finding answers for one.
    pub fn take(&mut self, finding: &Finding, now: &Analysis) -> bool {
        self.findings.remove(&finding.fingerprint()).is_some_and(|old| {
            let has_same_cause = match finding.rule {
                // Its notes only say where the test is.
                Rule::BlindTest => true,
                Rule::UnresolvedRely => {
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
    let mut doubted = analysis.unresolved.iter().map(|doubt| doubt.node);
    let node = manifest.node(finding.node).or_else(|| doubted.find(|node| node.id == finding.node));
    let Some(node) = node else { return Vec::new() };
    let constraints = Constraint::parsed(node).into_iter().filter(Constraint::says_rely);
    // The subject is the hook, model or macro in doubt.
    let macros = namespace.reachable(&finding.subject, &node.package_name).into_iter();
    let macros = macros.filter(|found| !manifest.is_internal(&found.package_name));
    constraints
        .map(|found| found.expression)
        .chain(macros.map(|found| found.macro_sql.text().into()))
        .collect()
}
