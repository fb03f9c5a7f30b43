//! Finds the live keys. information_schema lists keys but hides RELY, so their tables are described.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::findings::{MAKE_READABLE, UNREADABLE, UNSEEN_TABLES, on_name, on_table};
use super::scope::Scope;
use crate::databricks::sql;
use crate::dbt::command::Dbt;
use crate::dbt::jinja::literal;
use crate::model::{Finding, Kind};
use crate::text::{count, same_name};
use crate::warehouse::catalog::{LiveKey, Table, described_keys};
use crate::warehouse::scratch::ProbeResults;

#[derive(Default)]
pub struct LiveCatalog {
    /// The keys of each table that could be described, RELY or not.
    pub described: BTreeMap<Table, Vec<LiveKey>>,
    /// The tables that the warehouse says do not exist.
    pub absent: BTreeSet<Table>,
    pub adapter_version: String,
}

/// What information_schema shows.
#[derive(Default)]
struct Listing {
    visible: BTreeSet<Table>,
    /// The tables to describe, each with the names of its listed keys.
    wanted: BTreeMap<Table, Vec<String>>,
}

impl LiveCatalog {
    pub fn keys(&self) -> impl Iterator<Item = &LiveKey> {
        self.described.values().flatten()
    }

    pub fn read(dbt: &Dbt, scope: &Scope, findings: &mut Vec<Finding>) -> Result<Self> {
        let wanted = list(dbt, scope, findings)?;
        let mut catalog = Self::default();
        if wanted.is_empty() {
            return Ok(catalog);
        }
        let mut scratch = scope.scratch();
        for (index, table) in wanted.keys().enumerate() {
            let query = literal::string(&format!("describe table extended {}", table.quoted()));
            scratch.add_probe(&format!("table_{index}"), &format!("probe_query('description', {query})"));
        }
        let results = scratch.run(dbt, &format!("Describing {}", count(wanted.len(), "table")))?;
        for (index, (table, listed)) in wanted.into_iter().enumerate() {
            let rows = results.rows(&format!("table_{index}"), "description");
            match rows.and_then(|rows| described_keys(&table, rows)).and_then(|keys| complete(keys, &listed))
            {
                Ok(keys) => _ = catalog.described.insert(table, keys),
                Err(_) if !scope.includes(&table) => {}
                Err(cause) if listed.is_empty() && is_not_found(&cause) => _ = catalog.absent.insert(table),
                Err(cause) => {
                    let message = format!("{table} could not be audited: {cause}");
                    findings.push(on_table(scope, UNREADABLE, &table, message, MAKE_READABLE));
                }
            }
        }
        catalog.name_parent_columns();
        Ok(Self { adapter_version: results.adapter_version, ..catalog })
    }

    fn name_parent_columns(&mut self) {
        let primary = self.keys().filter(|key| key.kind == Kind::PrimaryKey);
        let primary: BTreeMap<_, _> = primary.map(|key| (key.table.clone(), key.columns.clone())).collect();
        for key in self.described.values_mut().flatten().filter(|key| key.parent_columns.is_empty()) {
            key.parent_columns
                .extend(key.parent.iter().filter_map(|parent| primary.get(parent)).flatten().cloned());
        }
    }
}

fn is_not_found(message: &str) -> bool {
    ["[TABLE_OR_VIEW_NOT_FOUND]", "[SCHEMA_NOT_FOUND]"].iter().any(|code| message.contains(code))
}

/// A listed key that the description lacks means that its layout is not the one assumed.
fn complete(keys: Vec<LiveKey>, listed: &[String]) -> Result<Vec<LiveKey>, String> {
    match listed.iter().find(|name| !keys.iter().any(|key| same_name(&key.name, name))) {
        Some(name) => {
            Err(format!("information_schema lists the key `{name}`, but DESCRIBE does not show it"))
        }
        None => Ok(keys),
    }
}

fn list(dbt: &Dbt, scope: &Scope, findings: &mut Vec<Finding>) -> Result<BTreeMap<Table, Vec<String>>> {
    let schemas = Vec::from_iter(scope.schemas());
    let catalogs: Vec<_> = schemas.chunk_by(|a, b| a.0 == b.0).collect();
    let mut scratch = scope.scratch();
    for (index, schemas) in catalogs.iter().enumerate() {
        let names: Vec<_> = schemas.iter().map(|(_, schema)| sql_string(schema)).collect();
        let [catalog, names] =
            [sql::quoted(schemas[0].0), names.join(", ")].map(|text| literal::string(&text));
        scratch.add_probe(&format!("catalog_{index}"), &format!("probe_catalog({catalog}, {names})"));
    }
    let title = format!("Listing the keys in {}", count(schemas.len(), "schema"));
    let results = if schemas.is_empty() { ProbeResults::default() } else { scratch.run(dbt, &title)? };

    let (mut listing, mut listed) = (Listing::default(), Vec::new());
    for (index, catalog) in catalogs.iter().map(|schemas| schemas[0].0).enumerate() {
        match listing.read(&results, &format!("catalog_{index}"), catalog, scope) {
            Ok(()) => listed.push(catalog),
            Err(cause) => {
                let message = format!("{catalog} could not be audited: {cause}");
                findings.push(on_name(scope, UNREADABLE, catalog, message, MAKE_READABLE));
            }
        }
    }
    // information_schema leaves out what the user may not access. DESCRIBE tells that from what is not there.
    let mut unseen = BTreeMap::<_, usize>::new();
    for (table, node) in scope.selected() {
        let is_unseen = listed.contains(&&*table.0[0]) && !listing.visible.contains(table);
        if !scope.declared(table).is_empty() || (is_unseen && node.is_source()) {
            listing.wanted.entry(table.clone()).or_default();
        }
        if is_unseen && scope.declared(table).is_empty() {
            *unseen.entry(table.0[..2].join(".")).or_default() += 1;
        }
    }
    findings.extend(unseen.iter().map(|(schema, tables)| {
        let message = format!("{schema} does not show {} of the project.", count(*tables, "relation"));
        let help = "What is not built, or is hidden from this target's user, was not audited.";
        on_name(scope, UNSEEN_TABLES, schema, message, help).warning()
    }));
    Ok(listing.wanted)
}

impl Listing {
    fn read(
        &mut self,
        results: &ProbeResults,
        model: &str,
        catalog: &str,
        scope: &Scope,
    ) -> Result<(), String> {
        let table = |schema: &String, name: &String| Table::new([catalog, schema, name]);
        for topic in ["tables", "keys", "references"] {
            for row in results.rows(model, topic)? {
                match &row[..] {
                    [schema, name] => _ = self.visible.insert(table(schema, name)),
                    [schema, name, key] if scope.includes(&table(schema, name)) => {
                        self.wanted.entry(table(schema, name)).or_default().push(key.clone());
                    }
                    // Going back to NORELY must drop the child's foreign key, even if the child is not audited.
                    [schema, name, child_schema, child] if scope.includes(&table(schema, name)) => {
                        self.wanted.entry(table(child_schema, child)).or_default();
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

fn sql_string(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::warehouse::catalog::tests::describe;

    #[test]
    fn a_listed_key_must_be_described() {
        let keys = describe("orders", &[("Orders_PK", "PRIMARY KEY (id)")]).unwrap();
        assert!(complete(keys.clone(), &["orders_pk".to_owned()]).is_ok());
        assert!(complete(keys, &["orders_fk".to_owned()]).unwrap_err().contains("orders_fk"));
    }
}
