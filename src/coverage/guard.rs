//! Which hooks a node's kind of write needs, and whether it has them.

use super::judge::Judge;
use crate::dbt::jinja::config_call::{Setting, hands_on_config, hides_config, setting};
use crate::dbt::jinja::tags::{Kind, Tag, tags};
use crate::dbt::key::Key;
use crate::dbt::manifest::{Node, Phase};
use crate::dbt::workspace::Workspace;
use crate::generated::{Hook, line};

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
    /// It may be set only under some target or variable.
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
    let active = |sql: &str| Hook::parse(sql).filter(|hook| hook.phase == phase && hook.applies_to(node));
    let checks_key = |sql: &str| active(sql).is_some_and(|hook| hook.checks(&key.columns));
    let hooks = node.hooks(phase);
    let Some(position) = hooks.iter().rposition(|sql| checks_key(sql)) else {
        let has_other = hooks.iter().any(|sql| active(sql).is_some());
        return if has_other { Guard::OtherColumns(phase) } else { Guard::Missing(phase) };
    };
    if !workspace.namespace.bare(name, &node.package_name).is_some_and(|found| judge.trust.trusts(found)) {
        return Guard::Untrusted;
    }
    let code = node.raw_code.text();
    let Some(later_code) = code_after_hook(workspace, node, &code, phase, &checks_key) else {
        return Guard::Conditional;
    };
    let is_followed = || {
        hooks[position + 1..].iter().any(|sql| Hook::parse(sql).is_none())
            || tags(later_code)
                .any(|tag| line::hooks_in(&tag).is_none() && may_add_pre_hook(workspace, node, &tag))
    };
    if phase == Phase::Pre && is_followed() { Guard::NotLast } else { Guard::InPlace }
}

/// The part of the node's code that can add hooks after this one. None unless every target gets the hook:
/// the manifest shows one target, so the hook must be written as a literal where no condition reaches it.
fn code_after_hook<'a>(
    workspace: &Workspace,
    node: &Node,
    code: &'a str,
    phase: Phase,
    is_it: &dyn Fn(&str) -> bool,
) -> Option<&'a str> {
    let name = Hook::macro_name(phase);
    // A later hook that dbt renders while parsing may be empty in this target only.
    let written = workspace.layers(node).hooks(phase).into_iter().rev();
    let in_yaml = written
        .take_while(|hook| hook.is_verbatim || phase == Phase::Post)
        .find(|hook| hook.is_verbatim && is_it(hook.sql));
    let sets_it = |tag: &Tag| {
        tag.depth == 0
            && tag.body.contains(name)
            && setting(&code[tag.span.clone()], phase.underscored()) == Setting::Literal
            && tag.strings().any(|sql| is_it(&sql))
    };
    // Without the node's YAML, a hook that no code names is taken to be written there.
    let may_be_in_yaml = || {
        let macros = || workspace.namespace.reachable(code, &node.package_name);
        workspace.project.and_then(|project| project.package(&node.package_name)).is_none()
            && !code.contains(name)
            && !macros().iter().any(|found| found.macro_sql.0.contains(name))
    };
    match (in_yaml, tags(code).filter(sets_it).last()) {
        (Some(hook), _) if hook.layer.outranks_code => Some(""),
        (_, Some(tag)) => Some(&code[tag.span.end..]),
        // dbt takes only literals from Python.
        _ if node.language == "python" && code.contains(name) => Some(""),
        (in_yaml, None) => (in_yaml.is_some() || may_be_in_yaml()).then_some(code),
    }
}

/// Under any target.
pub fn may_add_pre_hook(workspace: &Workspace, node: &Node, tag: &Tag) -> bool {
    let (key, code) = (Phase::Pre.underscored(), format!("{{{{ {} }}}}", tag.body));
    matches!(tag.kind, Kind::Expression | Kind::Statement)
        && ([key, Phase::Pre.hyphenated()].iter().any(|word| tag.body.contains(word))
            || (hands_on_config(tag) && !tags(&node.raw_code.text()).any(|tag| hides_config(&tag)))
            || setting(&code, key) != Setting::Unset
            || workspace.is_set_by_macro(&code, &node.package_name, key))
}
