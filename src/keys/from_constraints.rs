//! Keys from `constraints`, and from the legacy forms in `meta`.

use super::found::{Keys, UnresolvedRely};
use crate::databricks::ddl::{self, Definition};
use crate::databricks::sql;
use crate::dbt::constraint::Constraint;
use crate::dbt::jinja::is_template;
use crate::dbt::jinja::literal::Call;
use crate::dbt::key::{Key, column_names};
use crate::dbt::manifest::Node;
use crate::dbt::workspace::Workspace;
use crate::model::{Kind, Location, Origin, Parent};
use crate::text::same_names;

/// Why RELY never reaches a table, and the remedy.
type Inert = (String, &'static str);

pub fn find(workspace: &Workspace, node: &'static Node, found: &mut Keys) {
    if !node.is_relation() {
        return;
    }
    let written = Constraint::written(workspace, node);
    for parsed in Constraint::parsed(node) {
        let sources = written.iter().filter(|(written, _)| written.became(&parsed));
        let source =
            sources.min_by_key(|(written, _)| (written.expression != parsed.expression, !written.rely_flag));
        let template = source.map(|(written, _)| written).filter(|written| is_template(&written.expression));
        let location = || source.map_or_else(|| workspace.location(node), |(_, location)| location.clone());
        let declared = Declared { workspace, node, parsed: &parsed, template };
        let without_key = |(reason, remedy)| {
            let subject = format!("{} {:?} {}", parsed.kind, parsed.columns, parsed.expression);
            UnresolvedRely { node, location: location(), subject, reason, remedy }
        };
        if !parsed.says_rely() && !template.is_some_and(Constraint::may_rely) {
            if source.is_some_and(|(written, _)| written.rely_flag) {
                let reason = format!("dbt drops `rely: true`, so this key of `{}` is not RELY", node.label());
                let remedy = "write `expression: RELY` to make it RELY, or remove the line";
                found.inert.push(without_key((reason, remedy)));
            }
            continue;
        }
        match declared.definitions() {
            Err(inert) => found.inert.push(without_key(inert)),
            Ok(keys) if keys.is_empty() => found.unresolved.push(without_key((
                format!("a constraint of `{}` says RELY, but is no key in Databricks' grammar", node.label()),
                "write the whole key, such as `PRIMARY KEY (id) RELY`",
            ))),
            Ok(keys) => {
                for key in keys.into_iter().filter(|key| key.rely) {
                    found.add(workspace, declared.key(key, location()));
                }
            }
        }
    }
}

struct Declared<'a> {
    workspace: &'a Workspace,
    node: &'static Node,
    parsed: &'a Constraint,
    /// The constraint as written, if its expression holds Jinja.
    template: Option<&'a Constraint>,
}

impl Declared<'_> {
    fn definitions(&self) -> Result<Vec<Definition>, Inert> {
        let Self { parsed, node, .. } = self;
        if let Some(reason) = self.never_sent() {
            return Err(reason);
        }
        let whole = |kind| Definition {
            kind,
            columns: Vec::new(),
            parent: ddl::table_name(&parsed.to),
            parent_columns: parsed.to_columns.clone(),
            rely: true,
        };
        let tokens = sql::code(&parsed.expression);
        let prefix = match (&*parsed.kind, tokens.first()) {
            ("primary_key", _) => return Ok(vec![whole(Kind::PrimaryKey)]),
            ("unique", _) if parsed.rely_flag => return Ok(vec![whole(Kind::Unique)]),
            ("unique", _) => {
                let cause = "dbt-databricks does not support `type: unique`";
                let reason = format!("{cause}, so `{}` does not get this key", node.label());
                return Err((reason, "write it as `type: custom` with `expression: UNIQUE (column) RELY`"));
            }
            ("foreign_key", None) if parsed.rely_flag => return Ok(vec![whole(Kind::ForeignKey)]),
            ("foreign_key", first) if !parsed.to.is_empty() && first.is_none_or(ddl::is_option) => {
                let cause = "the adapter ignores `to` beside an expression";
                let reason = format!("{cause}, so this foreign key of `{}` is invalid DDL", node.label());
                return Err((
                    reason,
                    "write it as `type: custom` with `expression: FOREIGN KEY (column) REFERENCES parent (column) RELY`",
                ));
            }
            ("foreign_key", Some(first)) if first.is("(") => "FOREIGN KEY ",
            ("foreign_key", Some(first))
                if !["references", "foreign", "constraint"].iter().any(|word| first.is(word)) =>
            {
                "REFERENCES "
            }
            _ => "",
        };
        let mut keys = ddl::definitions(&format!("{prefix}{}", parsed.expression));
        let branches =
            self.template.map(|template| ddl::definitions(&template.in_any_target())).unwrap_or_default();
        if keys.is_empty() {
            keys.clone_from(&branches);
        }
        let is_for_all = parsed.rely_flag || !parsed.says_rely();
        keys.iter_mut().for_each(|key| key.rely |= is_for_all);
        // Another branch of the Jinja may name other columns.
        for key in branches.into_iter().filter(|key| key.rely && !key.columns.is_empty()) {
            if !keys.iter().any(|known| known.rely && same_names(&known.columns, &key.columns)) {
                keys.push(key);
            }
        }
        // RELY as a name is no option, but RELY that nothing explains is unresolved.
        let is_named = |key: &Definition| key.names().any(|name| name.eq_ignore_ascii_case("rely"));
        Ok(if keys.iter().any(|key| key.rely || is_named(key)) { keys } else { Vec::new() })
    }

    fn never_sent(&self) -> Option<Inert> {
        let Self { workspace, node, parsed, .. } = *self;
        let varies = |key| workspace.varies(node, key);
        let (label, materialized) = (node.label(), node.config("materialized").text());
        let needs_flag = parsed.is_legacy || (node.resource_type == "snapshot" && !node.has_contract());
        let lacks_flag = needs_flag && !node.config("persist_constraints").is_true();
        let (cause, remedy) = if node.is_source() || node.resource_type == "seed" {
            let remedy =
                "remove it; if the table gets the key another way, declare it in `meta.dbt_rely_fix.keys`";
            (format!("dbt sends no constraints for a {}, so", node.resource_type), remedy)
        } else if matches!(&*materialized, "view" | "ephemeral" | "streaming_table")
            && !varies("materialized")
        {
            let remedy = "remove RELY, or materialize the model as a table";
            (format!("dbt sends no constraints for `materialized: {materialized}`, so"), remedy)
        } else if lacks_flag && !varies("persist_constraints") {
            ("without `persist_constraints`,".to_owned(), "remove RELY, or set `persist_constraints: true`")
        } else {
            return None;
        };
        Some((format!("{cause} `{label}` does not get this key"), remedy))
    }

    fn key(&self, definition: Definition, location: Location) -> Key {
        let Self { workspace, node, parsed, template } = *self;
        let declared = column_names(node);
        let is_declared = |column: &&String| declared.contains(&column.as_str());
        let listed = parsed.columns.iter().flat_map(|column| {
            let named = if is_declared(&column) { Vec::new() } else { ddl::column_list(column) };
            if named.is_empty() { vec![column.clone()] } else { named }
        });
        let columns = if definition.columns.is_empty() { listed.collect() } else { definition.columns };
        let kept: Vec<_> = parsed.columns.iter().filter(is_declared).cloned().collect();
        let parent = (definition.kind == Kind::ForeignKey).then(|| Parent {
            node: Call::parse(&parsed.to)
                .filter(|_| parsed.expression.is_empty())
                .and_then(|call| workspace.called(&call, node)),
            name: definition.parent,
            columns: definition.parent_columns,
            is_computed: template.is_some(),
        });
        let origin = if parsed.says_rely() { Origin::Constraint } else { Origin::ConditionalConstraint };
        let narrowed = (parsed.kind == "primary_key" && kept.len() < parsed.columns.len()).then_some(kept);
        Key { node, kind: definition.kind, columns, parent, origin, location, narrowed }
    }
}
