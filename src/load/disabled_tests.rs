//! dbt disables a test of a disabled model. When the model is enabled again, a partial parse leaves the test so.

use rustc_hash::FxHashSet;

use crate::dbt::freshness::changes::Change;
use crate::dbt::workspace::Workspace;
use crate::generated::test;

/// The tests of ours that are disabled although all that they read is enabled.
pub fn changes(workspace: &Workspace) -> Vec<Change> {
    let (manifest, root) = (workspace.manifest, workspace.namespace.root.as_str());
    let ours = manifest
        .all_nodes()
        .filter(|node| node.name.starts_with("rely_") && node.package_name == root && node.is_test());
    let disabled: Vec<_> =
        ours.filter(|node| !node.is_enabled() && test::call(&node.raw_code.text()).is_some()).collect();
    if disabled.is_empty() {
        return Vec::new();
    }
    let relations = manifest.nodes.iter().filter(|node| node.is_relation() && node.is_enabled());
    let enabled: FxHashSet<_> = relations.map(|node| test::reference(node, root)).collect();
    let what = "a partial parse has left it disabled, so parse with --no-partial-parse";
    disabled
        .into_iter()
        .filter(|node| test::references_in(&node.raw_code.text()).iter().all(|table| enabled.contains(table)))
        .map(|node| (workspace.file_location(node).file.shown.clone(), what.to_owned()))
        .collect()
}
