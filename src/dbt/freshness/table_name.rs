//! Compares the name of a node's table, which decides whether a hook or test that spells out a name means it.

use super::comparison::{Compared, Comparison, require};
use crate::dbt::manifest::Node;
use crate::dbt::project::Entry;
use crate::dbt::project::compare::same_text;
use crate::dbt::project::config::Layers;
use crate::model::File;

impl Comparison<'_> {
    pub fn table_name(
        &self,
        node: &'static Node,
        layers: &Layers,
        entry: Option<Entry>,
        file: &'static File,
    ) -> Compared {
        if node.is_source() {
            let is_same = entry.is_none_or(|entry| is_same_source(node, entry));
            return require(is_same, file, "catalog, schema or identifier");
        }
        if node.resource_type == "snapshot" {
            self.configs(node, layers, &["target_database", "target_schema"])?;
        }
        self.configs(node, layers, &["database", "schema", "alias"])
    }
}

/// Without a catalog, a source takes the target's, which only the profile knows.
fn is_same_source(node: &Node, entry: Entry) -> bool {
    let written = [
        (entry.source, ["database", "catalog"]),
        (entry.source, ["schema", "name"]),
        (entry.yaml, ["identifier", "name"]),
    ];
    written.into_iter().zip(node.relation()).all(|((owner, keys), parsed)| {
        let mut values = keys.into_iter().map(|key| owner.get(key));
        let value = values.find(|value| !value.is_null() && !value.text().is_empty());
        value.is_none_or(|value| same_text(&value.text().to_lowercase(), &parsed.to_lowercase()))
    })
}
