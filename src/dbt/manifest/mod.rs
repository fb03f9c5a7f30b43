//! dbt's `manifest.json` as borrowed types. Knows nothing of RELY.

mod json;
mod node;
mod read;

use std::fs::File;
use std::hash::Hash;
use std::io::{self, Read};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use rustc_hash::FxHashMap;

pub use json::{Fields, Json, Text};
pub use node::{Macro, Node, Phase, clean_path};

use crate::text;

const SIZE_LIMIT: u64 = 2 << 30;
/// The schema of dbt 1.5, the first with constraints.
const OLDEST_SCHEMA: u32 = 9;

type Index<K> = FxHashMap<K, Vec<&'static Node>>;

#[derive(Default)]
pub struct Manifest {
    pub metadata: Metadata,
    /// Sources included.
    pub nodes: Vec<&'static Node>,
    pub disabled: Vec<&'static Node>,
    pub macros: Vec<&'static Macro>,
    by_id: OnceLock<FxHashMap<&'static str, &'static Node>>,
    children: OnceLock<Index<&'static str>>,
    by_name: OnceLock<Index<&'static str>>,
    by_table: OnceLock<Index<String>>,
}

#[derive(Clone, Copy, Default)]
pub struct Metadata {
    pub dbt_schema_version: Text,
    pub dbt_version: Text,
    pub adapter_type: Text,
    pub project_name: Text,
}

impl Metadata {
    fn new(json: Json) -> Self {
        let [dbt_schema_version, dbt_version, adapter_type, project_name] =
            ["dbt_schema_version", "dbt_version", "adapter_type", "project_name"]
                .map(|key| json.get(key).short_text());
        Self { dbt_schema_version, dbt_version, adapter_type, project_name }
    }
}

impl Manifest {
    pub fn read(path: &Path) -> Result<&'static Self> {
        let shown = path.display();
        ensure!(
            path.exists(),
            "there is no manifest at {shown}\nRun `dbt parse`, or pass --parse or --manifest."
        );
        let unreadable = || format!("cannot read {shown}");
        let file = File::open(path).with_context(unreadable)?;
        let state = || file.metadata().map(|now| (now.len(), now.modified().ok())).with_context(unreadable);
        let before = state()?;
        ensure!(before.0 <= SIZE_LIMIT, "{shown} is over the size limit of {} MiB", SIZE_LIMIT >> 20);
        // The file is never mapped: dbt rewrites it in place, which would kill the process.
        let bytes = read_bytes(&file, before.0 as usize);
        ensure!(
            !path.is_file() || state()? == before,
            "{shown} is being rewritten\nRun the command again when dbt has finished."
        );
        Self::from_bytes(bytes.with_context(unreadable)?).map_err(|cause| {
            anyhow!("{shown} is not a usable dbt manifest: {cause}\nRun `dbt parse` to write a new one, or pass --parse.")
        })
    }

    pub fn parse(input: impl Read) -> Result<&'static Self> {
        Self::from_bytes(read_bytes(input, 0)?)
    }

    fn from_bytes(bytes: &'static [u8]) -> Result<&'static Self> {
        let text = str::from_utf8(bytes).ok().context("it is not UTF-8 text")?;
        let read::Sections { metadata, nodes, disabled, macros } = read::sections(text)?;
        let manifest = Self { metadata: Metadata::new(metadata), nodes, disabled, macros, ..Self::default() };
        let schema = manifest.metadata.dbt_schema_version.split_once("/manifest/v");
        let schema = schema.and_then(|(_, file)| file.trim_end_matches(".json").parse::<u32>().ok());
        ensure!(
            schema.context("its metadata names no manifest schema")? >= OLDEST_SCHEMA,
            "it is from dbt {}, and 1.5 is the oldest that is supported",
            manifest.metadata.dbt_version
        );
        Ok(Box::leak(Box::new(manifest)))
    }

    pub fn with_nodes(&self, nodes: Vec<&'static Node>, disabled: Vec<&'static Node>) -> &'static Self {
        let (metadata, macros) = (self.metadata, self.macros.clone());
        Box::leak(Box::new(Self { metadata, nodes, disabled, macros, ..Self::default() }))
    }

    /// The enabled and the disabled nodes.
    pub fn all_nodes(&self) -> impl Iterator<Item = &'static Node> {
        self.nodes.iter().chain(&self.disabled).copied()
    }

    pub fn node(&self, id: &str) -> Option<&'static Node> {
        self.by_id.get_or_init(|| self.nodes.iter().map(|&node| (node.id.0, node)).collect()).get(id).copied()
    }

    pub fn parents(&self, node: &Node) -> impl Iterator<Item = &'static Node> {
        node.parents.iter().filter_map(|id| self.node(id))
    }

    /// The nodes that depend on `node`, tests included.
    pub fn children<'a>(&'a self, node: &Node) -> impl Iterator<Item = &'static Node> + use<'a> {
        let children = self.children.get_or_init(|| {
            index(self.nodes.iter().flat_map(|&node| node.parents.iter().map(move |parent| (parent.0, node))))
        });
        children.get(node.id.0).into_iter().flatten().copied()
    }

    /// The node behind a table name of one to three parts. `near` supplies the parts left out.
    pub fn table(&self, name: &[String], near: &Node) -> Option<&'static Node> {
        let by_table =
            self.by_table.get_or_init(|| self.relations_by(|node| node.relation()[2].to_lowercase()));
        let candidates = by_table.get(&name.last()?.to_lowercase())?.iter().copied();
        candidates
            .filter(|node| {
                name.len() <= 3
                    && node.relation().iter().zip(near.in_full(name)).all(|(a, b)| text::same_name(a, b))
            })
            .min_by_key(|node| (node.is_dormant, node.is_source()))
    }

    /// The node that `ref(names.., v=version)` or `source(names..)` means in `from`.
    pub fn referenced(
        &self,
        function: &str,
        names: &[&str],
        version: Option<&str>,
        from: &Node,
    ) -> Option<&'static Node> {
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
        self.parents(from).find(matches).or_else(|| {
            let named = self.relations_named(names.last()?);
            named.filter(matches).min_by_key(|node| (node.is_dormant, node.package_name != from.package_name))
        })
    }

    pub fn relations_named<'a>(&'a self, name: &str) -> impl Iterator<Item = &'static Node> + use<'a> {
        let by_name = self.by_name.get_or_init(|| self.relations_by(|node| node.name.0));
        by_name.get(name).into_iter().flatten().copied()
    }

    fn relations_by<K: Hash + Eq>(&self, key: impl Fn(&Node) -> K) -> Index<K> {
        index(self.nodes.iter().filter(|node| node.is_relation()).map(|&node| (key(node), node)))
    }

    /// Is this one of the packages that come with dbt and its adapter?
    pub fn is_internal(&self, package: &str) -> bool {
        matches!(package, "dbt" | "dbt_databricks" | "dbt_spark" | "dbt_postgres")
            || package.strip_prefix("dbt_") == Some(self.metadata.adapter_type.0)
    }
}

/// The bytes are kept until the process ends, since all nodes borrow from them. A pipe has the `size` 0.
fn read_bytes(mut input: impl Read, size: usize) -> io::Result<&'static [u8]> {
    if size == 0 {
        let mut bytes = Vec::new();
        input.take(SIZE_LIMIT).read_to_end(&mut bytes)?;
        return Ok(bytes.leak());
    }
    let memory = Box::leak(Box::new(memmap2::MmapMut::map_anon(size)?));
    // With ordinary pages, most of the time of the read goes into page faults.
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    input.read_exact(memory)?;
    Ok(memory)
}

fn index<K: Hash + Eq>(entries: impl Iterator<Item = (K, &'static Node)>) -> Index<K> {
    let mut index = Index::default();
    for (key, node) in entries {
        let nodes: &mut Vec<_> = index.entry(key).or_default();
        // A node lists a parent once for each `ref`.
        if nodes.last() != Some(&node) {
            nodes.push(node);
        }
    }
    index
}
