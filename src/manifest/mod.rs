//! dbt's `manifest.json` as borrowed types. Knows nothing of RELY.
//!
//! The text is read once and kept until the process ends, so all that borrows from it is `'static`.

mod json;
mod node;
mod read;

use std::hash::Hash;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail};
use rustc_hash::FxHashMap;
use serde::Deserialize;

pub use json::{Fields, Json, Text};
pub use node::{Macro, Node, Phase, clean_path};

use crate::text;

const SIZE_LIMIT: u64 = 2 << 30;
/// The schema of dbt 1.5, the first with constraints.
const OLDEST_SCHEMA: u32 = 9;

#[derive(Default)]
pub struct Manifest {
    pub metadata: Metadata,
    /// Sources included.
    pub nodes: Vec<Node>,
    pub disabled: Vec<Node>,
    pub macros: Vec<Macro>,
    by_id: FxHashMap<&'static str, usize>,
    children: FxHashMap<&'static str, Vec<usize>>,
    by_name: OnceLock<FxHashMap<&'static str, Vec<usize>>>,
    by_table: OnceLock<FxHashMap<String, Vec<usize>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'static"))]
pub struct Metadata {
    pub dbt_schema_version: Text,
    pub dbt_version: Text,
    pub adapter_type: Text,
    pub project_name: Text,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<&'static Self> {
        let shown = path.display();
        if !path.exists() {
            bail!("there is no manifest at {shown}\nRun `dbt parse`, or pass --parse or --manifest.");
        }
        let text = text::read(path, SIZE_LIMIT)?;
        Self::parse(text).map_err(|cause| {
            anyhow!("{shown} is not a usable dbt manifest: {cause}\nRun `dbt parse` to write a new one, or pass --parse.")
        })
    }

    pub fn parse(text: &'static str) -> Result<&'static Self> {
        let mut manifest = read::manifest(text::without_bom(text))?;
        let schema = manifest.metadata.dbt_schema_version.split_once("/manifest/v");
        let schema = schema.and_then(|(_, file)| file.trim_end_matches(".json").parse::<u32>().ok());
        if schema.context("its metadata names no manifest schema")? < OLDEST_SCHEMA {
            bail!(
                "it is from dbt {}, and 1.5 is the oldest that is supported",
                manifest.metadata.dbt_version
            );
        }
        manifest.by_id = manifest.nodes.iter().enumerate().map(|(index, node)| (node.id.0, index)).collect();
        for (index, node) in manifest.nodes.iter().enumerate() {
            for parent in &node.depends_on.nodes {
                let children = manifest.children.entry(parent.0).or_default();
                if children.last() != Some(&index) {
                    children.push(index);
                }
            }
        }
        Ok(Box::leak(Box::new(manifest)))
    }

    pub fn node(&self, id: &str) -> Option<&Node> {
        self.by_id.get(id).map(|&index| &self.nodes[index])
    }

    pub fn parents<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a Node> {
        node.depends_on.nodes.iter().filter_map(|id| self.node(id))
    }

    /// The nodes that depend on `node`, tests included.
    pub fn children<'a>(&'a self, node: &Node) -> impl Iterator<Item = &'a Node> + use<'a> {
        self.children.get(node.id.0).into_iter().flatten().map(|&index| &self.nodes[index])
    }

    /// The node behind a table name of one to three parts. `near` supplies the parts left out.
    pub fn table(&self, name: &[String], near: &Node) -> Option<&Node> {
        let by_table =
            self.by_table.get_or_init(|| self.relations_by(|node| node.relation()[2].to_lowercase()));
        let implied = near.relation().into_iter().take(3usize.checked_sub(name.len())?);
        let full: Vec<&str> = implied.chain(name.iter().map(String::as_str)).collect();
        let candidates = by_table.get(&name.last()?.to_lowercase())?.iter().map(|&index| &self.nodes[index]);
        candidates
            .filter(|node| node.relation().iter().zip(&full).all(|(a, b)| text::same_name(a, b)))
            .min_by_key(|node| node.is_source())
    }

    /// The node that `ref(names.., v=version)` or `source(names..)` means in `from`.
    pub fn referenced(
        &self,
        function: &str,
        names: &[&str],
        version: Option<&str>,
        from: &Node,
    ) -> Option<&Node> {
        let matches = |node: &&Node| {
            let named = match (function, names) {
                ("source", [source, table]) => node.source_name == *source && node.name == *table,
                ("ref", [name]) => node.name == *name && !node.is_source(),
                ("ref", [package, name]) => {
                    node.package_name == *package && node.name == *name && !node.is_source()
                }
                _ => false,
            };
            let wanted = |node: &Node| {
                version.map_or_else(|| node.json.get("latest_version").text(), |v| v.to_owned().into())
            };
            named && node.is_relation() && (node.version.is_empty() || node.version == &*wanted(node))
        };
        let mut parents = from.depends_on.nodes.iter().filter_map(|id| self.node(id));
        parents.find(matches).or_else(|| {
            let named =
                self.by_name.get_or_init(|| self.relations_by(|node| node.name.0)).get(names.last()?)?;
            named
                .iter()
                .map(|&index| &self.nodes[index])
                .filter(matches)
                .min_by_key(|node| node.package_name != from.package_name)
        })
    }

    fn relations_by<K: Hash + Eq>(&self, key: impl Fn(&Node) -> K) -> FxHashMap<K, Vec<usize>> {
        let mut indexes = FxHashMap::<_, Vec<_>>::default();
        for (index, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.is_relation()) {
            indexes.entry(key(node)).or_default().push(index);
        }
        indexes
    }

    /// Is this one of the packages that come with dbt and its adapter?
    pub fn is_internal(&self, package: &str) -> bool {
        matches!(package, "dbt" | "dbt_databricks" | "dbt_spark" | "dbt_postgres")
            || package.strip_prefix("dbt_") == Some(self.metadata.adapter_type.0)
    }
}
