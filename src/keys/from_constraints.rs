//! Keys from `constraints`, and from the legacy forms in `meta`.

use super::found::{Keys, UnresolvedRely};
use super::scanner::Scanner;
use super::variants::Variants;
use super::words::may_be_option;
use crate::databricks::ddl::{self, Definition};
use crate::databricks::sql;
use crate::dbt::constraint::Constraint;
use crate::dbt::jinja::literal::Call;
use crate::dbt::jinja::{BRANCH, UNKNOWN, is_template};
use crate::dbt::key::{Key, column_names};
use crate::dbt::manifest::Node;
use crate::dbt::workspace::Workspace;
use crate::model::{Kind, Location, Origin, Parent};
use crate::text::same_names;

/// Why RELY gives no key.
struct NoKey {
    reason: String,
    remedy: &'static str,
    /// It is sent, and Databricks will refuse it.
    is_invalid: bool,
}

impl Scanner<'_> {
    pub fn find_in_constraints(&self, node: &'static Node, all: &mut Keys) {
        if !node.is_relation() {
            return;
        }
        let workspace = self.workspace;
        let written = Constraint::written(workspace, node);
        for parsed in Constraint::parsed(node) {
            let sources = written.iter().filter(|(written, _)| written.became(&parsed));
            let source = sources
                .min_by_key(|(written, _)| (written.expression != parsed.expression, !written.rely_flag));
            let location = source.map_or_else(|| workspace.location(node), |(_, location)| location.clone());
            let written = source.map(|(written, _)| written);
            let mut found = Keys::default();
            Declared::new(workspace, node, &parsed, written).find(&location, &mut found);
            let Some(written) = written.filter(|written| written.texts().any(is_template)) else {
                all.append(found);
                continue;
            };
            let template = written.texts().collect::<Vec<_>>().join("\0");
            let reach = self.cache.in_package(&template, node.package_name.0);
            for (assumptions, rendered) in
                Variants::of(&template, node, &reach, workspace.renderer).renderings
            {
                let Some(other) = parsed.with_texts(rendered.text.split('\0')) else { continue };
                let mut of_target = Keys::default();
                Declared::new(workspace, node, &other, Some(written)).find(&location, &mut of_target);
                // Only the model's own columns are real: the others are values that were tried for a variable.
                let declared = column_names(node);
                let is_real = |column: &String| {
                    !column.contains(UNKNOWN)
                        && (declared.contains(&column.as_str())
                            || assumptions.keys().all(|input| input.starts_with(BRANCH)))
                };
                of_target.keys.retain(|key| !key.is_foreign() && key.columns.iter().all(is_real));
                found.keys.extend(
                    of_target
                        .keys
                        .into_iter()
                        .map(|key| Key { origin: Origin::ConditionalConstraint, ..key }),
                );
            }
            all.account_for(reach.sources.iter().map(String::as_str), found);
        }
    }
}

struct Declared<'a> {
    workspace: &'a Workspace,
    node: &'static Node,
    parsed: &'a Constraint,
    /// Its YAML has `rely: true`.
    has_flag: bool,
    /// The constraint as written, if its expression holds Jinja.
    template: Option<&'a Constraint>,
}

impl<'a> Declared<'a> {
    fn new(
        workspace: &'a Workspace,
        node: &'static Node,
        parsed: &'a Constraint,
        written: Option<&'a Constraint>,
    ) -> Self {
        let template = written.filter(|written| is_template(&written.expression));
        Self { workspace, node, parsed, has_flag: written.is_some_and(|written| written.rely_flag), template }
    }

    fn find(&self, location: &Location, found: &mut Keys) {
        let Self { workspace, node, parsed, template, .. } = *self;
        let without_key = |reason, remedy| {
            let subject = format!("{} {:?} {}", parsed.kind, parsed.columns, parsed.expression);
            UnresolvedRely { node, location: location.clone(), subject, reason, remedy }
        };
        if !parsed.says_rely() && !template.is_some_and(Constraint::may_rely) {
            if self.has_flag {
                let reason = format!("dbt drops `rely: true`, so this key of `{}` is not RELY", node.label());
                found.inert.push(without_key(
                    reason,
                    "write `expression: RELY` to make it RELY, or remove the line",
                ));
            }
            return;
        }
        match self.definitions() {
            Err(NoKey { reason, remedy, is_invalid: true }) => {
                found.invalid.push(without_key(reason, remedy))
            }
            Err(NoKey { reason, remedy, .. }) => found.inert.push(without_key(reason, remedy)),
            // As in `CHECK (rely > 0)`.
            Ok(keys)
                if keys.is_empty()
                    && template.is_none()
                    && !parsed.rely_flag
                    && !may_be_option(&parsed.expression) => {}
            Ok(keys) if keys.is_empty() => found.unresolved.push(without_key(
                format!("a constraint of `{}` says RELY, but is no key in Databricks' grammar", node.label()),
                "write the whole key, such as `PRIMARY KEY (id) RELY`",
            )),
            Ok(keys) => {
                for key in keys.into_iter().filter(|key| key.rely) {
                    let key = self.key(key, location.clone());
                    found.add(workspace, key.clone());
                    self.add_narrowed(key, found);
                }
            }
        }
    }

    /// Without materialization V2, the adapter leaves out each key column that is not spelled exactly as under `columns`.
    fn add_narrowed(&self, key: Key, found: &mut Keys) {
        let Self { workspace, node, .. } = *self;
        let Some(kept) = key.narrowed.clone() else { return };
        let is_v2 = workspace.project.is_some_and(|project| {
            project.root.settings.get("flags").get("use_materialization_v2").to_json() == true
        });
        let is_on = |config| workspace.varies(node, config);
        let is_sent = !(is_v2 && node.resource_type == "model")
            && (node.has_contract()
                || node.config("persist_constraints").is_true()
                || is_on("contract")
                || is_on("persist_constraints"));
        let outcome = match kept.is_empty() {
            true => "invalid DDL".to_owned(),
            false => format!("the narrower key ({})", kept.join(", ")),
        };
        let difference = UnresolvedRely {
            node,
            location: key.location.clone(),
            subject: key.identity(),
            reason: format!(
                "without materialization V2, the {key} of `{}` is sent as {outcome}",
                node.label()
            ),
            remedy: "spell each key column exactly as under `columns`, or write the key as `type: custom`",
        };
        if is_sent && kept.is_empty() { &mut found.invalid } else { &mut found.inert }.push(difference);
        if is_sent && !kept.is_empty() {
            found.add(workspace, Key { columns: kept, narrowed: None, ..key });
        }
    }

    fn definitions(&self) -> Result<Vec<Definition>, NoKey> {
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
                let remedy = "write it as `type: custom` with `expression: UNIQUE (column) RELY`";
                return Err(NoKey { reason, remedy, is_invalid: false });
            }
            ("foreign_key", None) if parsed.rely_flag => return Ok(vec![whole(Kind::ForeignKey)]),
            ("foreign_key", first) if !parsed.to.is_empty() && first.is_none_or(ddl::is_option) => {
                let cause = "the adapter ignores `to` beside an expression";
                let reason = format!("{cause}, so this foreign key of `{}` is invalid DDL", node.label());
                let remedy = "write it as `type: custom` with `expression: FOREIGN KEY (column) REFERENCES parent (column) RELY`";
                return Err(NoKey { reason, remedy, is_invalid: true });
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

    fn never_sent(&self) -> Option<NoKey> {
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
        Some(NoKey { reason: format!("{cause} `{label}` does not get this key"), remedy, is_invalid: false })
    }

    fn key(&self, definition: Definition, location: Location) -> Key {
        let Self { workspace, node, parsed, template, .. } = *self;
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
