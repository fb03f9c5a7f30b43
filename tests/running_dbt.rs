//! How the commands find the project, and when and how they run dbt. A shell script stands in for dbt.

#![cfg(unix)]

mod common;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use common::{MANIFEST, Project, Run, run};

/// Copies the sample's manifest to `--target-path`, which is the last argument.
const PARSES: &str = r#"for target; do :; done; mkdir -p "$target"; cp "$here/manifest.json" "$target""#;

/// The sample as it is cloned, with no manifest, and a `dbt` that logs its arguments and then runs `script`.
fn fresh_clone(subfolder: &str, script: &str) -> Project {
    let project = Project::sample_in(subfolder);
    project.write("my bin/manifest.json", project.read(MANIFEST));
    fs::remove_dir_all(project.path("target")).unwrap();
    project.write(
        "my bin/dbt",
        format!("#!/bin/sh\nhere=$(dirname \"$0\")\necho \"$*\" >>\"$here/calls\"\n{script}\n"),
    );
    fs::set_permissions(project.path("my bin/dbt"), fs::Permissions::from_mode(0o755)).unwrap();
    project
}

fn command(project: &Project, arguments: &[&str]) -> std::process::Command {
    let mut command = project.command(arguments);
    command.env("DBT_RELY_FIX_DBT", project.path("my bin/dbt"));
    command
}

fn with_dbt(project: &Project, arguments: &[&str]) -> Run {
    run(&mut command(project, arguments))
}

fn calls(project: &Project) -> Vec<String> {
    fs::read_to_string(project.path("my bin/calls")).unwrap_or_default().lines().map(str::to_owned).collect()
}

#[test]
fn a_manifest_that_cannot_be_used_is_parsed_once_and_that_is_said() {
    let project = fresh_clone("", PARSES);
    let says = |reason: &str| {
        let before = calls(&project).len();
        assert_eq!(
            with_dbt(&project, &["check"]).exits(1).stderr,
            format!("{reason}. Running `dbt parse`...\n")
        );
        assert_eq!(with_dbt(&project, &["check"]).exits(1).stderr, "");
        assert_eq!(calls(&project).len(), before + 1);
    };
    says("There is no manifest");
    project.replace(MANIFEST, "\"RELY\"", "\"NORELY\"");
    says("The manifest is stale");
    project.write(MANIFEST, "{\"metadata\": {");
    says("The manifest cannot be read");
    project.edit_manifest(|manifest| manifest["metadata"]["project_name"] = "other".into());
    says("The manifest is of another project");
    assert!(calls(&project).iter().all(|call| call.starts_with("parse --no-partial-parse --write-json")));
}

#[test]
fn a_target_folder_that_we_make_stays_out_of_git() {
    let project = fresh_clone("", PARSES);
    fs::remove_file(project.path(".gitignore")).unwrap();
    with_dbt(&project, &["list"]).exits(0);
    assert!(!project.git(&["status", "--short"]).contains("target"));
}

#[test]
fn a_named_manifest_is_never_parsed_unasked() {
    let project = fresh_clone("", PARSES);
    with_dbt(&project, &["check", "--manifest", MANIFEST]).refuses(&["no manifest"]);
    with_dbt(&project, &["check", "--manifest", MANIFEST, "--", "-t", "prod"]).refuses(&["--parse"]);
    assert_eq!(calls(&project).len(), 0);
    with_dbt(&project, &["check", "--parse", "--manifest", MANIFEST]).exits(1);
    with_dbt(&project, &["check", "--parse", "--manifest", "my bin/manifest.json"])
        .refuses(&["not the file"]);
}

#[test]
fn without_dbt_the_error_says_what_is_missing() {
    fresh_clone("", PARSES).run(&["check"]).refuses(&["no manifest", "no `dbt` on PATH", "--dbt"]);
    fresh_clone("", PARSES).run(&["check", "--dbt", "nowhere run dbt"]).refuses(&["`nowhere`"]);
    fresh_clone("", PARSES).run(&["check", "--dbt", "'open"]).refuses(&["quotes"]);
}

#[test]
fn a_manifest_that_stays_stale_is_not_parsed_again() {
    let project = fresh_clone("", PARSES);
    project.write("models/marts/orders.sql", "select 2");
    with_dbt(&project, &["check"]).refuses(&["stale even after", "orders.sql"]);
    assert_eq!(calls(&project).len(), 1);
}

#[test]
fn runs_at_the_same_time_parse_once() {
    let project = fresh_clone("", &format!("sleep 1; {PARSES}"));
    let start =
        |name| command(&project, &[name]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let statuses = ["check", "diff", "check"].map(start).map(|mut child| child.wait().unwrap().code());
    assert_eq!((statuses, calls(&project).len()), ([Some(1), Some(0), Some(1)], 1));
}

#[test]
fn the_command_may_have_words_and_the_flag_outranks_the_variable() {
    let project = fresh_clone("", PARSES);
    run(project.command(&["check", "--dbt", "'./my bin/dbt' run dbt"]).env("DBT_RELY_FIX_DBT", "false"))
        .exits(1);
    assert!(calls(&project)[0].starts_with("run dbt parse "));
}

#[test]
fn arguments_for_dbt_force_a_parse_and_no_flag_is_given_twice() {
    let project = fresh_clone("", PARSES);
    with_dbt(&project, &["check"]).exits(1);
    let given =
        "check -- --target prod --no-partial-parse --target-path=out --log-level debug --project-dir .";
    with_dbt(&project, &given.split(' ').collect::<Vec<_>>()).exits(1);
    let call = &calls(&project)[1];
    assert!(call.starts_with("parse --target prod --no-partial-parse") && call.ends_with("/out"), "{call}");
    for flag in ["--no-partial-parse", "--target-path", "--log-level=", "--project-dir"] {
        assert_eq!(call.matches(flag).count(), 1, "{call}");
    }
}

#[test]
fn an_old_manifest_is_not_taken_for_the_one_just_parsed() {
    let project = fresh_clone("", "true");
    project.write(MANIFEST, project.read("my bin/manifest.json"));
    with_dbt(&project, &["check", "--parse"]).refuses(&["wrote no manifest"]);
}

#[test]
fn a_failure_shows_its_cause_and_leaves_no_partial_manifest() {
    let event = r#"{"info": {"level": "error", "msg": "\u001b[31mRun dbt deps\u001b[0m"}, "data": {}}"#;
    let project = fresh_clone("", &format!("{PARSES}; printf '%s\\n' '{event}'; exit 1"));
    with_dbt(&project, &["check"]).refuses(&["`dbt parse` failed:\nRun dbt deps\n"]);
    assert!(!project.path(MANIFEST).exists());
    assert_eq!(calls(&project).len(), 1);

    let project = fresh_clone("", "echo 'No module named dbt' >&2; exit 1");
    with_dbt(&project, &["check"]).refuses(&["No module named dbt\n", "the reason that it gives above"]);
}

#[test]
fn the_cloud_cli_gets_a_way_forward() {
    let script =
        r#"[ "$1" = --version ] && exec echo "dbt Cloud CLI - 0.40.7"; echo "unknown flag" >&2; exit 1"#;
    let project = fresh_clone("", script);
    with_dbt(&project, &["check"]).refuses(&["dbt Cloud CLI", "run `dbt parse --no-partial-parse`", "--dbt"]);
    project.write(MANIFEST, project.read("my bin/manifest.json"));
    with_dbt(&project, &["check"]).exits(1);
}

#[test]
fn the_target_path_comes_from_the_variable_that_dbt_prefers() {
    let project = fresh_clone("", PARSES);
    let parses_into = |folder: &str, variables: &[(&str, &str)]| {
        run(command(&project, &["check"]).envs(variables.iter().copied())).exits(1);
        assert!(project.path(folder).join("manifest.json").exists(), "{:?}", calls(&project));
    };
    parses_into("a", &[("DBT_ENGINE_TARGET_PATH", "a"), ("DBT_TARGET_PATH", "b")]);
    parses_into("b", &[("DBT_ENGINE_TARGET_PATH", ""), ("DBT_TARGET_PATH", "b")]);
    project.write(".env", "\u{feff}ODD=it's\r\nexport DBT_TARGET_PATH=\"c\" # here\r\n");
    parses_into("c", &[]);
    parses_into("d", &[("DBT_TARGET_PATH", "d")]);
}

#[test]
fn the_only_project_below_is_found_and_several_are_named() {
    let project = Project::sample_in("data/shop");
    let root = project.repository.path();
    let add = |folder: &str| {
        fs::create_dir_all(root.join(folder)).unwrap();
        fs::write(root.join(folder).join("dbt_project.yml"), "name: other\n").unwrap();
    };
    fs::write(root.join(".gitignore"), "build/\n").unwrap();
    ["data/shop/local/own", "dbt_packages/utils", ".venv/starter", "build/copy"].into_iter().for_each(add);
    let check = || {
        let mut check = project.command(&["check"]);
        check.current_dir(root);
        check
    };
    assert_eq!(run(&mut check()).exits(1).stdout, project.run(&["check"]).stdout);

    add("my finance");
    run(&mut check())
        .refuses(&["2 dbt projects", "\n  --project-dir data/shop\n  --project-dir 'my finance'\n"]);
    run(check().env("DBT_ENGINE_PROJECT_DIR", "data/shop").env("DBT_PROJECT_DIR", "my finance")).exits(1);
}

#[test]
fn under_pre_commit_generated_files_must_be_tracked() {
    let project = Project::sample_in("my [shop]");
    let apply = || run(project.command(&["apply"]).env("PRE_COMMIT", "1"));
    let advice = "git add --force 'my [shop]/macros/dbt_rely_fix'";
    assert!(apply().exits(1).stderr.contains(advice));
    project.run(&["apply"]).exits(0);
    project.write(".gitignore", "dbt_rely_fix/\n");
    project.git(&["add", "--all"]);
    assert!(project.run(&["apply", "--require-tracked"]).exits(1).stderr.contains(advice));
    project.git(&["add", "--force", "--all"]);
    project.write("macros/dbt_rely_fix/notes.txt", "not ours");
    apply().exits(0);
}
