use serde_json::{Value, json};

use super::find;
use super::found::Keys;
use crate::dbt::testing::{node, workspace};
use crate::model::{Origin, Rule};

/// The keys of a project whose model `orders` has these fields.
fn search(fields: Value) -> anyhow::Result<Keys> {
    let users = json!({"constraints": [{"type": "primary_key", "columns": ["user_id"]}]});
    let workspace = workspace(&[node("model", "orders", fields), node("model", "users", users)]);
    find(&workspace)
}

fn constraint(kind: &str, expression: &str) -> Value {
    json!({"columns": {"Id": {}}, "constraints": [{"type": kind, "columns": ["Id"], "expression": expression}]})
}

fn hook(sql: &str) -> Value {
    json!({"config": {"materialized": "table", "post-hook": [{"sql": sql}]}})
}

/// Each key, then the numbers of inert and of unresolved places.
fn summary(fields: Value) -> (Vec<String>, usize, usize) {
    let found = search(fields).unwrap();
    let keys = found.keys.iter().map(|key| format!("{} {key}", key.node.name));
    (keys.collect(), found.inert.len(), found.unresolved.len())
}

#[test]
fn a_constraint_is_a_key_only_with_rely() {
    assert_eq!(summary(constraint("primary_key", "rely")), (vec!["orders primary key (Id)".into()], 0, 0));
    for expression in ["", "NORELY", "/* RELY */"] {
        assert_eq!(summary(constraint("primary_key", expression)), (vec![], 0, 0), "{expression}");
    }
}

#[test]
fn columns_take_the_spelling_of_the_model() {
    assert_eq!(summary(constraint("custom", "UNIQUE (`ID`) RELY")).0, ["orders unique key (Id)"]);
}

#[test]
fn rely_that_dbt_never_sends_is_inert() {
    assert_eq!(summary(constraint("unique", "RELY")), (vec![], 1, 0));
    let mut view = constraint("primary_key", "RELY");
    view["config"] = json!({"materialized": "view"});
    assert_eq!(summary(view), (vec![], 1, 0));
}

#[test]
fn a_foreign_key_defaults_to_the_parents_primary_key() {
    let found = search(constraint("custom", "FOREIGN KEY (id) REFERENCES users RELY")).unwrap();
    let parent = found.keys[0].parent.as_ref().unwrap();
    assert_eq!((parent.node.unwrap().name.0, &*parent.columns[0]), ("users", "user_id"));
}

#[test]
fn a_hook_gives_a_key_under_any_target_and_on_any_table() {
    let for_prod =
        "{% if target.name == 'prod' %}alter table {{ this }} add primary key (id) rely{% endif %}";
    assert_eq!(search(hook(for_prod)).unwrap().keys[0].origin, Origin::Hook);
    let other = hook("alter table main.lab.users add constraint u unique (email) rely");
    assert_eq!(summary(other), (vec!["users unique key (email)".into()], 0, 0));
}

#[test]
fn rely_that_cannot_be_worked_out_is_unresolved() {
    assert_eq!(summary(constraint("custom", "odd RELY")), (vec![], 0, 1));
    assert_eq!(summary(hook("alter table elsewhere add primary key (id) rely")), (vec![], 0, 1));
}

#[test]
fn meta_declares_keys_and_ignores_rules() {
    let meta = |settings| search(json!({"meta": {"dbt_rely_fix": settings}}));
    let found =
        meta(json!({"keys": [{"type": "unique", "columns": ["a"]}], "ignore": {"untested-key": "why"}}))
            .unwrap();
    assert_eq!((found.keys[0].origin, found.suppressions[0].rule), (Origin::Meta, Rule::UNTESTED_KEY));
    for (ignore, cause) in [
        (json!({"untested-key": " "}), "needs a reason"),
        (json!({"untested": "why"}), "expected one of `blind-test`"),
        (json!({"duplicates": "a rule of audit"}), "unknown variant"),
    ] {
        let error = meta(json!({"ignore": ignore})).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
