//! Which checks a node's write gets. This is the only place that decides it: the macros do as they are told.
//!
//! The guard must never stop a write that would have kept its keys. So it is used only where each duplicate
//! that it finds would end up in the table, and the table is checked afterwards wherever one could get past it.

use std::borrow::Cow;

use super::judge::Judge;
use super::row_changes::may_change_rows;
use crate::dbt::jinja::is_template;
use crate::dbt::key::Key;
use crate::dbt::manifest::{Node, Phase};
use crate::generated::Hook;
use crate::model::Origin;
use crate::text::{find_word, same_name, same_names};

const BEFORE: &[Phase] = &[Phase::Pre];
const AFTER: &[Phase] = &[Phase::Post];

/// Configs that make a merge drop rows of the batch, or old rows that it does not match.
const MERGE_OPTIONS: [&str; 5] = [
    "matched_condition",
    "not_matched_condition",
    "not_matched_by_source_action",
    "skip_matched_step",
    "skip_not_matched_step",
];
const PREDICATES: [&str; 2] = ["incremental_predicates", "predicates"];

/// Every config that decides which checks a node gets.
pub fn configs() -> impl Iterator<Item = &'static str> {
    let kind = ["materialized", "incremental_strategy", "unique_key", "sql_header"];
    kind.into_iter().chain(MERGE_OPTIONS).chain(PREDICATES)
}

#[derive(Clone, Default)]
pub struct Write {
    /// The guard is the pre-hook, and the table check the post-hook.
    pub checks: &'static [Phase],
    /// The user's post-hooks that may change the table's rows or columns.
    pub changing_hooks: Vec<Cow<'static, str>>,
}

impl Write {
    /// `keys` are the node's primary and unique keys.
    pub fn of(judge: &Judge, node: &'static Node, keys: &[&Key]) -> Self {
        let workspace = judge.workspace;
        let is_view = node.is_see_through() && !workspace.varies(node, "materialized");
        if keys.is_empty() || node.is_source() || is_view {
            return Self::default();
        }
        let mut changing_hooks = node.hooks(Phase::Post);
        changing_hooks.retain(|sql| Hook::parse(sql).is_none() && may_change_rows(judge, node, sql));
        let has_other_hooks_elsewhere = || {
            let written = workspace.layers(node).hooks(Phase::Post);
            workspace.computes(node, Phase::Post.underscored())
                || written.iter().any(|hook| !hook.is_verbatim && is_template(hook.sql))
        };
        let is_batch_written = node.resource_type == "model"
            && node.language != "python"
            && changing_hooks.is_empty()
            && !has_other_hooks_elsewhere()
            && keys.iter().all(|key| key.columns.iter().all(|column| is_in_batch(key, column)));
        Self { checks: if is_batch_written { of_model(judge, node, keys) } else { AFTER }, changing_hooks }
    }
}

fn of_model(judge: &Judge, node: &Node, keys: &[&Key]) -> &'static [Phase] {
    let (workspace, namespace) = (judge.workspace, judge.workspace.namespace);
    let layers = workspace.layers(node);
    let varies = |key| workspace.varies_in(&layers, node, key);
    let is_set = |key| node.config(key).is_true() && !node.config(key).text().eq_ignore_ascii_case("false");
    let has = |keys: &[&'static str]| keys.iter().any(|key| is_set(key) || varies(key));
    let (materialized, strategy) =
        (node.config("materialized").text(), node.config("incremental_strategy").text());
    let is_replaced = |name: &str| namespace.replacement(name, &node.package_name).is_some();
    let has_own_materialization = ["databricks", "default"].iter().any(|adapter| {
        namespace.qualified(&namespace.root, &format!("materialization_{materialized}_{adapter}")).is_some()
    });
    let has_own_strategy = || {
        let name = if strategy.is_empty() { "merge".to_owned() } else { strategy.replace('+', "_") };
        [format!("get_incremental_{name}_sql"), format!("get_{name}_sql")]
            .iter()
            .any(|name| is_replaced(name))
    };
    let is_on_key = || {
        let names: Vec<_> = node.config("unique_key").items().iter().map(|name| name.text().into()).collect();
        !varies("unique_key") && keys.iter().all(|key| same_names(&key.columns, &names))
    };
    match (&*materialized, &*strategy) {
        _ if varies("materialized") || has_own_materialization => AFTER,
        // The query may need the header's statements, which are sent after the pre-hooks.
        _ if node.config("sql_header").0.contains(';') || varies("sql_header") => AFTER,
        ("table", _) => BEFORE,
        (other, _) if other != "incremental" || varies("incremental_strategy") || has_own_strategy() => AFTER,
        (_, "append" | "replace_where") => BEFORE,
        (_, "delete+insert") if !has(&PREDICATES) => BEFORE,
        (_, "" | "merge") if !has(&MERGE_OPTIONS) && !has(&PREDICATES) => BEFORE,
        // These write the whole batch, but which old rows stay is known only afterwards.
        (_, "" | "merge") if !has(&MERGE_OPTIONS) && is_on_key() => &Phase::BOTH,
        (_, "insert_overwrite" | "microbatch") => &Phase::BOTH,
        _ => AFTER,
    }
}

/// Does the model's query give this column its value? An identity or a generated column gets it from the table.
fn is_in_batch(key: &Key, column: &str) -> bool {
    let node = key.node;
    let declared = node.column_list().iter().find(|(name, _)| same_name(name, column));
    let is_generated = declared.is_some_and(|(_, column)| {
        let definition = [column.get("data_type").0, column.get("constraints").0].concat().to_lowercase();
        find_word(&definition, "generated").is_some()
    });
    let is_selected = || {
        let code = crate::generated::line::removed(&node.raw_code.text()).to_lowercase();
        // An incremental model may write to a table that was made outside dbt, with more columns than it selects.
        let may_have_more = key.origin == Origin::Meta && node.config("materialized").text() == "incremental";
        find_word(&code, &column.to_lowercase()).is_some() || (code.contains('*') && !may_have_more)
    };
    let is_sent_with_table = matches!(key.origin, Origin::Constraint | Origin::ConditionalConstraint);
    !is_generated
        && if node.has_contract() { declared.is_some() } else { is_sent_with_table || is_selected() }
}
