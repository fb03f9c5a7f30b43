//! The texts in a node that a hook can put into a statement.

use serde_json::Value;

use super::settings::META_KEY;
use crate::databricks::{ddl, sql};
use crate::dbt::manifest::Node;
use crate::text::has_rely_letters;

/// The fields of its configs, its `meta` and its columns' `meta`. Empty unless one of them may say RELY.
pub fn of(node: &Node) -> Vec<(&'static str, Value)> {
    if !has_rely_letters(node.json.0) {
        return Vec::new();
    }
    let columns = node
        .column_list()
        .iter()
        .flat_map(|(_, column)| [column.get("meta"), column.get("config").get("meta")]);
    let owners = [node.json.get("config"), node.config("meta")].into_iter().chain(columns);
    let is_data = |key: &str| !matches!(key, "meta" | META_KEY) && !key.ends_with("hook");
    let fields: Vec<_> = owners.flat_map(|owner| owner.fields().0).filter(|(key, _)| is_data(key)).collect();
    let may_rely = fields.iter().any(|(_, value)| has_rely_letters(value.0));
    fields.into_iter().filter(|_| may_rely).map(|(key, value)| (key.0, value.value())).collect()
}

pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

pub fn holds_rely_ddl(value: &Value) -> bool {
    strings(value).into_iter().any(is_rely_ddl)
}

/// Is this a RELY key or its options, and not prose?
pub fn is_rely_ddl(text: &str) -> bool {
    sql::says_rely(text)
        && (sql::code(text).iter().all(ddl::is_option) || ddl::definitions(text).iter().any(|key| key.rely))
}
