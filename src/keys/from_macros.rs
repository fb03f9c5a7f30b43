//! Macros that can send RELY with no hook or model calling them: those for `dbt run-operation`, generic tests,
//! materializations, and replacements of dbt's own. Their arguments are unknown, so they are unresolved.

use anyhow::Result;
use rayon::prelude::*;

use super::found::{Keys, UnresolvedRely};
use super::leads::{Leads, users_macros};
use super::reach::Reach;
use super::reach_cache::ReachCache;
use super::scanner::has_unknown_option;
use super::settings;
use super::variants::Variants;
use crate::databricks::ddl;
use crate::dbt::jinja::Renderer;
use crate::dbt::manifest::{Macro, Node};
use crate::dbt::workspace::Workspace;

pub struct RelyMacros<'a> {
    workspace: &'a Workspace,
    cache: &'a ReachCache,
    /// Those of the project and its packages that can reach a RELY on Databricks.
    macros: Vec<&'static Macro>,
    pub leads: &'a Leads,
}

impl<'a> RelyMacros<'a> {
    pub fn new(workspace: &'a Workspace, cache: &'a ReachCache, leads: &'a Leads) -> Self {
        let Workspace { manifest, namespace, renderer, .. } = *workspace;
        let reach = |of: &Macro| cache.of(&of.macro_sql.text(), &of.as_node());
        let macros = users_macros(manifest)
            .filter(|candidate| leads.are_in(candidate.macro_sql.0) && namespace.can_run(candidate))
            .filter(|candidate| {
                let reach = reach(candidate);
                // In a replacement, dbt's own macros write the rest of the statement.
                reach.words(false).next().is_some()
                    || (namespace.is_replacement(candidate) && reach.says_rely())
                    || (reach.names_key && renders_rely(candidate, &reach, renderer))
            })
            .collect();
        Self { workspace, cache, macros, leads }
    }

    /// The finding on a package's materialization goes on each node that it builds, which can take settings.
    pub fn packaged_materialization(&self, node: &Node) -> Option<&'static Macro> {
        self.macros.iter().copied().find(|found| {
            self.is_packaged_materialization(found)
                && found.materialization().is_some_and(|(name, _)| node.config("materialized").text() == name)
        })
    }

    fn is_packaged_materialization(&self, found: &Macro) -> bool {
        found.package_name != self.workspace.namespace.root.as_str() && found.materialization().is_some()
    }

    /// Reports the macros at which such a call begins. `found` says which macros the nodes call.
    pub fn find(&self, found: &mut Keys) -> Result<()> {
        let workspace = self.workspace;
        let reaches: Vec<_> =
            self.macros.iter().map(|of| (*of, self.cache.of(&of.macro_sql.text(), &of.as_node()))).collect();
        let mut entries = Vec::new();
        for (entry, reach) in &reaches {
            // Macros that only call each other are all entries.
            let is_called = found.outcomes.contains_key(entry.id.0)
                || (reaches.iter()).any(|(caller, of_caller)| {
                    of_caller.sources.contains(entry.id.0) && !reach.sources.contains(caller.id.0)
                });
            if !is_called || workspace.namespace.is_replacement(entry) {
                entries.push((*entry, reach));
            }
        }
        for (entry, reach) in
            entries.into_iter().filter(|(entry, _)| !self.is_packaged_materialization(entry))
        {
            let node: &'static Node = Box::leak(Box::new(entry.as_node()));
            let location = workspace.code_location(node);
            settings::read_of_macro(node, &location, found)?;
            let mut of_macro = Keys::default();
            of_macro.unresolved.push(UnresolvedRely {
                node,
                location,
                subject: entry.macro_sql.text().into(),
                reason: format!("the macro `{}` may add a RELY key outside any hook", entry.name),
                remedy: match entry.package_name == &*workspace.namespace.root {
                    true => "declare the keys that it adds in `meta.dbt_rely_fix.keys`, then ignore this rule in \
                        the macro, as `dbt-rely-fix explain unresolved-rely` shows",
                    false => "declare the keys that it adds in `meta.dbt_rely_fix.keys`, then add \
                        `dbt_rely_fix: {ignore: {unresolved-rely: REASON}}` to `vars`, under the package's name",
                },
            });
            found.account_for(reach.sources.iter().map(String::as_str).chain([entry.id.0]), of_macro);
        }
        Ok(())
    }
}

/// Finds a RELY that is not written as one word, as in `'NORELY' | replace('NO', '')` or `var('option')`.
fn renders_rely(found: &Macro, reach: &Reach, renderer: &'static Renderer) -> bool {
    let call = format!("{{{{ {}.{}() }}}}", found.package_name, found.name);
    let variants = Variants::of(&call, Box::leak(Box::new(found.as_node())), reach, renderer);
    variants.renderings.iter().any(|(_, rendered)| {
        has_unknown_option(rendered)
            || rendered
                .scripts()
                .any(|script| ddl::rely_statements(script).iter().any(|statement| !statement.keys.is_empty()))
    })
}
