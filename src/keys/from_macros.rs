//! Macros that can send RELY with no hook or model calling them: those for `dbt run-operation`,
//! materializations, and replacements of dbt's own. Their arguments are unknown, so they give doubts, not keys.

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::hook_data::{is_rely_ddl, strings};
use super::wording::{Wordings, may_hold_key};
use super::{Doubt, Keys, settings};
use crate::generated::PREFIX;
use crate::manifest::{Macro, Node, Phase};
use crate::workspace::Workspace;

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
    pub fn new(workspace: &'a Workspace, wordings: &Wordings) -> Self {
        let namespace = workspace.namespace;
        let is_in_vars = strings(&workspace.renderer.vars).into_iter().any(is_rely_ddl);
        let mut found = Self { workspace, macros: Vec::new(), names: FxHashSet::default(), is_in_vars };
        let candidates = workspace.manifest.macros.par_iter().copied().filter(|candidate| {
            !workspace.manifest.is_internal(&candidate.package_name) && !candidate.name.starts_with(PREFIX)
        });
        let wording = |of: &Macro| wordings.of(&of.macro_sql.text(), &of.as_node());
        found.names = (candidates.clone())
            .filter(|candidate| found.may_give_key(candidate.macro_sql.0))
            .filter(|candidate| {
                let wording = wording(candidate);
                wording.has_rely_option || wording.has_key_ddl()
            })
            .flat_map_iter(|writer| [writer.name.0, writer.called_name()])
            .flat_map_iter(|name| namespace.callers_of(name).into_iter().chain([name]))
            .collect();
        found.macros = candidates
            .filter(|candidate| found.names.contains(candidate.called_name()) && namespace.can_run(candidate))
            .filter(|candidate| {
                let wording = wording(candidate);
                // In a replacement, dbt's own macros write the rest of the statement.
                wording.has_rely_option && (wording.has_key_ddl() || namespace.is_replacement(candidate))
            })
            .collect();
        found
    }

    /// A quick first look, which also works on code that is still a JSON string.
    pub fn may_give_key(&self, code: &str) -> bool {
        may_hold_key(code) || self.may_be_called_by(code) || (self.is_in_vars && code.contains("var"))
    }

    fn may_be_called_by(&self, code: &str) -> bool {
        self.names.iter().any(|name| code.contains(name))
    }

    /// A package's macro cannot take settings, so its doubt goes on each node that it builds.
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
            found.unresolved.push(Doubt {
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
        let own: Vec<_> = self
            .macros
            .iter()
            .copied()
            .filter(|found| found.package_name == namespace.root.as_str())
            .collect();
        let calls =
            |caller: &Macro, callee: &Macro| self.reaches(&caller.macro_sql.text(), &namespace.root, callee);
        let is_entry = |found: &&Macro| {
            namespace.is_replacement(found)
                || !(own
                    .iter()
                    .any(|other| calls(other, found) && !calls(found, other) && other.id != found.id)
                    || self.is_called_by_node(found))
        };
        own.iter().copied().filter(is_entry).collect()
    }

    /// A disabled node counts, since it is judged under the target that enables it.
    fn is_called_by_node(&self, found: &Macro) -> bool {
        let nodes = self.workspace.manifest.all_nodes();
        let mut running = nodes.filter(|node| node.is_relation() || node.resource_type == "operation");
        running.any(|node| {
            let hooks = Phase::BOTH.into_iter().flat_map(|phase| node.hooks(phase));
            self.may_be_called_by(node.json.0)
                && hooks
                    .chain([node.raw_code.text()])
                    .any(|code| self.reaches(&code, &node.package_name, found))
        })
    }

    /// A variable or an argument may have the macro's name, so the name must also be called.
    fn reaches(&self, code: &str, package: &str, found: &Macro) -> bool {
        let (own, others): (Vec<_>, Vec<_>) = self
            .workspace
            .namespace
            .reachable(code, package)
            .into_iter()
            .partition(|reached| reached.id == found.id);
        let call = format!("{}(", found.called_name());
        !own.is_empty()
            && (code.contains(&call) || others.iter().any(|other| other.macro_sql.0.contains(&call)))
    }
}
