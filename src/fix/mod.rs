//! Works out the edits that protect every key, and writes all of them or none.

mod files;
mod hooks;
pub mod sql_line;
mod target;
mod write;
pub mod yaml;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};

pub use write::write;

use crate::analysis::Analysis;
use crate::manifest::{Node, Phase};
use crate::rules::{self, Finding, Rule};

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
    /// The keys whose test file is added or rewritten, by [`crate::keys::Key::identity`].
    pub tested: Vec<String>,
    /// The macros of ours that are added or changed.
    pub macros: Vec<&'static str>,
    /// By node id, why a node cannot be given its hooks.
    obstacles: BTreeMap<&'static str, String>,
}

impl Plan {
    pub fn new(analysis: &Analysis) -> Result<Self> {
        let project = analysis.workspace.project.context("there is no project to change")?;
        let mut plan = Self::default();
        hooks::plan(analysis, project, &mut plan)?;
        files::plan(analysis, project, &mut plan)?;
        plan.changes.sort_by(|a, b| a.shown.cmp(&b.shown));
        Ok(plan)
    }

    /// The nodes that dbt will select as `state:modified`: those whose hooks or hook macros change.
    pub fn modified_nodes(&self, analysis: &Analysis) -> Vec<&'static Node> {
        let uses_changed_macro = |node: &&'static Node| {
            let hooks = Phase::BOTH.into_iter().flat_map(|phase| node.hooks(phase));
            let mut reached =
                hooks.flat_map(|hook| analysis.workspace.namespace.reachable(&hook, &node.package_name));
            !self.macros.is_empty() && reached.any(|found| self.macros.contains(&found.name.0))
        };
        let keyed = analysis.by_node().map(|protections| protections[0].key.node);
        let mut nodes: Vec<_> =
            self.hooked.iter().map(|(node, _)| *node).chain(keyed.filter(uses_changed_macro)).collect();
        nodes.sort_by_key(|node| node.id.0);
        nodes.dedup();
        nodes
    }

    /// The findings, with those that this plan cannot clear handed to a person.
    pub fn mark(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        for finding in findings.iter_mut().filter(|finding| finding.rule == Rule::UnguardedWrite) {
            if let Some(reason) = self.obstacles.get(finding.node) {
                finding.leave_to_person(reason);
            }
        }
        findings
    }
}

/// The rules' findings. A guard counts as fixable only if its edit can really be made.
pub fn findings(analysis: &Analysis) -> Result<Vec<Finding>> {
    let (findings, mut plan) = (rules::findings(analysis), Plan::default());
    if let Some(project) = analysis
        .workspace
        .project
        .filter(|_| findings.iter().any(|finding| finding.rule == Rule::UnguardedWrite))
    {
        hooks::plan(analysis, project, &mut plan)?;
    }
    Ok(plan.mark(findings))
}
