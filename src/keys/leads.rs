//! A cheap test that rules most text and most nodes out, before any is rendered.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::reach::spells_key;
use super::reach_cache::ReachCache;
use super::values::strings;
use super::words::has_word;
use crate::dbt::manifest::{Macro, Manifest, Node};
use crate::dbt::project::Project;
use crate::dbt::workspace::Workspace;
use crate::generated::PREFIX;
use crate::memo::Memo;

#[derive(Default)]
pub struct Leads {
    /// The names of the macros, variables and fields through which code may get a key or a RELY.
    names: FxHashSet<&'static str>,
    /// A project file holds one of them, or a key or a RELY of its own.
    pub is_in_project_file: bool,
    /// By the address and the length of the text.
    known: Memo<(usize, usize), bool>,
}

impl Leads {
    pub fn find(workspace: &Workspace, cache: &ReachCache) -> Self {
        let Workspace { manifest, namespace, renderer, .. } = *workspace;
        // Each later step asks this of every node, and here all threads share the work.
        manifest.nodes.par_iter().with_max_len(256).for_each(|node| _ = node.has_rely_letters());
        let is_lead = |text: &str| cache.in_package(text, &namespace.root).may_add_key();
        let variables = renderer.vars.all().filter(|(_, value)| strings(value).into_iter().any(is_lead));
        let names = variables.map(|(name, _)| name).chain(cache.graph().iter().map(|(field, _)| *field));
        let mut leads = Self { names: names.collect(), ..Self::default() };
        let holds_key = |found: &&Macro| {
            leads.are_in(found.macro_sql.0)
                && cache.of(&found.macro_sql.text(), &found.as_node()).may_add_key()
        };
        let holders: FxHashSet<_> = users_macros(manifest)
            .filter(holds_key)
            .flat_map_iter(|holder| [holder.name.0, holder.called_name()])
            .collect();
        let callers = holders
            .into_par_iter()
            .flat_map_iter(|name| namespace.callers_of(name).into_iter().chain([name]));
        leads.names.par_extend(callers);
        let mut packages = workspace.project.into_iter().flat_map(Project::all_packages);
        leads.is_in_project_file = packages.any(|package| leads.are_in(package.project_file.text));
        leads
    }

    /// It also works on code that is still a JSON string.
    pub fn are_in(&self, code: &str) -> bool {
        has_word(code) || spells_key(code) || self.names.iter().any(|name| code.contains(name))
    }

    pub fn are_in_code_of(&self, node: &Node) -> bool {
        self.are_in_kept(node.raw_code.0)
    }

    /// For text that each of a node's hooks asks about again.
    fn are_in_kept(&self, text: &'static str) -> bool {
        self.known.get((text.as_ptr().addr(), text.len()), || self.are_in(text))
    }

    /// May this template give the node a key, with all that it can read from the node?
    pub fn may_give_key(&self, workspace: &Workspace, template: &str, node: &Node) -> bool {
        self.is_in_project_file
            || node.has_rely_letters()
            || self.are_in_code_of(node)
            || self.are_in(template)
            || workspace.entry(node).is_some_and(|entry| self.are_in_kept(entry.text()) || entry.has_alias())
    }
}

/// Those of the project and its packages, but for ours.
pub fn users_macros(manifest: &'static Manifest) -> impl ParallelIterator<Item = &'static Macro> {
    let macros = manifest.macros.par_iter().copied();
    macros.filter(|found| !manifest.is_internal(&found.package_name) && !found.name.starts_with(PREFIX))
}
