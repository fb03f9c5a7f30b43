//! Runs the window and orphan tests that we ship on the rows under each live key.

use anyhow::Result;

use super::findings::{self, MAKE_READABLE, UNREADABLE, on_key};
use super::live_keys::LiveCatalog;
use super::remedy;
use super::scope::Scope;
use crate::dbt::command::Dbt;
use crate::dbt::jinja::literal;
use crate::generated::test::{DUPLICATES, ORPHANS};
use crate::model::Finding;
use crate::text::count;
use crate::warehouse::catalog::LiveKey;
use crate::warehouse::scratch::ProbeResults;

#[derive(Clone)]
pub enum Data {
    NotChecked,
    Clean,
    /// The number of duplicated keys, or of orphans.
    Broken(usize),
    /// The test found nothing, with a plan that does not read the rows.
    Skipped,
    Unreadable(String),
}

pub fn check(dbt: &Dbt, scope: &Scope, keys: &[&LiveKey]) -> Result<Vec<Data>> {
    let mut scratch = scope.scratch();
    scratch.add_shipped(&[DUPLICATES, ORPHANS], |_| true);
    let model = |index| format!("key_{index}");
    let probes: Vec<_> = keys.iter().map(|key| probe(key)).collect();
    for (index, probe) in probes.iter().enumerate() {
        probe.iter().for_each(|probe| scratch.add_probe(&model(index), probe));
    }
    let results = match probes.iter().flatten().count() {
        0 => ProbeResults::default(),
        keys => scratch.run(dbt, &format!("Checking the rows under {}", count(keys, "key")))?,
    };
    let data = keys.iter().zip(probes).enumerate().map(|(index, (key, probe))| {
        probe.and_then(|_| judge(key, &results, &model(index))).unwrap_or_else(Data::Unreadable)
    });
    Ok(data.collect())
}

fn probe(key: &LiveKey) -> Result<String, String> {
    let (table, columns) = (literal::string(&key.table.quoted()), literal::list(&key.columns));
    let test = match &key.parent {
        None => format!("{DUPLICATES}({table}, {columns})"),
        Some(_) if key.parent_columns.len() != key.columns.len() => {
            return Err(format!("DESCRIBE does not say which columns `{}` refers to", key.name));
        }
        Some(parent) => {
            let (parent, parent_columns) =
                (literal::string(&parent.quoted()), literal::list(&key.parent_columns));
            format!("{ORPHANS}({table}, {columns}, {parent}, {parent_columns})")
        }
    };
    Ok(format!("probe_key({test}, {table}, {columns})"))
}

fn judge(key: &LiveKey, results: &ProbeResults, model: &str) -> Result<Data, String> {
    let tables = 1 + usize::from(key.parent.is_some());
    Ok(match (results.count(model)?, results.scans(model, tables)) {
        (found @ 1.., _) => Data::Broken(found),
        (0, Some(true)) => Data::Clean,
        _ if results.rows(model, "any")?.is_empty() => Data::Clean,
        (0, Some(false)) => Data::Skipped,
        (0, None) => Data::Unreadable("EXPLAIN gave no plan to show that the check read the rows".to_owned()),
    })
}

pub fn finding(key: &LiveKey, data: &Data, scope: &Scope, catalog: &LiveCatalog) -> Option<Finding> {
    const REPAIR: &str = "Queries can be wrong until the rows are repaired. These statements, which were not run, go back to NORELY:";
    let table = &key.table;
    let broken = |rule, defect| (rule, format!("{table} has {defect}, against its RELY {key}."), REPAIR);
    let (rule, message, help) = match (data, &key.parent) {
        (Data::Clean | Data::NotChecked, _) => return None,
        (Data::Unreadable(cause), _) => {
            let message = format!("{table} could not be audited: {cause}");
            return Some(on_key(scope, UNREADABLE, key, message, MAKE_READABLE));
        }
        (Data::Skipped, _) => (
            UNREADABLE,
            format!("The optimizer answered the check of the {key} of {table} without a scan."),
            "Its result means nothing, and `dbt-rely-fix verify` shows which checks are affected. To check the rows, go back to NORELY:",
        ),
        (Data::Broken(rows), Some(parent)) => {
            broken(findings::ORPHANS, format!("{} with no parent in {parent}", count(*rows, "row")))
        }
        (Data::Broken(keys), None) => broken(findings::DUPLICATES, count(*keys, "duplicated key")),
    };
    let lines = remedy::to_norely(key, catalog.keys());
    Some(Finding { lines, ..on_key(scope, rule, key, message, help) })
}
