use super::{Finding, Remedy, Rule, Severity, inert_rely};
use crate::analysis::Analysis;

pub fn check(analysis: &Analysis) -> Vec<Finding> {
    let doubts = analysis
        .unresolved
        .iter()
        .map(|doubt| Finding::of_doubt(Rule::UnresolvedRely, Severity::Error, doubt));
    // The table gets a narrower key than the one declared, and nothing tests that one.
    let narrowed = analysis
        .protections
        .iter()
        .filter(|found| inert_rely::is_untested_narrowing(found))
        .filter_map(|found| {
            let finding =
                Finding::of_doubt(Rule::UnresolvedRely, Severity::Error, &inert_rely::narrowing(&found.key)?);
            Some(Finding {
                remedy: if found.is_narrowed_key_tested_after_apply {
                    Remedy::ApplyBeside
                } else {
                    Remedy::Person
                },
                ..finding
            })
        });
    doubts.chain(narrowed).collect()
}
