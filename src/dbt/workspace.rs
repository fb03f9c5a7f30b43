//! The manifest together with the project that it was parsed from, if that is at hand.

use std::sync::OnceLock;

use anyhow::{Result, bail};

use super::jinja::config_call::{Setting, may_set, setting};
use super::jinja::literal::Call;
use super::jinja::tags::{Block, blocks, tags};
use super::jinja::{Namespace, Renderer, is_template};
use super::manifest::{Macro, Manifest, Node};
use super::project::config::Layers;
use super::project::{Entry, Package, Project, Properties, TestEntry};
use crate::model::Location;

pub struct Workspace {
    pub manifest: &'static Manifest,
    pub project: Option<&'static Project>,
    pub properties: Properties,
    pub namespace: &'static Namespace,
    pub renderer: &'static Renderer,
    configuring: OnceLock<Vec<&'static str>>,
}

impl Workspace {
    /// Reads the manifest and the project's files side by side.
    pub fn read(
        mut project: Project,
        read_manifest: impl FnOnce() -> Result<&'static Manifest> + Send,
    ) -> Result<Self> {
        let (manifest, files) = rayon::join(read_manifest, || {
            project.read_files()?;
            let project: &'static Project = Box::leak(Box::new(project));
            anyhow::Ok((project, Properties::read(project)?))
        });
        let (manifest, (project, properties)) = (manifest?, files?);
        let (root, parsed_name) = (&project.root, manifest.metadata.project_name);
        if !parsed_name.is_empty() && parsed_name != root.name.as_str() {
            bail!(
                "the manifest is of the project `{parsed_name}`, but {} names `{}`\nRun `dbt parse` in this project, or pass --project-dir.",
                root.project_file.shown,
                root.name
            );
        }
        let namespace = Namespace::new(manifest, root.name.clone(), root.search_orders()?);
        Ok(Self::new(namespace, Some(project), properties))
    }

    pub fn of_manifest(manifest: &'static Manifest) -> Self {
        Self::new(Namespace::of_manifest(manifest), None, Properties::default())
    }

    fn new(namespace: Namespace, project: Option<&'static Project>, properties: Properties) -> Self {
        let namespace: &'static Namespace = Box::leak(Box::new(namespace));
        let vars = project.map(Project::vars).unwrap_or_default();
        let (manifest, renderer) = (namespace.manifest, Box::leak(Box::new(Renderer::new(namespace, vars))));
        Self { manifest, project, properties, namespace, renderer, configuring: OnceLock::new() }
    }

    /// The same project with other nodes.
    pub fn with_manifest(self, manifest: &'static Manifest) -> Self {
        Self::new(self.namespace.with_manifest(manifest), self.project, self.properties)
    }

    /// Most YAML is never parsed. This adds the entries of `nodes`, if their text holds `word`.
    pub fn with_yaml_of<'a>(mut self, nodes: impl Iterator<Item = &'a Node>, word: &str) -> Result<Self> {
        self.properties.include(nodes, word)?;
        Ok(self)
    }

    /// None if the node's package is not installed, or there is no project.
    pub fn package(&self, node: &Node) -> Option<&'static Package> {
        self.project?.package(&node.package_name)
    }

    pub fn entry(&self, node: &Node) -> Option<Entry> {
        self.properties.entry(node)
    }

    /// The model or source that a generic test is written under.
    pub fn subject(&self, test: &'static Node) -> Option<&'static Node> {
        self.manifest.node(&test.attached_node).or_else(|| {
            let model = test.test_metadata.get("kwargs").get("model").text();
            let call = Call::parse(tags(&model).next()?.body)?;
            let inner = call.positional.first().cloned().and_then(Call::from_value);
            self.called(&inner.unwrap_or(call), test)
        })
    }

    /// The node that a call of `ref` or `source` in `from` means.
    pub fn called(&self, call: &Call, from: &Node) -> Option<&'static Node> {
        let names: Vec<_> = call.positional.iter().filter_map(serde_json::Value::as_str).collect();
        let version =
            call.named.get("v").or(call.named.get("version")).map(|v| v.to_string().replace('"', ""));
        self.manifest.referenced(&call.name, &names, version.as_deref(), from)
    }

    /// The items in the YAML that a generic test can have come from.
    pub fn test_entries(&self, test: &'static Node) -> Vec<TestEntry> {
        let entry = self.subject(test).and_then(|subject| self.entry(subject));
        entry.iter().flat_map(TestEntry::all).filter(|written| written.describes(test)).collect()
    }

    pub fn layers(&self, node: &Node) -> Layers {
        self.project
            .map_or(Layers(Vec::new()), |project| Layers::of(project, node, self.entry(node).as_ref()))
    }

    /// Like [`Self::layers`], but a generic test's are written under its model.
    pub fn test_layers(&self, test: &'static Node) -> Layers {
        let written = || self.test_entries(test).into_iter().flat_map(|written| written.layers());
        match self.project {
            Some(project) if test.is_generic_test() => Layers::around(project, test, written()),
            _ => self.layers(test),
        }
    }

    /// The node's name in its YAML, else the start of its file.
    pub fn location(&self, node: &Node) -> Location {
        match self.entry(node) {
            Some(entry) => entry.at(entry.yaml.get("name")),
            None => self.file_location(node),
        }
    }

    pub fn file_location(&self, node: &Node) -> Location {
        let Some(project) = self.project else {
            return Location::unread(node.properties_path().map_or(node.path.0, |(_, path)| path).to_owned());
        };
        project.file_of(node).unwrap_or(project.root.project_file).at(0..0)
    }

    /// The block of a snapshot or a macro, else the node's whole file.
    pub fn code_location(&self, node: &Node) -> Location {
        let (file, code) = (self.file_location(node).file, node.raw_code.text());
        // A materialization has one name for all adapters.
        let opening = code.trim_start().lines().next().unwrap_or_default();
        let is_own = |block: &Block| match node.resource_type.0 {
            "macro" => file.text[block.span.start..].starts_with(opening),
            kind => block.keyword == kind && node.name == block.name,
        };
        file.at(blocks(file.text).into_iter().find(is_own).map_or(0..file.text.len(), |block| block.span))
    }

    /// Can Jinja give this config another value under another target or variable?
    pub fn varies(&self, node: &Node, key: &str) -> bool {
        self.varies_in(&self.layers(node), node, key)
    }

    pub fn varies_in(&self, layers: &Layers, node: &Node, key: &str) -> bool {
        let in_yaml = layers
            .get(key)
            .is_some_and(|(value, _)| value.items().iter().any(|item| is_template(item.text())));
        let unrendered =
            node.unrendered_config.0.contains("{{") && is_template(node.unrendered_config.get(key).0);
        in_yaml || unrendered || self.computes(node, key)
    }

    /// Does the node's code set this config to more than a literal? A test's macros are judged by rendering.
    pub fn computes(&self, node: &Node, key: &str) -> bool {
        (may_set(node.raw_code.0, key) && setting(&node.raw_code.text(), key) == Setting::Computed)
            || (!node.is_test()
                && self.may_configure(node.raw_code.0)
                && self.is_set_by_macro(&node.raw_code.text(), &node.package_name, key))
    }

    pub fn is_set_by_macro(&self, code: &str, package: &str, key: &str) -> bool {
        let sets = |found: &&Macro| {
            may_set(found.macro_sql.0, key) && setting(&found.macro_sql.text(), key) != Setting::Unset
        };
        self.may_configure(code) && self.namespace.reachable(code, package).iter().any(sets)
    }

    /// The names of the macros through which code can set a config.
    pub fn configuring(&self) -> &[&'static str] {
        self.configuring.get_or_init(|| self.namespace.callers_of("config"))
    }

    /// A cheap test that rules most code out. It also works on code that is still a JSON string.
    fn may_configure(&self, code: &str) -> bool {
        self.configuring().iter().any(|name| code.contains(name))
    }
}
