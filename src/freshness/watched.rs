//! The nodes whose YAML can change a verdict.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::coverage::exposing;
use crate::keys::Keys;
use crate::manifest::Node;
use crate::text::has_rely_letters;
use crate::workspace::Workspace;

pub struct Watched {
    /// By id: those that say RELY, the views over them, and those that carry a test that reads either.
    pub relations: FxHashMap<&'static str, &'static Node>,
    pub singular_tests: Vec<&'static Node>,
    /// A table that turns into a view shows the key to its own tests.
    pub readers: Vec<&'static Node>,
    /// Disabled nodes that say RELY or read a watched one.
    pub disabled: FxHashSet<&'static str>,
}

impl Watched {
    /// Finds them, and has their YAML parsed.
    pub fn load(workspace: &mut Workspace, keys: &Keys) -> Result<Self> {
        let manifest = workspace.manifest;
        let exposed = keys.keys.iter().flat_map(|key| exposing(manifest, key.node));
        let mut relations: FxHashMap<_, _> =
            exposed.chain(keys.nodes()).map(|node| (node.id.0, node)).collect();
        let children: Vec<_> = relations.values().flat_map(|node| manifest.children(node)).collect();
        let of_kind = |is_it: fn(&Node) -> bool| children.iter().copied().filter(move |child| is_it(child));
        let singular_tests: Vec<_> = of_kind(|child| child.is_test() && !child.is_generic_test()).collect();
        let readers: Vec<_> = of_kind(|child| child.resource_type == "model").collect();

        let candidates: Vec<_> = manifest.disabled.iter().filter(|node| !node.is_generic_test()).collect();
        let names: FxHashSet<_> =
            relations.values().filter(|_| !candidates.is_empty()).map(|node| node.name.0).collect();
        let matters = |node: &&&Node| {
            let mut read = ["refs", "sources"].into_iter().flat_map(|key| node.json.get(key).0.split('"'));
            has_rely_letters(node.json.0) || (!names.is_empty() && read.any(|name| names.contains(name)))
        };
        let disabled: Vec<_> = candidates.iter().filter(matters).copied().collect();

        // dbt's `relationships` never covers a key, nor is it blind.
        let from_elsewhere = of_kind(|child| {
            child.depends_on.nodes.len() > 1
                && child.is_generic_test()
                && child.test_metadata.get("name").text() != "relationships"
        });
        relations
            .extend(from_elsewhere.filter_map(|test| workspace.subject(test)).map(|node| (node.id.0, node)));

        let described = relations.values().chain(&singular_tests).chain(&disabled);
        workspace.properties.include(described.copied(), "")?;
        workspace.properties.include(readers.iter().copied(), "materialized")?;
        Ok(Self {
            relations,
            singular_tests,
            readers,
            disabled: disabled.iter().map(|node| node.id.0).collect(),
        })
    }

    pub fn add(&mut self, workspace: &mut Workspace, nodes: &[&'static Node]) -> Result<()> {
        for &node in nodes {
            if node.is_enabled() {
                self.relations.insert(node.id.0, node);
            } else {
                self.disabled.insert(node.id.0);
            }
        }
        workspace.properties.include(nodes.iter().copied(), "")
    }
}
