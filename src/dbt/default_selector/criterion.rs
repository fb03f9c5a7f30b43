//! One criterion of a dbt selector, such as `tag:nightly+`.

use std::path::Path;
use std::sync::LazyLock;

use glob::Pattern;
use regex::Regex;
use rustc_hash::FxHashSet;

use crate::dbt::jinja::is_template;
use crate::dbt::manifest::Node;
use crate::dbt::project::yaml::Yaml;
use crate::dbt::workspace::Workspace;

pub struct Criterion {
    pub method: &'static str,
    pub value: &'static str,
    /// How many steps up and down the graph it reaches.
    parents: usize,
    children: usize,
    /// `@`: the children, and all their parents.
    childrens_parents: bool,
    indirect_selection: &'static str,
}

impl Criterion {
    /// Reads `tag:a+`, `{tag: a}` or `{method: tag, value: a, children: true}`.
    pub fn new(yaml: &'static Yaml) -> Self {
        static SHORT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s)^(@)?(?:([0-9]*)\+)?(?:([a-zA-Z0-9_.]+):)?(.*?)(?:\+([0-9]*))?$")
                .expect("the pattern is valid")
        });
        let steps = |depth: Option<&str>| depth.map_or(0, |depth| depth.parse().unwrap_or(usize::MAX));
        let indirect_selection = yaml.get("indirect_selection").text();
        if let Some(parts) = SHORT.captures(yaml.text()).filter(|_| !yaml.is_map()) {
            let part = |index| parts.get(index).map(|found| found.as_str());
            let value = part(4).unwrap_or_default();
            let method = part(3).unwrap_or(match value.rsplit_once('.') {
                _ if value.contains('/') => "path",
                Some((_, "sql" | "py" | "csv")) => "file",
                _ => "fqn",
            });
            let (parents, children, childrens_parents) = (steps(part(2)), steps(part(5)), part(1).is_some());
            return Self { method, value, parents, children, childrens_parents, indirect_selection };
        }
        let (method, value) = match yaml.fields()[..] {
            [(method, value)] => (method, value.text()),
            _ => (yaml.get("method").text(), yaml.get("value").text()),
        };
        let is_set = |key| yaml.get(key).to_json() == true;
        let [parents, children] = [("parents", "parents_depth"), ("children", "children_depth")]
            .map(|(key, depth)| steps(is_set(key).then(|| yaml.get(depth).text())));
        Self {
            method,
            value,
            parents,
            children,
            childrens_parents: is_set("childrens_parents"),
            indirect_selection,
        }
    }

    /// The ids of the nodes that it selects. `guess` answers what only a run knows.
    pub fn select(&self, workspace: &Workspace, guess: bool) -> FxHashSet<&'static str> {
        let manifest = workspace.manifest;
        let pattern =
            Pattern::new(if is_template(self.value) && guess { "*" } else { self.value }).unwrap_or_default();
        let matches = |node: &&'static Node| {
            self.matches(workspace, node, &pattern).unwrap_or(guess && !node.is_test())
        };
        let matched: Vec<_> = manifest.nodes.iter().copied().filter(matches).collect();

        let up = |nodes, steps| reach(nodes, steps, |node| manifest.parents(node).collect());
        let down = |nodes, steps| reach(nodes, steps, |node| manifest.children(node).collect());
        let nodes = match self.childrens_parents {
            true => up(down(matched, usize::MAX), usize::MAX),
            false => [up(matched.clone(), self.parents), down(matched, self.children)].concat(),
        };

        let ids: FxHashSet<_> = nodes.iter().map(|node| node.id.0).collect();
        let flag = workspace
            .project
            .map_or("", |project| project.root.settings.get("flags").get("indirect_selection").text());
        let comes_along = |test: &&Node| match if self.indirect_selection.is_empty() {
            flag
        } else {
            self.indirect_selection
        } {
            "empty" => false,
            "cautious" => test.parents.iter().all(|parent| ids.contains(parent.0)),
            _ => true,
        };
        let tests = nodes.iter().flat_map(|node| manifest.children(node)).filter(|child| child.is_test());
        tests.filter(comes_along).map(|test| test.id.0).chain(ids.iter().copied()).collect()
    }

    /// None for a method such as `state`.
    fn matches(&self, workspace: &Workspace, node: &'static Node, pattern: &Pattern) -> Option<bool> {
        let (value, path) = (self.value, Path::new(node.path.0));
        let (method, config) = self.method.split_once('.').unwrap_or((self.method, ""));
        Some(match method {
            "fqn" => {
                let fqn: Vec<_> = node.fqn.items().into_iter().map(|part| part.text()).collect();
                let is_within =
                    |from| (from + 1..=fqn.len()).any(|to| pattern.matches(&fqn[from..to].join(".")));
                !node.is_source()
                    && (node.name == value || node.label() == value || is_within(0) || is_within(1))
            }
            "tag" => tags(workspace, node).iter().any(|tag| pattern.matches(tag)),
            "path" => {
                let mut paths = path.ancestors().chain([Path::new(node.patch_path.0)]);
                paths.any(|path| {
                    path == Path::new(value.trim_start_matches("./")) || pattern.matches_path(path)
                })
            }
            "file" => [path.file_name(), path.file_stem()]
                .iter()
                .flatten()
                .any(|name| pattern.matches_path(Path::new(name))),
            "source" => {
                let names = [
                    node.source_name.to_string(),
                    node.label(),
                    format!("{}.{}", node.package_name, node.label()),
                ];
                node.is_source()
                    && names.get(value.matches('.').count()).is_some_and(|name| pattern.matches(name))
            }
            "package" if value == "this" => node.package_name == workspace.namespace.root.as_str(),
            "package" => pattern.matches(&node.package_name),
            "resource_type" => node.resource_type == value,
            "test_name" => node.is_generic_test() && pattern.matches(&node.test_metadata.get("name").text()),
            "test_type" => match value {
                "generic" | "schema" => node.is_generic_test(),
                "singular" => node.is_test() && !node.is_generic_test(),
                other => node.is_test() && other == "data",
            },
            "group" => !node.config("group").is_empty() && pattern.matches(&node.config("group").text()),
            "config" => {
                let mut keys = config.split('.');
                let first = node.config(keys.next().unwrap_or_default());
                keys.fold(first, |json, key| json.get(key))
                    .items()
                    .iter()
                    .any(|item| item.text().eq_ignore_ascii_case(value))
            }
            _ => return None,
        })
    }
}

/// A tag that was added to a test since the parse counts too, so that it cannot hide the test unnoticed.
fn tags(workspace: &Workspace, node: &'static Node) -> Vec<String> {
    let layers = if node.is_test() { workspace.test_layers(node).0 } else { Vec::new() };
    let written = layers
        .iter()
        .filter_map(|layer| layer.get("tags"))
        .flat_map(Yaml::items)
        .map(|tag| tag.text().to_owned());
    node.tags.items().into_iter().map(|tag| tag.text().into_owned()).chain(written).collect()
}

/// `nodes`, and all that lie within so many steps of them.
fn reach(
    mut nodes: Vec<&'static Node>,
    steps: usize,
    next: impl Fn(&Node) -> Vec<&'static Node>,
) -> Vec<&'static Node> {
    let (mut seen, mut done): (FxHashSet<_>, _) = (nodes.iter().map(|node| node.id.0).collect(), 0);
    for _ in 0..steps {
        let found: Vec<_> =
            nodes[done..].iter().flat_map(|node| next(node)).filter(|node| seen.insert(node.id.0)).collect();
        if found.is_empty() {
            break;
        }
        done = nodes.len();
        nodes.extend(found);
    }
    nodes
}
