//! After `kill -9` in the middle of a write, the next run finishes or undoes it. The kills are real.

mod common;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use common::Project;
use dbt_rely_fix::fix::recover;

const JOURNAL: &str = ".dbt-rely-fix-journal";
const GUARD_MACRO: &str = "macros/dbt_rely_fix/guard.sql";
const QUERY: &str = "select 1 as id\n";
/// Enough for the renames to take some milliseconds.
const MODELS: usize = 400;

type Tree = BTreeMap<PathBuf, Vec<u8>>;

fn model(number: usize) -> String {
    format!("models/m{number:03}.sql")
}

fn guarded_project() -> Project {
    let project = Project::sample();
    project.run(&["apply"]).exits(0);
    for number in 0..MODELS {
        project.write(
            &model(number),
            format!("{{{{ config(pre_hook=\"{{{{ rely_fix_guard([['id']]) }}}}\") }}}}\n{QUERY}"),
        );
    }
    project
}

/// A project whose `command` was killed once it `has_begun`, and while it `is_unfinished`.
fn killed(
    make: fn() -> Project,
    command: &str,
    has_begun: impl Fn(&Project) -> bool,
    is_unfinished: impl Fn(&Project) -> bool,
) -> Project {
    let attempt = |_| {
        let project = make();
        let mut child =
            project.command(&[command]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while !has_begun(&project) && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_micros(50));
        }
        child.kill().unwrap();
        child.wait().unwrap();
        (project.path(JOURNAL).exists() && is_unfinished(&project)).then_some(project)
    };
    (0..200).find_map(attempt).expect("no kill came at the right moment")
}

fn killed_between_two_renames() -> Project {
    let is_done = |project: &Project, number| project.read(&model(number)) == QUERY;
    killed(guarded_project, "remove", |project| is_done(project, 0), |project| !is_done(project, MODELS - 1))
}

fn after(project: Project, command: &str) -> Tree {
    project.run(&[command]).works();
    project.tree()
}

#[test]
fn a_write_that_had_changed_no_file_is_undone() {
    let make = || Project::awkward("1.12");
    let is_staging = |project: &Project| {
        project.path("macros/dbt_rely_fix").exists()
            && fs::read_to_string(project.path(JOURNAL)).is_ok_and(|journal| journal.lines().count() == 1)
    };
    let project = killed(make, "apply", is_staging, is_staging);
    assert!(project.run(&["diff"]).exits(0).stderr.contains("It had changed no file"));
    assert!(project.tree() == make().tree() && !project.path("macros/dbt_rely_fix").exists());
}

#[test]
fn an_apply_that_had_changed_a_file_is_finished() {
    let make = || Project::awkward("1.12");
    let has_begun = |project: &Project| project.path(GUARD_MACRO).exists();
    let project = killed(make, "apply", has_begun, has_begun);
    assert!(project.run(&["diff", "--exit-code"]).exits(0).stderr.contains("now complete"));
    assert!(project.tree() == after(make(), "apply"));
}

#[test]
fn a_removal_is_finished_even_after_the_repository_has_moved() {
    let project = killed_between_two_renames();
    let moved = tempfile::tempdir().unwrap();
    let moved = moved.path().join("moved");
    fs::rename(&project.folder, &moved).unwrap();
    recover(&moved).unwrap();
    fs::rename(&moved, &project.folder).unwrap();
    assert!(project.tree() == after(guarded_project(), "remove"));
}

#[test]
fn a_later_edit_stays_and_keeps_its_macros() {
    let project = killed_between_two_renames();
    let edits = [0, MODELS - 1].map(model).map(|name| (project.read(&name) + "-- mine\n", name));
    edits.iter().for_each(|(text, name)| project.write(name, text));
    recover(&project.folder).unwrap();
    assert!(edits.iter().all(|(text, name)| project.read(name) == *text));
    assert!(project.read(&model(MODELS - 2)) == QUERY && project.path(GUARD_MACRO).exists());
    assert!(!project.tree().keys().any(|path| path.to_string_lossy().contains(".dbt-rely-fix-")));

    project.run(&["remove"]).exits(0);
    assert_eq!(project.read(&model(MODELS - 1)), format!("{QUERY}-- mine\n"));
    assert!(!project.path("macros/dbt_rely_fix").exists());
}

#[test]
fn a_journal_that_is_damaged_or_names_other_places_changes_nothing() {
    let project = Project::sample_in("shop");
    let outside = tempfile::NamedTempFile::new().unwrap();
    project.write("../.git/empty", "");
    let before = project.tree();
    let deletion = |shown: &str| {
        let entry = serde_json::json!({"shown": shown, "stage": "DeleteOthers", "old": dbt_rely_fix::text::sha256(""), "new": null, "id": [1, 0], "folders": 0});
        format!("[{entry}]\nready\n")
    };
    let above = format!("../{}", outside.path().file_name().unwrap().display());
    let places = [outside.path().to_str().unwrap(), &above, ".git/empty"];
    for journal in places.map(deletion).into_iter().chain([String::new(), "[{\"shown".to_owned()]) {
        project.write(JOURNAL, journal);
        recover(&project.folder).unwrap();
        assert!(
            project.tree() == before && outside.path().exists() && project.path("../.git/empty").exists()
        );
    }
    project.write("empty", "");
    project.write(JOURNAL, deletion("shop/empty"));
    recover(&project.folder).unwrap();
    assert!(project.tree() == before);
}
