use crate::analysis::Analysis;
use crate::coverage::{Protection, Weakness};
use crate::databricks::verdict::Verdict;
use crate::generated;
use crate::model::{Finding, Rule};

/// How many of the tests that fall short a finding lists.
const NOTES: usize = 4;

pub const RULE: Rule = Rule::UNTESTED_KEY;

pub fn check(analysis: &Analysis) -> Vec<Finding> {
    let untested =
        analysis.protections.iter().filter(|found| !found.key.is_foreign() && found.safe_test().is_none());
    untested.map(|protection| finding(analysis, RULE, protection, "a duplicate")).collect()
}

pub(super) fn finding(analysis: &Analysis, rule: Rule, protection: &Protection, defect: &str) -> Finding {
    let (workspace, key) = (&analysis.workspace, &protection.key);
    let message = format!("no test would fail on {defect} in the {key} of `{}`", key.node.label());
    let help = match protection.will_be_covered() {
        true => "run `dbt-rely-fix apply` to make the key's test see duplicates",
        false => "run `dbt-rely-fix apply` to add a test that would",
    };
    let mut finding = Finding::at_key(rule, key, message, help).fixed_by_apply();
    let notes = protection.tests.iter().filter_map(|found| {
        let reason = match (&found.verdict, &found.after_apply) {
            (Verdict::Weak(_), _) | (_, Verdict::Weak(_)) => {
                format!("it {}", found.weakness?.explain(workspace, found.test))
            }
            (Verdict::Unknown(reason), _) => reason.clone(),
            _ => return None,
        };
        Some(format!("`{}` does not count: {reason}", found.test.name))
    });
    finding.notes.extend(notes.take(NOTES));
    let is_ours_left_out =
        protection.tests.iter().any(|test| test.is_ours && test.weakness == Some(Weakness::NOT_SELECTED));
    let obstacle = generated::test::obstacle(workspace, key).or(is_ours_left_out
        .then_some("the default selector leaves its test out, so add that test to the selector"));
    if let Some(obstacle) = obstacle.filter(|_| !protection.will_be_covered()) {
        finding.mark_manual(obstacle);
    }
    finding
}
