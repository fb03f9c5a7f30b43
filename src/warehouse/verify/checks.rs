//! The checks to try, and which of them the project depends on.

use crate::analysis::Analysis;
use crate::coverage::overrides::{self, UNIQUE};
use crate::coverage::{KeyTest, Protection, guard};
use crate::databricks::verdict::Verdict;
use crate::dbt::jinja::literal;
use crate::dbt::manifest::Phase;
use crate::generated::Hook;
use crate::generated::test::{DUPLICATES, ORPHANS};
use crate::model::Rule;
use crate::warehouse::scratch::Scratch;

pub const BUILT_IN: &str = "built_in";
const PARENT: &str = "probe_table('parent')";

pub struct Check {
    pub id: String,
    pub title: String,
    pub method: Method,
    /// How many tables it must scan.
    pub tables: usize,
    pub is_needed: bool,
    pub is_present: bool,
}

pub enum Method {
    /// A Jinja expression that gives the test's SQL.
    Test(String),
    /// A real model behind the guard, which writes the table `role`.
    Guard {
        role: &'static str,
        config: &'static str,
        query: &'static str,
    },
    TableCheck,
}

impl Check {
    fn new(id: &str, title: &str, method: Method, is_needed: bool) -> Self {
        Self { id: id.to_owned(), title: title.to_owned(), method, tables: 1, is_needed, is_present: true }
    }

    /// A hook checks `this`, so its model has the name of a scratch table.
    pub fn model(&self, prefix: &str) -> String {
        match self.method {
            Method::Test(_) => format!("check_{}", self.id),
            Method::Guard { role, .. } => format!("{prefix}{role}"),
            Method::TableCheck => format!("{prefix}parent"),
        }
    }

    pub fn add_to(&self, scratch: &mut Scratch, prefix: &str) {
        let hook = |phase| Hook { phase, keys: vec![vec!["id".to_owned()]], node: None }.to_string();
        let model = self.model(prefix);
        match &self.method {
            Method::Test(test) => scratch.add_probe(&model, &format!("probe_test({test})")),
            Method::Guard { config, query, .. } => {
                let hook = literal::nested(&hook(Phase::Pre));
                scratch.add_model(&model, &format!("{{{{ config({config}, pre_hook={hook}) }}}}\n{query}"));
            }
            Method::TableCheck => scratch.add_probe(&model, hook(Phase::Post).trim_matches(['{', '}'])),
        }
    }
}

pub fn all(analysis: &Analysis) -> Vec<Check> {
    let mut checks = tests(analysis);
    checks.extend(hooks(analysis));
    let orphans = Method::Test(format!("{ORPHANS}(probe_table('child'), ['parent_id'], {PARENT}, ['id'])"));
    let has_foreign_key = analysis.protections.iter().any(|protection| protection.key.is_foreign());
    checks.push(Check { tables: 2, ..Check::new("orphans", "orphan test", orphans, has_foreign_key) });
    checks
}

/// Does the key have a safe test, or one that is tried? A check that the key does not use shows nothing about it.
pub fn cover(checks: &[Check], protection: &Protection) -> bool {
    let is_tried = |test: &KeyTest| {
        let name = test.test.test_metadata.get("name").text();
        // No trial settles a filter or a threshold, which keeps a test from failing on what it sees.
        matches!(test.verdict, Verdict::Blind | Verdict::Unknown(_))
            && checks.iter().any(|check| check.is_needed && name == check.id.as_str())
    };
    protection.safe_test().is_some()
        || (!protection.key.is_foreign() && protection.tests.iter().any(is_tried))
}

fn is_installed(analysis: &Analysis, name: &str) -> bool {
    let namespace = analysis.workspace.namespace;
    namespace.qualified(&namespace.root, name).is_some()
}

fn tests(analysis: &Analysis) -> Vec<Check> {
    let unique_keys = || analysis.protections.iter().filter(|protection| !protection.key.is_foreign());
    let built_in = Method::Test(format!("dbt.default__test_unique({PARENT}, 'id')"));
    let mut checks = vec![Check::new(BUILT_IN, "dbt's built-in GROUP BY", built_in, false)];
    for known in overrides::ALL.into_iter().filter(|known| known.is_used(&analysis.workspace)) {
        let (package, name) = (known.package, known.test);
        let (call, columns, title) = match package {
            _ if known == UNIQUE => {
                ("test_unique".to_owned(), "column_name='id'", "unique, as dispatched here")
            }
            "dbt_utils" => (format!("{package}.test_{name}"), "combination_of_columns=['id']", name),
            "dbt_constraints" => (format!("{package}.test_{name}"), "column_names=['id']", name),
            _ => continue,
        };
        let test = Method::Test(format!("{call}(model={PARENT}, {columns})"));
        checks.push(Check::new(name, title, test, unique_keys().any(|key| depends_on(key, name))));
    }
    if is_installed(analysis, DUPLICATES) {
        let test = Method::Test(format!("{DUPLICATES}({PARENT}, ['id'])"));
        let is_needed = unique_keys().any(|key| key.tests.iter().any(|test| test.is_ours));
        checks.push(Check::new("key_test", "generated key test", test, is_needed));
    }
    checks
}

/// A key depends on its safe tests. With none it depends on all that it has, and on `unique`.
fn depends_on(protection: &Protection, name: &str) -> bool {
    let is_named = |test: &&KeyTest| test.test.test_metadata.get("name").text() == name;
    let mut named = protection.tests.iter().filter(is_named);
    match protection.safe_test() {
        Some(_) => named.any(|test| test.verdict == Verdict::Safe),
        None => name == UNIQUE.test || named.next().is_some(),
    }
}

fn hooks(analysis: &Analysis) -> Vec<Check> {
    let needing = |phase| {
        analysis.protections.iter().filter(move |Protection { key, write, .. }| {
            !analysis.ignores(&key.node.id, Rule::UNGUARDED_WRITE) && write.checks.contains(&phase)
        })
    };
    let hook = |phase, id, title, method| {
        let is_needed = needing(phase).next().is_some();
        let is_present = is_installed(analysis, Hook::macro_name(phase));
        Check { is_present, ..Check::new(id, title, method, is_needed) }
    };
    let table = |role, query| Method::Guard { role, config: "materialized='table'", query };
    let copy = table("guard", "select * from {{ probe_table('parent') }}");
    let join = table(
        "guard_join",
        "select child.id, parent.label from {{ probe_table('child') }} child \
         left join {{ probe_table('parent') }} parent on child.parent_id = parent.id",
    );
    let append = Method::Guard {
        role: "history",
        config: "materialized='incremental', incremental_strategy='append', full_refresh=false",
        query: "select cast(1 as bigint) as id, 'b' as label",
    };
    let mut checks = vec![hook(Phase::Pre, "guard", "guard", copy)];
    if checks[0].is_present {
        checks.push(Check {
            tables: 2,
            ..hook(Phase::Pre, "guard_join", "guard, on a join that fans out", join)
        });
        let append = Check {
            is_needed: needing(Phase::Pre)
                .any(|found| found.key.node.config("materialized").text() == "incremental"),
            is_present: guard::reads_old_rows(&analysis.workspace, &analysis.workspace.namespace.root),
            ..hook(Phase::Pre, "guard_append", "guard, on an append", append)
        };
        checks.extend(Some(append).filter(|check| check.is_needed || check.is_present));
    }
    let after = hook(Phase::Post, "table_check", "table check after the write", Method::TableCheck);
    checks.extend(Some(after).filter(|check| check.is_needed || check.is_present));
    checks
}
