//! Gives each node exactly the hooks that its keys need, in the place that suits its kind.

mod in_code;
mod in_yaml;
mod wish;

use std::ptr;

use rustc_hash::FxHashMap;

use super::target::Targets;
use super::{Plan, python_call};
use crate::analysis::Analysis;
use crate::generated::Hook;
use crate::manifest::{Node, Phase};
use crate::project::{File, Project, Role};
use in_yaml::YamlPlanner;
use wish::Wish;

pub fn plan(analysis: &Analysis, project: &Project, targets: &Targets, plan: &mut Plan) {
    let wishes = wish::all(analysis, project);
    let mut yaml = YamlPlanner::new(analysis, project, targets);
    let mut by_file = FxHashMap::<&str, (&'static File, Vec<&Wish>)>::default();
    for wish in &wishes {
        if let Some(reason) = shadowing(analysis, wish) {
            plan.obstacles.insert(wish.node.id.0, reason);
            continue;
        }
        let file = project.file_of(wish.node).filter(|file| takes_line(project, wish.node, file));
        let missing = yaml.reconcile(wish, file.is_some());
        match file {
            Some(file) => by_file.entry(&file.name).or_insert((file, Vec::new())).1.push(wish),
            None => missing.into_iter().for_each(|hook| yaml.add(wish, hook)),
        }
    }
    plan.guards_increment = guards_increment(analysis, &wishes);
    let mut touched = yaml.finish(plan);
    touched.extend(in_code::plan(analysis, targets, by_file.into_values().collect(), plan));
    touched.retain(|id| !plan.obstacles.contains_key(id));
    let changed = wishes.iter().filter(|wish| touched.contains(wish.node.id.0));
    plan.hooked =
        changed.map(|wish| (wish.node, wish.hooks.iter().map(|hook| hook.phase).collect())).collect();
}

/// A node that is disabled, not selected or in doubt keeps the guard that it has.
fn guards_increment(analysis: &Analysis, wishes: &[Wish]) -> bool {
    let wished: FxHashMap<_, _> = wishes.iter().map(|wish| (wish.node.id.0, wish)).collect();
    let has_guard = |node: &Node| match wished.get(node.id.0).filter(|wish| ptr::eq(wish.node, node)) {
        Some(wish) => wish.hooks.iter().any(|hook| hook.phase == Phase::Pre),
        None => node.hooks(Phase::Pre).iter().any(|sql| sql.contains(Hook::macro_name(Phase::Pre))),
    };
    let mut models = analysis.workspace.manifest.all_nodes().filter(|node| node.resource_type == "model");
    models.any(|node| has_guard(node) && node.config("materialized").text() == "incremental")
}

/// A line in the code comes after all other hooks, and cannot spread through an anchor or to another version.
fn takes_line(project: &Project, node: &Node, file: &File) -> bool {
    node.package_name == project.root.name.as_str()
        && matches!(file.role, Role::Node | Role::Snapshots)
        && (node.language != "python" || python_call::is_needed(file.text))
}

/// A package's node runs the package's own copy of our macros, which is not ours to mend.
fn shadowing(analysis: &Analysis, wish: &Wish) -> Option<String> {
    let (namespace, package) = (analysis.workspace.namespace, wish.node.package_name);
    let has_copy = |hook: &Hook| namespace.qualified(&package, Hook::macro_name(hook.phase)).is_some();
    let is_broken = wish.is_untrusted && package != namespace.root.as_str();
    (is_broken && wish.hooks.iter().any(has_copy)).then(|| {
        format!(
            "the package `{package}` has its own copy of the guard's macros, so run `apply` in that package"
        )
    })
}
