//! What a node's configs and `meta` would hold under other targets and variables.

use std::sync::Arc;

use serde_json::Value;

use super::leads::Leads;
use super::reach::Reach;
use super::reach_cache::ReachCache;
use super::values::{Written, is_data, strings};
use super::variants::{Variants, guesses_option};
use super::words::may_be_option;
use crate::dbt::jinja::{Assumptions, is_template, literal};
use crate::dbt::manifest::Node;
use crate::dbt::project::Entry;
use crate::dbt::workspace::Workspace;

/// The node as dbt would parse it under other targets and variables, with what each assumes. Only the values that
/// `reach` may read differ, and their Jinja is added to it.
pub fn in_other_targets(
    workspace: &Workspace,
    cache: &ReachCache,
    leads: &Leads,
    node: &'static Node,
    reach: &mut Arc<Reach>,
) -> Vec<(Assumptions, &'static Node)> {
    let (renderer, package) = (workspace.renderer, node.package_name.0);
    let has_jinja = |entry: Entry| is_template(entry.text()) || entry.has_alias();
    let is_in_yaml =
        reach.may_add_key() || leads.is_in_project_file || workspace.entry(node).is_some_and(has_jinja);
    let mut written = if is_in_yaml { Written::all(workspace, node) } else { Vec::new() };
    written.retain(|found| {
        let says_rely = |text| cache.in_package(text, package).may_add_key();
        let is_named = reach.fields.contains(found.field);
        found.templates().any(|text| is_named || (reach.names_key && says_rely(text)))
    });
    for found in &written {
        found
            .templates()
            .for_each(|text| Arc::make_mut(reach).add_value(found.field, &cache.in_package(text, package)));
    }
    let mut template: String = written.iter().flat_map(Written::templates).collect();
    let is_computed = |key: &str| workspace.computes(node, key);
    let is_in_code = reach.may_add_key() || leads.are_in_code_of(node);
    if is_in_code
        && (is_computed("meta") || reach.fields.iter().any(|field| is_data(field) && is_computed(field)))
    {
        template += &node.raw_code.text();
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
                let is_written = |text: &&str| may_be_option(text) && !guesses_option(&assumptions);
                for text in strings(&value).into_iter().filter(is_written) {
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
