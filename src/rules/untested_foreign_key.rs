use super::{Finding, Rule, untested_key};
use crate::analysis::Analysis;

pub fn check(analysis: &Analysis) -> Vec<Finding> {
    let untested =
        analysis.protections.iter().filter(|found| found.key.is_foreign() && found.safe_test().is_none());
    untested
        .map(|protection| untested_key::finding(analysis, Rule::UntestedForeignKey, protection, "an orphan"))
        .collect()
}
