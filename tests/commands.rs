//! The commands' output, flags and exit statuses, on the sample project.

mod common;

use common::{MANIFEST, Project, binary, run};
use dbt_rely_fix::model::Rule;
use serde_json::json;

#[test]
fn list_shows_each_key_and_its_protection() {
    insta::assert_snapshot!(Project::sample().run(&["list"]).exits(0).stdout);
}

#[test]
fn check_points_at_rely() {
    insta::assert_snapshot!(Project::sample().run(&["check", "--select", "orders"]).exits(1).stdout);
}

#[test]
fn apply_says_what_to_run_next() {
    insta::assert_snapshot!(Project::sample().run(&["apply"]).exits(0).stderr);
}

#[test]
fn json_paths_count_from_the_repository_root() {
    let project = Project::sample_in("data/dbt");
    let findings = project.run(&["check", "--format", "json"]).exits(1).json();
    let last = findings["findings"].as_array().unwrap().last().unwrap();
    assert_eq!(findings["version"], 1);
    assert_eq!(
        ["rule", "severity", "node", "file", "line", "fixable"].map(|field| last[field].clone()),
        [
            json!("unguarded-write"),
            json!("error"),
            json!("model.shop.orders"),
            json!("data/dbt/models/marts/_marts.yml"),
            json!(22),
            json!(true)
        ]
    );
    assert_eq!(project.read("models/marts/_marts.yml").lines().nth(21).unwrap().trim(), "expression: RELY");
}

#[test]
fn list_needs_no_project_and_check_does() {
    let (project, elsewhere) = (Project::sample(), tempfile::tempdir().unwrap());
    let run = |arguments: &[&str]| {
        run(binary().args(arguments).arg("--manifest").arg(project.path(MANIFEST)).current_dir(&elsewhere))
    };
    let listed = run(&["list", "--format", "json"]).exits(0).json();
    let keys: Vec<_> = listed["keys"]
        .as_array()
        .unwrap()
        .iter()
        .map(|key| json!([key["node"], key["kind"], key["columns"]]))
        .collect();
    assert_eq!(
        keys,
        [
            json!(["model.shop.customers", "primary_key", ["customer_id"]]),
            json!(["model.shop.orders", "primary_key", ["order_id"]])
        ]
    );
    run(&["check"]).refuses(&["dbt_project.yml", "--project-dir"]);
}

#[test]
fn the_project_and_manifest_are_found_as_dbt_finds_them() {
    let (project, elsewhere) = (Project::sample(), tempfile::tempdir().unwrap());
    run(project.command(&["check"]).current_dir(project.path("models/marts"))).exits(1);
    run(project.command(&["check"]).current_dir(&elsewhere).env("DBT_PROJECT_DIR", &project.folder)).exits(1);

    std::fs::rename(project.path("target"), project.path("out")).unwrap();
    project.run(&["check"]).refuses(&["manifest.json", "dbt parse"]);
    run(project.command(&["check"]).env("DBT_TARGET_PATH", "out")).exits(1);
    project.replace(
        "dbt_project.yml",
        "profile:",
        "target-path: \"{{ env_var('NOT_SET', 'out') }}\"\nprofile:",
    );
    project.run(&["check"]).exits(1);
}

#[test]
fn rely_under_another_adapter_is_refused() {
    let project = Project::sample();
    project.edit_manifest(|manifest| manifest["metadata"]["adapter_type"] = json!("duckdb"));
    for command in ["list", "check", "diff", "apply"] {
        project.run(&[command]).refuses(&["duckdb", "Databricks target"]);
    }
}

#[test]
fn a_project_without_rely_passes_and_says_so() {
    let project = Project::sample();
    for file in ["models/marts/_marts.yml", MANIFEST] {
        project.write(file, project.read(file).replace(" RELY", " NORELY").replace("\"RELY", "\"NORELY"));
    }
    let before = project.tree();
    assert_eq!(project.run(&["check"]).exits(0).stdout, "No RELY keys found.\n");
    project.run(&["diff", "--exit-code"]).exits(0);
    project.run(&["apply"]).exits(0);
    assert!(project.tree() == before);
}

#[test]
fn unknown_absent_and_null_fields_change_nothing() {
    let project = Project::sample();
    let expected = project.run(&["check"]).stdout;
    project.edit_manifest(|manifest| {
        manifest["from_the_future"] = json!([{"nodes": 1}]);
        (manifest["disabled"], manifest["sources"]) = (json!(null), json!(null));
        for node in manifest["nodes"].as_object_mut().unwrap().values_mut() {
            node["depends_on"]["nodes_with_ref_location"] = json!([["a", {"line": 1}]]);
            (node["meta"], node["config"]["meta"], node["config"]["pre-hook"]) =
                (json!(null), json!(null), json!(null));
            node.as_object_mut().unwrap().retain(|key, value| !value.is_null() || key == "meta");
        }
    });
    assert_eq!(project.run(&["check"]).stdout, expected);
}

#[test]
fn the_infinite_numbers_that_dbt_writes_change_nothing() {
    let project = Project::sample();
    let expected = project.run(&["check"]).stdout;
    project.replace(MANIFEST, "\"meta\": {}", r#""meta": {"a": [Infinity, -Infinity, NaN], "b": "\" NaN"}"#);
    assert_eq!(project.run(&["check"]).stdout, expected);
}

#[test]
fn the_manifest_may_come_through_a_pipe() {
    let project = Project::sample();
    let mut shell = std::process::Command::new("sh");
    let script = format!("cat {MANIFEST} | \"$0\" check --manifest /dev/stdin");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_dbt-rely-fix")]).current_dir(&project.folder);
    assert_eq!(run(&mut shell).exits(1).stdout, project.run(&["check"]).stdout);
}

#[test]
fn colour_needs_a_terminal_and_no_color_wins() {
    let project = Project::sample();
    for command in ["list", "check", "diff"] {
        let has_colour = |variables: &[&str]| {
            run(project.command(&[command]).envs(variables.iter().map(|name| (name, "1"))))
                .stdout
                .contains('\x1b')
        };
        assert_eq!(
            [has_colour(&[]), has_colour(&["CLICOLOR_FORCE"]), has_colour(&["CLICOLOR_FORCE", "NO_COLOR"])],
            [false, true, false]
        );
    }
}

#[test]
fn every_rule_explains_its_remedy() {
    for rule in Rule::all() {
        let text = run(binary().args(["explain", rule.name()])).exits(0).stdout;
        assert!(text.contains("Remedy") && !text.contains("\n## "), "{text}");
    }
    run(binary().args(["explain", "blind"])).refuses(&["blind-test"]);
}

#[test]
fn parse_without_dbt_says_so() {
    let project = Project::sample();
    run(project.command(&["check", "--parse"]).env("PATH", "")).refuses(&["`dbt` on PATH"]);
    project.run(&["check", "--", "--target", "prod"]).refuses(&["--parse"]);
}

#[test]
fn verbose_explains_on_stderr_and_changes_no_result() {
    let project = Project::sample();
    let (plain, verbose) = (project.run(&["check"]).exits(1), project.run(&["check", "--verbose"]).exits(1));
    assert_eq!((&plain.stdout, &*plain.stderr), (&verbose.stdout, ""));
    for said in [
        "manifest.json",
        "files of `shop`",
        "models/marts/_marts.yml:22: found the RELY primary key (order_id) of model.shop.orders",
        "test unique_orders_order_id is Blind",
    ] {
        assert!(verbose.stderr.contains(said), "{said} not in: {}", verbose.stderr);
    }
    let parsing = project.run(&["--verbose", "list", "--parse", "--dbt", "false"]);
    assert!(parsing.stderr.contains("running `dbt parse`"), "{parsing:?}");
}
