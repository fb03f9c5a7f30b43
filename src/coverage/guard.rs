//! Which hooks a node's kind of write needs, and whether it has them.

use super::Judge;
use crate::generated::{Hook, line};
use crate::jinja::tags::{Kind, Tag, Token, tags};
use crate::keys::Key;
use crate::manifest::{Node, Phase};
use crate::workspace::Workspace;

/// Configs that make a merge match or keep other rows than `unique_key` alone says.
const MERGE_OPTIONS: [&str; 5] = [
    "matched_condition",
    "not_matched_condition",
    "not_matched_by_source_action",
    "skip_matched_step",
    "skip_not_matched_step",
];
const PREDICATES: [&str; 2] = ["incremental_predicates", "predicates"];

/// Every config that decides which hooks a node needs.
pub fn configs() -> impl Iterator<Item = &'static str> {
    ["materialized", "incremental_strategy", "sql_header"].into_iter().chain(MERGE_OPTIONS).chain(PREDICATES)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// dbt does not write the table, or the key is a foreign key.
    NotNeeded,
    InPlace,
    Missing(Phase),
    OtherColumns(Phase),
    NotLast,
    /// It is set only under some target or variable.
    Conditional,
    /// Its macros are missing or edited.
    Untrusted,
}

/// A guard before the write where there is a batch to check, and a check after it unless the guard is exact.
pub fn needed(workspace: &Workspace, node: &Node) -> &'static [Phase] {
    let layers = workspace.layers(node);
    let varies = |key| workspace.varies_in(&layers, node, key);
    let has = |keys: &[&'static str]| keys.iter().any(|key| node.config(key).is_true() || varies(key));
    let materialized = node.config("materialized").text();
    let is_exact = match (&*materialized, &*node.config("incremental_strategy").text()) {
        _ if node.is_source() => return &[],
        _ if node.resource_type != "model" || node.language == "python" => return &[Phase::Post],
        _ if varies("materialized") => false,
        ("view" | "ephemeral", _) => return &[],
        (other, _) if !matches!(other, "table" | "incremental") => return &[Phase::Post],
        // The query may need the header's statements, which are sent after the guard.
        _ if node.config("sql_header").0.contains(';') || varies("sql_header") => false,
        ("table", _) => true,
        _ if varies("incremental_strategy") => false,
        ("incremental", "append" | "replace_where") => true,
        ("incremental", "delete+insert") => !has(&PREDICATES),
        ("incremental", "" | "merge") => !has(&PREDICATES) && !has(&MERGE_OPTIONS),
        _ => false,
    };
    if is_exact { &[Phase::Pre] } else { &Phase::BOTH }
}

pub(super) fn assess(judge: &Judge, key: &Key) -> Guard {
    let needed = if key.is_foreign() { &[] } else { needed(judge.workspace, key.node) };
    let mut states = needed.iter().map(|phase| assess_hook(judge, key, *phase));
    states.find(|state| *state != Guard::InPlace).unwrap_or(if needed.is_empty() {
        Guard::NotNeeded
    } else {
        Guard::InPlace
    })
}

fn assess_hook(judge: &Judge, key: &Key, phase: Phase) -> Guard {
    let (workspace, node, name) = (judge.workspace, key.node, Hook::macro_name(phase));
    let hooks: Vec<_> =
        node.hooks(phase).iter().map(|sql| Hook::parse(sql).filter(|hook| hook.phase == phase)).collect();
    let is_active = |hook: &Option<Hook>| hook.as_ref().is_some_and(|hook| hook.applies_to(node));
    let checks_key =
        |hook: &Option<Hook>| is_active(hook) && hook.as_ref().is_some_and(|hook| hook.checks(&key.columns));
    let Some(position) = hooks.iter().rposition(checks_key) else {
        return if hooks.iter().any(is_active) { Guard::OtherColumns(phase) } else { Guard::Missing(phase) };
    };
    let code = node.raw_code.text();
    let is_last = |own: &Tag| !tags(&code[own.span.end..]).any(|tag| mentions_pre_hook(&tag));
    // The root project's hook on a package's node runs last, whatever that node's own code does.
    let is_from_root = || {
        let written = workspace.layers(node).hooks(phase);
        written.iter().any(|written| written.layer.outranks_code && checks_key(&Hook::parse(written.sql)))
    };
    let in_code = tags(&code).filter(|tag| tag.calls("config") && tag.body.contains(name)).last();
    let in_code = in_code.filter(|_| !is_from_root());
    if !workspace.namespace.bare(name, &node.package_name).is_some_and(|found| judge.trust.trusts(found)) {
        Guard::Untrusted
    } else if in_code.as_ref().is_some_and(|tag| line::hooks_in(tag).is_none() && is_conditional(tag)) {
        Guard::Conditional
    } else if phase == Phase::Pre
        && (hooks[position..].iter().any(Option::is_none) || in_code.is_some_and(|tag| !is_last(&tag)))
    {
        Guard::NotLast
    } else {
        Guard::InPlace
    }
}

/// Such a tag may add one under another target.
pub fn mentions_pre_hook(tag: &Tag) -> bool {
    matches!(tag.kind, Kind::Expression | Kind::Statement)
        && [Phase::Pre.underscored(), Phase::Pre.hyphenated()].iter().any(|word| tag.body.contains(word))
}

fn is_conditional(tag: &Tag) -> bool {
    tag.depth > 0 || tag.tokens().any(|token| token == Token::Name("if"))
}
