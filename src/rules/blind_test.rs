use crate::analysis::Analysis;
use crate::coverage::{KeyTest, Protection};
use crate::databricks::verdict::Verdict;
use crate::generated;
use crate::model::{Finding, Remedy, Rule, Severity};

pub const RULE: Rule = Rule("blind-test");

pub fn check(analysis: &Analysis) -> Vec<Finding> {
    let mut findings = Vec::new();
    for protection in &analysis.protections {
        let blind = protection.tests.iter().filter(|test| test.verdict == Verdict::Blind);
        findings.extend(blind.map(|test| finding(analysis, protection, test)));
    }
    findings
}

fn finding(analysis: &Analysis, protection: &Protection, blind: &KeyTest) -> Finding {
    let KeyTest { test, after_apply, .. } = blind;
    let (workspace, key) = (&analysis.workspace, &protection.key);
    let message = format!("`{}` passes even if `{}` has duplicates", test.name, key.node.label());
    let help = "run `dbt-rely-fix apply` to make the test count with a window";
    let mut finding = Finding::at_key(RULE, key, message, help).fixed_by_apply();
    // A generic test's name and id change with its arguments, and its id with its config too.
    finding.subject += &format!(" {}.{}", test.package_name, test.name);
    let written = workspace.test_entries(test).into_iter().next();
    let place = written.map_or_else(|| workspace.file_location(test), |written| written.location);
    finding.notes.push(format!(
        "the test counts rows per ({}), and under RELY the optimizer takes each count to be 1",
        key.columns.join(", ")
    ));
    finding.notes.push(format!("the test is at {place}"));
    if let Some(weakness) = blind.weakness {
        finding.notes.push(format!("it also {}", weakness.explain(workspace, test)));
    }
    if *after_apply == Verdict::Blind {
        let rewrite = "rewrite the test with `count(*) over (partition by ...)`, or remove it";
        let will_be_covered = protection.will_be_covered()
            || (!analysis.ignores(&key.node.id, Rule::UNTESTED_KEY)
                && generated::test::obstacle(workspace, key).is_none());
        (finding.severity, finding.remedy, finding.help) = match protection.safe_test() {
            Some(safe) => {
                (Severity::Warning, Remedy::Manual, format!("`{}` covers the key; {rewrite}", safe.name))
            }
            None if will_be_covered => (
                Severity::Error,
                Remedy::ApplyBeside,
                format!("run `dbt-rely-fix apply` to put a safe test beside it, then {rewrite}"),
            ),
            None => (Severity::Error, Remedy::Manual, rewrite.to_owned()),
        };
    }
    finding
}
