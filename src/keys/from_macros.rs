//! Macros that can send RELY with no hook or model calling them: those for `dbt run-operation`,
//! materializations, and replacements of dbt's own. Their arguments are unknown, so they give doubts, not keys.

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::wording::{Wordings, may_hold_key};
use super::{Doubt, Keys, settings};
use crate::generated::PREFIX;
use crate::manifest::{Macro, Node, Phase};
use crate::workspace::Workspace;

pub struct RelyMacros<'a> {
    workspace: &'a Workspace,
    /// Those of the project and its packages that can write a RELY key on Databricks.
    macros: Vec<&'static Macro>,
    /// The names by which code may reach a macro that says RELY.
    names: FxHashSet<&'static str>,
}

impl<'a> RelyMacros<'a> {
    pub fn new(workspace: &'a Workspace, wordings: &Wordings) -> Self {
        let namespace = workspace.namespace;
        let others = workspace.manifest.macros.par_iter().copied().filter(|found| {
            !workspace.manifest.is_internal(&found.package_name) && !found.name.starts_with(PREFIX)
        });
        let wording = |found: &Macro| wordings.of(&found.macro_sql.text(), &found.as_node());
        let names: FxHashSet<_> = (others.clone())
            .filter(|found| may_hold_key(found.macro_sql.0) && wording(found).has_rely_option)
            .flat_map_iter(|found| [found.name.0, found.called_name()])
            .flat_map_iter(|name| namespace.callers_of(name).into_iter().chain([name]))
            .collect();
        let macros = others
            .filter(|found| names.contains(found.called_name()) && namespace.can_run(found))
            .filter(|found| {
                // dbt's own macros write the rest of the statement.
                let wording = wording(found);
                wording.has_rely_option && (wording.has_key_ddl() || namespace.is_replacement(found))
            })
            .collect();
        Self { workspace, macros, names }
    }

    /// A quick first look, which also works on code that is still a JSON string.
    pub fn may_be_called_by(&self, code: &str) -> bool {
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
            let name = entry.materialization().map_or(entry.name.0, |(name, _)| name);
            let location = workspace.code_location(node, name);
            settings::read_of_macro(node, &location, found)?;
            found.unresolved.push(Doubt {
                node,
                location,
                subject: entry.macro_sql.text().into(),
                reason: format!("the macro `{}` may add a RELY key, but no hook or model shows to which table", entry.name),
                remedy: "declare the keys that it adds in `meta.dbt_rely_fix.keys`, then put this line in the macro: \
                    {% set dbt_rely_fix = {'ignore': {'unresolved-rely': 'your reason'}} %}",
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

    fn reaches(&self, code: &str, package: &str, found: &Macro) -> bool {
        self.workspace.namespace.reachable(code, package).iter().any(|reached| reached.id == found.id)
    }
}
