//! YAML has no checksum in the manifest, so what it says about the watched nodes is compared value by value.

use rayon::prelude::*;

use super::hook_data;
use super::watched::Watched;
use crate::coverage::{strictness, write};
use crate::dbt::freshness::changes::Change;
use crate::dbt::freshness::comparison::{Compared, Comparison};
use crate::dbt::manifest::{Node, Phase};
use crate::generated::PREFIX;
use crate::keys::ReachCache;
use crate::keys::settings::META_KEY;

pub fn changes(comparison: &Comparison, cache: &ReachCache, watched: &Watched) -> Vec<Change> {
    let workspace = comparison.workspace;
    let configs =
        |node: &'static Node, keys: &[&str]| (node, comparison.configs(node, &workspace.layers(node), keys));

    let relations = watched.relations.par_iter().map(|(_, node)| *node);
    let tests = watched.singular_tests.par_iter();
    let tests = tests.filter(|test| !comparison.generated.is_ignored || !test.raw_code.0.contains(PREFIX));
    // Of two nodes of one name, the properties are the enabled one's.
    let disabled =
        workspace.manifest.disabled.par_iter().filter(|node| workspace.manifest.node(&node.id).is_none());
    let disabled = disabled.filter(|node| watched.disabled.contains_key(node.id.0));
    let compared = relations
        .map(|node| (node, relation(comparison, cache, node)))
        .chain(tests.map(|test| configs(test, &strictness::CONFIGS)))
        .chain(watched.readers.par_iter().map(|node| configs(node, &["materialized"])))
        .chain(disabled.map(|node| configs(node, &["enabled"])));
    compared.filter_map(|(node, same)| same.err().map(|found| comparison.change(node, found))).collect()
}

/// Compares all that decides a node's keys, its guard and its tests.
fn relation(comparison: &Comparison, cache: &ReachCache, node: &'static Node) -> Compared {
    comparison.node(node, |file| {
        comparison.meta(node, META_KEY, file, "settings in `meta`")?;
        hook_data::compare(comparison, cache, node, file)?;
        let (layers, entry) = (comparison.workspace.layers(node), comparison.workspace.entry(node));
        let mut keys = vec!["enabled"];
        keys.extend(write::configs().filter(|_| node.resource_type == "model"));
        keys.extend((!node.is_source()).then_some("persist_constraints"));
        comparison.configs(node, &layers, &keys)?;
        if node.is_relation() {
            comparison.table_name(node, &layers, entry, file)?;
        }
        if !node.is_source() {
            Phase::BOTH
                .into_iter()
                .try_for_each(|phase| comparison.hooks(node, &layers, entry, phase, file))?;
        }
        comparison.tests(node, entry, &strictness::CONFIGS, file)
    })
}
