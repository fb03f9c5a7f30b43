//! The hooks of nodes with no SQL to put them in: in their properties, or else in the project file.

use std::collections::BTreeMap;
use std::{mem, ptr};

use rustc_hash::FxHashSet;

use super::required::RequiredHooks;
use crate::analysis::Analysis;
use crate::dbt::manifest::{Node, Phase};
use crate::dbt::project::yaml::Yaml;
use crate::dbt::project::{PROJECT_FILE, Project, config};
use crate::fix::plan::Plan;
use crate::fix::target::Targets;
use crate::fix::yaml::{self, Addition};
use crate::generated::{Hook, PREFIX};
use crate::model::File;

/// The edits to one file. Each addition is for one node.
#[derive(Default)]
struct Edits {
    removals: Vec<usize>,
    additions: Vec<(&'static Node, Addition)>,
}

/// An addition that was not made, and why.
type Refusal = (&'static Node, Addition, String);

pub struct YamlPlanner<'a> {
    analysis: &'a Analysis,
    project: &'a Project,
    targets: &'a Targets<'a>,
    /// By the name of the file in the root project.
    edits: BTreeMap<&'static str, Edits>,
    touched: FxHashSet<&'static str>,
    /// The nodes whose properties have a post-hook that the table check must follow.
    with_later_hooks: FxHashSet<&'static str>,
}

impl<'a> YamlPlanner<'a> {
    pub fn new(analysis: &'a Analysis, project: &'a Project, targets: &'a Targets) -> Self {
        let (edits, touched, with_later_hooks) = Default::default();
        Self { analysis, project, targets, edits, touched, with_later_hooks }
    }

    /// Marks our outdated hooks in the node's YAML for removal, and returns the hooks that the YAML lacks.
    pub fn reconcile(&mut self, required: &RequiredHooks, takes_line: bool) -> Vec<Hook> {
        let (node, mut missing) = (required.node, Vec::new());
        let layers = self.analysis.workspace.layers(node);
        for phase in Phase::BOTH {
            let mut wanted = required.hooks.iter().find(|hook| hook.phase == phase);
            let mut is_before_theirs = false;
            for written in layers.hooks(phase).into_iter().rev() {
                let ours = Hook::parse(written.sql);
                is_before_theirs |= ours.is_none() && (phase == Phase::Pre || required.must_follow(&written));
                let Some(ours) = ours.filter(|hook| hook.applies_to(node)) else { continue };
                let (layer, file) = (written.layer, written.location.file);
                let is_last = match phase {
                    Phase::Pre => takes_line || (layer.outranks_code && !is_before_theirs),
                    Phase::Post => required.is_guarded || !(takes_line || is_before_theirs),
                };
                let is_for_node_alone =
                    ours.node.is_some() || (!layer.in_project_file && node.version.is_empty());
                let is_editable = is_for_node_alone && self.is_in_root(file);
                let is_wanted = wanted.is_some_and(|wanted| ours.has_keys_of(wanted));
                if is_wanted && (is_last || (required.is_guarded && !is_editable)) {
                    wanted = None;
                } else if is_editable {
                    self.edits_for(node, &file.name).removals.push(written.location.span.start);
                }
            }
            missing.extend(wanted.cloned());
        }
        // A package's own code may set the guard.
        missing
            .retain(|hook| !(required.is_guarded && node.raw_code.0.contains(Hook::macro_name(hook.phase))));
        missing
    }

    pub fn add(&mut self, required: &RequiredHooks, hook: Hook) {
        let node = required.node;
        let written = self.analysis.workspace.layers(node).hooks(hook.phase);
        if written.iter().any(|written| !written.layer.in_project_file && required.must_follow(written)) {
            self.with_later_hooks.insert(node.id.0);
        }
        let is_own = node.package_name == self.project.root.name.as_str() && node.version.is_empty();
        let entry = self.analysis.workspace.entry(node).filter(|entry| is_own && self.is_in_root(entry.file));
        let Some(entry) = entry else { return self.add_to_project_file(node, hook) };
        let path = [entry.section, node.name.0, "config"].map(str::to_owned).into();
        self.edits_for(node, &entry.file.name).additions.push((node, Addition { path, hook }));
    }

    /// Returns the ids of the nodes that the edits are for.
    pub fn finish(mut self, plan: &mut Plan) -> FxHashSet<&'static str> {
        let root = &self.project.root;
        let for_project = self.edits.remove(PROJECT_FILE).unwrap_or_default();
        // What a properties file cannot take goes to the project file, so that one comes last.
        for (name, edits) in mem::replace(&mut self.edits, BTreeMap::from([(PROJECT_FILE, for_project)])) {
            for (node, addition, _) in self.edit(root.files[name], edits, plan) {
                self.add_to_project_file(node, addition.hook);
            }
        }
        let mut edits = self.edits.remove(PROJECT_FILE).unwrap_or_default();
        edits.removals.extend(self.strays());
        for (node, Addition { hook, .. }) in &edits.additions {
            // The root project's hooks come last only on a package's node.
            if self.with_later_hooks.contains(node.id.0) && node.package_name == root.name.as_str() {
                let hook = Hook { node: None, ..hook.clone() };
                let reason = "a post-hook in its properties may change rows, and an edit there could spread";
                plan.obstacles.insert(node.id.0, format!("{reason}, so add \"{hook}\" after it"));
            }
        }
        for (node, Addition { path, hook }, reason) in self.edit(root.project_file, edits, plan) {
            let (phase, path) = (hook.phase.hyphenated(), path.join(" > "));
            let reason =
                format!("{reason}, so add \"{hook}\" as the last {phase} of {path} in {PROJECT_FILE}");
            plan.obstacles.insert(node.id.0, reason);
        }
        self.touched
    }

    fn edits_for(&mut self, node: &Node, file: &'static str) -> &mut Edits {
        self.touched.insert(node.id.0);
        self.edits.entry(file).or_default()
    }

    fn is_in_root(&self, file: &File) -> bool {
        let root = &self.project.root;
        ptr::eq(file, root.project_file) || root.files.get(&*file.name).is_some_and(|own| ptr::eq(*own, file))
    }

    /// A path there also matches a folder of the same name, so the hook names its node.
    fn add_to_project_file(&mut self, node: &'static Node, hook: Hook) {
        let addition =
            Addition { path: path_of(node), hook: Hook { node: Some(node.id.to_string()), ..hook } };
        self.edits_for(node, PROJECT_FILE).additions.push((node, addition));
    }

    /// Where the project file has hooks whose node is gone, or has moved away from their path.
    fn strays(&self) -> Vec<usize> {
        let Analysis { workspace, selection, .. } = self.analysis;
        let mut placed = Vec::new();
        if self.project.root.project_file.text.contains(PREFIX) {
            collect_placed(self.project.root.settings, &mut Vec::new(), &mut placed);
        }
        let disabled: FxHashSet<_> = workspace.manifest.disabled.iter().map(|node| node.id.0).collect();
        placed.retain(|Placed { id, path, .. }| match workspace.manifest.node(id) {
            _ if disabled.contains(id.as_str()) => false,
            Some(node) => !path_of(node).starts_with(path) && selection.includes(workspace, node),
            None => selection.is_everything(),
        });
        placed.into_iter().map(|placed| placed.start).collect()
    }

    fn edit(&self, file: &'static File, edits: Edits, plan: &mut Plan) -> Vec<Refusal> {
        if edits.removals.is_empty() && edits.additions.is_empty() {
            return Vec::new();
        }
        let (nodes, additions): (Vec<_>, Vec<_>) = edits.additions.into_iter().unzip();
        let outcome = yaml::edit(file.text, file.name == PROJECT_FILE, &edits.removals, &additions)
            .map_err(|cause| format!("{cause:#}"))
            .and_then(|edited| {
                Ok((self.targets.change(&file.name, Some(file.text), Some(edited.text))?, edited.refused))
            });
        let (refused, reason) = match outcome {
            Ok((change, refused)) => {
                plan.changes.extend(Some(change).filter(|change| change.new.as_deref() != change.old));
                (refused, "an edit there could spread through an anchor, or would replace a value".to_owned())
            }
            Err(reason) => ((0..nodes.len()).collect(), reason),
        };
        refused.into_iter().map(|index| (nodes[index], additions[index].clone(), reason.clone())).collect()
    }
}

/// The keys that lead to the node's settings in a project file.
fn path_of(node: &Node) -> Vec<String> {
    let folders = node.fqn.items().into_iter().map(|folder| folder.text().into_owned());
    [config::section(node).to_owned()].into_iter().chain(folders).collect()
}

/// A hook of ours in the project file, and the node that it names.
struct Placed {
    id: String,
    path: Vec<String>,
    start: usize,
}

fn collect_placed(level: &Yaml, path: &mut Vec<String>, placed: &mut Vec<Placed>) {
    for (key, value) in level.fields() {
        for item in value.items() {
            if let Some(id) = Hook::parse(item.text()).and_then(|hook| hook.node) {
                placed.push(Placed { id, path: path.clone(), start: item.span.start });
            }
        }
        path.push(key.to_owned());
        collect_placed(value, path, placed);
        path.pop();
    }
}
