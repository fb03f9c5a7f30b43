//! Seeded property tests: over generated SQL and YAML, an edit only inserts, is idempotent, and can be undone.

mod common;
mod invariants;

use common::Project;
use dbt_rely_fix::databricks::sql;
use dbt_rely_fix::dbt::jinja::tags;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// The text as one of several editors would save it.
fn saved(text: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    (text, any::<[bool; 3]>()).prop_map(|(text, [crlf, bom, final_newline])| {
        let text =
            format!("{}{text}{}", if bom { "\u{feff}" } else { "" }, if final_newline { "\n" } else { "" });
        if crlf { text.replace('\n', "\r\n") } else { text }
    })
}

fn model_sql() -> impl Strategy<Value = String> {
    let piece = select(vec![
        "select 'größe' as a",
        "from {{ ref('a') }};",
        "{{ config(materialized='table') }}",
        "{{-\n  config(\n    pre_hook=[\"delete from {{ this }} -- }}\", {'sql': {'a': 1}}],\n  )\n-}}",
        "{% do config(tags='a') %}",
        "{% if target.name == 'prod' %}\n{{ config(pre_hook='select 1') }}\n{% else %}\n{% endif %}",
        "{% set hook %}\n{{ config() }}\n{% endset %}",
        "{%- set a = '%}' -%}",
        "{# {{ config(a=1) }}\n it's #}",
        "{% raw %}{{ config(\n{% endraw %}",
        "/* {{ config(alias='a') }}\n /* nested */\n */",
        "-- it's {{ config(alias='b') }}\n",
        "'two\nlines'",
        "`a\n'b`",
    ]);
    let separator = select(vec!["\n", "\n", "\n\n", " ", "\n    "]);
    saved(
        prop::collection::vec((separator, piece), 1..7)
            .prop_map(|pieces| pieces.iter().flat_map(|(a, b)| [*a, *b]).skip(1).collect()),
    )
}

/// Hooks as they follow `key:`. A line break is followed by the key's indentation.
const HOOK_VALUES: &[&str] = &[
    " select 1, 2",
    " \"select 1\"  # why",
    " 'select\n    1'",
    " select\n  1",
    " |\n  select 1\n  # text",
    " >-  # folded\n  select\n  1",
    " |2\n    select 1",
    "\n  select 1",
    " [\"select 1\", select 2]",
    " [\n  select 1,  # why\n  select 2,\n ]",
    " []",
    "",
    "\n- select 1\n\n# between\n- select 2",
    "\n    -   select 1  # why",
    "\n  - |\n    select 1",
    "\n  - sql: select 1\n    transaction: false",
    "\n  -\n    sql: select 1",
    "\n  sql: select 1\n  transaction: false",
    " {sql: select 1}",
];

fn indented(text: &str, by: usize) -> String {
    text.lines()
        .map(|line| if line.is_empty() { String::new() } else { " ".repeat(by) + line })
        .collect::<Vec<_>>()
        .join("\n")
}

/// A map of settings as it follows its key.
fn settings(key: impl Strategy<Value = &'static str>) -> impl Strategy<Value = String> {
    let other =
        || select(vec!["", "alias: é  # why\n", "tags: [a, b]\n\n", "# note\nmeta:\n  a: |\n    text\n"]);
    let block = (other(), key, select(HOOK_VALUES), other(), 1..5usize).prop_map(
        |(before, key, value, after, indent)| {
            format!("\n{}", indented(&format!("{before}{key}:{value}\n{after}"), indent))
        },
    );
    let others = select(vec![
        " {}",
        " { }",
        "",
        "  # none yet",
        " {alias: a, }",
        " { post_hook: 'select 1' }",
        " {post_hook: [a], alias: b}",
        " {post_hook: []}",
        " {post_hook: {sql: a}, alias: b}",
        "\n  alias: a",
        "\n  alias: |-\n    a",
        "\n  alias: a\n  note: |+\n    kept\n",
    ]);
    prop_oneof![2 => block, 1 => others.prop_map(str::to_owned)]
}

fn properties_yaml() -> impl Strategy<Value = String> {
    let after =
        select(vec!["", "\ndescription: |\n  last", "\ncolumns:\n- name: id\n  data_tests: [not_null]"]);
    let neighbour =
        || select(vec!["", "- name: other  # keep\n  config: {post_hook: x}\n\n", "- {name: flow}\n"]);
    let block =
        (prop::option::weighted(0.9, settings(Just("post_hook"))), after).prop_map(|(config, after)| {
            format!("name: it{}{after}", config.map(|text| format!("\nconfig:{text}")).unwrap_or_default())
        });
    let flow = select(vec!["{name: it}", "{name: it, config: {}}", "{config: {post_hook: []}, name: it}"]);
    let entry = prop_oneof![9 => block, 1 => flow.prop_map(str::to_owned)];
    saved((entry, neighbour(), neighbour(), 0..5usize).prop_map(|(entry, above, below, indent)| {
        let entry = indented(&entry, 2).replacen(' ', "-", 1);
        let below = below.replace("other", "another").replace("flow", "last");
        format!(
            "# head\nversion: 2\nseeds:\n{}",
            indented(format!("{above}{entry}\n{below}").trim_end(), indent)
        )
    }))
}

fn project_yaml() -> impl Strategy<Value = String> {
    let key = select(vec!["+post-hook", "+post_hook", "post-hook", "\"+post-hook\""]);
    let above_the_node = select(vec![
        "",
        "\nseeds:",
        "\nseeds: {}",
        "\nseeds: {package: {}}",
        "\nseeds:\n  package:  # none yet",
        "\nseeds:\n    shop:\n        +enabled: true",
    ]);
    let at_the_node = settings(key)
        .prop_map(|settings| format!("\nseeds:\n  package:\n{}", indented(&format!("it:{settings}"), 4)));
    let seeds = prop_oneof![1 => above_the_node.prop_map(str::to_owned), 2 => at_the_node];
    saved(
        (seeds, select(vec!["", "\n\nvars: {a: 1}"]))
            .prop_map(|(seeds, after)| format!("name: shop{seeds}{after}")),
    )
}

fn assert_yaml_edit(original: String, is_project_file: bool, path: &[&str]) {
    let original: &'static str = original.leak();
    let added = invariants::yaml_edit(original, is_project_file, path).unwrap().unwrap();
    assert!(!original.contains('\r') || !added.replace("\r\n", "").contains('\n'), "{added:?}");
    assert_eq!(added.ends_with('\n'), original.ends_with('\n'));
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn the_line_is_inserted_where_it_is_code(code in model_sql()) {
        let edited = invariants::sql_edit(&code).unwrap();
        let marked = tags::replace(&edited, |tag| if tag.body.contains("rely_fix") { " ours ".to_owned() } else { " ".to_owned() });
        prop_assert!(sql::tokens(&marked).any(|token| token.is("ours")), "{edited}");
    }

    #[test]
    fn a_hook_is_inserted_into_properties(yaml in properties_yaml()) {
        assert_yaml_edit(yaml, false, &["seeds", "it", "config"]);
    }

    #[test]
    fn a_hook_is_inserted_into_the_project_file(yaml in project_yaml()) {
        assert_yaml_edit(yaml, true, &["seeds", "package", "it"]);
    }

    #[test]
    fn any_name_stays_text(name in "[\\PC\n\r\t\\x00\\x7f{}%#'\"`\\\\]{0,12}") {
        invariants::constraint_text(&name);
        invariants::hook_text(&name);
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn apply_only_inserts_is_idempotent_and_is_undone_by_remove(code in model_sql(), properties in properties_yaml()) {
        let project = Project::sample();
        let meta = json!({"dbt_rely_fix": {"keys": [{"type": "unique", "columns": ["id"]}]}});
        let properties = properties.replace("data_tests: [not_null]", "quote: false");
        project.write("models/marts/orders.sql", &code);
        project.write("seeds/it.csv", "id\n");
        project.write("seeds/it.yml", &properties);
        project.replace("dbt_project.yml", "    raw_orders:", &format!("    it:\n      +meta: {meta}\n    raw_orders:"));
        let parsed: serde_json::Value = yaml_serde::from_str(properties.trim_start_matches('\u{feff}')).unwrap();
        let entry = parsed["seeds"].as_array().unwrap().iter().find(|seed| seed["name"] == "it").unwrap();
        project.edit_manifest(|manifest| {
            manifest["nodes"]["model.shop.orders"]["raw_code"] = json!(code);
            manifest["nodes"]["seed.shop.it"] = json!({
                "name": "it", "resource_type": "seed", "package_name": "shop", "original_file_path": "seeds/it.csv",
                "patch_path": "shop://seeds/it.yml", "fqn": ["shop", "it"],
                "config": {"meta": meta, "post-hook": entry["config"]["post_hook"], "alias": entry["config"]["alias"]},
            });
        });
        let before = project.tree();
        project.run(&["apply"]).exits(0);
        let after = project.tree();
        for (path, old) in &before {
            prop_assert!(invariants::is_subsequence(str::from_utf8(old).unwrap(), str::from_utf8(&after[path]).unwrap()));
        }
        prop_assert!(project.read("models/marts/orders.sql").contains("rely_fix_guard") && project.read("seeds/it.yml").contains("rely_fix_check_table"));
        project.run(&["apply"]).exits(0);
        prop_assert!(project.tree() == after);
        project.run(&["remove"]).exits(0);
        prop_assert!(project.tree() == before);
    }
}

#[test]
fn a_hook_never_spreads_or_hides_another() {
    for entry in [
        "- &shared\n  name: it",
        "- name: it\n  config: &shared\n    alias: a",
        "- name: other\n  config: &shared {alias: a}\n- name: it\n  config: *shared",
        "- &shared\n  name: other\n  config: {alias: a}\n- <<: *shared\n  name: it",
        "- name: other\n  config: &shared {post_hook: a}\n- name: it\n  config: {<<: *shared}",
        "- name: it\n  config:\n    post_hook: &shared [a]",
        "- name: it\n  config:\n    post-hook: a",
    ] {
        let edited =
            invariants::yaml_edit(format!("seeds:\n{entry}\n").leak(), false, &["seeds", "it", "config"]);
        assert_eq!(edited.unwrap(), None, "{entry}");
    }
}

#[test]
fn new_lines_follow_the_files_indentation() {
    let original = "models:\n    shop:\n        +tags:\n        - a\n";
    let added = invariants::yaml_edit(original, true, &["models", "on", "it"]).unwrap().unwrap();
    let expected = "    \"on\":\n        it:\n            +post-hook:\n            - \"{{ rely_fix_check_table([['id']]) }}\"\n";
    assert_eq!(added, format!("{original}{expected}"));
}

#[test]
fn blanks_inside_braces_come_back() {
    for original in ["{ vars: }", "{\n  # none yet\n  vars:\n}\n"] {
        assert_yaml_edit(original.to_owned(), true, &["seeds", "it"]);
    }
}

#[test]
fn a_key_with_no_name_is_refused() {
    assert!(invariants::yaml_edit("vars:\n ? \n", true, &["seeds", "it"]).is_err());
}

#[test]
fn a_second_bom_is_no_crash() {
    assert!(invariants::yaml_edit("\u{feff}\u{feff}{{ ", true, &["seeds", "it"]).is_err());
}
