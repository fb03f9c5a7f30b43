//! Judges a dbt test by the SQL that will really run, and not by the test's name.

use sqlparser::ast::{Expr, Ident};

use super::known::{self, Known};
use super::overrides::{self, AGGREGATED_UNIQUE, Override, UNIQUE};
use super::strictness::{self, Weakness};
use super::trust::Trust;
use super::views::Views;
use crate::databricks::ddl;
use crate::databricks::query::parse_expression;
use crate::databricks::relation::{ParentTable, Proof, Value};
use crate::databricks::scope::Scope;
use crate::databricks::verdict::{Grouping, QueryFacts, Verdict};
use crate::dbt::jinja::literal::Call;
use crate::dbt::jinja::tags::tags;
use crate::dbt::jinja::{Assumptions, Rendered};
use crate::dbt::key::Key;
use crate::dbt::manifest::{Fields, Macro, Node};
use crate::dbt::workspace::Workspace;
use crate::generated;
use crate::keys::ReachCache;

pub struct Judge<'a> {
    pub workspace: &'a Workspace,
    pub trust: Trust,
    pub(super) reach: ReachCache,
    /// The overrides that `apply` keeps in the project while it has a key.
    pub overrides: Vec<&'static Override>,
    views: Views<'a>,
}

/// What is known about one test, whichever the key.
#[derive(Default)]
pub struct JudgedTest {
    facts: QueryFacts,
    /// Set if our overrides will change the test's SQL.
    after_apply: Option<QueryFacts>,
    /// Why the test can pass although its SQL finds a bad row, such as `severity: warn`.
    pub weakness: Option<Weakness>,
    pub is_ours: bool,
}

impl JudgedTest {
    /// Now, and once the overrides are in place.
    pub fn verdicts(&self, key: &Key, weakness: Option<Weakness>) -> [Verdict; 2] {
        [&self.facts, self.after_apply.as_ref().unwrap_or(&self.facts)].map(|facts| {
            match (facts.verdict(key), weakness) {
                (Verdict::Safe, Some(weakness)) => Verdict::Weak(weakness.reason),
                (verdict, _) => verdict,
            }
        })
    }
}

impl<'a> Judge<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        let is_usable = |found: &&Override| found.is_used(workspace) && found.can_install(workspace);
        let overrides = overrides::ALL.into_iter().filter(is_usable).collect();
        Self {
            workspace,
            trust: Trust::new(workspace),
            overrides,
            views: Views::new(workspace),
            reach: ReachCache::new(workspace.renderer),
        }
    }

    /// None for a test such as `not_null`, which has nothing to do with duplicates or orphans.
    pub fn read(&self, test: &'static Node) -> Option<JudgedTest> {
        let (mut judged, counts_rows) =
            if test.is_generic_test() { self.generic(test)? } else { (self.singular(test), false) };
        if judged.after_apply.iter().chain([&judged.facts]).any(|facts| !facts.proofs.is_empty()) {
            judged.weakness = strictness::weakness(self.workspace, test, counts_rows);
        }
        Some(judged)
    }

    fn singular(&self, test: &'static Node) -> JudgedTest {
        let code = test.raw_code.text();
        // A package's generated test is the package's to keep, so here it counts like one of the user's.
        let is_ours = test.package_name == self.workspace.namespace.root.as_str()
            && generated::Stamp::read(&code).is_some();
        let facts = self.generated(test, &code).unwrap_or_else(|| {
            self.rendered(test, self.workspace.renderer.template(&code, test, &Assumptions::new()))
        });
        JudgedTest { facts, is_ours, ..JudgedTest::default() }
    }

    /// Our own test needs no rendering.
    fn generated(&self, test: &'static Node, code: &str) -> Option<QueryFacts> {
        let call = generated::test::call(code)?;
        let called = self.workspace.namespace.bare(&call.name, &test.package_name);
        called.filter(|found| self.trust.trusts(found))?;
        let node = |at: usize| {
            let reference = Call::from_value(call.positional.get(at)?.clone())?;
            Some(self.views.table(self.workspace.called(&reference, test)?))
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
                    let tag = tags(code).find(|tag| tag.calls(generated::test::ORPHANS))?;
                    let strings: Vec<_> = tag.strings().collect();
                    Some(ParentTable::Named(ddl::table_name(strings.iter().rev().nth(columns.len())?)))
                };
                let parent = node(2).map(ParentTable::Known).or_else(named)?;
                let pairs = columns.into_iter().zip(names(3)?).collect();
                Proof::Orphans { child: table, parent, pairs, not_null: Vec::new() }
            }
            _ => return None,
        };
        Some(QueryFacts { proofs: vec![proof], ..QueryFacts::default() })
    }

    /// The judged test, and whether the test returns the built-in's `n_records`.
    fn generic(&self, test: &'static Node) -> Option<(JudgedTest, bool)> {
        let Self { workspace, .. } = self;
        let metadata = test.test_metadata.fields();
        let name = format!("test_{}", metadata.get("name").text());
        let found = match &*metadata.get("namespace").text() {
            "" => workspace.namespace.bare(&name, &test.package_name),
            package => workspace.namespace.qualified(package, &name),
        };
        let judged = |facts| JudgedTest { facts, ..JudgedTest::default() };
        let Some(found) = found else {
            return Some((judged(QueryFacts::unknown(format!("the macro `{name}` is missing"))), false));
        };
        let counted = |with_window| self.counted(test, &metadata.get("kwargs").fields(), with_window);
        let facts = match known::known(found) {
            Some(Known::Unrelated) => return None,
            Some(Known::Groups) => counted(false),
            Some(Known::Window) if metadata.get("kwargs").get("row_condition").is_empty() => counted(true),
            Some(Known::Window) => QueryFacts::unknown("it has a `row_condition`"),
            Some(Known::Dispatched(dispatched)) => {
                return Some((self.dispatched(test, found, dispatched, &counted), dispatched == UNIQUE));
            }
            None if found.id == "macro.dbt.test_relationships" => {
                QueryFacts::unknown("its LEFT JOIN is not known to hold under RELY")
            }
            None => self.rendered(test, workspace.renderer.generic_test(test, found)),
        };
        Some((judged(facts), false))
    }

    fn dispatched(
        &self,
        test: &'static Node,
        wrapper: &'static Macro,
        dispatched: &'static Override,
        counted: &dyn Fn(bool) -> QueryFacts,
    ) -> JudgedTest {
        let workspace = self.workspace;
        let overridden = || match workspace.subject(test) {
            Some(subject) if subject.config("materialized").text() == "ephemeral" => QueryFacts::unknown(
                "on an ephemeral model it cannot use a window, which fails on a MAP column",
            ),
            _ => counted(true),
        };
        let facts = |dispatched: &Override| match dispatched.winner(workspace) {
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
        // dbt 2.0 may run either the single or the batched test, so the worse of the two counts.
        let worse = |routes: Vec<QueryFacts>| {
            routes.into_iter().min_by_key(|facts| facts.proofs.len()).unwrap_or_default()
        };
        let after_apply = routes
            .iter()
            .map(|route| if self.overrides.contains(route) { overridden() } else { facts(route) });
        let after_apply =
            routes.iter().any(|route| self.overrides.contains(route)).then(|| worse(after_apply.collect()));
        let facts = worse(routes.iter().map(|route| facts(route)).collect());
        JudgedTest { facts, after_apply, ..JudgedTest::default() }
    }

    fn has_unique_sibling(&self, test: &'static Node) -> bool {
        let Some(subject) = self.workspace.subject(test) else { return false };
        let mut siblings = self.workspace.manifest.children(subject);
        siblings.any(|other| other != test && other.test_metadata.get("name").text() == "unique")
    }

    /// What a known test does, which counts rows by the columns in its arguments.
    fn counted(&self, test: &'static Node, arguments: &Fields, with_window: bool) -> QueryFacts {
        let Some(subject) = self.workspace.subject(test) else {
            return QueryFacts::unknown("its model cannot be worked out");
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
            return QueryFacts::unknown("its columns cannot be worked out");
        };
        let scope = Scope::of(self.views.relation(subject, 0), "");
        let values: Vec<_> = by.iter().map(|by| scope.value(by, None)).collect();
        let unknown_because = (values.contains(&Value::Other) && !subject.is_see_through())
            .then(|| "it tests an expression".to_owned());
        if !with_window {
            let groupings = vec![Grouping { by: values, joined_on: Vec::new() }];
            return QueryFacts { groupings, unknown_because, ..QueryFacts::default() };
        }
        let proof = scope.sources[0].relation.whole().and_then(|rows| {
            let partition = scope.columns_of(rows.table, &by)?;
            Some(Proof::Duplicates { table: rows.table, partition, not_null: rows.not_null.clone() })
        });
        QueryFacts { proofs: proof.into_iter().collect(), unknown_because, ..QueryFacts::default() }
    }

    fn rendered(&self, test: &'static Node, rendered: Rendered) -> QueryFacts {
        self.views.query(test, rendered, 0).map_or_else(QueryFacts::unknown, |(_, facts)| facts)
    }
}
