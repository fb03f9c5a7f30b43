//! Which macro a name means, as dbt resolves it.

use memchr::memmem::Finder;
use rustc_hash::{FxHashMap, FxHashSet};

use super::literal;
use super::tags::{Token, is_template, tags};
use super::translate::parameters;
use crate::dbt::manifest::{Macro, Manifest};
use crate::memo::Memo;

pub const PREFIXES: [&str; 3] = ["databricks", "spark", "default"];
const INTERNAL: [&str; 3] = ["dbt_databricks", "dbt_spark", "dbt"];

/// The `dispatch` setting: for a macro namespace, the packages to search.
pub type SearchOrders = FxHashMap<String, Vec<String>>;

pub struct Namespace {
    pub manifest: &'static Manifest,
    pub root: String,
    search_orders: SearchOrders,
    packages: FxHashMap<&'static str, FxHashMap<&'static str, &'static Macro>>,
    /// By a macro's id and the package that calls it, the macros that it names.
    callees: Memo<(&'static str, String), Vec<&'static Macro>>,
}

impl Namespace {
    pub fn new(manifest: &'static Manifest, root: String, search_orders: SearchOrders) -> Self {
        let mut packages = FxHashMap::<_, FxHashMap<_, _>>::default();
        for &found in &manifest.macros {
            packages.entry(found.package_name.0).or_default().insert(found.name.0, found);
        }
        Self { manifest, root, search_orders, packages, callees: Memo::default() }
    }

    /// A manifest does not hold the `dispatch` setting, so where it records that another package won a
    /// dispatch, that package is searched first.
    pub fn of_manifest(manifest: &'static Manifest) -> Self {
        let named = Some(manifest.metadata.project_name).filter(|name| !name.is_empty());
        let root = named.or(manifest.nodes.first().map(|node| node.package_name)).unwrap_or_default().0;
        let mut orders = SearchOrders::default();
        for test in manifest.macros.iter().filter(|found| found.name.starts_with("test_")) {
            let (owner, suffix) = (test.package_name.0, format!("__{}", test.name));
            let called = test.depends_on.get("macros").items().into_iter().map(|id| id.text());
            for id in called.filter(|id| id.ends_with(&suffix)) {
                let winner = id.split('.').nth(1).unwrap_or(root);
                if winner != root && winner != owner && !manifest.is_internal(winner) {
                    orders.insert(owner.to_owned(), [winner, root, owner].map(str::to_owned).into());
                }
            }
        }
        Self::new(manifest, root.to_owned(), orders)
    }

    pub fn with_manifest(&self, manifest: &'static Manifest) -> Self {
        Self::new(manifest, self.root.clone(), self.search_orders.clone())
    }

    pub fn has_package(&self, package: &str) -> bool {
        self.packages.contains_key(package)
    }

    /// `package.name`. The adapter's macros count as `dbt`'s.
    pub fn qualified(&self, package: &str, name: &str) -> Option<&'static Macro> {
        let packages: &[&str] = if package == "dbt" { &INTERNAL } else { &[package] };
        packages.iter().find_map(|package| self.packages.get(package)?.get(name).copied())
    }

    /// A bare name, as a node of the package `from` sees it.
    pub fn bare(&self, name: &str, from: &str) -> Option<&'static Macro> {
        [from, &self.root, "dbt"].into_iter().find_map(|package| self.qualified(package, name))
    }

    /// `adapter.dispatch(name, namespace)`. Package order outranks the adapter prefix.
    pub fn dispatch(&self, name: &str, namespace: Option<&str>, from: &str) -> Option<&'static Macro> {
        match namespace.map(|namespace| self.search_order(namespace)).filter(|order| !order.is_empty()) {
            Some(order) => order.into_iter().find_map(|package| self.implementation(package, name)),
            None => PREFIXES.iter().find_map(|prefix| self.bare(&format!("{prefix}__{name}"), from)),
        }
    }

    /// The macro of the project or a package that runs in place of one of dbt's own.
    pub fn replacement(&self, name: &str, from: &str) -> Option<&'static Macro> {
        let candidates = [self.bare(name, from), self.dispatch(name, Some("dbt"), from)];
        candidates.into_iter().flatten().find(|found| !self.manifest.is_internal(&found.package_name))
    }

    /// Does dbt run this macro in place of one of its own?
    pub fn is_replacement(&self, found: &Macro) -> bool {
        let name = found.called_name();
        self.qualified("dbt", name).is_some()
            && self.replacement(name, &self.root).is_some_and(|winner| winner.id == found.id)
    }

    /// False for a macro that is written for another adapter, or gives way to one for this adapter.
    pub fn can_run(&self, found: &Macro) -> bool {
        let package = found.package_name.0;
        if let Some((name, adapter)) = found.materialization() {
            let exists = |prefix: &&str| {
                self.qualified(package, &format!("materialization_{name}_{prefix}")).is_some()
            };
            return PREFIXES.into_iter().find(exists) == Some(adapter);
        }
        let name = found.called_name();
        let is_dispatched =
            found.name != name && self.packages.values().any(|macros| macros.contains_key(name));
        !is_dispatched || self.implementation(package, name).is_some_and(|best| best.id == found.id)
    }

    /// The package's best implementation of a dispatched macro.
    fn implementation(&self, package: &str, name: &str) -> Option<&'static Macro> {
        PREFIXES.iter().find_map(|prefix| self.qualified(package, &format!("{prefix}__{name}")))
    }

    pub fn search_order<'a>(&'a self, namespace: &'a str) -> Vec<&'a str> {
        match self.search_orders.get(namespace) {
            Some(order) if !order.is_empty() => order.iter().map(String::as_str).collect(),
            _ if namespace == self.root || self.has_package(namespace) => vec![&self.root, namespace],
            _ => Vec::new(),
        }
    }

    /// The project's and packages' macros that a template can call, however indirectly.
    pub fn reachable(&self, template: &str, from: &str) -> Vec<&'static Macro> {
        let mut seen = FxHashSet::default();
        let (mut reached, mut pending) = (Vec::new(), self.named_in(template, from));
        while let Some(next) = pending.pop() {
            if !self.manifest.is_internal(&next.package_name) && seen.insert(next.id.0) {
                let named = || self.named_in(&next.macro_sql.text(), from);
                pending.append(&mut self.callees.get((next.id.0, from.to_owned()), named));
                reached.push(next);
            }
        }
        reached
    }

    /// The names of the project's and packages' macros that may call `function`, however indirectly.
    pub fn callers_of(&self, function: &'static str) -> Vec<&'static str> {
        let mut others = self.manifest.macros.clone();
        others.retain(|found| {
            !self.manifest.is_internal(&found.package_name) && !found.name.starts_with("test_")
        });
        let (mut names, mut next) = (vec![function], 0);
        while let Some(&name) = names.get(next) {
            let (finder, is_first) = (Finder::new(name), next == 0);
            let calls = |found: &mut &Macro| {
                finder.find(found.macro_sql.0.as_bytes()).is_some()
                    && tags(&found.macro_sql.text())
                        .any(|tag| if is_first { tag.calls(name) } else { tag.body.contains(name) })
            };
            names.extend(others.extract_if(.., calls).map(Macro::called_name));
            next += 1;
        }
        names.split_off(1)
    }

    fn named_in(&self, template: &str, from: &str) -> Vec<&'static Macro> {
        use Token::{Name, String, Symbol};
        let (mut named, mut variables) = (Vec::new(), Vec::new());
        for tag in tags(template) {
            // A hook is a template in a string.
            for nested in tag.strings().filter(|text| is_template(text)) {
                named.append(&mut self.named_in(&nested, from));
            }
            let tokens: Vec<_> = tag.tokens().collect();
            let mut assigned = match tag.keyword() {
                "macro" | "test" | "data_test" => parameters(&tag).into_iter().map(Name).collect(),
                "set" | "for" => tokens[1..]
                    .iter()
                    .copied()
                    .take_while(|token| !matches!(token, Symbol('=' | '|') | Name("in")))
                    .collect(),
                _ => Vec::new(),
            };
            named.extend((0..tokens.len()).filter_map(|at| match tokens[at..] {
                [Name("dispatch"), Symbol('('), ..] => {
                    let arguments = tokens[at..].iter().take_while(|token| **token != Symbol(')'));
                    let mut strings = arguments.filter_map(|token| match token {
                        String(text) => literal::unquote(text),
                        _ => None,
                    });
                    self.dispatch(&strings.next()?, strings.next().as_deref(), from)
                }
                [Name(package), Symbol('.'), Name(name), ..] => self.qualified(package, name),
                _ if at > 0 && matches!(tokens[at - 1], Symbol('.') | Name("macro" | "set")) => None,
                [Name(name), Symbol('('), ..] => self.bare(name, from),
                // A macro can be handed on without a call, unless an argument or a variable has its name.
                [Name(_), Symbol('='), ..] => None,
                [Name(name), ..]
                    if !variables.contains(&tokens[at])
                        && (tag.keyword() == "set" || !assigned.contains(&tokens[at])) =>
                {
                    self.bare(name, from)
                }
                _ => None,
            }));
            variables.append(&mut assigned);
        }
        named
    }
}
