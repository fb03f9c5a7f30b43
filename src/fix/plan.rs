//! The changes that `apply` will make, and what it cannot do.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::analysis::Analysis;
use crate::dbt::manifest::{Node, Phase};
use crate::generated::{Hook, macros};
use crate::model::{Finding, Remedy, Rule};
use crate::rules::LEFTOVER_CODE;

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
    pub(super) project_folder: PathBuf,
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
    /// By node id, why its hooks cannot be added.
    pub(super) obstacles: BTreeMap<&'static str, String>,
    /// Will an incremental model have the guard?
    pub(super) guards_increment: bool,
}

impl Plan {
    /// The nodes that dbt will select as `state:modified`: those whose hooks or hook macros change.
    pub fn modified_nodes(&self, analysis: &Analysis) -> Vec<&'static Node> {
        let is_changed = |name: &str| self.macros.contains(&name);
        let changed_hooks: Vec<_> = (Phase::BOTH.into_iter())
            .filter(|&phase| {
                let files = macros::files_for([Hook::macro_name(phase)]);
                files.into_iter().flat_map(macros::defined_in).any(is_changed)
            })
            .collect();
        let uses_changed_macro = |node: &&Node| changed_hooks.iter().any(|&phase| Hook::is_on(node, phase));
        let keyed = analysis.by_node().map(|protections| protections[0].key.node);
        let mut nodes: Vec<_> =
            self.hooked.iter().map(|(node, _)| *node).chain(keyed.filter(uses_changed_macro)).collect();
        nodes.sort_by_key(|node| node.id.0);
        nodes.dedup();
        nodes
    }

    /// Marks the findings that this plan cannot fix.
    pub(super) fn mark_unfixable(&self, findings: &mut [Finding]) {
        for finding in findings.iter_mut().filter(|finding| finding.rule == Rule::UNGUARDED_WRITE) {
            if let Some(reason) = self.obstacles.get(finding.node) {
                finding.mark_manual(reason);
            }
        }
        for finding in findings.iter_mut().filter(|finding| finding.rule == LEFTOVER_CODE) {
            let file = &finding.location.file.shown;
            if self.changes.binary_search_by(|change| change.shown.cmp(file)).is_err() {
                finding.mark_manual(
                    "it is shared through an anchor or a link, or is in a package, so remove it yourself",
                );
            }
        }
    }

    /// The errors among `findings` that the user must still fix once the plan is carried out.
    pub fn errors_left(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        self.mark_unfixable(&mut findings);
        findings.retain(|finding| finding.is_error() && finding.remedy == Remedy::Manual);
        findings
    }
}
