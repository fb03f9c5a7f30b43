use crate::analysis::Analysis;
use crate::coverage::{Guard, Protection};
use crate::dbt::manifest::Phase;
use crate::model::{Finding, Rule};

pub const RULE: Rule = Rule::UNGUARDED_WRITE;

pub fn check(analysis: &Analysis) -> Vec<Finding> {
    analysis.protections.iter().filter_map(finding).collect()
}

fn finding(Protection { key, guard, .. }: &Protection) -> Option<Finding> {
    let (note, action) = match guard {
        Guard::NotNeeded | Guard::InPlace => return None,
        Guard::Missing(Phase::Pre) => {
            ("no pre-hook checks the rows before they are written", "add the guard")
        }
        Guard::Missing(Phase::Post) => (
            "no check before this kind of write is exact, and no post-hook checks the table",
            "add the post-hook",
        ),
        Guard::OtherColumns(_) => ("its guard names other columns", "update the guard"),
        Guard::NotLast => {
            ("its guard runs before another pre-hook, which may change the table", "put the guard last")
        }
        Guard::Conditional => {
            ("its guard is not written as a literal that every target gets", "add a guard that always runs")
        }
        Guard::Untrusted => ("the guard's macros are missing or were edited", "restore them"),
    };
    let message = format!("a run can write a duplicate to the {key} of `{}`", key.node.label());
    let mut finding = Finding::at_key(RULE, key, message, &format!("run `dbt-rely-fix apply` to {action}"))
        .fixed_by_apply();
    finding.notes.push(note.to_owned());
    Some(finding)
}
