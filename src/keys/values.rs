//! The configs and `meta` of a node, from which a hook can take text.

use serde_json::Value;

use super::settings::META_KEY;
use super::words::{has_word, may_be_option};
use crate::dbt::jinja::is_template;
use crate::dbt::manifest::Node;
use crate::dbt::meta::metas_of;
use crate::dbt::project::Entry;
use crate::dbt::workspace::Workspace;

/// False for the fields that are read in their own right.
pub fn is_data(field: &str) -> bool {
    !matches!(field, "meta" | "constraint" | "constraints" | "sql_header" | "description" | META_KEY)
        && !field.ends_with("hook")
}

/// The parsed texts that may give RELY, each with the name of its field.
pub fn saying_rely(node: &Node) -> Vec<(&'static str, String)> {
    if !node.has_rely_letters() {
        return Vec::new();
    }
    let fields = node.user_values(has_word).into_iter().flat_map(|map| map.fields().0);
    let mut found = Vec::new();
    for (field, value) in fields.filter(|(field, value)| is_data(field) && has_word(value.0)) {
        let value = value.value();
        found.extend(
            strings(&value).into_iter().filter(|text| may_be_option(text)).map(|text| (field.0, text.into())),
        );
    }
    found
}

pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// A config or a value in `meta`, as the YAML has it now.
pub struct Written {
    /// The keys that lead to its map in the node's JSON.
    pub owner: Vec<&'static str>,
    pub field: &'static str,
    pub value: Value,
}

impl Written {
    /// A later one wins over an earlier one of its name.
    pub fn all(workspace: &Workspace, node: &Node) -> Vec<Self> {
        let (layers, entry) = (workspace.layers(node), workspace.entry(node));
        let mut owners = Vec::new();
        for layer in &layers.0 {
            owners.push((vec!["config"], layer.yaml));
            owners.extend(layer.get("meta").map(|meta| (vec!["config", "meta"], meta)));
        }
        owners.extend(entry.map(|entry| (vec!["config", "meta"], entry.yaml.get("meta"))));
        for column in entry.iter().flat_map(Entry::applied_columns) {
            let owner = || vec!["columns", column.get("name").text(), "meta"];
            owners.extend(metas_of(column).map(|meta| (owner(), meta)));
        }
        let mut found = Vec::new();
        for (owner, map) in owners {
            for (key, value) in map.fields() {
                let field = key.trim_start_matches('+');
                if is_data(field) {
                    found.retain(|weaker: &Self| weaker.field != field || weaker.owner != owner);
                    found.push(Self { owner: owner.clone(), field, value: value.to_json() });
                }
            }
        }
        found
    }

    pub fn templates(&self) -> impl Iterator<Item = &str> {
        strings(&self.value).into_iter().filter(|text| is_template(text))
    }
}
