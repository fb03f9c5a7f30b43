//! Reads a file before and after an edit with a port of libyaml, the parser that dbt uses.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::splice::{Addition, is_hook_key};
use crate::generated::{Hook, Note};
use crate::text::without_bom;

/// A hook of ours, and the path of the map that holds it.
type Placed = (String, Vec<String>);

/// Returns our hooks in each text, sorted.
pub fn same_but_for_our_hooks(old: &str, new: &str) -> Result<[Vec<Placed>; 2]> {
    let read = |text: &str| {
        let (mut value, mut hooks) = (yaml_serde::from_str(without_bom(text))?, Vec::new());
        take_hooks(&mut value, &mut Vec::new(), &mut hooks);
        hooks.sort();
        anyhow::Ok((value, hooks))
    };
    let (old, new) = rayon::join(|| read(old), || read(new));
    let ((old, old_hooks), (new, new_hooks)) = (old?, new?);
    ensure!(old == new, "it changes another value");
    Ok([old_hooks, new_hooks])
}

/// Aliases are expanded, so an edit that spreads shows as a hook too many.
pub fn only_hooks_changed(old: &str, new: &str, removed: &[String], added: &[&Addition]) -> Result<()> {
    let [old_hooks, new_hooks] = same_but_for_our_hooks(old, new)?;
    let mut after: Vec<_> = new_hooks.iter().map(|placed| &placed.0).chain(removed).cloned().collect();
    let mut before: Vec<_> = old_hooks
        .into_iter()
        .map(|placed| placed.0)
        .chain(added.iter().map(|new| new.hook.to_string()))
        .collect();
    after.sort();
    before.sort();
    ensure!(before == after, "it reaches other nodes");
    let is_placed =
        |new: &&Addition| new_hooks.binary_search(&(new.hook.to_string(), new.path.clone())).is_ok();
    ensure!(added.iter().all(is_placed), "it puts a hook in the wrong place");
    Ok(())
}

/// Takes our hooks out, writes the others as lists, and drops the fields that are then empty.
fn take_hooks(value: &mut Value, path: &mut Vec<String>, ours: &mut Vec<Placed>) {
    match value {
        Value::Array(items) => {
            for item in items {
                path.push(item["name"].as_str().unwrap_or_default().to_owned());
                take_hooks(item, path, ours);
                path.pop();
            }
        }
        Value::Object(fields) => fields.retain(|key, field| {
            if is_hook_key(key) {
                let hooks = match field.take() {
                    Value::Array(hooks) => hooks,
                    single => vec![single],
                };
                let mut theirs = Vec::new();
                for mut hook in hooks.into_iter().filter(|hook| !hook.is_null()) {
                    // dbt trims a hook, and a block scalar at the end of a file gains a line break.
                    if let Value::String(sql) =
                        if hook["sql"].is_string() { &mut hook["sql"] } else { &mut hook }
                    {
                        sql.truncate(sql.trim_end().len());
                    }
                    match hook.as_str().filter(|sql| Hook::parse(sql).is_some()) {
                        Some(sql) => ours.push((Note::split(sql).0.to_owned(), path.clone())),
                        None => theirs.push(hook),
                    }
                }
                *field = if theirs.is_empty() { Value::Null } else { theirs.into() };
            } else {
                path.push(key.clone());
                take_hooks(field, path, ours);
                path.pop();
            }
            !field.is_null() && !field.as_object().is_some_and(serde_json::Map::is_empty)
        }),
        _ => {}
    }
}
