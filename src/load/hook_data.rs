//! Compares the `meta` and configs from which a hook may take a key.

use rustc_hash::FxHashSet;

use crate::dbt::freshness::comparison::{Compared, Comparison, require};
use crate::dbt::jinja::is_template;
use crate::dbt::manifest::{Json, Node, Phase};
use crate::dbt::meta::metas_of;
use crate::dbt::project::Entry;
use crate::dbt::project::compare::same_value;
use crate::dbt::project::yaml::Yaml;
use crate::dbt::workspace::Workspace;
use crate::keys::values::{Written, strings};
use crate::keys::{ReachCache, may_be_option};
use crate::model::File;
use crate::text::is_listed;

const SUBJECT: &str = "values that a hook reads";
/// The configs that dbt merges from all layers, fills in, renames, or also takes from beside `config`.
const REWORKED: &str = "access catalog column_types contract databricks_tags docs freshness grants group \
    latest_version_pointer meta packages post-hook post_hook pre-hook pre_hook quoting \
    snapshot_meta_column_names tags target_catalog";

/// Compares the values that say RELY, and those that a hook with a key names: they may be its columns.
pub fn compare(
    comparison: &Comparison,
    cache: &ReachCache,
    node: &'static Node,
    file: &'static File,
) -> Compared {
    if node.is_source() || !cache.is_read_by_hooks(node) {
        return Ok(());
    }
    let hooks = Phase::BOTH.into_iter().flat_map(|phase| node.hooks(phase));
    let mut names: FxHashSet<_> = hooks.flat_map(|hook| cache.fields_of_key(&hook, node)).collect();
    names.extend(saying_rely(comparison.workspace, node).into_iter().map(str::to_owned));
    let (layers, entry) = (comparison.workspace.layers(node), comparison.workspace.entry(node));
    for name in &names {
        comparison.meta(node, name, file, SUBJECT)?;
        // A config that neither is nor was written may have a default.
        let is_written = layers.get(name).is_some_and(|(value, _)| !value.is_null())
            || !node.unrendered_config.get(name).is_empty();
        if is_written && !is_listed(name, REWORKED) {
            comparison.configs(node, &layers, &[name])?;
        }
    }
    let mut columns = entry.iter().flat_map(Entry::applied_columns);
    require(columns.all(|column| has_same_meta(node, column, &names)), file, SUBJECT)
}

/// The names under which the node's YAML holds a RELY key or its options.
pub fn saying_rely(workspace: &Workspace, node: &Node) -> Vec<&'static str> {
    let says_rely = |found: &Written| strings(&found.value).into_iter().any(may_be_option);
    Written::all(workspace, node).into_iter().filter(says_rely).map(|found| found.field).collect()
}

fn has_same_meta(node: &Node, column: &'static Yaml, names: &FxHashSet<String>) -> bool {
    let label = column.get("name").text();
    let parsed = node.column_list().iter().find(|(parsed, _)| *parsed == label);
    let parsed = parsed.map_or(Json::default(), |found| found.1);
    let (written, parsed) = (metas_of(column), [parsed.get("config").get("meta"), parsed.get("meta")]);
    let is_same = |name: &String| {
        let (written, parsed) =
            (written[0].get(name).or(written[1].get(name)), parsed[0].get(name).or(parsed[1].get(name)));
        same_value(&written.to_json(), &parsed.value())
    };
    is_template(label) || names.iter().all(is_same)
}
