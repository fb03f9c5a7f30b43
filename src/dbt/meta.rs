//! A value in a node's `meta`, as the YAML has it now and as dbt parsed it.

use super::manifest::Node;
use super::project::Entry;
use super::project::yaml::Yaml;
use super::workspace::Workspace;
use crate::model::File;

/// A `meta` value as the YAML has it now.
pub fn written_meta(workspace: &Workspace, node: &Node, key: &str) -> Option<(&'static Yaml, &'static File)> {
    let entry = workspace.entry(node);
    let in_entry = |value: fn(&Entry, &str) -> &'static Yaml| {
        entry.map(|entry| (value(&entry, key), entry.file)).filter(|(value, _)| !value.is_null())
    };
    let own = in_entry(Entry::meta).or(in_entry(|entry, key| entry.source.get("meta").get(key)));
    match workspace.layers(node).meta(key) {
        Some((value, layer)) if layer.outranks_code || own.is_none() => Some((value, layer.file)),
        _ => own,
    }
}

/// The two places where the YAML of a model or a column can have `meta`. The first wins.
pub fn metas_of(owner: &'static Yaml) -> [&'static Yaml; 2] {
    [owner.get("config").get("meta"), owner.get("meta")]
}

/// A `meta` value as the manifest has it.
pub fn parsed_meta(node: &Node, key: &str) -> serde_json::Value {
    let own = node.meta(key);
    if own.0.is_empty() { node.json.get("source_meta").get(key) } else { own }.value()
}
