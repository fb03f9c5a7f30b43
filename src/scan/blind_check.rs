//! The rule `blind-check`. It pairs each check with the keys of its table, and asks the judge of dbt tests.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::databricks::query::Reader;
use crate::databricks::relation::Relation;
use crate::databricks::verdict::Verdict;
use crate::load::repository::TableKey;
use crate::model::{CatalogObject, Finding, Key, Kind, Origin, Rule, Table};
use crate::outside::{ByTable, Check, Locations, Match, Shape, TableName};

const RULE: Rule = Rule("blind-check");

/// A check's query reads one table, whatever its name.
static TABLE: Table = Table {
    id: "t",
    name: ["", "", "t"],
    columns: Vec::new(),
    lists_all_columns: false,
    primary_key: Vec::new(),
};

/// The key that blinds a check, and the name by which it matched.
struct Cause<'a> {
    how: Match,
    name: &'a TableName,
    key: &'a TableKey,
}

/// Each finding, with the reason of the comment that suppresses it.
pub fn findings(
    checks: &[Check],
    keys: &[TableKey],
    locations: &mut Locations,
) -> Vec<(Finding, Option<String>)> {
    let (foreign, unique): (Vec<_>, Vec<_>) = keys.iter().partition(|key| key.kind == Kind::ForeignKey);
    let (unique, by_parent) = (index(unique, |key| &key.names), index(foreign, |key| &key.parent_names));
    let blind = checks.par_iter().filter_map(|check| {
        let mut cause = cause(check, &unique)?;
        if check.shape == Shape::InnerFanOut {
            cause.how = cause.how.min(by_parent.find(&check.table).map(|found| found.0).max()?);
        }
        Some((check, cause))
    });
    let blind: Vec<_> = blind.collect();
    blind.iter().map(|(check, cause)| (finding(check, cause, locations), check.ignored.clone())).collect()
}

fn index(keys: Vec<&TableKey>, names: fn(&TableKey) -> &[TableName]) -> ByTable<&TableKey> {
    keys.into_iter().flat_map(|key| names(key).iter().map(move |name| (name.clone(), key))).collect()
}

/// Of several keys, the best match. Then a declaration, which a person can open, before a saved audit.
fn cause<'a>(check: &Check, keys: &'a ByTable<&TableKey>) -> Option<Cause<'a>> {
    let mut verdicts = FxHashMap::default();
    let causes = keys.find(&check.table).map(|(how, name, key)| Cause { how, name, key });
    causes
        .filter(|cause| *verdicts.entry(&cause.key.columns).or_insert_with(|| is_blind(check, cause.key)))
        .min_by_key(|Cause { how, key, name }| {
            (Reverse(*how), key.is_live, &key.location.file.shown, key.location.span.start, *name)
        })
}

fn is_blind(check: &Check, key: &TableKey) -> bool {
    let tables = |_: &[String]| Some(Relation::of_table(&TABLE));
    let mut reader = Reader::new(&tables);
    let Ok(result) = reader.read(&check.sql(&key.columns)) else { return false };
    let (kind, columns, location) = (key.kind, key.columns.clone(), key.location.clone());
    let key =
        Key { node: &TABLE, kind, columns, parent: None, origin: Origin::Code, location, narrowed: None };
    reader.facts(&result).verdict(&key) == Verdict::Blind
}

fn finding(check: &Check, Cause { how, name, key }: &Cause, locations: &mut Locations) -> Finding {
    let parts = [&check.table, name].map(TableName::known_parts).into_iter().find(|parts| !parts.is_empty());
    let parts = parts.unwrap_or_else(|| vec![check.table.to_string()]);
    let (table, columns) = (parts.join("."), key.columns.join(", "));
    let doubts = [
        (*how < Match::Same).then(|| {
            let written = format!("it is a guess that `{}` here is the key's `{name}`", check.table);
            written + legend(&[&check.table, name])
        }),
        (!check.is_compared).then(|| match check.shape {
            Shape::GroupCount => "the counts are only sorted, so this may be a report".to_owned(),
            _ => "the two counts only stand side by side, so this may be a report".to_owned(),
        }),
        check.caveat.map(str::to_owned),
    ];
    let is_sure = doubts.iter().all(Option::is_none);
    let passes = if is_sure { "passes" } else { "may pass" };
    let message = format!("this {} check {passes} even if `{table}` has duplicates", check.tool.name());
    let (label, effect) = match check.shape {
        Shape::DistinctCount => {
            ("counts the distinct keys", "takes a distinct count of the key for a row count")
        }
        Shape::FanOut | Shape::InnerFanOut => {
            ("counts the rows of a join on the key", "drops a join on the key from a count")
        }
        Shape::GroupCount | Shape::Window => {
            ("counts the rows of each key", "takes the count of each key to be 1")
        }
    };
    let source = if key.is_live { "is in the audit" } else { "is declared" };
    let notes = [
        check.place.cell.map(|cell| format!("the check is in cell {cell}")),
        check.called_from.as_ref().map(|call| format!("it is called from {}", locations.of(call))),
        Some(format!("the RELY {} ({columns}) {source} at {}", key.kind, key.location)),
        Some(format!("under RELY the optimizer {effect}")),
    ];
    let location = locations.of(&check.place);
    let finding = Finding {
        subject: format!("{} {} ({}) {label}", location.file.shown, check.table, columns.to_lowercase()),
        label,
        notes: notes.into_iter().chain(doubts).flatten().collect(),
        lines: vec![check.tool.safe_rewrite(&parts, &key.columns)],
        in_catalog: Some(CatalogObject { name: table, constraint: None }),
        ..Finding::new(RULE, location, message, "count with a window instead:")
    };
    if is_sure { finding } else { finding.warning() }
}

/// Explains the marks in the names that have some.
fn legend(names: &[&TableName]) -> &'static str {
    let has = |mark| names.iter().any(|name| name.to_string().contains(mark));
    match (has('?'), has('~')) {
        (true, true) => " (? is not known, and ~ marks a default)",
        (true, false) => " (? is not known)",
        (false, true) => " (~ marks a default)",
        (false, false) => "",
    }
}
