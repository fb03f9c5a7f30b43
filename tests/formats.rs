//! The formats of `check` and `diff`, and `check --state`.

mod common;

use std::collections::BTreeSet;

use common::{MANIFEST, Project, Run};
use insta::assert_snapshot;
use serde_json::{Value, json};

const FORMATS: [&str; 8] = ["text", "concise", "json", "sarif", "github", "gitlab", "junit", "markdown"];
const YAML: &str = "models/marts/_marts.yml";
const ORDERS: &str = "model.shop.orders";

fn check(project: &Project, format: &str) -> Run {
    project.run(&["check", "--format", format])
}

fn field(items: &Value, pointer: &str) -> Vec<String> {
    let text = |item: &Value| item.pointer(pointer).unwrap().as_str().unwrap().to_owned();
    items.as_array().unwrap().iter().map(text).collect()
}

/// Saves an edited copy of the manifest as `old/manifest.json`.
fn save_state(project: &Project, edit: impl FnOnce(&mut Value)) {
    let mut manifest = serde_json::from_str(&project.read(MANIFEST)).unwrap();
    edit(&mut manifest);
    project.write("old/manifest.json", manifest.to_string());
}

fn check_since(project: &Project, format: &str) -> Run {
    project.run(&["check", "--state", "old", "--format", format])
}

/// Gives `orders` more constraints, in the YAML and in the manifest.
fn add_custom_constraints(project: &Project, expressions: &[&str]) {
    let constraints =
        expressions.iter().map(|expression| json!({"type": "custom", "expression": expression}));
    let lines: String = constraints.clone().map(|constraint| format!("      - {constraint}\n")).collect();
    let anchor = "        expression: RELY\n    columns:\n";
    project.replace(YAML, anchor, &anchor.replace("    columns", &format!("{lines}    columns")));
    project.edit_manifest(|manifest| {
        manifest["nodes"][ORDERS]["constraints"].as_array_mut().unwrap().extend(constraints);
    });
}

#[test]
fn each_format_points_at_rely_from_the_repository_root() {
    let project = Project::sample_in("analytics/shop");
    for format in ["concise", "github", "gitlab", "junit", "markdown"] {
        assert_snapshot!(format, project.run(&["check", "-s", "orders", "--format", format]).exits(1).stdout);
    }
    let sarif = check(&project, "sarif").exits(1).json();
    let place = &sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "analytics/shop/models/marts/_marts.yml");
    assert_eq!(place["region"], json!({"startLine": 12, "endLine": 12, "startColumn": 25, "endColumn": 29}));
    assert_eq!(&project.read(YAML).lines().nth(11).unwrap()[24..28], "RELY");
}

#[test]
fn each_format_passes_where_there_is_no_finding() {
    let project = Project::sample();
    let all = FORMATS.map(|format| {
        let run = project.run(&["check", "-s", "orders_norely", "--format", format]).exits(0);
        let shown =
            if format == "sarif" { run.json()["runs"][0]["results"].to_string() + "\n" } else { run.stdout };
        format!("--- {format}\n{shown}")
    });
    assert_snapshot!("no_finding", all.concat());
}

#[test]
fn fingerprints_are_distinct_and_stay_when_lines_move() {
    let project = Project::sample();
    add_custom_constraints(&project, &["first RELY", "second RELY"]);
    let fingerprints = || field(&check(&project, "json").json()["findings"], "/fingerprint");
    let before = fingerprints();
    assert_eq!((before.len(), BTreeSet::from_iter(&before).len()), (8, 8));

    project.replace(YAML, "version: 2\n", "# Moved.\n\nversion: 2\n");
    assert_eq!(fingerprints(), before);
    assert_eq!(field(&check(&project, "gitlab").json(), "/fingerprint"), before);
    let results = &check(&project, "sarif").json()["runs"][0]["results"];
    assert_eq!(field(results, "/partialFingerprints/primaryLocationLineHash"), before);
}

#[test]
fn terminal_output_fits_80_columns() {
    let project = Project::awkward("1.12");
    for arguments in [&["check"][..], &["diff", "--stat"], &["explain"]] {
        let text = project.run(arguments).stdout;
        assert!(text.lines().count() > 5);
        assert_eq!(text.lines().find(|line| line.chars().count() > 80), None);
    }
}

#[test]
fn stat_counts_as_git_does() {
    let project = Project::awkward("1.12");
    project.write("all.patch", project.run(&["diff"]).stdout);
    let numstat = project.git(&["apply", "--numstat", "all.patch"]);
    let total =
        |line: &str| line.split('\t').take(2).map(|lines| lines.parse::<usize>().unwrap()).sum::<usize>();
    let stat = project.run(&["diff", "--stat", "--exit-code"]).exits(1).stdout;
    let ours =
        stat.lines().filter_map(|line| line.split_once('|')?.1.split_whitespace().next()?.parse().ok());
    assert_eq!(ours.collect::<Vec<usize>>(), numstat.lines().map(total).collect::<Vec<_>>());

    project.run(&["apply"]).works();
    assert_eq!(project.run(&["diff", "--stat", "--exit-code"]).exits(0).stdout, "");
}

#[test]
fn the_review_comment_explains_and_holds_the_whole_patch() {
    let project = Project::sample();
    add_custom_constraints(&project, &["odd RELY"]);
    let comment = project.run(&["diff", "--format", "markdown"]).exits(0).stdout;
    assert_snapshot!("review", comment.split("<summary>Generated").next().unwrap());
    let patch = project.run(&["diff"]).stdout;
    assert!(patch.split("diff --git ").all(|file| comment.contains(file)));
    assert!(!comment.contains("Left out"));

    project.run(&["apply"]).exits(1);
    let comment = project.run(&["diff", "--format", "markdown"]).exits(0).stdout;
    assert!(comment.contains("nothing to change") && comment.contains("Still to fix by hand: 1 error"));
}

#[test]
fn markdown_fits_a_comment_and_counts_what_it_leaves_out() {
    let (project, models) = (Project::sample(), 800);
    let (yaml, sql) = (project.read(YAML), project.read("models/marts/customers.sql"));
    let entry = &yaml[yaml.find("  - name: customers").unwrap()..yaml.find("  - name: orders").unwrap()];
    let mut entries = String::new();
    project.edit_manifest(|manifest| {
        let node = manifest["nodes"]["model.shop.customers"].to_string();
        for name in (0..models).map(|number| format!("model_{number}")) {
            let copy = node.replace("customers", &name).replace(&format!("stg_{name}"), "stg_customers");
            manifest["nodes"][format!("model.shop.{name}")] = serde_json::from_str(&copy).unwrap();
            project.write(&format!("models/marts/{name}.sql"), &sql);
            entries += &entry.replace("customers", &name).replace("        data_tests: [unique]\n", "");
        }
    });
    project.write(YAML, yaml.clone() + &entries);
    let says = |text: &str, words: String| assert!(text.contains(&words), "{words} not in {text}");

    let summary = check(&project, "markdown").exits(1).stdout;
    says(&summary, format!("space: {} findings.", 2 * models + 6 - summary.matches("| **error**").count()));
    let comment = project.run(&["diff", "--format", "markdown"]).exits(0).stdout;
    let files = |text: &str| text.matches("diff --git ").count();
    says(&comment, format!("space: {} keys.", models + 2 - comment.matches("| primary key").count()));
    assert!(comment.matches("| primary key").count() > 500);
    says(&comment, format!("changes to {} files.", files(&project.run(&["diff"]).stdout) - files(&comment)));
    says(&comment, format!("A second query on each run: {} models.", models + 2));
    let decision = comment.split("### Why").next().unwrap();
    assert!((0..models).all(|number| decision.contains(&format!("`model_{number}`"))));
    assert!(decision.contains("`model_1`, `model_10`, `model_100`, `model_101`"));
    assert!([summary, comment].iter().all(|text| (50_000..65_536).contains(&text.len())));
}

#[test]
fn old_findings_pass_but_are_never_called_protected() {
    let project = Project::sample();
    save_state(&project, |_| {});
    for format in FORMATS.into_iter().filter(|format| *format != "json") {
        let run = check_since(&project, format).exits(0);
        let said = run.stdout + &run.stderr;
        assert!(said.contains("Still open from before this change: 6 errors."), "{said}");
        assert!(!said.contains("are protected") && !said.contains("::error") && !said.contains("<failure"));
    }
    let report = check_since(&project, "json").exits(0).json();
    assert_eq!((&report["findings"], field(&report["old_findings"], "/rule").len()), (&json!([]), 6));
    for format in ["sarif", "gitlab"] {
        assert_eq!(check_since(&project, format).stdout, check(&project, format).stdout);
    }
}

#[test]
fn a_model_that_gains_rely_is_new() {
    let project = Project::sample();
    save_state(&project, |old| old["nodes"][ORDERS]["constraints"][0]["expression"] = "NORELY".into());
    assert_eq!(field(&check_since(&project, "json").exits(1).json()["findings"], "/node"), [ORDERS; 3]);
    assert!(check_since(&project, "text").stdout.ends_with(
        "Found 3 new errors. Run `dbt-rely-fix apply` to fix the errors.\n\
         Still open from before this change: 3 errors.\n"
    ));
}

#[test]
fn a_selected_model_need_not_be_in_the_old_manifest() {
    let project = Project::sample();
    save_state(&project, |old| old["nodes"].as_object_mut().unwrap().retain(|id, _| !id.contains("orders")));
    project.run(&["check", "--state", "old/manifest.json", "-s", "orders"]).exits(1);
    project.run(&["check", "--state", "old/manifest.json", "-s", "customers"]).exits(0);
}

#[test]
fn a_guard_whose_macros_the_old_manifest_cannot_vouch_for_counts_as_lost() {
    let project = Project::sample();
    let hook = json!([{"sql": "{{ rely_fix_guard([['order_id']]) }}"}]);
    save_state(&project, |old| old["nodes"][ORDERS]["config"]["pre-hook"] = hook);
    assert_eq!(
        field(&check_since(&project, "json").exits(1).json()["findings"], "/rule"),
        ["unguarded-write"]
    );
}

#[test]
fn a_change_to_unresolved_code_is_new() {
    let project = Project::sample();
    add_custom_constraints(&project, &["odd RELY"]);
    save_state(&project, |_| {});
    check_since(&project, "text").exits(0);
    save_state(&project, |old| old["nodes"][ORDERS]["constraints"][1]["expression"] = "other RELY".into());
    assert_eq!(
        field(&check_since(&project, "json").exits(1).json()["findings"], "/rule"),
        ["unresolved-rely"]
    );
}

#[test]
fn only_what_a_manifest_cannot_show_is_new_in_an_unchanged_project() {
    for dbt in ["1.8", "1.10", "1.12"] {
        let project = Project::awkward(dbt);
        save_state(&project, |_| {});
        let nodes = BTreeSet::from_iter(field(&check_since(&project, "json").json()["findings"], "/node"));
        let in_yaml_only = ["pk_from_env_var", "pk_prod_only", "pk_unknown_rely_key"];
        assert_eq!(nodes, in_yaml_only.map(|name| format!("model.awkward.{name}")).into(), "dbt {dbt}");
    }
}

#[test]
fn a_state_that_cannot_be_compared_is_refused() {
    let project = Project::sample();
    check_since(&project, "text").refuses(&["--state", "no manifest at old"]);
    project.run(&["check", "--state", "target"]).refuses(&["the project's own manifest"]);
    project.write("old/manifest.json", "{");
    check_since(&project, "sarif").refuses(&["--state", "not a usable dbt manifest"]);
    save_state(&project, |old| old["metadata"]["adapter_type"] = "duckdb".into());
    check_since(&project, "text").refuses(&["--state", "`duckdb` adapter"]);
}

#[test]
fn the_checked_manifest_is_no_state_by_any_name() {
    let project = Project::sample();
    project.write("a=b/manifest.json", project.read(MANIFEST));
    for naming in [
        &["--manifest", "./a=b/manifest.json"][..],
        &["--parse", "--", "--target-path", "a=b"],
        &["--parse", "--", "--target-path=a=b"],
        &["--parse", "--", "--target-path", "target", "--target-path", "a=b"],
        &["--parse", "--manifest", MANIFEST, "--", "--target-path", "a=b"],
    ] {
        // With no dbt on PATH: the refusal comes before the parse that would overwrite the old manifest.
        let mut check = project.command(&["check", "--state", "a=b"]);
        common::run(check.args(naming).env("PATH", "")).refuses(&["the project's own manifest"]);
    }
}

/// Runs `verify` with a `dbt` on whose compute each test catches its defect. It keeps the scratch project in `ran`.
#[cfg(unix)]
fn verify_on_a_stub(project: &Project, selected: &str) -> Run {
    use std::os::unix::fs::PermissionsExt;

    let counts = ["built_in", "unique", "orphans"].map(|id| json!([format!("check_{id}"), "count", [["1"]]]));
    let planted = ["target", "description", "dropped"].map(|topic| json!(["plant", topic, []]));
    let event = |fact: &Value| json!({"info": {"msg": format!("dbt-rely-fix-fact {fact}")}}).to_string();
    project.write("stub/log", counts.iter().chain(&planted).map(event).collect::<Vec<_>>().join("\n"));
    let script = r#"#!/bin/sh
        command=$1
        for output; do :; done
        mkdir -p "$output"
        [ "$command" = parse ] && exec cp target/manifest.json "$output"
        echo '{}' >"$output/run_results.json"
        cp -R "$output/.." ran
        cat stub/log"#;
    project.write("stub/dbt", script);
    std::fs::set_permissions(project.path("stub/dbt"), std::fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", project.path("stub").display(), std::env::var("PATH").unwrap());
    common::run(project.command(&["verify", "--format", "json", "-s", selected]).env("PATH", path))
}

#[cfg(unix)]
#[test]
fn verify_fails_on_a_rely_that_cannot_be_worked_out() {
    let project = Project::sample();
    verify_on_a_stub(&project, "stg_orders").exits(0);
    add_custom_constraints(&project, &["odd RELY"]);
    assert_eq!(verify_on_a_stub(&project, "orders").exits(1).json()["unresolved"], json!(["orders"]));
}

#[cfg(unix)]
#[test]
fn verify_fails_on_a_key_that_uses_none_of_its_checks() {
    let project = Project::sample();
    assert_eq!(verify_on_a_stub(&project, "*").exits(1).json()["untested"], json!([]));
    project.replace(YAML, "        data_tests: [unique]\n", "");
    project.edit_manifest(|manifest| {
        manifest["nodes"].as_object_mut().unwrap().retain(|id, _| !id.contains("unique_customers"));
    });
    assert_eq!(verify_on_a_stub(&project, "*").exits(1).json()["untested"], json!(["customers"]));
}

#[cfg(unix)]
#[test]
fn no_variable_names_the_tables_that_verify_drops() {
    let project = Project::sample();
    verify_on_a_stub(&project, "stg_orders").exits(0);
    let macros = project.read("ran/macros/probes.sql");
    assert!(macros.contains("rely_fix_verify_") && !macros.contains("var("), "{macros}");
}

#[test]
fn completions_offer_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = common::run(common::binary().args(["completions", shell])).exits(0).stdout;
        assert!(["apply", "state", "exit-code"].iter().all(|word| script.contains(word)), "{shell}");
    }
}

#[cfg(unix)]
#[test]
fn bash_completes_the_value_of_a_flag() {
    let script = common::run(common::binary().args(["completions", "bash"])).exits(0).stdout;
    let press_tab = "COMP_WORDS=(dbt-rely-fix check --format g); COMP_CWORD=3\n\
                     _dbt__rely__fix dbt-rely-fix g --format; echo ${COMPREPLY[@]}";
    let offered = common::run(std::process::Command::new("bash").args(["-c", &(script + press_tab)]));
    assert_eq!(offered.stdout, "github gitlab\n");
}
