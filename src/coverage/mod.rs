//! How each key is protected: which macro its tests run, what their SQL can see, and its guard.

pub mod guard;
mod judge;
mod known;
pub mod overrides;
mod row_changes;
pub mod strictness;
mod trust;
mod views;
pub mod write;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub use guard::Guard;
pub use judge::Judge;
pub use strictness::Weakness;
pub use trust::Trust;
pub use write::Write;

use crate::databricks::verdict::Verdict;
use crate::dbt::default_selector::DefaultSelector;
use crate::dbt::key::Key;
use crate::dbt::manifest::{Manifest, Node};
use crate::verbose::verbose;

pub struct Protection {
    pub key: Key,
    /// The tests that may check the key, safe or not.
    pub tests: Vec<KeyTest>,
    /// The same for all primary and unique keys of a node.
    pub write: Write,
    pub guard: Guard,
    /// The default materialization drops some of the key's columns, and a test covers those that are left.
    pub is_narrowed_key_tested: bool,
    pub is_narrowed_key_tested_after_apply: bool,
}

pub struct KeyTest {
    pub test: &'static Node,
    pub verdict: Verdict,
    /// The verdict once the overrides are in place.
    pub after_apply: Verdict,
    /// Why it can pass although its SQL finds a bad row.
    pub weakness: Option<Weakness>,
    pub is_ours: bool,
}

impl Protection {
    pub fn safe_test(&self) -> Option<&'static Node> {
        self.tests.iter().find(|test| test.verdict == Verdict::Safe).map(|test| test.test)
    }

    /// Will a test that the user wrote cover the key once the overrides are in place?
    pub fn will_be_covered(&self) -> bool {
        self.tests.iter().any(|test| test.after_apply == Verdict::Safe && !test.is_ours)
    }
}

pub fn assess(judge: &Judge, keys: Vec<Key>) -> Vec<Protection> {
    let workspace = judge.workspace;
    let by_node = || keys.par_chunk_by(|a, b| a.node == b.node);
    let tests: FxHashMap<_, _> =
        by_node().map(|keys| (keys[0].node.id.0, tests_reading(workspace.manifest, keys[0].node))).collect();
    let distinct: FxHashMap<_, _> = tests.values().flatten().map(|test| (test.id.0, *test)).collect();
    let readings: FxHashMap<_, _> =
        distinct.into_par_iter().filter_map(|(id, test)| Some((id, judge.read(test)?))).collect();
    let selector = DefaultSelector::new(workspace);
    let guards: Vec<_> = by_node().flat_map_iter(|keys| guards_of_node(judge, keys)).collect();
    let protection = |(key, (write, guard)): (Key, (Write, Guard))| {
        let tests = &tests[key.node.id.0];
        let readings = || tests.iter().filter_map(|test| Some((*test, readings.get(test.id.0)?)));
        let judged = readings().filter_map(|(test, reading)| {
            let weakness = reading
                .weakness
                .or_else(|| selector.leaves_out(test, &key).then_some(Weakness::NOT_SELECTED));
            let [verdict, after_apply] = reading.verdicts(&key, weakness);
            verbose!("test {} is {verdict:?} for the {key} of {}", test.name, key.node.id);
            let is_related = verdict != Verdict::Unrelated || after_apply != Verdict::Unrelated;
            is_related.then_some(KeyTest { test, verdict, after_apply, weakness, is_ours: reading.is_ours })
        });
        let narrowed = key.narrowed.clone().map(|columns| Key { columns, ..key.clone() });
        let is_narrowed_tested = |when: usize| {
            narrowed.iter().any(|key| {
                readings().any(|(_, test)| test.verdicts(key, test.weakness)[when] == Verdict::Safe)
            })
        };
        let [is_narrowed_key_tested, is_narrowed_key_tested_after_apply] = [0, 1].map(is_narrowed_tested);
        verbose!("the guard is {guard:?} for the {key} of {}", key.node.id);
        let tests = judged.collect();
        Protection { key, tests, write, guard, is_narrowed_key_tested, is_narrowed_key_tested_after_apply }
    };
    keys.into_par_iter().zip(guards).map(protection).collect()
}

/// For each key of one node, the checks that its write needs and whether they are in place.
fn guards_of_node(judge: &Judge, keys: &[Key]) -> Vec<(Write, Guard)> {
    let node = keys[0].node;
    let unique: Vec<_> = keys.iter().filter(|key| !key.is_foreign()).collect();
    let write = Write::of(judge, node, &unique);
    // One hook usually names all keys, and is then read once.
    let of_all = guard::assess(judge, node, &unique, &write);
    let of_key = |key: &Key| match of_all {
        _ if key.is_foreign() => (Write::default(), Guard::NotNeeded),
        Guard::OtherColumns(_) | Guard::NotLast(_) | Guard::Conditional => {
            (write.clone(), guard::assess(judge, node, &[key], &write))
        }
        _ => (write.clone(), of_all),
    };
    keys.iter().map(of_key).collect()
}

/// The node, and the views and ephemeral models through which a query can read it.
pub fn with_views_over(manifest: &'static Manifest, node: &'static Node) -> Vec<&'static Node> {
    let (mut found, mut seen, mut next) = (vec![node], FxHashSet::default(), 0);
    while let Some(&node) = found.get(next) {
        found.extend(manifest.children(node).filter(|child| {
            !child.is_test() && child.is_see_through() && child.is_enabled() && seen.insert(child.id.0)
        }));
        next += 1;
    }
    found
}

fn tests_reading(manifest: &'static Manifest, node: &'static Node) -> Vec<&'static Node> {
    let children = with_views_over(manifest, node).into_iter().flat_map(|node| manifest.children(node));
    let mut tests: Vec<_> = children.filter(|child| child.is_test() && child.is_enabled()).collect();
    tests.sort_by_key(|test| test.id.0);
    tests.dedup();
    tests
}

#[cfg(test)]
mod tests;
