use crate::analysis::Analysis;
use crate::model::{Finding, Rule};

pub const RULE: Rule = Rule::UNRESOLVED_RELY;

pub fn check(analysis: &Analysis) -> Vec<Finding> {
    analysis.unresolved.iter().map(|unresolved| unresolved.finding(RULE)).collect()
}
