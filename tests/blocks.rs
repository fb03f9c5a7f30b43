//! How findings look to a person, whatever their number and length.

mod common;

use common::Project;
use dbt_rely_fix::model::{CatalogObject, File, Finding, Remedy, Role, Rule};
use dbt_rely_fix::report::{self, Colour, Report};
use proptest::prelude::*;

const RULES: [&str; 4] = ["blind-test", "untested-key", "unguarded-write", "inert-rely"];

fn file() -> &'static File {
    Box::leak(Box::new(File::new("m.yml".into(), "m.yml".into(), Role::Yaml, "name: m\nexpression: RELY\n")))
}

fn on_key(rule: &'static str, message: String, remedy: Remedy) -> Finding {
    let finding = Finding::new(Rule(rule), file().at(20..24), message, "do this by hand");
    Finding { node: "model.p.m", key: "the primary key (id) of `m`".into(), remedy, ..finding }
}

fn finding() -> impl Strategy<Value = Finding> {
    let words = || (1..90usize).prop_map(|number| vec!["wörd"; number].join(" "));
    let remedy = prop::sample::select(vec![Remedy::Apply, Remedy::ApplyBeside, Remedy::Manual]);
    (prop::sample::select(RULES.to_vec()), words(), prop::collection::vec(words(), 0..5), words(), remedy)
        .prop_map(|(rule, message, notes, help, remedy)| Finding {
            notes,
            help,
            ..on_key(rule, message, remedy)
        })
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_key_has_one_block_of_16_lines_that_names_each_rule(findings in prop::collection::vec(finding(), 1..12)) {
        let text = report::text::findings(&findings, Colour::Off);
        prop_assert!(text.lines().count() <= 16 && text.matches("-->").count() == 1, "{text}");
        prop_assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
        prop_assert!(findings.iter().all(|finding| text.contains(finding.rule.name())), "{text}");
        prop_assert!(text.contains("help: "), "{text}");
    }
}

#[test]
fn what_the_user_must_fix_keeps_its_place_in_a_full_block() {
    let blind = |number| Finding {
        notes: vec!["the reason".into(), format!("test {number} is here")],
        ..on_key("blind-test", format!("test {number} is blind"), Remedy::ApplyBeside)
    };
    let mut findings: Vec<_> = (1..6).map(blind).collect();
    findings.push(on_key("untested-key", "no test for the primary key (id) of `m`".into(), Remedy::Apply));
    insta::assert_snapshot!(report::text::findings(&findings, Colour::Off));
}

#[test]
fn every_key_of_an_awkward_project_has_one_block() {
    let project = Project::awkward("1.12");
    let text = project.run(&["check"]).exits(1).stdout;
    assert_eq!(text.split("\n\n").find(|block| block.lines().count() > 15), None);
    let json = project.run(&["check", "--format", "json"]).json();
    let findings = json["findings"].as_array().unwrap();
    assert!(text.matches(" --> ").count() < findings.len());

    let concise = project.run(&["check", "--format", "concise"]).exits(1).stdout;
    assert_eq!(concise.split("\n\n").next().unwrap().lines().count(), findings.len());
    let mut lines: Vec<_> = findings.iter().map(|it| format!("{} {}", it["file"], it["line"])).collect();
    lines.sort();
    lines.dedup();
    assert_eq!(project.run(&["check", "--format", "github"]).stdout.lines().count(), lines.len());
}

#[test]
fn the_files_that_one_apply_upgrades_are_one_block() {
    let old = Finding::new(Rule("outdated-macros"), file().at(0..4), "a file is old".into(), "upgrade it");
    let edited = Finding { message: "a file was edited".into(), ..old.clone() };
    let old = old.fixed_by_apply();
    assert!(report::text::findings([&old], Colour::Off).contains("a file is old"));
    let text = report::text::findings([&old, &edited, &old, &old], Colour::Off);
    assert_eq!(text.matches("-->").count(), 2);
    assert!(text.contains("3 generated files are") && text.contains("a file was edited"), "{text}");
}

#[test]
fn findings_on_no_node_and_no_line_stay_apart() {
    let finding = |name: &str| Finding {
        in_catalog: Some(CatalogObject { name: name.into(), constraint: None }),
        lines: vec![format!("alter table {name} drop primary key")],
        ..Finding::new(Rule("blind-test"), file().at(0..0), format!("{name} is wrong"), "run this:")
    };
    let report = Report::new("audit", vec![finding("c.s.a"), finding("c.s.b")]);
    let text = report::text::findings(report.new_findings(), Colour::Off);
    let others = [report::concise::findings(&report, Colour::Off), report::github::findings(&report)];
    insta::assert_snapshot!(text + &others.concat() + &report::junit::findings(&report));
}
