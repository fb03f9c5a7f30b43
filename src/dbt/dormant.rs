//! Nodes that the parsed target disables and another may build. They are treated as enabled.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::jinja::config_call::{Setting, setting};
use super::manifest::{Json, Manifest, Node, Text};
use super::workspace::Workspace;

/// Can a target, a variable or the environment switch this disabled node on?
pub fn may_be_enabled(workspace: &Workspace, node: &Node) -> bool {
    let is_overruled = workspace.layers(node).get("enabled").is_some_and(|(_, layer)| layer.outranks_code);
    let is_plain = !is_overruled && setting(&node.raw_code.text(), "enabled") == Setting::Literal;
    !is_plain && workspace.varies(node, "enabled")
}

/// The manifest with those nodes enabled, and with them the tests that dbt disabled for reading one.
/// None if there are none.
pub fn woken(workspace: &Workspace) -> Option<&'static Manifest> {
    let manifest = workspace.manifest;
    let is_dormant = |node: &&Node| {
        node.is_relation() && manifest.node(&node.id).is_none() && may_be_enabled(workspace, node)
    };
    let (mut dormant, mut ids): (Vec<_>, _) =
        (manifest.disabled.par_iter().copied().filter(is_dormant).collect(), FxHashSet::default());
    dormant.retain(|node| ids.insert(node.id.0));
    if dormant.is_empty() {
        return None;
    }
    let woken = |node: &Node, parents| &*Box::leak(Box::new(node.woken(parents)));
    let with = |nodes: Vec<&'static Node>| {
        let is_woken = |node: &&Node| dormant.iter().any(|other| std::ptr::eq(*other, *node));
        let disabled =
            manifest.disabled.iter().copied().filter(|node| !ids.contains(node.id.0) || !is_woken(node));
        manifest.with_nodes(nodes, disabled.collect())
    };
    let all = with(
        manifest.nodes.iter().copied().chain(dormant.iter().map(|node| woken(node, Vec::new()))).collect(),
    );
    let linked = all.nodes.par_iter().map(|&node| {
        if node.is_dormant {
            return woken(node, parents(all, node).flatten().collect());
        }
        let is_disabled_test = node.is_test() && !node.is_enabled();
        match is_disabled_test.then(|| parents(all, node).collect::<Option<Vec<_>>>()).flatten() {
            Some(parents) if parents.iter().any(|id| ids.contains(id.0)) => woken(node, parents),
            _ => node,
        }
    });
    Some(with(linked.collect()))
}

/// What each `ref()` and `source()` of the node means, since dbt links no disabled node.
fn parents(manifest: &'static Manifest, node: &'static Node) -> impl Iterator<Item = Option<Text>> {
    let calls = [("ref", node.refs), ("source", node.sources)].into_iter();
    calls.flat_map(|(function, calls)| calls.items().into_iter().map(move |call| (function, call))).map(
        |(function, call)| {
            let names =
                if function == "ref" { vec![call.get("package"), call.get("name")] } else { call.items() };
            let names: Vec<_> = names.into_iter().filter(|name| !name.is_empty()).map(Json::text).collect();
            let version = Some(call.get("version")).filter(|version| !version.is_empty()).map(Json::text);
            let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
            Some(manifest.referenced(function, &names, version.as_deref(), node)?.id)
        },
    )
}
