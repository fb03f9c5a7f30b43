//! A node's config as the YAML files state it now, layered as dbt layers it.

use serde_json::Value;

use super::entry::{Entry, merged};
use super::on_disk::Project;
use super::package::Package;
use super::yaml::Yaml;
use crate::dbt::manifest::{Node, Phase};
use crate::model::{File, Location};

/// One map of settings. In a project file, its keys may start with `+`, and its folders are left out.
#[derive(Clone, Copy)]
pub struct Layer {
    pub file: &'static File,
    pub yaml: &'static Yaml,
    pub in_project_file: bool,
    /// What the root project sets for a package's node wins over the node's own `config()`.
    pub outranks_code: bool,
    /// It is the `config` of one version of a model.
    pub is_of_version: bool,
}

impl Layer {
    pub fn of_properties(file: &'static File, yaml: &'static Yaml) -> Self {
        Self { file, yaml, in_project_file: false, outranks_code: false, is_of_version: false }
    }

    pub fn get(&self, key: &str) -> Option<&'static Yaml> {
        self.spelled(key).or_else(|| self.spelled(adapter_spelling(key)?))
    }

    fn spelled(&self, key: &str) -> Option<&'static Yaml> {
        if !self.in_project_file {
            return self.yaml.find(key);
        }
        self.yaml.find_by(&|name| name.strip_prefix('+').map_or(name, str::trim) == key)
    }
}

/// The other name that dbt-databricks takes for a config.
pub fn adapter_spelling(key: &str) -> Option<&'static str> {
    match key {
        "database" => Some("catalog"),
        "target_database" => Some("target_catalog"),
        _ => None,
    }
}

pub struct Hook {
    pub sql: &'static str,
    pub location: Location,
    pub layer: Layer,
    /// dbt keeps its Jinja as text. Elsewhere it renders a hook while it parses.
    pub is_verbatim: bool,
}

/// Later layers win over earlier ones.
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
        let own = entry.into_iter().flat_map(|entry| {
            let [source, own, version] = entry.configs().map(|yaml| Layer::of_properties(entry.file, yaml));
            [source, own, Layer { is_of_version: true, ..version }]
        });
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

    /// The value of a version and its model together, if both have one.
    pub fn of_version(&self, key: &str) -> Option<Value> {
        let pair = self.0.windows(2).find(|pair| pair[1].is_of_version && !pair[0].in_project_file)?;
        Some(merged(pair[0].get(key)?.to_json(), pair[1].get(key)?.to_json()))
    }

    /// From a generic test's properties, dbt drops null, and a false value written beside `config`.
    pub fn of_generic_test(&self, key: &str) -> Option<&'static Yaml> {
        self.0.iter().rev().find_map(|layer| {
            let value = layer.get(key)?;
            let is_false = value.to_json() == false || value.text() == "0";
            let is_dropped = value.is_null() || (is_false && layer.yaml.find("config").is_some());
            (layer.in_project_file || !is_dropped).then_some(value)
        })
    }

    /// `meta` is merged key by key.
    pub fn meta(&self, key: &str) -> Option<(&'static Yaml, &Layer)> {
        self.0.iter().rev().find_map(|layer| Some((layer.get("meta")?.find(key)?, layer)))
    }

    /// The pre-hooks, then the post-hooks.
    pub fn all_hooks(&self) -> impl Iterator<Item = Hook> {
        Phase::BOTH.into_iter().flat_map(|phase| self.hooks(phase))
    }

    /// Where a layer has both spellings, dbt drops the hyphenated one.
    pub fn hooks(&self, phase: Phase) -> Vec<Hook> {
        let of_layer = |layer: &Layer| {
            let (layer, hooks) =
                (*layer, layer.get(phase.underscored()).or_else(|| layer.get(phase.hyphenated())));
            let is_verbatim =
                layer.in_project_file || (layer.get(phase.underscored()).is_some() && !layer.is_of_version);
            hooks.into_iter().flat_map(Yaml::items).map(move |hook| {
                let sql = hook.find("sql").unwrap_or(hook).resolved();
                Hook { sql: sql.text(), location: layer.file.at(sql.span.clone()), layer, is_verbatim }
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
        let layer = Layer::of_properties(package.project_file, package.configs_in(level));
        layers.push(Layer { in_project_file: true, outranks_code, ..layer });
        let Some(folder) = path.next() else { break };
        level = level.get(&folder.text());
    }
}
