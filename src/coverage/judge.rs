//! Reads a test by the SQL that will really run.

use sqlparser::ast::{Expr, Ident};

use super::known::{self, Known};
use super::overrides::{self, AGGREGATED_UNIQUE, Override, UNIQUE};
use super::query::{Scope, parse_expression};
use super::relation::{Proof, Table, Value};
use super::verdict::{Reading, Shape};
use super::views::{Query, Views};
use super::{Trust, strictness};
use crate::generated;
use crate::jinja::literal::Call;
use crate::jinja::tags::tags;
use crate::jinja::{Assumptions, Rendered};
use crate::keys::{Wordings, ddl};
use crate::manifest::{Fields, Macro, Node};
use crate::workspace::Workspace;

pub struct Judge<'a> {
    pub workspace: &'a Workspace,
    pub trust: Trust,
    pub(super) wordings: Wordings,
    /// The overrides that `apply` keeps in the project while it has a key.
    pub overrides: Vec<&'static Override>,
    views: Views<'a>,
}

impl<'a> Judge<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        let overrides = overrides::ALL
            .into_iter()
            .filter(|found| found.is_used(workspace) && found.can_install(workspace));
        Self {
            workspace,
            trust: Trust::new(workspace),
            wordings: Wordings::new(workspace.renderer),
            overrides: overrides.collect(),
            views: Views::new(workspace),
        }
    }

    /// None for a test that cannot bear on a key.
    pub fn read(&self, test: &'static Node) -> Option<Reading> {
        let (mut reading, counts_rows) =
            if test.is_generic_test() { self.generic(test)? } else { (self.singular(test), false) };
        if reading.after_apply.iter().chain([&reading.shape]).any(|shape| !shape.proofs.is_empty()) {
            reading.weakness = strictness::weakness(self.workspace, test, counts_rows);
        }
        Some(reading)
    }

    fn singular(&self, test: &'static Node) -> Reading {
        let code = test.raw_code.text();
        let is_ours = generated::Stamp::read(&code).is_some();
        let shape = self.generated(test, &code).unwrap_or_else(|| {
            self.rendered(test, self.workspace.renderer.template(&code, test, &Assumptions::new()))
        });
        Reading { shape, is_ours, ..Reading::default() }
    }

    /// Our own test needs no rendering.
    fn generated(&self, test: &'static Node, code: &str) -> Option<Shape> {
        let call = generated::test::call(code)?;
        self.workspace
            .namespace
            .bare(&call.name, &test.package_name)
            .filter(|found| self.trust.trusts(found))?;
        let node =
            |at: usize| self.workspace.called(&Call::from_value(call.positional.get(at)?.clone())?, test);
        let names = |at: usize| serde_json::from_value::<Vec<String>>(call.positional.get(at)?.clone()).ok();
        let (table, columns) = (node(0)?, names(1)?);
        let proof = match &*call.name {
            generated::test::DUPLICATES => {
                Proof::Duplicates { table, partition: columns, not_null: Vec::new() }
            }
            generated::test::ORPHANS => {
                // A parent outside the project is the last string before its columns.
                let named = || {
                    let tag = tags(code).find(|tag| tag.calls(generated::test::ORPHANS))?;
                    let strings: Vec<_> = tag.strings().collect();
                    Some(Table::Named(ddl::table_name(strings.iter().rev().nth(columns.len())?)))
                };
                let parent = node(2).map(Table::Node).or_else(named)?;
                Proof::Orphans {
                    child: table,
                    parent,
                    pairs: columns.into_iter().zip(names(3)?).collect(),
                    not_null: Vec::new(),
                }
            }
            _ => return None,
        };
        Some(Shape { proofs: vec![proof], ..Shape::default() })
    }

    /// The reading, and whether the test returns the built-in's `n_records`.
    fn generic(&self, test: &'static Node) -> Option<(Reading, bool)> {
        let Self { workspace, .. } = self;
        let metadata = test.test_metadata.fields();
        let name = format!("test_{}", metadata.get("name").text());
        let found = match &*metadata.get("namespace").text() {
            "" => workspace.namespace.bare(&name, &test.package_name),
            package => workspace.namespace.qualified(package, &name),
        };
        let reading = |shape| Reading { shape, ..Reading::default() };
        let Some(found) = found else {
            return Some((reading(Shape::unknown(format!("the macro `{name}` is missing"))), false));
        };
        let counted = |with_window| self.counted(test, &metadata.get("kwargs").fields(), with_window);
        let shape = match known::known(found) {
            Some(Known::Unrelated) => return None,
            Some(Known::Groups) => counted(false),
            Some(Known::Window) if metadata.get("kwargs").get("row_condition").is_empty() => counted(true),
            Some(Known::Window) => Shape::unknown("it has a `row_condition`"),
            Some(Known::Dispatched(dispatched)) => {
                return Some((self.dispatched(test, found, dispatched, &counted), dispatched == UNIQUE));
            }
            None if found.id == "macro.dbt.test_relationships" => {
                Shape::unknown("its LEFT JOIN is not known to hold under RELY")
            }
            None => self.rendered(test, workspace.renderer.generic_test(test, found)),
        };
        Some((reading(shape), false))
    }

    fn dispatched(
        &self,
        test: &'static Node,
        wrapper: &'static Macro,
        dispatched: &'static Override,
        counted: &dyn Fn(bool) -> Shape,
    ) -> Reading {
        let workspace = self.workspace;
        let overridden = || match workspace.subject(test) {
            Some(subject) if subject.config("materialized").text() == "ephemeral" => {
                Shape::unknown("on an ephemeral model it cannot use a window, which fails on a MAP column")
            }
            _ => counted(true),
        };
        let shape = |dispatched: &Override| match dispatched.winner(workspace) {
            Some(winner) if self.trust.trusts(winner) => overridden(),
            // dbt's own wrapper only passes its arguments on.
            Some(winner) if dispatched == UNIQUE && !dispatched.is_stock(workspace, winner) => {
                self.rendered(test, workspace.renderer.unique_test(test, winner))
            }
            Some(winner) if !dispatched.is_stock(workspace, winner) => {
                let entry = if dispatched.package == "dbt" { winner } else { wrapper };
                self.rendered(test, workspace.renderer.generic_test(test, entry))
            }
            _ => counted(false),
        };
        let is_batched =
            dispatched == UNIQUE && AGGREGATED_UNIQUE.is_used(workspace) && self.has_unique_sibling(test);
        let routes = if is_batched { vec![dispatched, AGGREGATED_UNIQUE] } else { vec![dispatched] };
        // Of two routes that dbt may take, the worse counts.
        let worse = |shapes: Vec<Shape>| {
            shapes.into_iter().min_by_key(|shape| shape.proofs.len()).unwrap_or_default()
        };
        let after_apply = routes
            .iter()
            .map(|route| if self.overrides.contains(route) { overridden() } else { shape(route) });
        let after_apply =
            routes.iter().any(|route| self.overrides.contains(route)).then(|| worse(after_apply.collect()));
        Reading {
            shape: worse(routes.iter().map(|route| shape(route)).collect()),
            after_apply,
            ..Reading::default()
        }
    }

    fn has_unique_sibling(&self, test: &'static Node) -> bool {
        let mut siblings = self
            .workspace
            .subject(test)
            .into_iter()
            .flat_map(|subject| self.workspace.manifest.children(subject));
        siblings.any(|other| other != test && other.test_metadata.get("name").text() == "unique")
    }

    /// The shape of a known test, which counts rows by the columns in its arguments.
    fn counted(&self, test: &'static Node, arguments: &Fields, with_window: bool) -> Shape {
        let Some(subject) = self.workspace.subject(test) else {
            return Shape::unknown("its model cannot be worked out");
        };
        let expression =
            |sql: &String| match sql.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                true => Some(Expr::Identifier(Ident::new(sql))),
                false => parse_expression(sql),
            };
        let counted_by = known::counted_by(arguments);
        let Some(by) =
            counted_by.iter().map(expression).collect::<Option<Vec<_>>>().filter(|by| !by.is_empty())
        else {
            return Shape::unknown("its columns cannot be worked out");
        };
        let scope = Scope::of(self.views.relation(subject, 0), "");
        let values: Vec<_> = by.iter().map(|by| scope.value(by, None)).collect();
        let doubt = (values.contains(&Value::Other) && !subject.is_see_through())
            .then(|| "it tests an expression".to_owned());
        if !with_window {
            return Shape { groupings: vec![values], doubt, ..Shape::default() };
        }
        let proof = scope.sources[0].relation.whole().and_then(|rows| {
            Some(Proof::Duplicates {
                table: rows.table,
                partition: scope.columns_of(rows.table, &by)?,
                not_null: rows.not_null.clone(),
            })
        });
        Shape { proofs: proof.into_iter().collect(), doubt, ..Shape::default() }
    }

    fn rendered(&self, test: &'static Node, rendered: Rendered) -> Shape {
        match self.views.query(test, rendered, 0) {
            Err(doubt) => Shape::unknown(doubt),
            Ok(Query { result, groupings, doubt }) => {
                let proofs = result.all_proofs();
                let doubt = doubt.or_else(|| {
                    proofs.is_empty().then(|| "it is no window count or anti join over all rows".to_owned())
                });
                Shape { proofs, groupings, doubt }
            }
        }
    }
}
