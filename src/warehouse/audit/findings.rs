//! The rules of `audit`, and findings about what is in the catalog.

use super::scope::Scope;
use crate::model::{CatalogObject, Finding, Rule};
use crate::warehouse::catalog::{LiveKey, Table};

pub const DUPLICATES: Rule = Rule("duplicates");
pub const ORPHANS: Rule = Rule("orphans");
pub const UNKNOWN_KEY: Rule = Rule("unknown-key");
pub const UNREADABLE: Rule = Rule("unreadable");
pub const MISSING_KEY: Rule = Rule("missing-key");
pub const UNSEEN_TABLES: Rule = Rule("unseen-tables");

pub const MAKE_READABLE: &str =
    "Make it readable for this target, or narrow the audit with --select or --exclude.";

/// A catalog or a schema has no place in the files, so the finding points at `dbt_project.yml`.
pub fn on_name(scope: &Scope, rule: Rule, name: &str, message: String, help: &str) -> Finding {
    let finding = Finding::new(rule, scope.project.root.project_file.at(0..0), message, help);
    let in_catalog = Some(CatalogObject { name: name.to_owned(), constraint: None });
    Finding { subject: name.to_owned(), in_catalog, ..finding }
}

/// Points at the table's node, if it has one.
pub fn on_table(scope: &Scope, rule: Rule, table: &Table, message: String, help: &str) -> Finding {
    let finding = on_name(scope, rule, &table.to_string(), message, help);
    let Some(node) = scope.node(table) else { return finding };
    Finding { node: node.id.0, location: scope.analysis.workspace.location(node), ..finding }
}

pub fn on_key(scope: &Scope, rule: Rule, key: &LiveKey, message: String, help: &str) -> Finding {
    let in_catalog = Some(CatalogObject { name: key.table.to_string(), constraint: Some(key.name.clone()) });
    let subject = format!("{} {}", key.table, key.name);
    Finding { subject, in_catalog, ..on_table(scope, rule, &key.table, message, help) }
}
