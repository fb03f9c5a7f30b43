//! The configs and `meta` of a node, from which a hook can take text, in this target and in others.

use std::sync::Arc;

use serde_json::Value;

use super::reach::{Reach, ReachCache};
use super::settings::META_KEY;
use super::variants::Variants;
use super::words::{has_word, may_be_option};
use crate::dbt::jinja::{Assumptions, is_template, literal};
use crate::dbt::manifest::Node;
use crate::dbt::meta::metas_of;
use crate::dbt::project::Entry;
use crate::dbt::project::yaml::Yaml;
use crate::dbt::workspace::Workspace;

/// False for the fields that are read in their own right.
pub fn is_data(field: &str) -> bool {
    !matches!(field, "meta" | "constraint" | "constraints" | "sql_header" | "description" | META_KEY)
        && !field.ends_with("hook")
}

/// The parsed texts that may give RELY, each with the name of its field.
pub fn saying_rely(node: &Node) -> Vec<(&'static str, String)> {
    if !has_word(node.json.0) {
        return Vec::new();
    }
    let columns = node.column_list().iter().filter(|(_, column)| has_word(column.0));
    let columns = columns.flat_map(|(_, column)| [column.get("meta"), column.get("config").get("meta")]);
    let owners = [node.json.get("config"), node.config("meta"), node.json.get("source_meta")];
    let fields = owners.into_iter().chain(columns).flat_map(|owner| owner.fields().0);
    let mut found = Vec::new();
    for (field, value) in fields.filter(|(field, value)| is_data(field) && has_word(value.0)) {
        let value = value.value();
        found.extend(
            strings(&value).into_iter().filter(|text| may_be_option(text)).map(|text| (field.0, text.into())),
        );
    }
    found
}

pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// A config or a value in `meta`, as the YAML has it now.
pub struct Written {
    /// The keys that lead to its map in the node's JSON.
    owner: Vec<&'static str>,
    pub field: &'static str,
    pub value: Value,
}

impl Written {
    /// A later one wins over an earlier one of its name.
    pub fn all(workspace: &Workspace, node: &Node) -> Vec<Self> {
        let (layers, entry) = (workspace.layers(node), workspace.entry(node));
        let mut owners = Vec::new();
        for layer in &layers.0 {
            owners.push((vec!["config"], layer.yaml, layer.in_project_file));
            owners.extend(layer.get("meta").map(|meta| (vec!["config", "meta"], meta, false)));
        }
        owners.extend(entry.map(|entry| (vec!["config", "meta"], entry.yaml.get("meta"), false)));
        for column in entry.iter().flat_map(Entry::applied_columns) {
            let owner = || vec!["columns", column.get("name").text(), "meta"];
            owners.extend(metas_of(column).map(|meta| (owner(), meta, false)));
        }
        let mut found = Vec::new();
        for (owner, map, has_folders) in owners {
            let is_config =
                |(key, value): &(&str, &Yaml)| !has_folders || key.starts_with('+') || !value.is_map();
            for (key, value) in map.fields().into_iter().filter(is_config) {
                let field = key.trim_start_matches('+');
                if is_data(field) {
                    found.retain(|weaker: &Self| weaker.field != field || weaker.owner != owner);
                    found.push(Self { owner: owner.clone(), field, value: value.to_json() });
                }
            }
        }
        found
    }

    pub fn templates(&self) -> impl Iterator<Item = &str> {
        strings(&self.value).into_iter().filter(|text| is_template(text))
    }
}

/// The node as dbt would parse it under other targets and variables, with what each assumes. Only the values that
/// `reach` may read differ, and their Jinja is added to it.
pub fn in_other_targets(
    workspace: &Workspace,
    cache: &ReachCache,
    node: &'static Node,
    reach: &mut Arc<Reach>,
) -> Vec<(Assumptions, &'static Node)> {
    let (renderer, package) = (workspace.renderer, node.package_name.0);
    let mut written = Written::all(workspace, node);
    written.retain(|found| {
        let says_rely = |text| cache.in_package(text, package).may_add_key();
        let is_named = reach.fields.contains(found.field);
        found.templates().any(|text| is_named || (reach.names_key() && says_rely(text)))
    });
    for found in &written {
        found
            .templates()
            .for_each(|text| Arc::make_mut(reach).add_value(found.field, &cache.in_package(text, package)));
    }
    let mut template: String = written.iter().flat_map(Written::templates).collect();
    let code = node.raw_code.text();
    let is_computed = |key: &str| workspace.computes(node, key);
    if is_computed("meta") || reach.fields.iter().any(|field| is_data(field) && is_computed(field)) {
        template += &code;
    }
    if template.is_empty() || !(reach.may_add_key() || cache.in_package(&template, package).may_add_key()) {
        return Vec::new();
    }
    let mut others = Vec::new();
    let mut seen = vec![node.json.value()];
    for (assumptions, rendered) in
        Variants::of(&template, node, &cache.in_package(&template, package), renderer).renderings
    {
        let mut json = seen[0].clone();
        let render = |text: &str| renderer.template(text, node, &assumptions).text;
        for Written { owner, field, value } in &written {
            set(&mut json, owner, field, with_rendered(value, &render));
        }
        for (key, value) in rendered.configs.into_iter().filter(|(key, _)| key == "meta" || is_data(key)) {
            let (owner, fields) = match value {
                Value::Object(fields) if key == "meta" => (&["config", "meta"][..], fields),
                _ => (&["config"][..], [(key, value)].into_iter().collect()),
            };
            for (field, value) in
                fields.into_iter().filter(|(field, _)| reach.may_read(field)).collect::<Vec<_>>()
            {
                for text in strings(&value).into_iter().filter(|text| may_be_option(text)) {
                    Arc::make_mut(reach).add_value(&field, &cache.in_package(text, package));
                }
                set(&mut json, owner, &field, value);
            }
        }
        if !seen.contains(&json) {
            others.push((assumptions, node.with_json(&json)));
            seen.push(json);
        }
    }
    others
}

/// dbt keeps `meta` both in `config` and beside it.
fn set(node: &mut Value, owner: &[&str], field: &str, value: Value) {
    let twin = match owner {
        ["config", "meta"] => vec!["meta"],
        ["columns", name, "meta"] => vec!["columns", name, "config", "meta"],
        _ => owner.to_vec(),
    };
    for keys in [owner, &twin] {
        let place = keys.iter().chain([&field]).fold(&mut *node, |map, key| {
            if !map.is_object() {
                *map = Value::Null;
            }
            &mut map[*key]
        });
        *place = value.clone();
    }
}

fn with_rendered(value: &Value, render: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) if text.contains("as_native") || text.contains("as_bool") => {
            let text = render(text);
            Some(literal::parse(&text)).filter(|value| !value.is_null()).unwrap_or(text.into())
        }
        Value::String(text) if is_template(text) => render(text).into(),
        Value::Array(items) => items.iter().map(|item| with_rendered(item, render)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key, with_rendered(value, render))).collect()
        }
        other => other.clone(),
    }
}
