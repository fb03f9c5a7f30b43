use super::untested_key;
use crate::analysis::Analysis;
use crate::model::{Finding, Rule};

pub const RULE: Rule = Rule::UNTESTED_FOREIGN_KEY;

pub fn check(analysis: &Analysis) -> Vec<Finding> {
    let untested =
        analysis.protections.iter().filter(|found| found.key.is_foreign() && found.safe_test().is_none());
    untested.map(|protection| untested_key::finding(analysis, RULE, protection, "an orphan")).collect()
}
