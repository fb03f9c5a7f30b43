use serde_json::{Value, json};

use super::guard::Guard;
use super::judge::Judge;
use super::{Protection, assess};
use crate::databricks::verdict::Verdict;
use crate::dbt::manifest::Phase;
use crate::dbt::testing::{node, workspace};
use crate::keys::{self};

const GROUPED: &str = "select id from {{ ref('TABLE') }} group by id having count(*) > 1";
const WINDOWED: &str = "select id from {{ ref('TABLE') }} qualify count(*) over (partition by id) > 1";

/// The protection of the key `id` of `orders`, a model with this config.
fn protection(config: Value, others: &[Value]) -> Protection {
    let key = json!({"type": "custom", "expression": "PRIMARY KEY (id) RELY"});
    let orders = node("model", "orders", json!({"constraints": [key], "config": config}));
    let workspace = workspace(&[&[orders], others].concat());
    let found = keys::find(&workspace).unwrap();
    assess(&Judge::new(&workspace), found.keys).remove(0)
}

fn reader(kind: &str, parent: &str, sql: &str, config: Value) -> Value {
    let (code, parents) = (sql.replace("TABLE", parent), [format!("model.shop.{parent}")]);
    node(kind, "reader", json!({"raw_code": code, "depends_on": {"nodes": parents}, "config": config}))
}

fn verdicts(others: &[Value]) -> Vec<Verdict> {
    protection(json!({"materialized": "table"}), others).tests.into_iter().map(|test| test.verdict).collect()
}

#[test]
fn a_test_is_judged_by_its_rendered_sql() {
    assert_eq!(verdicts(&[reader("test", "orders", GROUPED, json!({}))]), [Verdict::Blind]);
    assert_eq!(verdicts(&[reader("test", "orders", WINDOWED, json!({}))]), [Verdict::Safe]);
}

#[test]
fn a_test_that_need_not_fail_does_not_cover_the_key() {
    let with = |config| verdicts(&[reader("test", "orders", WINDOWED, config)]);
    assert_eq!(with(json!({"severity": "WARN"})), [Verdict::Weak("only warns")]);
    assert_eq!(with(json!({"error_if": "> 10"})), [Verdict::Weak("tolerates some failures")]);
    assert_eq!(with(json!({"enabled": false})), []);
}

#[test]
fn sql_that_differs_by_target_is_unknown() {
    let sql = format!("{WINDOWED} {{% if target.name == 'ci' %}} limit 0 {{% endif %}}");
    assert!(matches!(verdicts(&[reader("test", "orders", &sql, json!({}))])[..], [Verdict::Unknown(_)]));
}

#[test]
fn a_view_passes_the_key_on_and_a_table_does_not() {
    let through = |materialized: &str, filter: &str, test| {
        let sql = format!("select * from {{{{ ref('TABLE') }}}} {filter}");
        let model = reader("model", "orders", &sql, json!({"materialized": materialized}));
        verdicts(&[model, reader("test", "reader", test, json!({}))])
    };
    assert_eq!(through("view", "", GROUPED), [Verdict::Blind]);
    assert_eq!(through("view", "", WINDOWED), [Verdict::Safe]);
    assert!(matches!(through("view", "where id > 5", WINDOWED)[..], [Verdict::Unknown(_)]));
    assert_eq!(through("table", "", GROUPED), []);
}

#[test]
fn a_guard_must_name_the_key_and_have_its_macros() {
    let with = |hooks: &[&str]| protection(json!({"materialized": "table", "pre-hook": hooks}), &[]).guard;
    assert_eq!(with(&[]), Guard::Missing(Phase::Pre));
    assert_eq!(with(&["{{ rely_fix_guard([['other']]) }}"]), Guard::OtherColumns(Phase::Pre));
    assert_eq!(with(&["{{ rely_fix_guard([['ID']]) }}"]), Guard::Untrusted);
}
