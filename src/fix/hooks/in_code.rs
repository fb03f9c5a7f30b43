//! The hooks of the root project's models and snapshots, as a line in their code.

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::Wish;
use crate::analysis::Analysis;
use crate::coverage::guard;
use crate::fix::target::Targets;
use crate::fix::{Change, Plan, python_call, sql_line};
use crate::generated::{Hook, line};
use crate::jinja::tags::{self, Tag, Token};
use crate::manifest::{Node, Phase};
use crate::project::File;
use crate::text;
use crate::workspace::Workspace;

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
    files: Vec<(&'static File, Vec<&Wish>)>,
    plan: &mut Plan,
) -> Vec<&'static str> {
    let workspace = &analysis.workspace;
    let mut listed_in_vars = FxHashSet::default();
    if let Some(project) = workspace.project {
        collect_listed(&project.root.settings.get("vars").to_json(), false, &mut listed_in_vars);
    }
    let configuring = workspace.configuring().iter().copied().collect();
    let editor = Editor { workspace, targets, configuring, listed_in_vars };
    let edited: Vec<_> = files.into_par_iter().map(|(file, wishes)| editor.edit(file, &wishes)).collect();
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
    fn edit(&self, file: &'static File, wishes: &[&Wish]) -> Edited {
        let (mut text, mut edited) = (file.text.to_owned(), Edited::default());
        let is_snapshot =
            |wish: &Wish, block: &tags::Block| block.keyword == "snapshot" && wish.node.name == block.name;
        let blocks = tags::blocks(file.text);
        let region = |wish: &Wish| {
            let block = blocks.iter().find(|block| is_snapshot(wish, block));
            block.map_or(0..file.text.len(), |block| block.inside.clone())
        };
        let mut regions: Vec<_> = wishes.iter().map(|wish| (region(wish), *wish)).collect();
        regions.sort_by_key(|(region, _)| region.start);
        regions.dedup_by_key(|(region, _)| region.start);
        // From the end, so that an edit moves no region that is still to come.
        for (region, wish) in regions.into_iter().rev() {
            let (id, old) = (wish.node.id.0, &file.text[region.clone()]);
            let Some(code) = self.with_hooks(old, wish, text::newline(file.text)).filter(|code| code != old)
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

    fn with_hooks(&self, code: &str, wish: &Wish, newline: &str) -> Option<String> {
        if self.has_users_guard(wish) {
            return None;
        }
        if wish.node.language == "python" {
            return Some(python_call::with_hook(code, wish.hooks.first()));
        }
        let code = sql_line::with_hooks(code, &wish.hooks, newline, &|tag| self.may_add_hook(wish, tag));
        let needs_opening = wish.hooks.iter().any(|hook| self.has_hook_from_vars(wish.node, hook.phase));
        Some(if needs_opening { sql_line::with_opening(code, newline) } else { code })
    }

    /// Has the user placed a working guard in a way of their own?
    fn has_users_guard(&self, wish: &Wish) -> bool {
        let parsed = wish.node.raw_code.text();
        let is_in_yaml = |hook: &Hook| {
            let written = self.workspace.layers(wish.node).hooks(hook.phase);
            written.iter().filter_map(|written| Hook::parse(written.sql)).any(|ours| ours.has_keys_of(hook))
        };
        wish.is_guarded
            && line::removed(&parsed) == parsed
            && wish.hooks.iter().all(|hook| parsed.contains(Hook::macro_name(hook.phase)) || is_in_yaml(hook))
    }

    fn may_add_hook(&self, wish: &Wish, tag: &Tag) -> bool {
        let configures = |token| matches!(token, Token::Name(name) if self.configuring.contains(name));
        wish.hooks.iter().any(|hook| guard::may_add_hook(self.workspace, wish.node, tag, hook.phase))
            || (!self.configuring.is_empty() && tag.tokens().any(configures))
    }

    fn has_hook_from_vars(&self, node: &Node, phase: Phase) -> bool {
        !self.listed_in_vars.is_empty()
            && node.hooks(phase).iter().any(|sql| self.listed_in_vars.contains(sql.trim()))
    }
}
