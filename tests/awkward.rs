//! The verdict on every node of the awkward project, from the manifests of three dbt versions.

mod common;

use std::collections::{BTreeMap, BTreeSet};

use common::{MANIFEST, Project};
use serde_json::Value;

const VERSIONS: [&str; 3] = ["1.8", "1.10", "1.12"];
const BLIND: &str = "blind-test unguarded-write untested-key";
const UNTESTED: &str = "unguarded-write untested-key";

/// Each row has a key, its rules, and the nodes that have exactly those. The labels are
/// model-labelled, from what each adapter version was recorded to send.
const VERDICTS: &[(&str, &str, &str)] = &[
    (
        "primary_key id",
        BLIND,
        "pk_model_level pk_column_level pk_lower_case pk_not_enforced_rely pk_from_var pk_from_env_var
         pk_prod_only custom_primary_key custom_named_inline custom_column_level contract_not_enforced
         persist_constraints_no_contract python_persist_constraints legacy_meta legacy_config_meta
         legacy_column_meta legacy_column_config_meta legacy_meta_hides_contract post_hook_literal
         post_hook_macro on_run_end_target as_materialized_view as_parquet versioned.v2 versioned.v3
         package_model hook_in_yaml hook_in_yaml_hyphen hook_in_sql child_of_ephemeral ends_with_comment
         ends_with_semicolon distinct_over_rely_parent crlf_line_endings anchor_owner inc_append
         inc_merge_on_key inc_default_strategy inc_merge_no_unique_key inc_merge_wider_unique_key
         inc_merge_with_predicates inc_delete_insert inc_insert_overwrite inc_replace_where inc_microbatch
         unique_where unique_warn unique_threshold unique_fail_calc unique_store_failures unique_renamed
         unique_dbt_namespace unique_long_form unique_quoted unique_model_level unique_old_tests_key
         unique_singular",
    ),
    ("unique id", BLIND, "custom_unique"),
    ("primary_key id ts", BLIND, "pk_composite"),
    ("primary_key id", "blind-test inert-rely unguarded-write untested-key", "pk_column_case_differs"),
    ("primary_key id", UNTESTED, "pk_without_any_test unique_disabled unique_on_other_column seed_post_hook"),
    ("primary_key id ts", UNTESTED, "custom_timeseries unique_expression"),
    (
        "primary_key id ts primary_key id",
        "blind-test inert-rely unguarded-write untested-key",
        "pk_timeseries_in_columns",
    ),
    ("primary_key dbt_scd_id", UNTESTED, "snapshot_meta snapshot_column_constraint"),
    (
        "foreign_key id",
        "untested-foreign-key",
        "custom_foreign_key fk_expression_with_columns fk_expression_references",
    ),
    (
        "",
        "inert-rely",
        "pk_unknown_rely_key fk_to_plus_rely type_unique_rely as_view as_ephemeral as_streaming_table
         seed_column_constraint",
    ),
    (
        "",
        "",
        "pk_norely pk_no_expression pk_rely_in_comment check_mentions_rely versioned.v1 anchor_user
         ephemeral_parent view_over_rely_parent",
    ),
];

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().unwrap().iter()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn every_node_has_its_verdict() {
    let rows = VERDICTS.iter().flat_map(|(key, rules, nodes)| {
        nodes.split_whitespace().map(move |node| (node, format!("{key} | {rules}")))
    });
    let expected: BTreeMap<_, _> = rows.collect();
    for version in VERSIONS {
        let project = Project::awkward(version);
        let keys = project.run(&["list", "--format", "json"]).exits(0).json();
        let findings = project.run(&["check", "--format", "json"]).exits(1).json();
        let manifest: Value = serde_json::from_str(&project.read(MANIFEST)).unwrap();
        let ids = manifest["nodes"]
            .as_object()
            .unwrap()
            .keys()
            .filter(|id| !id.starts_with("test") && !id.starts_with("operation"));
        let verdicts = ids.map(|id| {
            let own = items(&keys["keys"]).filter(|key| key["node"] == *id);
            let key: Vec<_> = own
                .flat_map(|key| [&key["kind"]].into_iter().chain(items(&key["columns"])))
                .map(text)
                .collect();
            let rules: BTreeSet<_> = items(&findings["findings"])
                .filter(|found| found["node"] == *id)
                .map(|found| text(&found["rule"]))
                .collect();
            (
                id.splitn(3, '.').last().unwrap(),
                format!("{} | {}", key.join(" "), Vec::from_iter(rules).join(" ")),
            )
        });
        assert_eq!(verdicts.collect::<BTreeMap<_, _>>(), expected, "dbt {version}");
    }
}

#[test]
fn a_test_on_a_view_is_blind_to_the_table_beneath() {
    let findings =
        Project::awkward("1.12").run(&["check", "--format", "json", "--select", "pk_model_level"]).json();
    assert!(
        items(&findings["findings"])
            .any(|found| text(&found["message"]).contains("unique_view_over_rely_parent_id"))
    );
}

#[test]
fn each_finding_points_at_the_line_that_declares_its_key() {
    let project = Project::awkward("1.12");
    for found in items(&project.run(&["check", "--format", "json"]).json()["findings"]) {
        let file = project.read(text(&found["file"])).to_lowercase();
        let line = file.lines().nth(found["line"].as_u64().unwrap() as usize - 1).unwrap();
        assert!(["rely", "add_key", "key_option"].iter().any(|word| line.contains(word)), "{found}: {line}");
    }
}

#[test]
fn the_patch_does_not_depend_on_the_dbt_version() {
    let [oldest, others @ ..] =
        VERSIONS.map(|version| Project::awkward(version).run(&["diff"]).exits(0).stdout);
    assert!(oldest.contains("rely_fix_guard") && others.iter().all(|patch| *patch == oldest));
}
