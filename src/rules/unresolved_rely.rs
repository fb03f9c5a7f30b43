use super::inert_rely;
use crate::analysis::Analysis;
use crate::model::{Finding, Remedy, Rule};

pub const RULE: Rule = Rule::UNRESOLVED_RELY;

pub fn check(analysis: &Analysis) -> Vec<Finding> {
    // The table gets a narrower key than the one declared, and nothing tests that one.
    let untested = analysis.protections.iter().filter(|found| inert_rely::is_untested_narrowing(found));
    let narrowed = untested.filter_map(|found| {
        let remedy =
            if found.is_narrowed_key_tested_after_apply { Remedy::ApplyBeside } else { Remedy::Manual };
        Some(Finding { remedy, ..inert_rely::narrowing(&found.key)?.finding(RULE) })
    });
    analysis.unresolved.iter().map(|unresolved| unresolved.finding(RULE)).chain(narrowed).collect()
}
