//! `meta.dbt_rely_fix`: keys made outside dbt, and rules to ignore.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;

use super::found::{Keys, Suppression};
use crate::databricks::ddl;
use crate::dbt::jinja::is_template;
use crate::dbt::jinja::literal::{self, Call};
use crate::dbt::jinja::tags::{Token, tags};
use crate::dbt::key::Key;
use crate::dbt::manifest::Node;
use crate::dbt::meta::{parsed_meta, written_meta};
use crate::dbt::project::yaml::Yaml;
use crate::dbt::workspace::Workspace;
use crate::model::{Kind, Location, Origin, Parent, Rule};

pub const META_KEY: &str = "dbt_rely_fix";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with `keys` or `ignore`")]
struct Settings {
    #[serde(default)]
    keys: Vec<DeclaredKey>,
    #[serde(default)]
    ignore: Ignored,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with `ignore`, written out")]
struct MacroSettings {
    ignore: Ignored,
}

/// Each rule with its reason.
type Ignored = BTreeMap<Rule, Option<String>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with `type` and `columns`")]
struct DeclaredKey {
    #[serde(rename = "type")]
    kind: Kind,
    columns: Vec<String>,
    #[serde(default)]
    to: String,
    #[serde(default)]
    to_columns: Vec<String>,
}

pub(super) fn read(workspace: &Workspace, node: &'static Node, found: &mut Keys) -> Result<()> {
    if !node.json.0.contains(META_KEY) {
        return Ok(());
    }
    // Settings on a column would otherwise be dropped in silence.
    for (name, column) in node.column_list() {
        ensure!(
            column.get("meta").or(column.get("config").get("meta")).get(META_KEY).is_empty(),
            "{}: `meta.{META_KEY}` is on the column `{name}`\nMove it to the `meta` of `{}`, and run `dbt parse`.",
            workspace.location(node),
            node.label()
        );
    }
    let settings = parsed_meta(node, META_KEY);
    if settings.is_null() {
        return Ok(());
    }
    let written = written_meta(workspace, node, META_KEY);
    let place = |pick: &dyn Fn(&'static Yaml) -> Option<&'static Yaml>| match written {
        Some((yaml, file)) => file.at(pick(yaml).unwrap_or(yaml).resolved().span.clone()),
        None => workspace.location(node),
    };
    let invalid = |cause: String| {
        invalid_settings(&place(&|_| None), &format!("`meta.{META_KEY}` of `{}`", node.label()), &cause)
    };
    let settings: Settings = serde_json::from_value(settings).map_err(|cause| invalid(cause.to_string()))?;
    suppress(node, settings.ignore, found).map_err(invalid)?;
    for (index, DeclaredKey { kind, columns, to, to_columns }) in settings.keys.into_iter().enumerate() {
        let call = Call::parse(&to);
        let parent = (kind == Kind::ForeignKey).then(|| Parent {
            node: call.as_ref().and_then(|call| workspace.called(call, node)),
            name: if call.is_some() { Vec::new() } else { ddl::table_name(&to) },
            columns: to_columns,
            is_computed: written
                .is_some_and(|(yaml, file)| is_template(&file.text[yaml.resolved().span.clone()])),
        });
        let location = place(&|yaml| yaml.get("keys").items().get(index));
        let key = Key { node, kind, columns, parent, origin: Origin::Meta, location, narrowed: None };
        found.add(workspace, key);
    }
    Ok(())
}

/// A macro has its settings in its own text, `{% set dbt_rely_fix = {...} %}`, where an edit is seen as stale.
pub(super) fn read_of_macro(node: &'static Node, place: &Location, found: &mut Keys) -> Result<()> {
    let what = format!("`{META_KEY}` in the macro `{}`", node.name);
    let invalid = |cause: String| invalid_settings(place, &what, &cause);
    let code = node.raw_code.text();
    for tag in tags(&code).filter(|tag| tag.tokens().take(2).eq(["set", META_KEY].map(Token::Name))) {
        let value = tag.body.split_once('=').map(|(_, value)| literal::parse(value)).unwrap_or_default();
        let settings: MacroSettings =
            serde_json::from_value(value).map_err(|cause| invalid(cause.to_string()))?;
        suppress(node, settings.ignore, found).map_err(invalid)?;
    }
    Ok(())
}

/// A package's files cannot be edited, so its settings go in the root project's `vars`, under its name.
pub(super) fn read_of_packages(workspace: &Workspace, found: &mut Keys) -> Result<()> {
    let Some(project) = workspace.project else { return Ok(()) };
    let (file, vars) = project.root.vars();
    let in_packages = found.unresolved.iter().map(|unresolved| unresolved.node);
    for node in in_packages.filter(|node| node.package_name != &*project.root.name).collect::<Vec<_>>() {
        let Some(written) = vars.get(&node.package_name).find(META_KEY) else { continue };
        let what = format!("`{META_KEY}` in the `vars` of `{}`", node.package_name);
        let invalid = |cause: String| invalid_settings(&file.at(written.span.clone()), &what, &cause);
        let settings: MacroSettings =
            serde_json::from_value(written.to_json()).map_err(|cause| invalid(cause.to_string()))?;
        if !found
            .suppressions
            .iter()
            .any(|known| known.node == node && settings.ignore.contains_key(&known.rule))
        {
            suppress(node, settings.ignore, found).map_err(invalid)?;
        }
    }
    Ok(())
}

fn invalid_settings(place: &Location, what: &str, cause: &str) -> anyhow::Error {
    anyhow!("{place}: {what} is invalid: {cause}\nCorrect it, and run `dbt parse`.")
}

fn suppress(node: &'static Node, ignored: Ignored, found: &mut Keys) -> Result<(), String> {
    for (rule, reason) in ignored {
        let reason = reason.filter(|reason| !reason.trim().is_empty());
        let reason = reason.ok_or_else(|| format!("ignoring `{rule}` needs a reason"))?;
        found.suppressions.push(Suppression { node, rule, reason });
    }
    Ok(())
}
