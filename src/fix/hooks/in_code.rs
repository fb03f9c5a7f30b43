//! The hooks of the root project's models and snapshots, as a line in their code.

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::required::RequiredHooks;
use crate::analysis::Analysis;
use crate::coverage::guard;
use crate::dbt::jinja::tags::{self, Tag, Token};
use crate::dbt::manifest::{Node, Phase};
use crate::dbt::workspace::Workspace;
use crate::fix::plan::{Change, Plan};
use crate::fix::target::Targets;
use crate::fix::{python_call, sql_line};
use crate::generated::{Hook, line};
use crate::model::File;
use crate::text;

struct Editor<'a> {
    workspace: &'a Workspace,
    targets: &'a Targets<'a>,
    /// The macros that may call `config()`.
    configuring: FxHashSet<&'static str>,
    /// The texts in lists in `vars`.
    listed_in_vars: FxHashSet<String>,
}

#[derive(Default)]
struct Edited {
    change: Option<Change>,
    nodes: Vec<&'static str>,
    obstacles: Vec<(&'static str, String)>,
}

/// Returns the ids of the nodes whose code changes.
pub fn plan(
    analysis: &Analysis,
    targets: &Targets,
    files: Vec<(&'static File, Vec<&RequiredHooks>)>,
    plan: &mut Plan,
) -> Vec<&'static str> {
    let workspace = &analysis.workspace;
    let mut listed_in_vars = FxHashSet::default();
    collect_listed(&workspace.renderer.vars.0, false, &mut listed_in_vars);
    let configuring = workspace.configuring().iter().copied().collect();
    let editor = Editor { workspace, targets, configuring, listed_in_vars };
    let edited: Vec<_> =
        files.into_par_iter().map(|(file, all_required)| editor.edit(file, &all_required)).collect();
    let mut touched = Vec::new();
    for Edited { change, nodes, obstacles } in edited {
        plan.changes.extend(change);
        plan.obstacles.extend(obstacles);
        touched.extend(nodes);
    }
    touched
}

fn collect_listed(value: &Value, is_in_list: bool, texts: &mut FxHashSet<String>) {
    match value {
        Value::String(text) if is_in_list => _ = texts.insert(text.trim().to_owned()),
        Value::Array(items) => items.iter().for_each(|item| collect_listed(item, true, texts)),
        Value::Object(fields) => fields.values().for_each(|field| collect_listed(field, is_in_list, texts)),
        _ => {}
    }
}

impl Editor<'_> {
    fn edit(&self, file: &'static File, all_required: &[&RequiredHooks]) -> Edited {
        let (mut text, mut edited) = (file.text.to_owned(), Edited::default());
        let is_snapshot = |required: &RequiredHooks, block: &tags::Block| {
            block.keyword == "snapshot" && required.node.name == block.name
        };
        let blocks = tags::blocks(file.text);
        let region = |required: &RequiredHooks| {
            let block = blocks.iter().find(|block| is_snapshot(required, block));
            block.map_or(0..file.text.len(), |block| block.inside.clone())
        };
        let mut regions: Vec<_> = all_required.iter().map(|required| (region(required), *required)).collect();
        regions.sort_by_key(|(region, _)| region.start);
        regions.dedup_by_key(|(region, _)| region.start);
        // From the end, so that an edit moves no region that is still to come.
        for (region, required) in regions.into_iter().rev() {
            let (id, old) = (required.node.id.0, &file.text[region.clone()]);
            let Some(code) =
                self.with_hooks(old, required, text::newline(file.text)).filter(|code| code != old)
            else {
                continue;
            };
            if sql_line::is_config_hidden(&code) {
                let reason = "has a variable named `config`, which hides dbt's function, so rename it";
                edited.obstacles.push((id, format!("{} {reason}", file.shown)));
            } else {
                text.replace_range(region, &code);
                edited.nodes.push(id);
            }
        }
        if !edited.nodes.is_empty() {
            match self.targets.change(&file.name, Some(file.text), Some(text)) {
                Ok(change) => edited.change = Some(change),
                Err(reason) => edited.obstacles.extend(edited.nodes.iter().map(|id| (*id, reason.clone()))),
            }
        }
        edited
    }

    fn with_hooks(&self, code: &str, required: &RequiredHooks, newline: &str) -> Option<String> {
        if self.has_users_guard(required) {
            return None;
        }
        if required.node.language == "python" {
            return Some(python_call::with_hook(code, required.hooks.first()));
        }
        let code =
            sql_line::with_hooks(code, &required.hooks, newline, &|tag| self.may_add_hook(required, tag));
        let needs_opening =
            required.hooks.iter().any(|hook| self.has_hook_from_vars(required.node, hook.phase));
        Some(if needs_opening { sql_line::with_opening(code, newline) } else { code })
    }

    /// Has the user placed a working guard in a way of their own?
    fn has_users_guard(&self, required: &RequiredHooks) -> bool {
        let parsed = required.node.raw_code.text();
        let is_in_yaml = |hook: &Hook| {
            let written = self.workspace.layers(required.node).hooks(hook.phase);
            written.iter().filter_map(|written| Hook::parse(written.sql)).any(|ours| ours.has_keys_of(hook))
        };
        required.is_guarded
            && line::removed(&parsed) == parsed
            && required
                .hooks
                .iter()
                .all(|hook| parsed.contains(Hook::macro_name(hook.phase)) || is_in_yaml(hook))
    }

    fn may_add_hook(&self, required: &RequiredHooks, tag: &Tag) -> bool {
        let configures = |token| matches!(token, Token::Name(name) if self.configuring.contains(name));
        required.hooks.iter().any(|hook| guard::may_add_hook(self.workspace, required.node, tag, hook.phase))
            || (!self.configuring.is_empty() && tag.tokens().any(configures))
    }

    fn has_hook_from_vars(&self, node: &Node, phase: Phase) -> bool {
        !self.listed_in_vars.is_empty()
            && node.hooks(phase).iter().any(|sql| self.listed_in_vars.contains(sql.trim()))
    }
}
