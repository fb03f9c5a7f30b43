//! Judges a test by the SQL that will really run: safe, blind or unknown for a key.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use sqlparser::ast::{Expr, Ident};

use super::known::{self, Known};
use super::overrides::{self, AGGREGATED_UNIQUE, Override, UNIQUE};
use super::query::{Reader, Scope, parse_expression};
use super::relation::{Proof, Relation, Table, Value};
use super::{Trust, strictness};
use crate::generated;
use crate::jinja::{Assumptions, Rendered};
use crate::keys::Key;
use crate::manifest::{Fields, Json, Macro, Node, Text};
use crate::text::{all_within, same_name};
use crate::workspace::Workspace;

/// How many views deep a table is followed.
const VIEW_DEPTH: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Safe,
    /// Its SQL would find the first bad row, but the test need not fail on it.
    Weak(&'static str),
    Blind,
    Unknown(String),
    Unrelated,
}

pub struct Judge<'a> {
    pub workspace: &'a Workspace,
    pub trust: Trust,
    /// The overrides that `apply` keeps in the project while it has a key.
    pub overrides: Vec<&'static Override>,
    views: Mutex<FxHashMap<&'static str, Relation>>,
}

/// What a test's SQL does, whichever the key.
#[derive(Clone, Default)]
struct Shape {
    proofs: Vec<Proof>,
    groupings: Vec<Vec<Value>>,
    /// Why there may be more to it.
    doubt: Option<String>,
}

#[derive(Default)]
pub struct Reading {
    shape: Shape,
    /// If an override will change it.
    after_apply: Option<Shape>,
    weakness: Option<&'static str>,
    pub is_ours: bool,
}

impl Reading {
    /// Now, and once the overrides are in place.
    pub fn verdicts(&self, key: &Key) -> [Verdict; 2] {
        [&self.shape, self.after_apply.as_ref().unwrap_or(&self.shape)].map(|shape| {
            if shape.proofs.iter().any(|proof| proves(proof, key)) {
                self.weakness.map_or(Verdict::Safe, Verdict::Weak)
            } else if !key.is_foreign() && shape.groupings.iter().any(|values| holds_key(values, key)) {
                Verdict::Blind
            } else {
                shape.doubt.clone().map_or(Verdict::Unrelated, Verdict::Unknown)
            }
        })
    }
}

fn holds_key(values: &[Value], key: &Key) -> bool {
    let is_it = |value: &Value, column| matches!(value, Value::Column(table, name) | Value::Shifted(table, name) if *table == key.node && same_name(name, column));
    key.columns.iter().all(|column| values.iter().any(|value| is_it(value, column)))
}

/// Rows that agree on a key agree on any part of it, and a key with a NULL promises nothing.
fn proves(proof: &Proof, key: &Key) -> bool {
    match (proof, &key.parent) {
        (Proof::Duplicates { table, partition, not_null }, None) => {
            *table == key.node && all_within(partition, &key.columns) && all_within(not_null, &key.columns)
        }
        (Proof::Orphans { child, parent, pairs, not_null }, Some(wanted)) => {
            let is_parent = match parent {
                Table::Node(node) => wanted.node == Some(*node),
                Table::Named(name) => {
                    wanted.node.is_none()
                        && name.len() >= wanted.name.len()
                        && name.iter().rev().zip(wanted.name.iter().rev()).all(|(a, b)| same_name(a, b))
                }
            };
            let is_paired = |(own, theirs): (&String, &String)| {
                pairs.iter().any(|pair| same_name(&pair.0, own) && same_name(&pair.1, theirs))
            };
            *child == key.node
                && is_parent
                && all_within(not_null, &key.columns)
                && key.columns.iter().zip(&wanted.columns).all(is_paired)
        }
        _ => false,
    }
}

impl<'a> Judge<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        let overrides = overrides::ALL
            .into_iter()
            .filter(|found| found.is_used(workspace) && found.can_install(workspace));
        Self {
            workspace,
            trust: Trust::new(workspace),
            overrides: overrides.collect(),
            views: Mutex::default(),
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
        let node = |at: usize| {
            self.workspace
                .called(&crate::jinja::literal::Call::from_value(call.positional.get(at)?.clone())?, test)
        };
        let names = |at: usize| serde_json::from_value::<Vec<String>>(call.positional.get(at)?.clone()).ok();
        let (table, columns) = (node(0)?, names(1)?);
        let proof = match &*call.name {
            generated::test::DUPLICATES => {
                Proof::Duplicates { table, partition: columns, not_null: Vec::new() }
            }
            generated::test::ORPHANS => {
                // A parent outside the project is the last string before its columns.
                let named = || {
                    let tag =
                        crate::jinja::tags::tags(code).find(|tag| tag.calls(generated::test::ORPHANS))?;
                    let strings: Vec<_> = tag.strings().collect();
                    Some(Table::Named(crate::keys::ddl::table_name(strings.iter().rev().nth(columns.len())?)))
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
            return Some((reading(unknown(format!("the macro `{name}` is missing"))), false));
        };
        let render =
            |found: &'static Macro| self.rendered(test, workspace.renderer.generic_test(test, found));
        let counted = |with_window| self.counted(test, &metadata.get("kwargs").fields(), with_window);
        let shape = match known::known(found) {
            Some(Known::Unrelated) => return None,
            Some(Known::Groups) => counted(false),
            Some(Known::Window) if metadata.get("kwargs").get("row_condition").is_empty() => counted(true),
            Some(Known::Window) => unknown("it has a `row_condition`".to_owned()),
            Some(Known::Dispatched(dispatched)) => {
                return Some((
                    self.dispatched(test, found, dispatched, &counted, &render),
                    dispatched == UNIQUE,
                ));
            }
            None if found.id == "macro.dbt.test_relationships" => {
                unknown("its LEFT JOIN is not known to hold under RELY".to_owned())
            }
            None => render(found),
        };
        Some((reading(shape), false))
    }

    fn dispatched(
        &self,
        test: &'static Node,
        wrapper: &'static Macro,
        dispatched: &'static Override,
        counted: &dyn Fn(bool) -> Shape,
        render: &dyn Fn(&'static Macro) -> Shape,
    ) -> Reading {
        let workspace = self.workspace;
        let shape = |dispatched: &Override| match dispatched.winner(workspace) {
            Some(winner) if self.trust.trusts(winner) => counted(true),
            // dbt's own wrapper only passes its arguments on.
            Some(winner) if !dispatched.is_stock(workspace, winner) => {
                render(if dispatched.package == "dbt" { winner } else { wrapper })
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
            .map(|route| if self.overrides.contains(route) { counted(true) } else { shape(route) });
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
            return unknown("its model cannot be worked out".to_owned());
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
            return unknown("its columns cannot be worked out".to_owned());
        };
        let scope = Scope::of(self.relation(subject, 0), "");
        let values: Vec<_> = by.iter().map(|by| scope.value(by, None)).collect();
        let doubt = (values.contains(&Value::Other) && !subject.is_see_through())
            .then(|| "it tests an expression".to_owned());
        // A MAP cannot be ordered, so for one our overrides fall back to the GROUP BY.
        let is_map = |(name, column): &(Text, Json)| {
            let is_counted = || counted_by.iter().any(|by| same_name(by.trim_matches('`'), name));
            is_counted() && column.get("data_type").text().to_lowercase().replace(' ', "").contains("map<")
        };
        if !with_window || (subject.columns.0.contains('<') && subject.columns.fields().0.iter().any(is_map))
        {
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
        match self.query(test, rendered, 0) {
            Err(doubt) => unknown(doubt),
            Ok((relation, groupings, doubt)) => {
                let proofs = relation.all_proofs();
                let doubt = doubt.or_else(|| {
                    proofs.is_empty().then(|| "it is no window count or anti join over all rows".to_owned())
                });
                Shape { proofs, groupings, doubt }
            }
        }
    }

    /// A rendered query's result, its groupings, and why it proves nothing if it differs between runs.
    fn query(
        &self,
        node: &'static Node,
        rendered: Rendered,
        depth: usize,
    ) -> Result<(Relation, Vec<Vec<Value>>, Option<String>), String> {
        if let Some(failure) = rendered.failure {
            return Err(format!("it cannot be rendered: {failure}"));
        }
        let manifest = self.workspace.manifest;
        let tables = |name: &[String]| {
            let is_named = |parent: &&Node| {
                name.len() == 3 && parent.relation().iter().zip(name).all(|(a, b)| same_name(a, b))
            };
            let table = manifest.parents(node).find(is_named).or_else(|| manifest.table(name, node))?;
            Some(self.relation(table, depth + 1))
        };
        let mut reader = Reader::new(&tables);
        let mut relation = reader.read(&rendered.text)?;
        let doubt = rendered.inputs.first().map(|input| format!("its SQL depends on `{input}`"));
        if doubt.is_some() {
            relation.forget_rows();
        }
        Ok((relation, reader.groupings, doubt))
    }

    /// A table, or a view as a query of the tables beneath it.
    fn relation(&self, node: &'static Node, depth: usize) -> Relation {
        let workspace = self.workspace;
        // A model that is a view here and a keyed table in production is judged as the table.
        let is_keyed_elsewhere = || {
            crate::text::has_rely_letters(node.json.0)
                && workspace.varies(node, &workspace.layers(node), "materialized")
        };
        if !node.is_see_through() || depth > VIEW_DEPTH || is_keyed_elsewhere() {
            return Relation::of_table(node);
        }
        let views = || self.views.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = views().get(node.id.0) {
            return known.clone();
        }
        let rendered = workspace.renderer.template(&node.raw_code.text(), node, &Assumptions::new());
        let relation = self.query(node, rendered, depth).map(|read| read.0).unwrap_or_else(|_| {
            // Where the SQL cannot be read, assume that columns keep their names.
            let mut wildcards: Vec<_> = workspace
                .manifest
                .parents(node)
                .flat_map(|parent| self.relation(parent, depth + 1).tables())
                .collect();
            wildcards.sort_by_key(|table| table.id.0);
            wildcards.dedup();
            Relation { wildcards, ..Relation::default() }
        });
        views().insert(node.id.0, relation.clone());
        relation
    }
}

fn unknown(doubt: String) -> Shape {
    Shape { doubt: Some(doubt), ..Shape::default() }
}
