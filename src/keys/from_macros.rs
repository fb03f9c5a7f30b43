//! Macros that can send RELY with no hook or model calling them: those for `dbt run-operation`,
//! materializations, and replacements of dbt's own. Their arguments are unknown, so they are unresolved.

use std::cell::LazyCell;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::found::{Keys, UnresolvedRely};
use super::hints::{HintCache, may_hold_key};
use super::hook_data::holds_rely_ddl;
use super::settings;
use crate::dbt::manifest::{Macro, Node, Phase};
use crate::dbt::workspace::Workspace;
use crate::generated::PREFIX;

type Ids = FxHashSet<&'static str>;

pub struct RelyMacros<'a> {
    workspace: &'a Workspace,
    /// Those of the project and its packages that can write a RELY key on Databricks.
    macros: Vec<&'static Macro>,
    /// The names by which code may reach a macro that writes a key.
    names: FxHashSet<&'static str>,
    /// Does a variable in `dbt_project.yml` hold a RELY key or its options?
    is_in_vars: bool,
}

impl<'a> RelyMacros<'a> {
    pub fn new(workspace: &'a Workspace, hint_cache: &HintCache) -> Self {
        let namespace = workspace.namespace;
        let is_in_vars = holds_rely_ddl(&workspace.renderer.vars.0);
        let mut found = Self { workspace, macros: Vec::new(), names: FxHashSet::default(), is_in_vars };
        let candidates = workspace.manifest.macros.par_iter().copied().filter(|candidate| {
            !workspace.manifest.is_internal(&candidate.package_name) && !candidate.name.starts_with(PREFIX)
        });
        let hints = |of: &Macro| hint_cache.of(&of.macro_sql.text(), &of.as_node());
        let writers: FxHashSet<_> = (candidates.clone())
            .filter(|candidate| found.may_give_key(candidate.macro_sql.0))
            .filter(|candidate| {
                let hints = hints(candidate);
                hints.has_rely_option || hints.has_key_ddl()
            })
            .flat_map_iter(|writer| [writer.name.0, writer.called_name()])
            .collect();
        found.names = writers
            .into_par_iter()
            .flat_map_iter(|name| namespace.callers_of(name).into_iter().chain([name]))
            .collect();
        found.macros = candidates
            .filter(|candidate| found.names.contains(candidate.called_name()) && namespace.can_run(candidate))
            .filter(|candidate| {
                let hints = hints(candidate);
                // In a replacement, dbt's own macros write the rest of the statement.
                hints.has_rely_option && (hints.has_key_ddl() || namespace.is_replacement(candidate))
            })
            .collect();
        found
    }

    /// A cheap test that rules most code out. It also works on code that is still a JSON string.
    pub fn may_give_key(&self, code: &str) -> bool {
        may_hold_key(code) || self.may_be_called_by(code) || (self.is_in_vars && code.contains("var"))
    }

    fn may_be_called_by(&self, code: &str) -> bool {
        self.names.iter().any(|name| code.contains(name))
    }

    /// A package's macro cannot take settings, so the finding goes on each node that it builds.
    pub fn packaged_materialization(&self, node: &Node) -> Option<&'static Macro> {
        self.macros.iter().copied().find(|found| {
            found.package_name != self.workspace.namespace.root.as_str()
                && found.materialization().is_some_and(|(name, _)| node.config("materialized").text() == name)
        })
    }

    pub fn find(&self, found: &mut Keys) -> Result<()> {
        let workspace = self.workspace;
        for entry in self.entries() {
            let node: &'static Node = Box::leak(Box::new(entry.as_node()));
            let location = workspace.code_location(node);
            settings::read_of_macro(node, &location, found)?;
            found.unresolved.push(UnresolvedRely {
                node,
                location,
                subject: entry.macro_sql.text().into(),
                reason: format!("the macro `{}` may add a RELY key outside any hook", entry.name),
                remedy: "declare the keys that it adds in `meta.dbt_rely_fix.keys`, then ignore this rule in \
                    the macro, as `dbt-rely-fix explain unresolved-rely` shows",
            });
        }
        Ok(())
    }

    /// The project's macros at which such a call begins.
    fn entries(&self) -> Vec<&'static Macro> {
        let namespace = self.workspace.namespace;
        let own = self.macros.iter().copied().filter(|found| found.package_name == namespace.root.as_str());
        let callees: FxHashMap<_, _> = own
            .clone()
            .map(|found| (found.id.0, self.called_by(&found.macro_sql.text(), &namespace.root)))
            .collect();
        let of_nodes = LazyCell::new(|| self.called_by_nodes());
        let is_called = |id: &str| {
            // Macros that only call each other are all entries.
            callees.iter().any(|(caller, called)| called.contains(id) && !callees[id].contains(caller))
                || of_nodes.contains(id)
        };
        own.filter(|found| namespace.is_replacement(found) || !is_called(&found.id)).collect()
    }

    /// A disabled node counts, since it is judged under the target that enables it.
    fn called_by_nodes(&self) -> Ids {
        let manifest = self.workspace.manifest;
        let nodes = manifest.nodes.par_iter().chain(&manifest.disabled);
        let templates: FxHashSet<_> = nodes
            .filter(|node| node.is_relation() || node.resource_type == "operation")
            .flat_map_iter(|node| {
                let hooks = Phase::BOTH.into_iter().flat_map(|phase| node.hooks(phase));
                hooks.chain([node.raw_code.text()]).map(|code| (code, node.package_name.0))
            })
            .filter(|(code, _)| self.may_be_called_by(code))
            .collect();
        templates.par_iter().flat_map_iter(|(code, package)| self.called_by(code, package)).collect()
    }

    /// A variable or an argument may have a macro's name, so the name must also be called.
    fn called_by(&self, code: &str, package: &str) -> Ids {
        let reached = self.workspace.namespace.reachable(code, package);
        let is_called = |found: &&&Macro| {
            let call = format!("{}(", found.called_name());
            code.contains(&call)
                || reached.iter().any(|other| other.id != found.id && other.macro_sql.0.contains(&call))
        };
        let relevant = reached.iter().filter(|found| self.names.contains(found.called_name()));
        relevant.filter(is_called).map(|found| found.id.0).collect()
    }
}
