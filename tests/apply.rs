//! `apply` only adds, writes all files or none, and replaces nothing but its own output.

mod common;

use std::fs;

use common::{MANIFEST, Project, run};
use dbt_rely_fix::generated::stamped;
use serde_json::json;

const ORDERS: &str = "models/marts/orders.sql";
const GUARD_LINE: &str = "{{ config(pre_hook=\"{{ rely_fix_guard([['order_id']]) }}\") }}";
const GUARD_MACRO: &str = "macros/dbt_rely_fix/guard.sql";

#[track_caller]
fn assert_refused_untouched(project: &Project, words: &[&str]) {
    let before = project.tree();
    project.run(&["apply"]).refuses(words);
    assert!(project.tree() == before);
}

#[test]
fn the_patch_gives_the_same_tree_and_a_second_run_changes_nothing() {
    for make in [|| Project::sample_in("ein Ordner/größe"), || Project::awkward("1.12")] {
        let (applied, patched) = (make(), make());
        let before = patched.tree();
        let patch = patched.run(&["diff", "--exit-code"]).exits(1).stdout;
        assert!(patched.tree() == before);

        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, &patch).unwrap();
        patched.git(&["apply", file.path().to_str().unwrap()]);
        assert_eq!(applied.run(&["apply"]).works().stdout, patch);
        assert!(applied.tree() == patched.tree());

        assert_eq!(applied.run(&["apply"]).works().stdout, "");
        applied.run(&["diff", "--exit-code"]).exits(0);
        applied.run(&["check"]).refuses(&["stale", "dbt parse"]);
        assert!(applied.tree() == patched.tree());
    }
}

#[test]
fn line_endings_and_the_bom_stay() {
    let project = Project::sample();
    let windows = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n"));
    let original = project.read(ORDERS);
    for file in [ORDERS, "dbt_project.yml", "models/marts/_marts.yml", MANIFEST] {
        project.write(file, windows(&project.read(file)));
    }
    project.run(&["apply"]).exits(0);
    assert_eq!(project.read(ORDERS), windows(&format!("{GUARD_LINE}\n{original}")));
    assert!(!project.read(GUARD_MACRO).replace("\r\n", "").contains('\n'));
    assert_eq!(project.run(&["apply"]).exits(0).stdout, "");
}

#[test]
fn a_selection_leaves_the_other_models_alone() {
    let project = Project::awkward("1.12");
    let patch =
        project.run(&["diff", "--select", "models/incremental", "--exclude", "inc_merge_*"]).exits(0).stdout;
    assert!(
        patch.contains("inc_append.sql")
            && !patch.contains("inc_merge")
            && !patch.contains("b/dbt_project.yml")
    );
    project.run(&["apply"]).works();
    assert_eq!(project.run(&["apply", "--select", "inc_append"]).exits(0).stdout, "");
}

#[test]
fn table_models_get_few_enough_macros_to_review() {
    let project = Project::sample();
    project.run(&["apply"]).exits(0);
    let files: Vec<_> =
        fs::read_dir(project.path("macros/dbt_rely_fix")).unwrap().map(|file| file.unwrap().path()).collect();
    assert_eq!(files.len(), 3, "{files:?}");
    let lines: usize = files.iter().map(|file| fs::read_to_string(file).unwrap().lines().count()).sum();
    assert!(lines <= 120, "{lines}");
}

#[test]
fn dbt_2_gets_the_batched_override_too() {
    let project = Project::sample();
    project.edit_manifest(|manifest| manifest["metadata"]["dbt_version"] = json!("2.0.0-beta.2"));
    assert!(project.run(&["diff"]).exits(0).stdout.contains("macro databricks__test_aggregated_unique"));
}

#[test]
fn an_older_generated_file_is_upgraded_and_an_edited_or_newer_one_is_refused() {
    let project = Project::sample();
    project.run(&["apply"]).exits(0);
    let current = project.read(GUARD_MACRO);

    project.write(GUARD_MACRO, stamped("{% macro rely_fix_guard(keys) %}{% endmacro %}\n"));
    project.run(&["apply"]).exits(0);
    assert_eq!(project.read(GUARD_MACRO), current);

    project.replace(GUARD_MACRO, "The write was stopped", "We stopped it");
    assert_refused_untouched(&project, &[GUARD_MACRO, "edited"]);
    project.write(GUARD_MACRO, current.replace("-- fmt: off\n", "-- fmt: off "));
    assert_refused_untouched(&project, &[GUARD_MACRO, "edited"]);
    project.write(GUARD_MACRO, current.replace("format 2", "format 3"));
    assert_refused_untouched(&project, &[GUARD_MACRO, "newer release"]);
}

#[test]
fn a_users_file_in_our_place_is_never_overwritten() {
    let project = Project::sample();
    project.write(GUARD_MACRO, "-- my notes\n");
    assert_refused_untouched(&project, &[GUARD_MACRO, "did not generate"]);
}

#[test]
fn macros_that_dbt_would_not_read_are_refused() {
    let project = Project::sample();
    project.write(".dbtignore", "macros/dbt_*\n");
    assert_refused_untouched(&project, &[".dbtignore"]);
}

#[test]
fn nothing_is_written_outside_the_repository() {
    let project = Project::sample();
    project.replace("dbt_project.yml", "profile:", "macro-paths: [../outside]\nprofile:");
    assert_refused_untouched(&project, &["outside the repository"]);
    assert!(!project.path("../outside").exists());

    let project = Project::sample();
    project.edit_manifest(|manifest| {
        manifest["nodes"]["model.shop.orders"]["original_file_path"] = json!("../orders.sql")
    });
    assert_refused_untouched(&project, &["stale"]);
}

#[test]
fn one_read_only_file_stops_all() {
    let project = Project::sample();
    let mut permissions = fs::metadata(project.path(ORDERS)).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(project.path(ORDERS), permissions).unwrap();
    assert_refused_untouched(&project, &[ORDERS, "read-only", "No file was changed"]);
    assert!(!project.path("macros").exists());
}

#[test]
fn a_hook_that_would_spread_through_an_anchor_is_left_to_a_person() {
    let project = Project::awkward("1.12");
    project.write(
        "dbt_project.yml",
        project.read("dbt_project.yml")
            + "  shared: &settings\n    +tags: [a]\nseeds:\n  shared: *settings\n",
    );
    let before = project.read("dbt_project.yml");
    let findings = project.run(&["check", "--format", "json", "--select", "package_model"]).json();
    assert_eq!(
        (&findings["findings"][2]["rule"], &findings["findings"][2]["fixable"]),
        (&json!("unguarded-write"), &json!(false))
    );
    assert!(project.run(&["apply"]).exits(1).stderr.contains("anchor"));
    assert_eq!(project.read("dbt_project.yml"), before);
}

#[test]
fn a_properties_entry_behind_an_anchor_takes_its_hook_in_the_project_file() {
    let project = Project::awkward("1.12");
    project.replace("seeds/_seeds.yml", "seed_post_hook\n    config:", "seed_post_hook\n    config: &shared");
    let before = project.read("seeds/_seeds.yml");
    project.run(&["apply"]).works();
    assert_eq!(project.read("seeds/_seeds.yml"), before);
    assert!(
        project
            .read("dbt_project.yml")
            .contains("rely_fix_check_table([['id']], node='seed.awkward.seed_post_hook')")
    );
    assert_eq!(project.run(&["apply"]).works().stdout, "");
}

/// Gives `orders` this code, as if dbt had parsed it.
fn parse_orders(project: &Project, code: &str) {
    project.write(ORDERS, code);
    project.edit_manifest(|manifest| manifest["nodes"]["model.shop.orders"]["raw_code"] = json!(code));
}

#[test]
fn a_variable_named_config_is_left_to_a_person() {
    let project = Project::sample();
    let code = "{{ config(tags='a') }}{% set a, config = 1, {} %}\nselect 1";
    parse_orders(&project, code);
    let stderr = project.run(&["apply"]).exits(1).stderr;
    assert!(stderr.contains("`config`") && stderr.contains("rename"), "{stderr}");
    assert_eq!(project.read(ORDERS), code);

    let project = Project::sample();
    parse_orders(&project, "{% set config = {} %}\nselect {{ tojson(config) }}");
    project.run(&["apply"]).exits(0);
    assert!(project.read(ORDERS).starts_with(GUARD_LINE));
}

#[test]
fn check_does_not_promise_what_apply_refuses() {
    let project = Project::sample();
    project.write(".dbtignore", "macros/dbt_*\n");
    let report = project.run(&["check", "--format", "json"]).exits(1).json();
    let errors: Vec<_> =
        report["findings"].as_array().unwrap().iter().filter(|found| found["severity"] == "error").collect();
    assert!(!errors.is_empty());
    for error in errors {
        assert!(
            error["fixable"] == false && error["help"].as_str().unwrap().contains(".dbtignore"),
            "{error}"
        );
    }
}

#[test]
fn a_manifest_of_another_adapter_removes_nothing() {
    let project = Project::sample();
    project.run(&["apply"]).exits(0);
    project.write("models/marts/_marts.yml", "");
    project.edit_manifest(|manifest| {
        manifest["metadata"]["adapter_type"] = json!("duckdb");
        let nodes = manifest["nodes"].as_object_mut().unwrap();
        nodes.retain(|_, node| node["resource_type"] != "test");
        for node in nodes.values_mut() {
            (node["constraints"], node["columns"], node["patch_path"]) = (json!([]), json!({}), json!(null));
        }
    });
    project.run(&["diff", "--exit-code"]).exits(0);
    project.edit_manifest(|manifest| manifest["metadata"]["adapter_type"] = json!("databricks"));
    project.run(&["diff", "--exit-code"]).exits(1);
}

#[test]
fn an_override_stays_under_a_dbt_version_that_does_not_use_it() {
    let project = Project::sample();
    project.edit_manifest(|manifest| manifest["metadata"]["dbt_version"] = json!("2.0.0"));
    project.run(&["apply"]).exits(0);
    project.edit_manifest(|manifest| manifest["metadata"]["dbt_version"] = json!("1.12.5"));
    assert_eq!(project.run(&["diff"]).exits(0).stdout, "");
}

#[test]
fn a_macro_that_an_analysis_calls_is_generated() {
    let project = Project::sample();
    project.edit_manifest(|manifest| {
        manifest["nodes"]["analysis.shop.look"] = json!({
            "name": "look", "resource_type": "analysis", "package_name": "shop",
            "raw_code": "{{ rely_fix_orphans ('a', ['b'], 'c', ['d']) }}",
        });
    });
    project.run(&["apply"]).exits(0);
    assert!(project.path("macros/dbt_rely_fix/orphans.sql").exists());
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::process::{Command, Stdio};

    use super::*;

    fn move_behind_link(project: &Project, real: &std::path::Path) {
        fs::copy(project.path(ORDERS), real).unwrap();
        fs::remove_file(project.path(ORDERS)).unwrap();
        symlink(real, project.path(ORDERS)).unwrap();
    }

    #[test]
    fn links_and_permissions_stay() {
        let project = Project::sample();
        let real = project.path("orders.txt");
        move_behind_link(&project, &real);
        fs::set_permissions(&real, fs::Permissions::from_mode(0o750)).unwrap();
        assert!(project.run(&["apply"]).exits(0).stdout.contains("+++ b/orders.txt"));
        assert!(project.path(ORDERS).is_symlink() && project.read(ORDERS).starts_with(GUARD_LINE));
        let mode = |name| fs::metadata(project.path(name)).unwrap().permissions().mode() & 0o777;
        project.write("plain", "");
        assert_eq!([mode("orders.txt"), mode(GUARD_MACRO)], [0o750, mode("plain")]);
    }

    #[test]
    fn a_link_is_not_followed_out_of_the_repository_or_to_another_model() {
        let (project, outside) = (Project::sample(), tempfile::NamedTempFile::new().unwrap());
        move_behind_link(&project, outside.path());
        assert!(project.run(&["apply"]).exits(1).stderr.contains("outside the"));
        assert!(!project.read(ORDERS).contains("config"));

        fs::remove_file(project.path(ORDERS)).unwrap();
        symlink("orders_norely.sql", project.path(ORDERS)).unwrap();
        assert!(project.run(&["apply"]).exits(1).stderr.contains("link"));
        assert!(!project.read(ORDERS).contains("config"));
    }

    /// A limit on file size fails a write part of the way, as a full disk does.
    #[test]
    fn a_failed_write_changes_no_file() {
        let project = Project::sample();
        let before = project.tree();
        let script = "trap '' XFSZ; ulimit -f 2; exec \"$0\" apply";
        run(Command::new("sh")
            .args(["-c", script, env!("CARGO_BIN_EXE_dbt-rely-fix")])
            .current_dir(&project.folder))
        .refuses(&["cannot write", "No file was changed"]);
        assert!(project.tree() == before && !project.path("macros").exists());
    }

    #[test]
    fn ctrl_c_during_the_write_leaves_all_files_or_none() {
        let done = Project::awkward("1.12");
        done.run(&["apply"]).works();
        for _ in 0..3 {
            let project = Project::awkward("1.12");
            let before = project.tree();
            let mut apply =
                project.command(&["apply"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            while !project.path("macros/dbt_rely_fix").exists() && apply.try_wait().unwrap().is_none() {
                std::thread::yield_now();
            }
            if apply.try_wait().unwrap().is_none() {
                Command::new("sh").args(["-c", &format!("kill -INT {}", apply.id())]).status().unwrap();
            }
            let expected = if apply.wait().unwrap().code() == Some(1) { done.tree() } else { before };
            assert!(project.tree() == expected);
        }
    }
}
