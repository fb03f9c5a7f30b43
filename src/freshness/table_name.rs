//! Compares the name of a node's table, which decides whether a hook or test that spells out a name means it.

use super::properties::{Comparison, Same, require};
use crate::manifest::Node;
use crate::project::compare::same_text;
use crate::project::config::Layers;
use crate::project::yaml::Yaml;
use crate::project::{Entry, File};

impl Comparison<'_> {
    pub fn table_name(
        &self,
        node: &'static Node,
        layers: &Layers,
        entry: Option<Entry>,
        file: &'static File,
    ) -> Same {
        if node.is_source() {
            return require(entry.is_none_or(|entry| is_same_source(node, entry)), file, "table name");
        }
        if node.resource_type == "snapshot" {
            self.configs(node, layers, &["target_database", "target_schema"])?;
        }
        self.configs(node, layers, &["database", "schema", "alias"])
    }
}

fn is_same_source(node: &Node, entry: Entry) -> bool {
    let [database, schema, table] = node.relation();
    let written = |owner: &Yaml, keys: &[&str]| {
        let values = keys.iter().map(|key| owner.get(key)).filter(|value| !value.is_null());
        values.map(|value| value.text().to_lowercase()).find(|text| !text.is_empty())
    };
    let is_same = |written: Option<String>, parsed: &str| {
        written.is_some_and(|written| same_text(&written, &parsed.to_lowercase()))
    };
    let is_same_database = match written(entry.source, &["database", "catalog"]) {
        // The default is the target's, which only the profile knows.
        None => node.json.get("unrendered_database").is_empty(),
        written => is_same(written, database),
    };
    is_same_database
        && is_same(written(entry.source, &["schema", "name"]), schema)
        && is_same(written(entry.yaml, &["identifier", "name"]), table)
}
