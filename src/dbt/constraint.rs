//! A dbt constraint, read the same way from the manifest and from the YAML.

use serde_json::Value;

use super::jinja::is_template;
use super::jinja::tags::{self, Tag};
use super::manifest::{Json, Node};
use super::meta::{metas_of, written_meta};
use super::project::compare::same_text;
use super::project::yaml::Yaml;
use super::workspace::Workspace;
use crate::databricks::{ddl, sql};
use crate::model::{File, Kind, Location};
use crate::text::has_rely_letters;

#[derive(Clone, Debug)]
pub struct Constraint {
    pub kind: String,
    pub expression: String,
    /// For a constraint on a column, that column.
    pub columns: Vec<String>,
    pub to: String,
    pub to_columns: Vec<String>,
    /// `rely: true`, which dbt drops today.
    pub rely_flag: bool,
    /// Written under `meta`, the adapter's form from before contracts.
    pub is_legacy: bool,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn texts(value: &Value) -> Vec<String> {
    let items = value.as_array().into_iter().flatten();
    items.map(|item| item.as_str().map_or_else(|| item.to_string(), str::to_owned)).collect()
}

impl Constraint {
    /// None for what cannot be a key.
    fn new(value: &Value, column: Option<&str>, is_legacy: bool) -> Option<Self> {
        let (kind, expression) = (text(&value["type"]), text(&value["expression"]));
        if matches!(&*kind, "" | "check")
            || (kind == "not_null" && (is_template(&expression) || !has_rely_letters(&expression)))
        {
            return None;
        }
        let mut columns = texts(&value["columns"]);
        // dbt drops `columns` from a column's constraint, but cannot from one in `meta`.
        if let Some(column) = column.filter(|_| columns.is_empty() || !is_legacy) {
            columns = vec![column.to_owned()];
        }
        let (to, to_columns) = (text(&value["to"]), texts(&value["to_columns"]));
        Some(Self { kind, expression, columns, to, to_columns, rely_flag: value["rely"] == true, is_legacy })
    }

    /// The node's constraints in the manifest.
    pub fn parsed(node: &Node) -> Vec<Self> {
        let mut found = Vec::new();
        let mut add = |list: Json, column, is_legacy| {
            let is_plain = |item: &Json| item.0.contains("\"not_null\"") && !has_rely_letters(item.0);
            let items = list.items().into_iter().filter(|item| !is_plain(item));
            found.extend(items.filter_map(|item| Self::new(&item.value(), column, is_legacy)));
        };
        add(node.constraints, None, false);
        add(node.meta("constraints"), None, true);
        let has_constraint = |json: Json| json.0.contains("\"type\"");
        let columns = if has_constraint(node.columns) { node.column_list() } else { &[] };
        for (name, column) in columns.iter().filter(|(_, column)| has_constraint(*column)) {
            let column = column.fields();
            let meta = column.get("meta").or(column.get("config").get("meta"));
            add(column.get("constraints"), Some(name.0), false);
            add(meta.get("constraint"), Some(name.0), true);
        }
        found
    }

    /// The node's constraints as its YAML has them now, each with the place of its RELY.
    pub fn written(workspace: &Workspace, node: &Node) -> Vec<(Self, Location)> {
        let mut found = Vec::new();
        let mut add = |file: &'static File, list: &[Yaml], column, is_legacy| {
            found.extend(list.iter().filter_map(|item| {
                let place = item.get("rely").or(item.get("expression")).or(item).resolved();
                Some((Self::new(&item.to_json(), column, is_legacy)?, file.at(place.span.clone()).at_rely()))
            }));
        };
        let entry = workspace.entry(node);
        if let Some((list, file)) = written_meta(workspace, node, "constraints") {
            add(file, list.items(), None, true);
        }
        if let Some(entry) = entry {
            // Only a model keeps these in the manifest.
            let own = if node.resource_type == "model" { entry.constraints() } else { &[] };
            add(entry.file, own, None, false);
            for column in entry.applied_columns() {
                let name = Some(column.get("name").text());
                let [in_config, beside] = metas_of(column).map(|meta| meta.get("constraint"));
                add(entry.file, column.get("constraints").items(), name, false);
                add(entry.file, in_config.or(beside).items(), name, true);
            }
        }
        found
    }

    /// Can this constraint in the YAML be the source of `parsed` in the manifest?
    pub fn became(&self, parsed: &Self) -> bool {
        let same_columns = self.columns.len() == parsed.columns.len()
            && self.columns.iter().zip(&parsed.columns).all(|(a, b)| same_text(a, b));
        self.is_legacy == parsed.is_legacy
            && same_text(&self.kind, &parsed.kind)
            && same_text(&self.expression, &parsed.expression)
            && (same_columns
                || (self.columns.is_empty() && is_template(&self.expression))
                || self.columns.iter().any(|c| is_template(c)))
    }

    /// The expression, then the columns.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        [&self.expression].into_iter().chain(&self.columns).map(String::as_str)
    }

    /// The same constraint with other [`Self::texts`]. None if they have no columns where it has some.
    pub fn with_texts<'a>(&self, mut texts: impl Iterator<Item = &'a str>) -> Option<Self> {
        let expression = texts.next()?.to_owned();
        let columns: Vec<_> = texts.map(|column| column.trim().to_owned()).collect();
        (columns.is_empty() == self.columns.is_empty()).then(|| Self { expression, columns, ..self.clone() })
    }

    pub fn says_rely(&self) -> bool {
        self.rely_flag || sql::says_rely(&self.expression)
    }

    /// Can the expression say RELY under some target or variable?
    pub fn may_rely(&self) -> bool {
        sql::says_rely(&self.in_any_target())
    }

    /// The expression as if every `if` were true, and every `var()` after the columns gave RELY.
    pub fn in_any_target(&self) -> String {
        let blanked = tags::replace(&self.expression, |tag| " ".repeat(tag.span.len()));
        let options_from = blanked.rfind(')').map_or(0, |bracket| bracket + 1);
        let is_open = |tag: &Tag| {
            let is_in_name = self.expression[tag.span.end..].starts_with('.')
                || self.expression[..tag.span.start].ends_with('.');
            // In `'a' if var('x') else 'b'` the variable only chooses.
            let is_condition = tag.body.starts_with(['\'', '"'])
                && tag.body.contains(" if ")
                && tag.body.split_once(" else ").is_none_or(|(_, other)| !other.contains("var("));
            tag.span.start >= options_from
                && !is_in_name
                && !is_condition
                && (tag.calls("var") || tag.calls("env_var"))
        };
        tags::replace(&self.expression, |tag| match tag.kind {
            tags::Kind::Expression | tags::Kind::Statement if matches!(tag.keyword(), "" | "set") => {
                let said = tag.strings().find(|string| sql::says_rely(string));
                format!(" {} ", said.as_deref().unwrap_or(if is_open(tag) { "RELY" } else { "" }))
            }
            _ => " ".to_owned(),
        })
    }
}

/// The columns of the node's primary key, RELY or not.
pub fn primary_key(node: &Node) -> Vec<String> {
    let columns = |constraint: Constraint| match &*constraint.kind {
        "primary_key" => Some(constraint.columns),
        _ => {
            let mut keys = ddl::definitions(&constraint.expression).into_iter();
            let key = keys.find(|key| key.kind == Kind::PrimaryKey)?;
            Some(if key.columns.is_empty() { constraint.columns } else { key.columns })
        }
    };
    Constraint::parsed(node).into_iter().find_map(columns).unwrap_or_default()
}
