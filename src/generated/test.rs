//! Our singular test for one key. It needs no dispatch and no YAML, and pins its own severity.

use std::num::NonZeroU64;
use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, context};
use serde_json::Value;

use super::names::PREFIX;
use super::stamp::Stamp;
use crate::databricks::sql;
use crate::dbt::jinja::literal::{self, Call};
use crate::dbt::jinja::tags::tags;
use crate::dbt::key::Key;
use crate::dbt::manifest::Node;
use crate::dbt::project::Package;
use crate::dbt::project::yaml::Yaml;
use crate::dbt::replaced_ref;
use crate::dbt::workspace::Workspace;
use crate::text;

pub const DUPLICATES: &str = "rely_fix_duplicate_keys";
pub const ORPHANS: &str = "rely_fix_orphans";
/// Before `ref` or `source`, this gives dbt's own, where the project has replaced it.
const BUILT_IN: &str = "builtins.";

/// Readable, and made unique by a hash of what the key promises.
pub fn file_name(key: &Key) -> String {
    let words = format!("{}_{}", key.node.label(), key.columns.join("_")).to_lowercase();
    let words: String =
        words.chars().take(80).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let kind = if key.is_foreign() { "orphans" } else { "unique" };
    format!("rely_{kind}_{words}_{}.sql", &text::sha256(&key.identity())[..8])
}

/// Why dbt would not accept our test for this key, if it would not.
pub fn obstacle(workspace: &Workspace, key: &Key) -> Option<&'static str> {
    let is_closed = |node: &Node| {
        let package = workspace.project.and_then(|project| project.package(&node.package_name));
        let is_restricted =
            package.is_some_and(|package| package.settings.get("restrict-access").to_json() == true);
        is_restricted
            && node.package_name != workspace.namespace.root.as_str()
            && matches!(&*node.json.get("access").text(), "private" | "protected")
    };
    // `source()` takes no package, and finds the root project's source first.
    let is_hidden = |node: &Node| {
        let mut namesakes = workspace.manifest.relations_named(node.name.0);
        node.is_source()
            && node.package_name != workspace.namespace.root.as_str()
            && namesakes.any(|other| other.source_name == node.source_name && other != node)
    };
    let groups: Vec<_> = tables(key).filter_map(private_group).collect();
    if key.parent.as_ref().is_some_and(|parent| parent.node.is_none() && parent.is_computed) {
        Some("the parent's name comes from Jinja and is no model or source, so add it as a source")
    } else if tables(key).any(is_closed) {
        Some("its package restricts access to the model, so the test belongs in that package")
    } else if tables(key).any(is_hidden) {
        Some(
            "another package has a source of the same name, which a test would read, so rename one of the two",
        )
    } else if groups.windows(2).any(|pair| pair[0] != pair[1]) {
        Some("the two models are private to different groups, so no test may read both")
    } else {
        None
    }
}

pub fn body(workspace: &Workspace, key: &Key, project: &Package) -> String {
    static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
        let mut syntax = SyntaxConfig::builder();
        syntax.block_delimiters("<%", "%>").variable_delimiters("<<", ">>").comment_delimiters("<#", "#>");
        let mut templates = Environment::new();
        templates
            .set_syntax(syntax.keep_trailing_newline(true).build().expect("the delimiters are distinct"));
        templates
            .add_template("test", include_str!("../../templates/test.sql"))
            .expect("the template is valid");
        templates
    });
    let (parent, root) = (key.parent.as_ref(), project.name.as_str());
    let all_rows = |node| {
        let prefix = if replaced_ref::may_sample(workspace.namespace, node, root) { BUILT_IN } else { "" };
        prefix.to_owned() + &reference(node, root)
    };
    let values = context! {
        relation => all_rows(key.node),
        columns => literal::list(&key.columns),
        parent => parent.map(|parent| parent.node.map_or_else(|| outside_table(&parent.name, key.node, root), all_rows)),
        parent_columns => parent.map(|parent| literal::list(&parent.columns)),
        needs_limit => ["data_tests", "tests"].iter().any(|section| may_limit_to_zero(project.settings.get(section))),
        group => tables(key).find_map(private_group).map(|group| literal::string(&group)),
    };
    TEMPLATES
        .get_template("test")
        .and_then(|template| template.render(values))
        .expect("the template takes any text")
}

/// Jinja for the name of a table outside the project. The parts left out are the child's, whichever
/// target it is built in.
fn outside_table(name: &[String], child: &Node, root: &str) -> String {
    let implied = ["database", "schema"].into_iter().take(3usize.saturating_sub(name.len()));
    let part = |field| format!("adapter.quote({}.{field}) ~ '.' ~ ", reference(child, root));
    implied.map(part).collect::<String>() + &literal::string(&sql::quoted_name(name))
}

/// The macro call in a test of ours that nobody edited.
pub fn call(code: &str) -> Option<Call> {
    macro_call(Stamp::read(code).filter(Stamp::is_intact)?.body)
}

/// The table that has the key, given the call in `test`.
pub fn table(workspace: &Workspace, call: &Call, test: &Node) -> Option<&'static Node> {
    workspace.called(&Call::from_value(call.positional.first()?.clone())?, test)
}

fn macro_call(code: &str) -> Option<Call> {
    let call = tags(code).find(|tag| tag.body.starts_with(PREFIX))?.body;
    Call::parse(
        &call.replace(&format!("{BUILT_IN}ref("), "ref(").replace(&format!("{BUILT_IN}source("), "source("),
    )
}

/// Is this a test of ours that calls dbt's own `function`, and not the project's?
pub fn calls_built_in(code: &str, function: &str) -> bool {
    call(code).is_some() && code.contains(&format!("{BUILT_IN}{function}("))
}

/// dbt lets a test replace an inherited `limit`, but not unset it.
fn may_limit_to_zero(settings: &Yaml) -> bool {
    let is_unsafe = |key: &str, value: &Yaml| {
        key.trim_start_matches('+') == "limit" && value.text().parse::<NonZeroU64>().is_err()
    };
    settings.fields().into_iter().any(|(key, value)| is_unsafe(key, value) || may_limit_to_zero(value))
}

fn tables(key: &Key) -> impl Iterator<Item = &'static Node> {
    [key.node].into_iter().chain(key.parent.as_ref().and_then(|parent| parent.node))
}

/// Only a member of its group may `ref` a private model.
fn private_group(node: &Node) -> Option<String> {
    let is_private = node.json.0.contains("\"private\"") && node.json.get("access").text() == "private";
    is_private.then(|| node.json.get("group").or(node.config("group")).text().into_owned())
}

/// The call of `ref` or `source` that names the node in a test of the project `root`.
pub fn reference(node: &Node, root: &str) -> String {
    let version = Some(node.version.0).filter(|version| !version.is_empty());
    match node.package_name.0 {
        _ if node.is_source() => call_text("source", [node.source_name.0, node.name.0], None),
        package if package == root => call_text("ref", [node.name.0], version),
        package => call_text("ref", [package, node.name.0], version),
    }
}

/// The tables that a test of ours reads, the key's own first, spelled as [`reference()`] spells them.
pub fn references_in(code: &str) -> Vec<String> {
    let tables = macro_call(code).into_iter().flat_map(|call| call.positional).filter_map(Call::from_value);
    let text = |table: Call| {
        let names = table.positional.iter().filter_map(Value::as_str);
        call_text(&table.name, names, table.named.get("v").and_then(Value::as_str))
    };
    tables.map(text).collect()
}

fn call_text<'a>(function: &str, names: impl IntoIterator<Item = &'a str>, version: Option<&str>) -> String {
    let version = version.map(|version| format!("v={}", literal::string(version)));
    let arguments: Vec<_> = names.into_iter().map(literal::string).chain(version).collect();
    format!("{function}({})", arguments.join(", "))
}
