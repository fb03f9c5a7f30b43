//! One file per rule: keys and coverage in, findings out. CONTRIBUTING.md shows how to add one.

mod blind_test;
mod inert_rely;
mod leftover_code;
mod outdated_macros;
mod unguarded_write;
mod unresolved_rely;
mod untested_foreign_key;
mod untested_key;

use rayon::prelude::*;

pub use blind_test::RULE as BLIND_TEST;
pub use leftover_code::RULE as LEFTOVER_CODE;

use crate::analysis::Analysis;
use crate::model::{Finding, Rule};

type Check = fn(&Analysis) -> Vec<Finding>;

/// A test compares this list with the files in this folder and the sections of `docs/rules.md`.
pub const RULES: &[(Rule, Check)] = &[
    (blind_test::RULE, blind_test::check),
    (untested_key::RULE, untested_key::check),
    (unguarded_write::RULE, unguarded_write::check),
    (untested_foreign_key::RULE, untested_foreign_key::check),
    (unresolved_rely::RULE, unresolved_rely::check),
    (outdated_macros::RULE, outdated_macros::check),
    (leftover_code::RULE, leftover_code::check),
    (inert_rely::RULE, inert_rely::check),
];

/// Every finding that is not ignored, in the order of the files.
pub fn findings(analysis: &Analysis) -> Vec<Finding> {
    let mut findings: Vec<_> = RULES.par_iter().flat_map(|(_, check)| check(analysis)).collect();
    findings.retain(|finding| !analysis.ignores(finding.node, finding.rule));
    findings.sort_by(|a, b| a.order().cmp(&b.order()));
    findings.dedup_by(|a, b| a.order() == b.order());
    findings
}
