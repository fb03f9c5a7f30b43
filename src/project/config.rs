//! A node's config as the YAML files state it now, layered as dbt layers it.

use super::yaml::Yaml;
use super::{Entry, File, Location, Package, Project};
use crate::manifest::{Node, Phase};

/// One map of settings. In a project file, its keys may start with `+`.
#[derive(Clone, Copy)]
pub struct Layer {
    pub file: &'static File,
    pub yaml: &'static Yaml,
    pub in_project_file: bool,
    /// The root project's word on a package's node outranks the node's own code.
    pub outranks_code: bool,
}

impl Layer {
    pub fn of_properties(file: &'static File, yaml: &'static Yaml) -> Self {
        Self { file, yaml, in_project_file: false, outranks_code: false }
    }

    pub fn get(&self, key: &str) -> Option<&'static Yaml> {
        if !self.in_project_file {
            return self.yaml.find(key);
        }
        // Without the plus, a map is a folder.
        let names_it = |(name, value): &(&str, &Yaml)| match name.strip_prefix('+') {
            Some(name) => name.trim() == key,
            None => *name == key && !value.is_map(),
        };
        self.yaml.fields().into_iter().rev().find(names_it).map(|(_, value)| value)
    }
}

pub struct Hook {
    pub sql: &'static str,
    pub location: Location,
    pub layer: Layer,
}

/// The weakest layer first.
pub struct Layers(pub Vec<Layer>);

/// The top-level key of a project file that configures this node.
pub fn section(node: &Node) -> &'static str {
    match node.resource_type.0 {
        "seed" => "seeds",
        "snapshot" => "snapshots",
        "source" => "sources",
        "test" => "data_tests",
        _ => "models",
    }
}

impl Layers {
    pub fn of(project: &Project, node: &Node, entry: Option<&Entry>) -> Self {
        let own = entry
            .into_iter()
            .flat_map(|entry| entry.configs().map(|yaml| Layer::of_properties(entry.file, yaml)));
        Self::around(project, node, own)
    }

    /// The project files' layers for `node`, around those from its properties.
    pub fn around(project: &Project, node: &Node, own: impl IntoIterator<Item = Layer>) -> Self {
        let mut layers = Vec::new();
        if let Some(package) = project.package(&node.package_name) {
            descend(package, node, false, &mut layers);
        }
        layers.extend(own.into_iter().filter(|layer| layer.yaml.is_map()));
        if node.package_name != project.root.name.as_str() {
            descend(&project.root, node, true, &mut layers);
        }
        Self(layers)
    }

    /// The value that wins, and its layer.
    pub fn get(&self, key: &str) -> Option<(&'static Yaml, &Layer)> {
        self.0.iter().rev().find_map(|layer| Some((layer.get(key)?, layer)))
    }

    /// `meta` is merged key by key.
    pub fn meta(&self, key: &str) -> Option<(&'static Yaml, &Layer)> {
        self.0.iter().rev().find_map(|layer| Some((layer.get("meta")?.find(key)?, layer)))
    }

    /// Where a layer has both spellings, dbt drops the hyphenated one.
    pub fn hooks(&self, phase: Phase) -> Vec<Hook> {
        let of_layer = |layer: &Layer| {
            let (layer, hooks) =
                (*layer, layer.get(phase.underscored()).or_else(|| layer.get(phase.hyphenated())));
            hooks.into_iter().flat_map(Yaml::items).map(move |hook| {
                let sql = hook.find("sql").unwrap_or(hook).resolved();
                Hook { sql: sql.text(), location: layer.file.at(sql.span.clone()), layer }
            })
        };
        self.0.iter().flat_map(of_layer).collect()
    }
}

fn descend(package: &Package, node: &Node, outranks_code: bool, layers: &mut Vec<Layer>) {
    let mut level = package.settings.get(section(node));
    if node.is_test() {
        level = level.or(package.settings.get("tests"));
    }
    let mut path = if level.is_map() { node.fqn.items() } else { Vec::new() }.into_iter();
    while level.is_map() {
        layers.push(Layer { file: package.project_file, yaml: level, in_project_file: true, outranks_code });
        let Some(folder) = path.next() else { break };
        level = level.get(&folder.text());
    }
}
