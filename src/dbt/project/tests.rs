use serde_json::json;

use super::config::Layers;
use super::file::join;
use super::on_disk::Project;
use super::properties::Properties;
use crate::dbt::manifest::Phase;
use crate::dbt::testing::{folder, node, workspace};
use crate::model::Role;

fn read(files: &[(&str, &str)]) -> anyhow::Result<&'static Project> {
    let folder = folder(files);
    let mut project = Project::open(dunce::canonicalize(folder.path())?)?;
    project.read_files()?;
    Ok(Box::leak(Box::new(project)))
}

#[test]
fn reads_the_files_that_dbt_reads() {
    let settings = "\u{feff}name: shop\r\nmodel-paths: [\"{{ env_var('RELY_FIX_UNSET', './sql/') }}\"]\r\n";
    let names = "sql/a.sql sql/b.py sql/c.yml sql/.d.sql sql/notes.md sql/old/e.sql models/f.sql seeds/g.csv \
                 tests/generic/h.sql tests/fixtures/i.sql";
    let mut files = vec![("dbt_project.yml", settings), (".dbtignore", "old/\n")];
    files.extend(names.split(' ').map(|name| (name, "")));
    let mut found: Vec<_> =
        read(&files).unwrap().root.files.iter().map(|(name, file)| (*name, file.role)).collect();
    found.sort_by_key(|file| file.0);
    let expected = [
        ("seeds/g.csv", Role::Seed),
        ("sql/a.sql", Role::Node),
        ("sql/b.py", Role::Node),
        ("sql/c.yml", Role::Yaml),
        ("tests/generic/h.sql", Role::Macros),
    ];
    assert_eq!(found, expected);
}

#[test]
fn a_package_goes_by_the_name_in_its_project_file() {
    let files = [
        ("dbt_project.yml", "name: shop\npackages-install-path: vendor"),
        ("vendor/folder/dbt_project.yml", "name: utils"),
        ("vendor/folder/macros/m.sql", "text"),
    ];
    let file = read(&files).unwrap().file("utils", "macros/m.sql").unwrap();
    assert!(file.text == "text" && file.shown.ends_with("vendor/folder/macros/m.sql"), "{file:?}");
}

#[test]
fn a_broken_project_file_is_named_with_its_cause() {
    for (text, cause) in [
        ("name: [", "not valid YAML"),
        ("version: 1", "no `name`"),
        ("name: \"{{ var('x') }}\"", "cannot work out"),
    ] {
        let error = read(&[("dbt_project.yml", text)]).err().unwrap().to_string();
        assert!(error.contains("dbt_project.yml") && error.contains(cause), "{error}");
    }
}

#[test]
fn properties_win_over_the_project_file_and_hooks_add_up() {
    let settings = "name: shop\nmodels:\n  +schema: a\n  +alias: a\n  +pre-hook: first\n  shop:\n    +schema: b\n    other:\n      +schema: c\n";
    let entry = "models:\n  - name: orders\n    config:\n      alias: own\n      pre_hook: [second]\n";
    let project = read(&[("dbt_project.yml", settings), ("models/m.yml", entry)]).unwrap();
    let orders = workspace(&[node("model", "orders", json!({}))]).manifest.nodes[0];
    let layers = Layers::of(project, orders, Properties::read(project).unwrap().entry(orders).as_ref());
    assert_eq!(["schema", "alias"].map(|key| layers.get(key).unwrap().0.text()), ["b", "own"]);
    let hooks: Vec<_> =
        layers.hooks(Phase::Pre).iter().map(|hook| (hook.sql, hook.location.line())).collect();
    assert_eq!(hooks, [("first", 5), ("second", 5)]);
}

#[test]
fn paths_are_joined_without_the_disk() {
    assert_eq!([join("a/b", "../c"), join("", "./c"), join("..", "../c")], ["a/c", "c", "../../c"]);
}

#[test]
fn a_folder_is_no_config_even_if_it_is_merged_in() {
    let settings = "name: shop\nbase: &base {+schema: old, +alias: kept, tags: {+enabled: false}}\n\
                    models: {<<: *base, +schema: new, meta: {+enabled: false}}\n";
    let root = &read(&[("dbt_project.yml", settings)]).unwrap().root;
    let configs = root.configs_in(root.settings.get("models"));
    assert_eq!(configs.to_json(), json!({"+schema": "new", "+alias": "kept"}));
}
