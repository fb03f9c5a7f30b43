//! A value in a node's `meta`, as the YAML has it now and as dbt parsed it.

use super::manifest::Node;
use super::project::yaml::Yaml;
use super::workspace::Workspace;
use crate::model::File;

/// A `meta` value as the YAML has it now.
pub fn written_meta(workspace: &Workspace, node: &Node, key: &str) -> Option<(&'static Yaml, &'static File)> {
    let entry = workspace.entry(node);
    let own = entry.map(|entry| (entry.meta(key), entry.file)).filter(|(value, _)| !value.is_null());
    let of_source = entry
        .map(|entry| (entry.source.get("meta").get(key), entry.file))
        .filter(|(value, _)| !value.is_null());
    let layers = workspace.layers(node);
    let layered = layers.meta(key).map(|(value, layer)| ((value, layer.file), layer.outranks_code));
    layered
        .filter(|found| found.1)
        .map(|found| found.0)
        .or(own)
        .or(of_source)
        .or(layered.map(|found| found.0))
}

/// A `meta` value as the manifest has it.
pub fn parsed_meta(node: &Node, key: &str) -> serde_json::Value {
    Some(node.meta(key))
        .filter(|value| !value.0.is_empty())
        .unwrap_or_else(|| node.json.get("source_meta").get(key))
        .value()
}
