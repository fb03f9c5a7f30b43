//! The nodes whose YAML can change a verdict.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::hook_data;
use crate::coverage::with_views_over;
use crate::dbt::constraint::Constraint;
use crate::dbt::manifest::Node;
use crate::dbt::meta::written_meta;
use crate::dbt::project::Project;
use crate::dbt::workspace::Workspace;
use crate::keys::settings::META_KEY;
use crate::keys::{Keys, Leads, ReachCache};

pub struct Watched {
    /// By id: the nodes that say RELY, the views over them, and the nodes with a test that reads either.
    pub relations: FxHashMap<&'static str, &'static Node>,
    pub singular_tests: Vec<&'static Node>,
    /// The models that read those. If one becomes a view, its tests read the keyed table.
    pub readers: Vec<&'static Node>,
    /// Disabled nodes that say RELY or read a watched one.
    pub disabled: FxHashMap<&'static str, &'static Node>,
}

impl Watched {
    pub fn new(workspace: &Workspace, keys: &Keys) -> Self {
        let (manifest, by_id) = (workspace.manifest, |node: &'static Node| (node.id.0, node));
        let exposed = keys.keys.iter().flat_map(|key| with_views_over(manifest, key.node));
        let mut relations: FxHashMap<_, _> = exposed.chain(keys.nodes()).map(by_id).collect();
        let children: Vec<_> = relations.values().flat_map(|node| manifest.children(node)).collect();
        let of_kind = |is_it: fn(&Node) -> bool| children.iter().copied().filter(move |child| is_it(child));
        let singular_tests: Vec<_> = of_kind(|child| child.is_test() && !child.is_generic_test()).collect();
        let readers: Vec<_> = of_kind(|child| child.resource_type == "model").collect();

        let candidates: Vec<_> =
            manifest.disabled.iter().copied().filter(|node| !node.is_generic_test()).collect();
        let names: FxHashSet<_> =
            relations.values().filter(|_| !candidates.is_empty()).map(|node| node.name.0).collect();
        let matters = |node: &&&Node| {
            let mut read = ["refs", "sources"].into_iter().flat_map(|key| node.json.get(key).0.split('"'));
            node.has_rely_letters() || (!names.is_empty() && read.any(|name| names.contains(name)))
        };
        let disabled: Vec<_> = candidates.iter().filter(matters).copied().collect();

        // dbt's `relationships` never covers a key, nor is it blind.
        let from_elsewhere = of_kind(|child| {
            child.parents.len() > 1
                && child.is_generic_test()
                && child.test_metadata.get("name").text() != "relationships"
        });
        relations.extend(from_elsewhere.filter_map(|test| workspace.subject(test)).map(by_id));

        Self { relations, singular_tests, readers, disabled: disabled.into_iter().map(by_id).collect() }
    }

    /// The nodes whose whole YAML entry is compared.
    pub fn described(&self) -> impl Iterator<Item = &'static Node> {
        self.relations.values().chain(&self.singular_tests).chain(self.disabled.values()).copied()
    }

    pub fn add(&mut self, nodes: &[&'static Node]) {
        for &node in nodes {
            let watched = if node.is_enabled() { &mut self.relations } else { &mut self.disabled };
            watched.insert(node.id.0, node);
        }
    }

    /// The other nodes, disabled ones included, whose YAML may declare a key that the manifest lacks.
    pub fn newly_declaring(
        &self,
        workspace: &Workspace,
        cache: &ReachCache,
        leads: &Leads,
    ) -> Vec<&'static Node> {
        let mut packages = workspace.project.into_iter().flat_map(Project::all_packages);
        let is_project_wide =
            leads.is_in_project_file || packages.any(|package| package.project_file.text.contains(META_KEY));
        let may_declare = |node: &Node| {
            let layers = workspace.layers(node);
            let mut hooks = layers.all_hooks();
            let may_add_key = |sql| leads.may_give_key(workspace, sql, node) && cache.may_add_key(sql, node);
            Constraint::written(workspace, node).iter().any(|(constraint, _)| constraint.may_rely())
                || written_meta(workspace, node, META_KEY).is_some()
                || hooks.any(|hook| may_add_key(hook.sql))
                || layers.get("sql_header").is_some_and(|(header, _)| may_add_key(header.text()))
                || (leads.may_give_key(workspace, "", node)
                    && cache.is_read_by_hooks(node)
                    && !hook_data::saying_rely(workspace, node).is_empty())
        };
        let nodes = workspace
            .manifest
            .nodes
            .par_iter()
            .chain(&workspace.manifest.disabled)
            .copied()
            .with_max_len(256);
        nodes
            .filter(|node| node.is_relation() && !self.relations.contains_key(node.id.0))
            .filter(|node| (is_project_wide || workspace.entry(node).is_some()) && may_declare(node))
            .collect()
    }
}
