use crate::analysis::Analysis;
use crate::coverage::guard::SKIP;
use crate::coverage::{Guard, Protection};
use crate::dbt::manifest::Phase;
use crate::model::{Finding, Rule};

pub const RULE: Rule = Rule::UNGUARDED_WRITE;

pub fn check(analysis: &Analysis) -> Vec<Finding> {
    analysis.protections.iter().filter_map(finding).collect()
}

fn finding(protection: &Protection) -> Option<Finding> {
    let Protection { key, guard, .. } = protection;
    let label = key.node.label();
    let with = |note: &str, help: &str| {
        let message = format!("a run can write a duplicate to the {key} of `{label}`");
        Finding { notes: vec![note.to_owned()], ..Finding::at_key(RULE, key, message, help) }
    };
    let (note, action) = match guard {
        Guard::NotNeeded | Guard::InPlace => return None,
        Guard::RefreshesAlone => return Some(refreshes_alone(protection)),
        Guard::Skipped => {
            let note = format!("`{SKIP}` in the project's `vars` turns its checks off in every run");
            let help = format!("remove `{SKIP}` from the project, and pass it with `--vars` for one run");
            return Some(with(&note, &help));
        }
        Guard::Missing(Phase::Pre) => {
            ("no pre-hook checks the rows before they are written", "add the guard")
        }
        Guard::Missing(Phase::Post) => (
            "no check before this kind of write is exact, and no post-hook checks the table",
            "add the post-hook",
        ),
        Guard::OtherColumns(_) => ("its guard names other columns", "update the guard"),
        Guard::NotLast(Phase::Pre) => {
            ("its guard runs before another pre-hook, which may change the table", "put the guard last")
        }
        Guard::NotLast(Phase::Post) => {
            ("its table check runs before a post-hook that may change rows", "put the check last")
        }
        Guard::Conditional => {
            ("its guard is not written as a literal that every target gets", "add a guard that always runs")
        }
        Guard::Untrusted => ("the guard's macros are missing or were edited", "restore them"),
    };
    Some(with(note, &format!("run `dbt-rely-fix apply` to {action}")).fixed_by_apply())
}

/// Only a warning, since no hook could do better.
fn refreshes_alone(protection: &Protection) -> Finding {
    let (key, label) = (&protection.key, protection.key.node.label());
    let message = format!("a refresh can put a duplicate into the {key} of `{label}` with no hook running");
    let test = protection.safe_test().map_or("a test".to_owned(), |test| format!("the test `{}`", test.name));
    let help = format!("run `dbt test --select {label}` after each refresh");
    Finding {
        notes: vec![format!(
            "the table check runs only when dbt itself refreshes it, so only {test} covers it"
        )],
        ..Finding::at_key(RULE, key, message, &help).warning()
    }
}
