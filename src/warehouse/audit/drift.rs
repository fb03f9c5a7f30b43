//! Where the catalog and the project disagree.

use super::findings::{MISSING_KEY, UNKNOWN_KEY, on_key, on_table};
use super::live_keys::LiveCatalog;
use super::remedy;
use super::scope::Scope;
use crate::dbt::key::Key;
use crate::model::{Finding, Kind, Origin};
use crate::text::{same_name, same_names};
use crate::warehouse::catalog::{LiveKey, Table};

/// The first dbt-databricks whose default materialization sends a primary key's expression.
const SENDS_RELY: [u32; 3] = [1, 12, 2];

/// A live RELY key that the project does not declare.
pub fn unknown(live: &LiveKey, scope: &Scope) -> Option<Finding> {
    let LiveKey { table, name, .. } = live;
    if scope.declared(table).iter().any(|key| is_same(key, live)) {
        return None;
    }
    let message = format!("{table} has the RELY {live} `{name}`, which the project does not know.");
    let place = match scope.node(table) {
        Some(node) => format!("under `{}` ({})", node.label(), scope.analysis.workspace.location(node)),
        None => "on a new source for this table".to_owned(),
    };
    let help = format!("Declare it {place}, then run `dbt-rely-fix apply --parse`:");
    Some(Finding { lines: remedy::meta(live), ..on_key(scope, UNKNOWN_KEY, live, message, &help) })
}

/// The project's RELY keys that their tables lack.
pub fn missing(scope: &Scope, catalog: &LiveCatalog) -> Vec<Finding> {
    let is_v2 = scope.project.root.settings.get("flags").get("use_materialization_v2").to_json() == true;
    let dropping_adapter = Some(&*catalog.adapter_version).filter(|version| !is_v2 && drops_rely(version));
    let mut findings = Vec::new();
    for (table, _) in scope.selected() {
        for key in scope.declared(table) {
            let cause = match catalog.described.get(table) {
                Some(live) if live.iter().any(|live| live.rely && is_same(key, live)) => continue,
                Some(live) => cause(key, live, dropping_adapter),
                None if catalog.absent.contains(table) => "the table is not built in this target".to_owned(),
                None => continue,
            };
            let message = format!("{table} lacks the RELY {key} that {} declares.", key.location);
            let finding = on_table(scope, MISSING_KEY, table, message, &format!("Likely cause: {cause}."));
            // A key that is not in the catalog cannot make a query wrong.
            findings.push(
                Finding { subject: key.identity(), location: key.location.clone(), ..finding }.warning(),
            );
        }
    }
    findings
}

/// Are these the same key? A primary and a unique key on the same columns count as the same.
fn is_same(key: &Key, live: &LiveKey) -> bool {
    let has_same_parent = match (&key.parent, &live.parent) {
        (None, None) => true,
        (Some(parent), Some(table)) => {
            let named = parent
                .node
                .map_or_else(|| live.table.resolve(&parent.name), |node| Table::new(node.relation()));
            let is_declared = |(own, theirs): (&String, &String)| {
                let mut pairs = key.columns.iter().zip(&parent.columns);
                pairs.any(|pair| same_name(pair.0, own) && same_name(pair.1, theirs))
            };
            named == *table && live.columns.iter().zip(&live.parent_columns).all(is_declared)
        }
        _ => false,
    };
    has_same_parent && same_names(&key.columns, &live.columns)
}

fn drops_rely(adapter_version: &str) -> bool {
    let numbers: Vec<u32> = adapter_version.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    !numbers.is_empty() && numbers[..] < SENDS_RELY[..]
}

fn cause(key: &Key, live: &[LiveKey], dropping_adapter: Option<&str>) -> String {
    let node = key.node;
    let is_sent = node.has_contract() || node.config("persist_constraints").is_true();
    let is_norely = live.iter().any(|live| is_same(key, live));
    match (key.origin, dropping_adapter) {
        (Origin::ConditionalConstraint, _) => "it is RELY only under another target or variable",
        (Origin::Meta, _) => "it is made outside dbt, and was dropped or went when a table was replaced",
        (Origin::Hook, _) => "its hook has not run in this target since a table was replaced",
        (Origin::Code, _) => "its statement has not run in this target since a table was replaced",
        _ if !is_sent => "without an enforced contract or `persist_constraints`, dbt sends no constraints",
        _ if key.narrowed.is_some() => "the adapter leaves out key columns that are not spelled as under `columns`",
        (_, Some(version)) if key.kind == Kind::PrimaryKey => {
            return format!(
                "dbt-databricks {version} drops RELY from a primary key. From 1.12.2 it is sent, so an upgrade switches it on"
            );
        }
        _ if is_norely && node.config("materialized").text() == "incremental" => {
            "the key is NORELY, and on an incremental table only `--full-refresh` changes that"
        }
        _ if !is_norely && key.is_foreign() => "replacing the parent dropped it, or the table is older than the key",
        _ => "the table was built before the key was RELY, or was altered since",
    }
    .to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn compares_versions_as_numbers() {
        let versions = ["1.8.7", "1.10.19", "1.12.1", "1.12.2", "1.13.0-b1", "2.0.0", ""];
        assert_eq!(versions.map(super::drops_rely), [true, true, true, false, false, false, false]);
    }
}
