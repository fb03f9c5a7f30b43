//! A key with the names that its table may have, whether dbt or other code declares it.

use super::unparsed::OF_TARGET;
use crate::databricks::ddl;
use crate::dbt::jinja::is_template;
use crate::dbt::key::Key;
use crate::dbt::manifest::Node;
use crate::keys::UnresolvedRely;
use crate::model::{Kind, Location};
use crate::outside::{self, Locations, Part, TableName, UNKNOWN};

pub struct TableKey {
    pub names: Vec<TableName>,
    pub kind: Kind,
    pub columns: Vec<String>,
    /// For a foreign key, the names of the table that it references.
    pub parent_names: Vec<TableName>,
    pub parent_columns: Vec<String>,
    pub location: Location,
    /// It comes from a saved audit, and not from a declaration.
    pub is_live: bool,
}

impl TableKey {
    pub fn outside_dbt(key: outside::Key, locations: &mut Locations) -> Self {
        let outside::Key { table, kind, columns, parent, parent_columns, place, is_live } = key;
        let (parent_names, location) = (parent.into_iter().collect(), locations.of(&place));
        Self { names: vec![table], kind, columns, parent_names, parent_columns, location, is_live }
    }

    /// The keys of a hook that spells out its statement, for a table that is not known as one of the project's.
    pub fn spelled_out(hook: &UnresolvedRely) -> Vec<Self> {
        let statements =
            if is_template(&hook.subject) { Vec::new() } else { ddl::rely_statements(&hook.subject) };
        let keys =
            statements.iter().flat_map(|statement| statement.keys.iter().map(|key| (&statement.table, key)));
        let keys = keys.filter(|(table, key)| !table.is_empty() && !key.columns.is_empty());
        let keys = keys.map(|(table, key)| Self {
            names: vec![TableName::new(table)],
            kind: key.kind,
            columns: key.columns.clone(),
            parent_names: (!key.parent.is_empty()).then(|| TableName::new(&key.parent)).into_iter().collect(),
            parent_columns: key.parent_columns.clone(),
            location: hook.location.clone(),
            is_live: false,
        });
        keys.collect()
    }

    pub fn of_dbt(key: &Key) -> Self {
        let parent = key.parent.as_ref();
        let parent_names = parent.map(|parent| parent.node.map_or(vec![TableName::new(&parent.name)], names));
        Self {
            names: names(key.node),
            kind: key.kind,
            columns: key.columns.clone(),
            parent_names: parent_names.unwrap_or_default(),
            parent_columns: parent.map(|parent| parent.columns.clone()).unwrap_or_default(),
            location: key.location.clone(),
            is_live: false,
        }
    }
}

pub fn name_in_manifest(node: &Node) -> TableName {
    TableName::new(&node.relation().map(|part| if matches!(part, "" | OF_TARGET) { UNKNOWN } else { part }))
}

/// A manifest names a model's table for one target, often a developer's own. Other targets have other names.
fn names(node: &Node) -> Vec<TableName> {
    let own = name_in_manifest(node);
    if node.is_source() {
        return vec![own];
    }
    let config = |key: &str| node.config(key).or(node.config(&format!("target_{key}"))).text();
    let schemas = match &*config("schema") {
        "" => vec![Part::Unknown],
        // By default dbt puts the target's schema before a custom one. Many projects turn that off.
        custom => vec![Part::new(custom), Part::new(&format!("{UNKNOWN}_{custom}"))],
    };
    let catalog = Part::new(&config("database"));
    let catalog = catalog.known().map_or(Part::Unknown, |name| Part::Guessed(name.to_owned()));
    let in_any_target =
        schemas.into_iter().map(|schema| TableName { catalog: catalog.clone(), schema, ..own.clone() });
    own.schema.known().map(|_| own.clone()).into_iter().chain(in_any_target).collect()
}
