//! Works out the edits that protect every key, and writes all of them or none.

mod doubted;
mod files;
mod hooks;
mod python_call;
pub mod sql_line;
mod target;
mod write;
pub mod yaml;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};

pub use write::write;

use crate::analysis::Analysis;
use crate::generated::{Hook, macros};
use crate::manifest::{Node, Phase};
use crate::rules::{self, Finding, Remedy, Rule};
use target::Targets;

/// The new state of one file.
pub struct Change {
    /// With links resolved.
    pub path: PathBuf,
    /// The same path from the repository root.
    pub shown: String,
    /// None for a file to create.
    pub old: Option<&'static str>,
    /// None for a file to delete.
    pub new: Option<String>,
}

/// Built from the files as they are now, so it is empty after `apply`, with or without a new parse.
#[derive(Default)]
pub struct Plan {
    /// Ordered by path.
    pub changes: Vec<Change>,
    /// The nodes whose hooks change, with the hooks that they then have.
    pub hooked: Vec<(&'static Node, Vec<Phase>)>,
    /// The keys whose test file is added or rewritten, by the key's identity.
    pub tested: Vec<String>,
    /// The macros of ours that are added or changed.
    pub macros: Vec<&'static str>,
    /// By node id, why a node cannot be given its hooks.
    obstacles: BTreeMap<&'static str, String>,
    /// Will an incremental model have the guard?
    guards_increment: bool,
}

impl Plan {
    pub fn new(analysis: &Analysis) -> Result<Self> {
        let project = analysis.workspace.project.context("there is no project to change")?;
        let mut plan = Self::default();
        // Another adapter's manifest may hide every key, so it gives no ground to remove anything.
        if analysis.workspace.manifest.metadata.adapter_type != "databricks" {
            return Ok(plan);
        }
        let targets = Targets::new(project);
        hooks::plan(analysis, project, &targets, &mut plan);
        files::plan(analysis, project, &targets, &mut plan)?;
        plan.changes.sort_by(|a, b| a.shown.cmp(&b.shown));
        Ok(plan)
    }

    /// The nodes that dbt will select as `state:modified`: those whose hooks or hook macros change.
    pub fn modified_nodes(&self, analysis: &Analysis) -> Vec<&'static Node> {
        let is_changed = |name: &str| self.macros.contains(&name);
        let changed_hooks: Vec<_> = (Phase::BOTH.into_iter())
            .filter(|&phase| {
                let files = macros::files_for([Hook::macro_name(phase)]);
                files.into_iter().flat_map(macros::defined_in).any(is_changed)
            })
            .collect();
        let uses_changed_macro = |node: &&'static Node| {
            let has_hook = |phase| node.hooks(phase).iter().any(|sql| sql.contains(Hook::macro_name(phase)));
            changed_hooks.iter().copied().any(has_hook)
        };
        let keyed = analysis.by_node().map(|protections| protections[0].key.node);
        let mut nodes: Vec<_> =
            self.hooked.iter().map(|(node, _)| *node).chain(keyed.filter(uses_changed_macro)).collect();
        nodes.sort_by_key(|node| node.id.0);
        nodes.dedup();
        nodes
    }

    /// The findings, with those that this plan cannot clear handed to a person.
    fn mark(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        for finding in findings.iter_mut().filter(|finding| finding.rule == Rule::UnguardedWrite) {
            if let Some(reason) = self.obstacles.get(finding.node) {
                finding.leave_to_person(reason);
            }
        }
        findings
    }

    /// The errors that are left for a person once the plan is carried out.
    pub fn errors_left(&self, analysis: &Analysis) -> Vec<Finding> {
        let mut left = self.mark(rules::findings(analysis));
        left.retain(|finding| finding.is_error() && finding.remedy == Remedy::Person);
        left
    }
}

/// The rules' findings. One counts as fixable only if `apply` can really make its edit.
pub fn findings(analysis: &Analysis) -> Vec<Finding> {
    let mut findings = rules::findings(analysis);
    let needs_apply = |finding: &Finding| finding.is_error() && finding.remedy != Remedy::Person;
    if analysis.workspace.project.is_none() || !findings.iter().any(needs_apply) {
        return findings;
    }
    match Plan::new(analysis) {
        Ok(plan) => plan.mark(findings),
        Err(refusal) => {
            let reason = refusal.to_string().replace('\n', ". ");
            for finding in findings.iter_mut().filter(|finding| needs_apply(finding)) {
                finding.leave_to_person(&reason);
            }
            findings
        }
    }
}
