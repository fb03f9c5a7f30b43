//! `remove` takes away exactly what `apply` added, and never what other code still needs.

mod common;

use std::fs;

use common::{MANIFEST, Project, repo_path};

const ORDERS: &str = "models/marts/orders.sql";
const GUARD_MACRO: &str = "macros/dbt_rely_fix/guard.sql";

fn applied(project: Project) -> Project {
    project.run(&["apply"]).works();
    project
}

/// The files that still name a macro of ours.
fn ours(project: &Project) -> Vec<String> {
    let tree = project.tree().into_iter();
    let found = tree.filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains("rely_fix_"));
    found.map(|(path, _)| path.to_string_lossy().replace('\\', "/")).collect()
}

#[test]
fn the_project_is_as_it_was_with_no_manifest_and_no_dbt() {
    for make in
        [|| Project::sample_in("ein Ordner/größe"), || Project::awkward("1.12"), || Project::awkward("1.8")]
    {
        let project = make();
        let mut before = project.tree();
        project.run(&["apply"]).works();
        fs::remove_file(project.path(MANIFEST)).unwrap();
        before.retain(|path, _| !path.ends_with(MANIFEST));

        let with_ours = project.tree();
        let patch = project.run(&["remove", "--dry-run"]).exits(0).stdout;
        assert!(project.tree() == with_ours);
        assert_eq!(common::run(project.command(&["remove"]).env("PATH", "")).exits(0).stdout, patch);
        assert!(project.tree() == before, "{:?}", ours(&project));
        assert_eq!(project.run(&["remove"]).exits(0).stderr, "Nothing to remove.\n");

        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, &patch).unwrap();
        project.git(&["apply", "--reverse", file.path().to_str().unwrap()]);
        assert!(project.tree() == with_ours);
    }
}

#[test]
fn our_folder_goes_and_the_users_empty_one_stays() {
    let project = Project::sample();
    fs::create_dir(project.path("macros")).unwrap();
    project.run(&["apply"]).exits(0);
    project.run(&["remove"]).exits(0);
    assert_eq!(fs::read_dir(project.path("macros")).unwrap().count(), 0);
}

#[test]
fn format_1_comes_out() {
    let project = Project::sample();
    for entry in glob::glob(repo_path("tests/fixtures/format-1/*/**/*.*").to_str().unwrap()).unwrap() {
        let file = entry.unwrap();
        let name = file.strip_prefix(repo_path("tests/fixtures/format-1")).unwrap();
        project.write(name.to_str().unwrap(), fs::read(&file).unwrap());
    }
    let opening =
        "{{ config(pre_hook=[], post_hook=[]) }}{# Keeps the rely_fix_ hooks out of the lists in `vars`. #}";
    project.write("models/orders.sql", format!("{opening}\n{}", project.read("models/orders.sql")));
    project.run(&["remove"]).exits(0);
    assert_eq!(ours(&project), [""; 0]);
    for model in ["bookings", "customers", "events", "orders"] {
        assert_eq!(project.read(&format!("models/{model}.sql")), project.read("models/costly.sql"));
    }
    assert!(project.read("seeds/seeds.yml").ends_with("columns: [code]}]}}\n"));
}

#[test]
fn hooks_come_out_in_any_layout() {
    let hook = "\"{{ rely_fix_check_table([['id']]) }}\"";
    let noted = "'{{ rely_fix_check_table([[''id'']]) }}{# to undo: delete this hook and unwrap the list #}'";
    let line = format!("{{{{\n  config(\n    post_hook = {hook},\n  )\n}}}}\n");
    let opening = "{{\n config(\n  pre_hook=[],\n  post_hook=[],\n )\n}}\n\n{# Keeps the rely_fix_ hooks out of the lists in `vars`. #}\n";
    let snapshots = |ours: &str| {
        ["a", "b"]
            .map(|name| format!("{{% snapshot {name} %}}\n{ours}select 1\n{{% endsnapshot %}}\n"))
            .concat()
    };
    let python =
        |ours: &str| format!("def model(dbt, session):\n    dbt.config(post_hook='a'){ours}\n    return 1\n");
    let seed = |config: &str| format!("seeds:\n  - name: a\n    config:{config}\n");
    let cases = [
        ("models/a.sql", format!("{opening}{line}select 1"), "select 1".to_owned()),
        ("models/hidden/a.sql", format!("{line}select 1"), "select 1".to_owned()),
        ("snapshots/a.sql", snapshots(&line), snapshots("")),
        (
            "models/b.py",
            python("\n    dbt.config(post_hook=\"{\\x7B rely_fix_check_table([['id']]) }}\")"),
            python(""),
        ),
        (
            "seeds/a.yml",
            seed(&format!("\n      post_hook: [\n        {hook},\n      ]")),
            seed("\n      post_hook: [\n        \n      ]"),
        ),
        (
            "seeds/b.yml",
            seed(&format!("\n      post_hook:\n        - a\n        - {noted}")),
            seed("\n      post_hook: a"),
        ),
        (
            "seeds/c.yml",
            seed(&format!(
                "\n      post_hook:\n        - sql: a\n          transaction: false\n        - {noted}"
            )),
            seed("\n      post_hook:\n        - sql: a\n          transaction: false"),
        ),
        (
            "seeds/d.yml",
            seed(&format!(" &shared\n      alias: b\n      post_hook:\n      - {hook}")),
            seed(" &shared\n      alias: b"),
        ),
        (
            "seeds/e.yml",
            seed(
                "\n      post_hook:\n        - >-\n          {{ rely_fix_check_table([['id']])\n          }}\n      alias: b",
            ),
            seed("\n      alias: b"),
        ),
    ];
    let project = Project::sample();
    project.write(".dbtignore", "models/hidden/\n");
    cases.iter().for_each(|(name, formatted, _)| project.write(name, formatted));
    project.run(&["remove"]).exits(0);
    for (name, _, original) in cases {
        assert_eq!(project.read(name), original, "{name}");
    }
}

#[test]
fn an_edited_file_stays_with_the_macros_that_it_calls() {
    let project = applied(Project::sample());
    project.replace(GUARD_MACRO, "The write was stopped", "We stopped it");
    let edited = project.read(GUARD_MACRO);
    let stderr = project.run(&["remove"]).exits(1).stderr;
    assert!(stderr.contains("guard.sql: it was edited"), "{stderr}");
    assert_eq!(ours(&project), [GUARD_MACRO, "macros/dbt_rely_fix/repeated.sql"]);
    assert_eq!(project.read(GUARD_MACRO), edited);

    fs::remove_file(project.path(GUARD_MACRO)).unwrap();
    project.run(&["remove"]).exits(0);
    assert!(project.tree() == Project::sample().tree());
}

#[test]
fn a_macro_file_that_was_only_reformatted_goes() {
    let project = applied(Project::sample());
    project.write(GUARD_MACRO, project.read(GUARD_MACRO).replace("select ", "SELECT\n    "));
    project.run(&["remove"]).exits(0);
    assert!(project.tree() == Project::sample().tree());
}

#[test]
fn macros_stay_while_other_code_calls_them() {
    let guard = "{{ rely_fix_guard([['id']]) }}";
    for (name, code) in [
        ("models/own.sql", format!("\n{{{{ config(alias='a', pre_hook=\"{guard}\") }}}}")),
        ("dbt_project.yml", format!("name: awkward\nvars: {{pre_hook: \"{guard}\"}}")),
        ("analyses/own.sql", "\n{% set check = rely_fix_guard %}".to_owned()),
        ("models/own.yml", format!("models:\n- {{name: a, config: {{pre_hook: &only [\"{guard}\"]}}}}")),
        ("dbt_packages/shared/models/own.sql", format!("\n{{{{ config(pre_hook=\"{guard}\") }}}}")),
    ] {
        let project = applied(Project::awkward("1.12"));
        project.write(name, &code);
        let stderr = project.run(&["remove"]).exits(1).stderr;
        assert!(stderr.contains(&format!("{name}:2: it calls `rely_fix_guard`")), "{stderr}");
        let mut needed = ["guard", "incremental", "repeated"]
            .map(|file| format!("macros/dbt_rely_fix/{file}.sql"))
            .to_vec();
        needed.push(name.to_owned());
        needed.sort();
        assert_eq!(ours(&project), needed);
        assert_eq!(project.read(name), code);
    }
}

#[test]
fn a_comment_keeps_no_macro() {
    let project = applied(Project::sample());
    project.write("models/a.sql", "{# {{ rely_fix_guard([['id']]) }} #}\n-- see rely_fix_guard\nselect 1");
    project.write("models/a.yml", "# - \"{{ rely_fix_guard([['id']]) }}\"\n");
    project.run(&["remove"]).exits(0);
    assert_eq!(ours(&project), ["models/a.sql", "models/a.yml"]);
}

#[test]
fn a_read_only_or_newer_file_stops_all() {
    let project = applied(Project::sample());
    let mut permissions = fs::metadata(project.path(ORDERS)).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(project.path(ORDERS), permissions).unwrap();
    let before = project.tree();
    project.run(&["remove"]).refuses(&[ORDERS, "read-only", "No file was changed"]);
    assert!(project.tree() == before);
    project.replace(GUARD_MACRO, "format 2", "format 3");
    project.run(&["remove"]).refuses(&[GUARD_MACRO, "newer release"]);
}
