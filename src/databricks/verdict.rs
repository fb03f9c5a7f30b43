//! What a query does, and what that means for one key: safe, blind or unknown.

use super::relation::{ParentTable, Proof, Value};
use crate::model::{Key, Named};
use crate::text::{all_within, same_name};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Safe,
    /// Its SQL would find the first bad row, but the test need not fail on it.
    Weak(&'static str),
    Blind,
    Unknown(String),
    Unrelated,
}

/// What a query does, whichever the key.
#[derive(Clone, Default)]
pub struct QueryFacts {
    /// The defects that it is sure to find.
    pub proofs: Vec<Proof>,
    /// RELY blinds a count by a key.
    pub groupings: Vec<Grouping>,
    /// Why the query is not fully understood, if it is not.
    pub unknown_because: Option<String>,
}

/// A count of rows by some values.
#[derive(Clone)]
pub struct Grouping {
    pub by: Vec<Value>,
    pub joined_on: Vec<Value>,
}

impl Grouping {
    /// After a join on the key, a count by it is of the other table's rows, such as the orders of each customer.
    fn counts_copies_of(&self, key: &Key<impl Named>) -> bool {
        holds_key(&self.by, key) && !holds_key(&self.joined_on, key)
    }
}

impl QueryFacts {
    pub fn unknown(unknown_because: impl Into<String>) -> Self {
        Self { unknown_because: Some(unknown_because.into()), ..Self::default() }
    }

    pub fn verdict(&self, key: &Key<impl Named>) -> Verdict {
        if self.proofs.iter().any(|proof| proves(proof, key)) {
            Verdict::Safe
        } else if !key.is_foreign() && self.groupings.iter().any(|grouping| grouping.counts_copies_of(key)) {
            Verdict::Blind
        } else {
            self.unknown_because.clone().map_or(Verdict::Unrelated, Verdict::Unknown)
        }
    }
}

fn holds_key(values: &[Value], key: &Key<impl Named>) -> bool {
    let is_it = |value: &Value, column| matches!(value, Value::Column(table, name) | Value::Shifted(table, name) if table.id == key.node.id() && same_name(name, column));
    key.columns.iter().all(|column| values.iter().any(|value| is_it(value, column)))
}

/// Rows that agree on a key agree on any part of it, and a key with a NULL promises nothing.
fn proves(proof: &Proof, key: &Key<impl Named>) -> bool {
    match (proof, &key.parent) {
        (Proof::Duplicates { table, partition, not_null }, None) => {
            table.id == key.node.id()
                && all_within(partition, &key.columns)
                && all_within(not_null, &key.columns)
        }
        (Proof::Orphans { child, parent, pairs, not_null }, Some(wanted)) => {
            let is_parent = match parent {
                ParentTable::Known(table) => wanted.node.map(Named::id) == Some(table.id),
                ParentTable::Named(name) => {
                    let mut parts = in_full(name, key.node).zip(in_full(&wanted.name, key.node));
                    wanted.node.is_none() && parts.all(|(a, b)| same_name(a, b))
                }
            };
            let is_paired = |(own, theirs): (&String, &String)| {
                pairs.iter().any(|pair| same_name(&pair.0, own) && same_name(&pair.1, theirs))
            };
            child.id == key.node.id()
                && is_parent
                && all_within(not_null, &key.columns)
                && key.columns.iter().zip(&wanted.columns).all(is_paired)
        }
        _ => false,
    }
}

/// Completes a name such as `orders` with the catalog and schema of `near`.
fn in_full(name: &[String], near: impl Named) -> impl Iterator<Item = &str> {
    let implied = near.full_name().into_iter().take(3usize.saturating_sub(name.len()));
    implied.chain(name.iter().map(String::as_str))
}
