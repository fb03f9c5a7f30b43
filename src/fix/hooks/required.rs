//! Which hooks each node should have.

use std::borrow::Cow;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::analysis::Analysis;
use crate::analysis::possibly_keyed::PossiblyKeyed;
use crate::coverage::{Guard, Protection, Write};
use crate::dbt::jinja::is_template;
use crate::dbt::manifest::{Node, Phase};
use crate::dbt::project::{Project, config};
use crate::dbt::workspace::Workspace;
use crate::generated::{Hook, PREFIX};
use crate::model::{Role, Rule};
use crate::text::same_names;

pub struct RequiredHooks {
    pub node: &'static Node,
    pub hooks: Vec<Hook>,
    /// The user's post-hooks that the table check must follow.
    pub changing_hooks: Vec<Cow<'static, str>>,
    /// The manifest shows working guards for all its keys.
    pub is_guarded: bool,
    /// It shows a guard whose macros are missing or edited.
    pub is_untrusted: bool,
}

impl RequiredHooks {
    /// A hook that dbt renders while it parses may be any of those in the manifest, or another in another target.
    pub fn must_follow(&self, post_hook: &config::Hook) -> bool {
        (!post_hook.is_verbatim && is_template(post_hook.sql))
            || self.changing_hooks.iter().any(|sql| sql.trim() == post_hook.sql.trim())
    }
}

/// One for each selected node that has a key or may have a hook of ours.
pub fn all(analysis: &Analysis, project: &Project) -> Vec<RequiredHooks> {
    let workspace = &analysis.workspace;
    let keyed: FxHashMap<_, _> =
        analysis.by_node().map(|protections| (protections[0].key.node.id.0, protections)).collect();
    let possibly_keyed = PossiblyKeyed::new(analysis);
    let is_project_wide = project.root.project_file.text.contains(PREFIX);
    let may_have_lost_key = |node: &Node| {
        (is_project_wide || mentions_hook(workspace, project, node))
            && analysis.selection.includes(workspace, node)
    };
    let written = workspace.manifest.nodes.par_iter().filter(|node| node.is_relation() && !node.is_source());
    let enabled = written.filter(|node| node.is_enabled() && !possibly_keyed.includes(node));
    let all = enabled.filter_map(|node| match keyed.get(node.id.0) {
        Some(protections) => Some(for_node(analysis, node, protections, possibly_keyed.may_have_more(node))),
        None => may_have_lost_key(node).then(|| for_node(analysis, node, &[], false)),
    });
    all.collect()
}

fn mentions_hook(workspace: &Workspace, project: &Project, node: &Node) -> bool {
    let entry = || workspace.entry(node).map(|entry| entry.text());
    project.file_of(node).is_some_and(|file| file.role != Role::Yaml && file.text.contains(PREFIX))
        || entry().is_some_and(|text| text.contains(PREFIX))
}

fn for_node(
    analysis: &Analysis,
    node: &'static Node,
    protections: &[Protection],
    may_have_more: bool,
) -> RequiredHooks {
    let unique = || protections.iter().filter(|found| !found.key.is_foreign());
    let mut keys: Vec<_> = unique().map(|found| found.key.columns.clone()).collect();
    // Another target may need a key that the hooks check and that does not show in this one.
    let ours = Phase::BOTH.into_iter().filter(|_| may_have_more).flat_map(|phase| node.hooks(phase));
    for key in ours
        .filter_map(|sql| Hook::parse(&sql))
        .filter(|hook| hook.applies_to(node))
        .flat_map(|hook| hook.keys)
    {
        if !keys.iter().any(|known| same_names(known, &key)) {
            keys.push(key);
        }
    }
    let guarded = unique().next().filter(|_| !analysis.ignores(&node.id, Rule::UNGUARDED_WRITE));
    let Write { checks: phases, changing_hooks } =
        guarded.map(|found| found.write.clone()).unwrap_or_default();
    RequiredHooks {
        node,
        hooks: phases.iter().map(|&phase| Hook { phase, keys: keys.clone(), node: None }).collect(),
        is_guarded: !phases.is_empty() && unique().all(|found| found.guard.has_hooks()),
        changing_hooks,
        is_untrusted: unique().any(|found| found.guard == Guard::Untrusted),
    }
}
