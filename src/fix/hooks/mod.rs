//! Gives each node exactly the hooks that its keys need, in the place that suits its kind.

mod in_code;
mod in_yaml;
mod required;

use std::ptr;

use rustc_hash::FxHashMap;

use super::plan::Plan;
use super::python_call;
use super::target::Targets;
use crate::analysis::Analysis;
use crate::dbt::manifest::{Node, Phase};
use crate::dbt::project::Project;
use crate::generated::Hook;
use crate::model::{File, Role};
use in_yaml::YamlPlanner;
use required::RequiredHooks;

pub fn plan(analysis: &Analysis, project: &Project, targets: &Targets, plan: &mut Plan) {
    let all_required = required::all(analysis, project);
    let mut yaml = YamlPlanner::new(analysis, project, targets);
    let mut by_file = FxHashMap::<&str, (&'static File, Vec<&RequiredHooks>)>::default();
    for required in &all_required {
        if let Some(reason) = shadowing(analysis, required) {
            plan.obstacles.insert(required.node.id.0, reason);
            continue;
        }
        let file = project.file_of(required.node).filter(|file| takes_line(project, required.node, file));
        let missing = yaml.reconcile(required, file.is_some());
        match file {
            Some(file) => by_file.entry(&file.name).or_insert((file, Vec::new())).1.push(required),
            None => missing.into_iter().for_each(|hook| yaml.add(required, hook)),
        }
    }
    plan.guards_increment = guards_increment(analysis, &all_required);
    let mut touched = yaml.finish(plan);
    touched.extend(in_code::plan(analysis, targets, by_file.into_values().collect(), plan));
    touched.retain(|id| !plan.obstacles.contains_key(id));
    let changed = all_required.iter().filter(|required| touched.contains(required.node.id.0));
    plan.hooked = changed
        .map(|required| (required.node, required.hooks.iter().map(|hook| hook.phase).collect()))
        .collect();
}

/// A node that is disabled, not selected or in doubt keeps the guard that it has.
fn guards_increment(analysis: &Analysis, all_required: &[RequiredHooks]) -> bool {
    let by_id: FxHashMap<_, _> = all_required.iter().map(|required| (required.node.id.0, required)).collect();
    let has_guard = |node: &Node| match by_id.get(node.id.0).filter(|required| ptr::eq(required.node, node)) {
        Some(required) => required.hooks.iter().any(|hook| hook.phase == Phase::Pre),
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
fn shadowing(analysis: &Analysis, required: &RequiredHooks) -> Option<String> {
    let (namespace, package) = (analysis.workspace.namespace, required.node.package_name);
    let has_copy = |hook: &Hook| namespace.qualified(&package, Hook::macro_name(hook.phase)).is_some();
    let is_broken = required.is_untrusted && package != namespace.root.as_str();
    (is_broken && required.hooks.iter().any(has_copy)).then(|| {
        format!(
            "the package `{package}` has its own copy of the guard's macros, so run `apply` in that package"
        )
    })
}
