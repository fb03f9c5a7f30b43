use crate::analysis::Analysis;
use crate::coverage::Protection;
use crate::dbt::key::Key;
use crate::keys::InertRely;
use crate::model::{Finding, Rule};

pub const RULE: Rule = Rule("inert-rely");

pub fn check(analysis: &Analysis) -> Vec<Finding> {
    let tested = analysis.protections.iter().filter(|found| !is_untested_narrowing(found));
    let narrowed = tested.filter_map(|found| narrowing(&found.key));
    let all = analysis.inert.iter().cloned().chain(narrowed);
    all.map(|inert| inert.finding(RULE).warning()).collect()
}

pub(super) fn is_untested_narrowing(protection: &Protection) -> bool {
    protection.key.narrowed.as_ref().is_some_and(|kept| !kept.is_empty())
        && !protection.is_narrowed_key_tested
}

/// The default materialization drops each key column that is not spelled exactly as under `columns`.
pub(super) fn narrowing(key: &Key) -> Option<InertRely> {
    let kept = key.narrowed.as_ref()?;
    let outcome = if kept.is_empty() {
        "invalid DDL".to_owned()
    } else {
        format!("the narrower key ({})", kept.join(", "))
    };
    Some(InertRely {
        node: key.node,
        location: key.location.clone(),
        subject: key.identity(),
        reason: format!(
            "without materialization V2, the {key} of `{}` is sent as {outcome}",
            key.node.label()
        ),
        remedy: "spell each key column exactly as under `columns`, or write the key as `type: custom`",
    })
}
