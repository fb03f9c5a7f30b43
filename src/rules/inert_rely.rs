use crate::analysis::Analysis;
use crate::model::{Finding, Rule};

pub const RULE: Rule = Rule("inert-rely");

pub fn check(analysis: &Analysis) -> Vec<Finding> {
    let warnings = analysis.inert.iter().map(|inert| inert.finding(RULE).warning());
    warnings.chain(analysis.invalid.iter().map(|invalid| invalid.finding(RULE))).collect()
}
