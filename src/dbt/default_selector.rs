//! What a plain `dbt build` runs, where `selectors.yml` has a default selector.

mod criterion;

use rustc_hash::FxHashSet;

use super::key::Key;
use super::manifest::Node;
use super::project::yaml::Yaml;
use super::workspace::Workspace;
use criterion::Criterion;

/// Node ids.
type Nodes = FxHashSet<&'static str>;

/// How deep selectors may refer to each other.
const DEPTH: usize = 20;

/// One outcome for each selector that may be the default, and each guess at what only a run knows.
pub struct DefaultSelector(Vec<Outcome>);

struct Outcome {
    selected: Nodes,
    /// What it would select with no `exclude`.
    included: Nodes,
}

impl DefaultSelector {
    pub fn new(workspace: &Workspace) -> Self {
        let selectors =
            workspace.project.map_or(&[][..], |project| project.selectors.get("selectors").items());
        // Jinja can make a selector the default for one target.
        let defaults = selectors.iter().filter(|selector| {
            selector.get("default").to_json().as_bool() != Some(false) && !selector.get("default").is_null()
        });
        let outcomes = defaults.flat_map(|selector| {
            [false, true].map(|guess| {
                let [selected, included] = [true, false].map(|excludes| {
                    Selecting { workspace, selectors, guess, excludes }.nodes(selector.get("definition"), 0)
                });
                Outcome { selected, included }
            })
        });
        Self(outcomes.collect())
    }

    /// Can a run build the key's tables and not run this test? No run builds a source, so only an `exclude` counts.
    pub fn leaves_out(&self, test: &Node, key: &Key) -> bool {
        let parent = key.parent.as_ref().and_then(|parent| parent.node);
        self.0.iter().any(|Outcome { selected, included }| {
            let is_built = |table: &Node| match table.is_source() {
                true => included.contains(test.id.0),
                false => selected.contains(table.id.0),
            };
            !selected.contains(test.id.0) && is_built(key.node) && parent.is_none_or(is_built)
        })
    }
}

struct Selecting<'a> {
    workspace: &'a Workspace,
    selectors: &'static [Yaml],
    /// Whether a criterion such as `state:modified` matches.
    guess: bool,
    excludes: bool,
}

impl Selecting<'_> {
    fn nodes(&self, definition: &'static Yaml, depth: usize) -> Nodes {
        let nodes = |part| self.nodes(part, depth);
        let parts = definition.get("union").or(definition.get("intersection"));
        let (exclusions, inclusions): (Vec<_>, Vec<_>) =
            parts.items().iter().partition(|part| part.find("exclude").is_some());
        let mut selected = match definition.find("union") {
            _ if parts.is_null() => self.of_criterion(&Criterion::new(definition), depth),
            Some(_) => inclusions.into_iter().flat_map(nodes).collect(),
            None => inclusions.into_iter().map(nodes).reduce(|a, b| &a & &b).unwrap_or_default(),
        };
        for holder in exclusions.into_iter().chain([definition]).filter(|_| self.excludes) {
            for excluded in holder.get("exclude").items() {
                selected = &selected - &nodes(excluded);
            }
        }
        selected
    }

    fn of_criterion(&self, criterion: &Criterion, depth: usize) -> Nodes {
        if criterion.method != "selector" {
            return criterion.select(self.workspace, self.guess);
        }
        let named =
            self.selectors.iter().find(|other| other.get("name").text() == criterion.value && depth < DEPTH);
        named.map(|other| self.nodes(other.get("definition"), depth + 1)).unwrap_or_default()
    }
}
