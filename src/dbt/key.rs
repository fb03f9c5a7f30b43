//! Keys and tables that are nodes of a dbt project.

use super::constraint::primary_key;
use super::manifest::Node;
use crate::model::{self, Named, Table};

pub type Key = model::Key<&'static Node>;

impl Named for &Node {
    fn id(self) -> &'static str {
        self.id.0
    }

    fn full_name(self) -> [&'static str; 3] {
        self.relation()
    }
}

pub fn column_names(node: &Node) -> Vec<&'static str> {
    node.column_list().iter().map(|(name, _)| name.0).collect()
}

/// What the query judge needs to know about a node.
pub fn table(node: &Node) -> Table {
    let (columns, lists_all_columns) = (column_names(node), node.has_contract());
    Table { id: node.id.0, name: node.relation(), columns, lists_all_columns, primary_key: primary_key(node) }
}
