//! Where the catalog and the project disagree.

use super::constraints::{self, Engine};
use super::findings::{MISSING_KEY, UNKNOWN_KEY, on_key, on_table};
use super::live_keys::LiveCatalog;
use super::remedy;
use super::scope::Scope;
use crate::dbt::key::Key;
use crate::model::{Finding, Origin};
use crate::text::{same_name, same_names};
use crate::warehouse::catalog::{LiveKey, Table};

/// The project's RELY key that is this live one.
pub fn declared<'a>(live: &LiveKey, scope: &Scope<'a>) -> Option<&'a Key> {
    scope.declared(&live.table).iter().copied().find(|key| is_same(key, live))
}

/// A live RELY key that the project does not declare.
pub fn unknown(live: &LiveKey, scope: &Scope) -> Option<Finding> {
    let LiveKey { table, name, .. } = live;
    if declared(live, scope).is_some() {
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
    let engine = Engine::new(scope, &catalog.adapter_version);
    let mut findings = Vec::new();
    for (table, _) in scope.selected() {
        for key in scope.declared(table) {
            let cause = match catalog.described.get(table) {
                Some(live) if live.iter().any(|live| live.rely && is_same(key, live)) => continue,
                Some(live) => cause(key, live, &engine),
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

fn cause(key: &Key, live: &[LiveKey], engine: &Engine) -> String {
    let node = key.node;
    let is_sent = node.has_contract() || node.config("persist_constraints").is_true();
    let is_norely = live.iter().any(|live| is_same(key, live));
    let constraint = constraints::making(node, key.kind, &key.columns);
    match (key.origin, constraint.and_then(|constraint| engine.drops_rely(&constraint.kind))) {
        (Origin::ConditionalConstraint, _) => "it is RELY only under another target or variable",
        (Origin::Meta, _) => "it is made outside dbt, and was dropped or went when a table was replaced",
        (Origin::Hook, _) => "its hook has not run in this target since a table was replaced",
        (Origin::Code, _) => "its statement has not run in this target since a table was replaced",
        _ if !is_sent => "without an enforced contract or `persist_constraints`, dbt sends no constraints",
        _ if key.narrowed.is_some() => {
            "the adapter leaves out key columns that are not spelled as under `columns`"
        }
        (_, Some(cause)) => return cause,
        _ if is_norely && node.config("materialized").text() == "incremental" => {
            "the key is NORELY, and on an incremental table only `--full-refresh` changes that"
        }
        _ if !is_norely && key.is_foreign() => {
            "replacing the parent dropped it, or the table is older than the key"
        }
        _ => "the table was built before the key was RELY, or was altered since",
    }
    .to_owned()
}
