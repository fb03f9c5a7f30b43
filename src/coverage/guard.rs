//! Whether a node has the hooks that its write needs.

use serde_json::Value;

use super::judge::Judge;
use super::write::Write;
use crate::dbt::jinja::config_call::{Setting, hands_on_config, hides_config, setting};
use crate::dbt::jinja::is_template;
use crate::dbt::jinja::tags::{Kind, Tag, tags};
use crate::dbt::key::Key;
use crate::dbt::manifest::{Node, Phase};
use crate::dbt::workspace::Workspace;
use crate::generated::{Hook, line, macros};

/// The variable that names the models which a run leaves unchecked.
pub const SKIP: &str = "rely_fix_skip";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// dbt does not write the table, or the key is a foreign key.
    NotNeeded,
    InPlace,
    /// The table check is in place, but a materialized view or streaming table can refresh with no hook running.
    RefreshesAlone,
    /// The hooks are in place, but the project's own `vars` turn them off.
    Skipped,
    Missing(Phase),
    OtherColumns(Phase),
    NotLast(Phase),
    /// It may be set only under some target or variable.
    Conditional,
    /// Its macros are missing or edited.
    Untrusted,
}

impl Guard {
    pub fn has_hooks(self) -> bool {
        matches!(self, Self::InPlace | Self::RefreshesAlone | Self::Skipped)
    }
}

/// For these keys of the node together.
pub(super) fn assess(judge: &Judge, node: &Node, keys: &[&Key], write: &Write) -> Guard {
    let mut states = write.checks.iter().map(|phase| assess_hook(judge, node, keys, write, *phase));
    match states.find(|state| *state != Guard::InPlace) {
        Some(fault) => fault,
        None if write.checks.is_empty() => Guard::NotNeeded,
        None if is_skipped(judge.workspace, node) => Guard::Skipped,
        None if matches!(&*node.config("materialized").text(), "materialized_view" | "streaming_table") => {
            Guard::RefreshesAlone
        }
        None => Guard::InPlace,
    }
}

fn is_skipped(workspace: &Workspace, node: &Node) -> bool {
    let names_it = |name: &Value| name.as_str().is_some_and(|name| node.name == name || is_template(name));
    let package = workspace.project.and_then(|project| project.package(&node.package_name));
    let of_package = package
        .map(|package| package.settings.get("vars"))
        .map(|vars| vars.get(&node.package_name).get(SKIP).or(vars.get(SKIP)).to_json());
    match workspace.renderer.vars.get(SKIP, &node.package_name).or(of_package.as_ref()) {
        Some(Value::Array(names)) => names.iter().any(names_it),
        Some(Value::Object(names)) => names.contains_key(node.name.0),
        other => other.is_some_and(names_it),
    }
}

/// Would the guard of a node in `package` check an incremental batch against the old rows?
pub fn reads_old_rows(workspace: &Workspace, package: &str) -> bool {
    let namespace = workspace.namespace;
    let macros = namespace.reachable(&format!("{{{{ {}() }}}}", Hook::macro_name(Phase::Pre)), package);
    !macros.iter().any(|found| found.macro_sql.0.contains(macros::INCREMENTAL))
        || namespace.bare(macros::INCREMENTAL, package).is_some()
}

fn assess_hook(judge: &Judge, node: &Node, keys: &[&Key], write: &Write, phase: Phase) -> Guard {
    let (workspace, name) = (judge.workspace, Hook::macro_name(phase));
    let active = |sql: &str| Hook::parse(sql).filter(|hook| hook.phase == phase && hook.applies_to(node));
    let checks_key =
        |sql: &str| active(sql).is_some_and(|hook| keys.iter().all(|key| hook.checks(&key.columns)));
    let hooks = node.hooks(phase);
    let Some(position) = hooks.iter().rposition(|sql| checks_key(sql)) else {
        let has_other = hooks.iter().any(|sql| active(sql).is_some());
        return if has_other { Guard::OtherColumns(phase) } else { Guard::Missing(phase) };
    };
    let is_trusted =
        |name| workspace.namespace.bare(name, &node.package_name).map(|found| judge.trust.trusts(found));
    let lacks_increment = || {
        node.config("materialized").text() == "incremental"
            && !is_trusted(macros::INCREMENTAL)
                .unwrap_or_else(|| reads_old_rows(workspace, &node.package_name))
    };
    if is_trusted(name) != Some(true) || (phase == Phase::Pre && lacks_increment()) {
        return Guard::Untrusted;
    }
    let code = node.raw_code.text();
    let Some(later_code) = code_after_hook(workspace, node, &code, phase, &checks_key) else {
        return Guard::Conditional;
    };
    let matters = |sql| match phase {
        Phase::Pre => Hook::parse(sql).is_none(),
        Phase::Post => write.changing_hooks.iter().any(|changing| changing == sql),
    };
    // The manifest shows the hooks of a literal, but not those that another target would add.
    let may_differ =
        |tag: &Tag| phase == Phase::Pre || workspace.computes(node, phase.underscored()) || tag.depth > 0;
    let is_followed = hooks[position + 1..].iter().any(|sql| matters(sql))
        || tags(later_code).any(|tag| {
            line::hooks_in(&tag).is_none() && may_add_hook(workspace, node, &tag, phase) && may_differ(&tag)
        });
    if is_followed { Guard::NotLast(phase) } else { Guard::InPlace }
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
    let in_yaml =
        written.take_while(|hook| hook.is_verbatim).find(|hook| hook.is_verbatim && is_it(hook.sql));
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
pub fn may_add_hook(workspace: &Workspace, node: &Node, tag: &Tag, phase: Phase) -> bool {
    let (key, code) = (phase.underscored(), format!("{{{{ {} }}}}", tag.body));
    matches!(tag.kind, Kind::Expression | Kind::Statement)
        && ([key, phase.hyphenated()].iter().any(|word| tag.body.contains(word))
            || (hands_on_config(tag) && !tags(&node.raw_code.text()).any(|tag| hides_config(&tag)))
            || setting(&code, key) != Setting::Unset
            || workspace.is_set_by_macro(&code, &node.package_name, key))
}
