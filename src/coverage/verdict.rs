//! What a test's SQL does, and what that means for one key: safe, blind or unknown.

use super::relation::{Proof, Table, Value};
use crate::keys::Key;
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

/// What a test's SQL does, whichever the key.
#[derive(Clone, Default)]
pub struct Shape {
    pub proofs: Vec<Proof>,
    pub groupings: Vec<Vec<Value>>,
    /// Why there may be more to it.
    pub doubt: Option<String>,
}

impl Shape {
    pub fn unknown(doubt: impl Into<String>) -> Self {
        Self { doubt: Some(doubt.into()), ..Self::default() }
    }
}

#[derive(Default)]
pub struct Reading {
    pub shape: Shape,
    /// If an override will change it.
    pub after_apply: Option<Shape>,
    pub weakness: Option<&'static str>,
    pub is_ours: bool,
}

impl Reading {
    /// Now, and once the overrides are in place.
    pub fn verdicts(&self, key: &Key) -> [Verdict; 2] {
        [&self.shape, self.after_apply.as_ref().unwrap_or(&self.shape)].map(|shape| {
            if shape.proofs.iter().any(|proof| proves(proof, key)) {
                self.weakness.map_or(Verdict::Safe, Verdict::Weak)
            } else if !key.is_foreign() && shape.groupings.iter().any(|values| holds_key(values, key)) {
                Verdict::Blind
            } else {
                shape.doubt.clone().map_or(Verdict::Unrelated, Verdict::Unknown)
            }
        })
    }
}

fn holds_key(values: &[Value], key: &Key) -> bool {
    let is_it = |value: &Value, column| matches!(value, Value::Column(table, name) | Value::Shifted(table, name) if *table == key.node && same_name(name, column));
    key.columns.iter().all(|column| values.iter().any(|value| is_it(value, column)))
}

/// Rows that agree on a key agree on any part of it, and a key with a NULL promises nothing.
fn proves(proof: &Proof, key: &Key) -> bool {
    match (proof, &key.parent) {
        (Proof::Duplicates { table, partition, not_null }, None) => {
            *table == key.node && all_within(partition, &key.columns) && all_within(not_null, &key.columns)
        }
        (Proof::Orphans { child, parent, pairs, not_null }, Some(wanted)) => {
            let is_parent = match parent {
                Table::Node(node) => wanted.node == Some(*node),
                Table::Named(name) => {
                    let mut parts = key.node.in_full(name).zip(key.node.in_full(&wanted.name));
                    wanted.node.is_none() && parts.all(|(a, b)| same_name(a, b))
                }
            };
            let is_paired = |(own, theirs): (&String, &String)| {
                pairs.iter().any(|pair| same_name(&pair.0, own) && same_name(&pair.1, theirs))
            };
            *child == key.node
                && is_parent
                && all_within(not_null, &key.columns)
                && key.columns.iter().zip(&wanted.columns).all(is_paired)
        }
        _ => false,
    }
}
