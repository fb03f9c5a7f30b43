//! Keys that are not RELY yet, and for one whose rows hold, the change that turns RELY on.

use regex::regex;

use super::constraints::{self, Engine};
use super::data::Data;
use super::live_keys::LiveCatalog;
use super::scope::Scope;
use super::{drift, remedy};
use crate::databricks::sql;
use crate::dbt::constraint::Constraint;
use crate::dbt::manifest::Node;
use crate::model::{Kind, Location};
use crate::text::find_word;
use crate::warehouse::catalog::LiveKey;
use crate::warehouse::scratch::unrendered;

pub struct Candidate {
    pub live: LiveKey,
    pub node: Option<&'static str>,
    pub data: Data,
    /// None unless the rows hold.
    pub change: Option<Change>,
}

pub struct Change {
    /// None for a key that the project's files do not make.
    pub location: Option<Location>,
    pub help: String,
    /// To copy. None of them is ever run.
    pub lines: Vec<String>,
}

impl Candidate {
    pub fn new(live: &LiveKey, data: Data, scope: &Scope, catalog: &LiveCatalog) -> Self {
        let change = matches!(data, Data::Clean).then(|| change(live, scope, catalog));
        Self { live: live.clone(), node: scope.node(&live.table).map(|node| node.id.0), data, change }
    }
}

fn change(live: &LiveKey, scope: &Scope, catalog: &LiveCatalog) -> Change {
    if let Some(key) = drift::declared(live, scope) {
        let help = "The project says RELY already. The `missing-key` finding says why the table does not.";
        return Change { location: Some(key.location.clone()), help: help.to_owned(), lines: Vec::new() };
    }
    let engine = Engine::new(scope, &catalog.adapter_version);
    let in_project =
        |node| in_constraints(live, node, scope, &engine).or_else(|| in_statement(live, node, scope));
    scope.node(&live.table).and_then(in_project).unwrap_or_else(|| Change {
        location: None,
        help:
            "No constraint or hook of the project names this key. Change it where it is made, or run these \
               statements. `dbt-rely-fix audit` then prints the lines that declare it:"
                .to_owned(),
        lines: remedy::to_rely(live, catalog.keys()),
    })
}

fn in_constraints(live: &LiveKey, node: &Node, scope: &Scope, engine: &Engine) -> Option<Change> {
    let workspace = &scope.analysis.workspace;
    let parsed = constraints::making(node, live.kind, &live.columns)?;
    let written =
        Constraint::written(workspace, node).into_iter().find(|(written, _)| written.became(&parsed));
    let (constraint, location) = written.unwrap_or_else(|| (parsed, workspace.location(node)));
    let field = |name: &str, value: &str| format!("{name}: {}", serde_json::Value::from(value));
    // The adapter ignores a foreign key's `to` once it has an expression.
    let needs_custom = engine.drops_rely(&constraint.kind).is_some()
        || (live.kind == Kind::ForeignKey && constraint.expression.trim().is_empty());
    let (help, lines) = match engine.drops_rely("custom") {
        Some(cause) if needs_custom => (format!("Upgrade first: {cause}."), Vec::new()),
        _ if needs_custom => {
            let definition = remedy::definition(live, true).replace("\n ", "");
            let parent =
                live.parent.iter().map(|_| ", and name the parent so that it is right in each target");
            let help = format!(
                "This form cannot carry RELY. Replace it with this entry in the model's `constraints`{}:",
                parent.collect::<String>()
            );
            (help, vec!["- type: custom".to_owned(), field("  expression", &unrendered(&definition))])
        }
        _ => (
            "Give the constraint this line:".to_owned(),
            vec![field("expression", &with_rely(&constraint.expression))],
        ),
    };
    let is_incremental = node.config("materialized").text() == "incremental";
    let note = if is_incremental {
        "An incremental table takes the change only with `--full-refresh`. "
    } else {
        ""
    };
    Some(Change { location: Some(location), help: format!("{note}{help}"), lines })
}

/// The options come last, so NORELY before the last bracket is a name.
fn with_rely(expression: &str) -> String {
    let tokens = sql::code(expression);
    let mut options = tokens.iter().rev().take_while(|token| !token.is(")"));
    let (start, end) = match options.find(|token| token.is("norely")) {
        Some(word) => (word.span.start, word.span.end),
        None => tokens.last().map_or((0, 0), |last| (last.span.end, last.span.end)),
    };
    let space = if start == end && start > 0 { " " } else { "" };
    format!("{}{space}RELY{}", &expression[..start], &expression[end..])
}

/// A hook, or the node's own code, that adds the key by its name.
fn in_statement(live: &LiveKey, node: &Node, scope: &Scope) -> Option<Change> {
    let hooks =
        scope.analysis.workspace.layers(node).all_hooks().map(|hook| hook.location).collect::<Vec<_>>();
    let code = scope.project.file_of(node).map(|file| file.at(0..file.text.len()));
    let name = live.name.to_ascii_lowercase();
    let location = code.into_iter().chain(hooks).find_map(|Location { file, span }| {
        let text = file.text[span.clone()].to_ascii_lowercase();
        let mut additions = regex!(r"add\s+constraint\s+`?").find_iter(&text);
        let found = additions.find(|words| find_word(&text[words.end()..], &name) == Some(0))?;
        Some(file.at(span.start + found.start()..span.start + found.end()))
    })?;
    let help = "End this statement with RELY, in place of any NORELY.".to_owned();
    Some(Change { location: Some(location), help, lines: Vec::new() })
}

#[cfg(test)]
mod tests {
    #[test]
    fn rely_replaces_or_follows_the_options() {
        for (old, new) in [
            ("", "RELY"),
            ("not enforced norely", "not enforced RELY"),
            ("UNIQUE (norely) -- why", "UNIQUE (norely) RELY -- why"),
            (
                "(a) REFERENCES {{ target.schema }}.b (a) NORELY",
                "(a) REFERENCES {{ target.schema }}.b (a) RELY",
            ),
        ] {
            assert_eq!(super::with_rely(old), new);
        }
    }
}
