//! Follows a template into the macros that it calls and the values that it reads, once for each template.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;

use super::reach::Reach;
use super::values::{self, strings};
use super::words::has_word;
use crate::dbt::jinja::Renderer;
use crate::dbt::jinja::tags::{Tag, tags};
use crate::dbt::manifest::{Node, Phase};
use crate::generated::{Hook, PREFIX};
use crate::memo::Memo;

/// By package, since one hook or macro often serves a whole project.
pub struct ReachCache {
    renderer: &'static Renderer,
    templates: Memo<(&'static str, String), Arc<Reach>>,
    macros: Memo<(&'static str, &'static str), Arc<Reach>>,
    graph: OnceLock<BTreeSet<(&'static str, String)>>,
    is_graph_read: OnceLock<bool>,
}

impl ReachCache {
    pub fn new(renderer: &'static Renderer) -> Self {
        let (templates, macros, graph, is_graph_read) = Default::default();
        Self { renderer, templates, macros, graph, is_graph_read }
    }

    pub fn may_add_key(&self, hook: &str, node: &Node) -> bool {
        Hook::parse(hook).is_none() && self.of(hook, node).may_add_key()
    }

    /// The fields of its node that a hook may make a key from.
    pub fn fields_of_key(&self, hook: &str, node: &Node) -> FxHashSet<String> {
        let reach = self.may_add_key(hook, node).then(|| self.of(hook, node));
        reach.filter(|reach| reach.reads_node).map(|reach| reach.fields.clone()).unwrap_or_default()
    }

    /// Does a hook of the node, or one that runs before or after all nodes, read it?
    pub fn is_read_by_hooks(&self, node: &Node) -> bool {
        let operations =
            || self.renderer.namespace.manifest.nodes.iter().filter(|node| node.resource_type == "operation");
        let reads_graph =
            |node: &&Node| self.in_package(&node.raw_code.text(), node.package_name.0).reads_graph;
        let reads =
            |hook: &str| Hook::parse(hook).is_none() && self.in_package(hook, node.package_name.0).reads_node;
        *self.is_graph_read.get_or_init(|| operations().any(reads_graph))
            || Phase::BOTH.into_iter().flat_map(|phase| node.hooks(phase)).any(|hook| reads(&hook))
    }

    pub fn of(&self, template: &str, node: &Node) -> Arc<Reach> {
        let own = self.in_package(template, node.package_name.0);
        // A macro on its own may run for any node.
        let reads_any = own.reads_graph || (own.reads_node && node.resource_type == "macro");
        let of_graph = reads_any.then(|| self.graph()).into_iter().flatten().cloned();
        let of_node = own.reads_node.then(|| values::saying_rely(node)).into_iter().flatten();
        let mut reach = own.clone();
        for (field, text) in of_node.chain(of_graph).filter(|(field, _)| own.may_read(field)) {
            Arc::make_mut(&mut reach).add_value(field, &self.in_package(&text, node.package_name.0));
        }
        // A description is prose, unless rendering shows that it is sent as a statement.
        if own.reads_node && own.fields.contains("description") && has_word(node.json.get("description").0) {
            Arc::make_mut(&mut reach).read_ddl(&node.json.get("description").text());
        }
        reach
    }

    /// The values of all nodes that may give RELY, each with the name of its field.
    pub fn graph(&self) -> &BTreeSet<(&'static str, String)> {
        self.graph.get_or_init(|| {
            let relations = self.renderer.namespace.manifest.nodes.iter().filter(|node| node.is_relation());
            relations.flat_map(|node| values::saying_rely(node)).collect()
        })
    }

    pub fn in_package(&self, template: &str, package: &'static str) -> Arc<Reach> {
        self.templates.get((package, template.to_owned()), || {
            let mut reach = Reach::default();
            self.follow(template, package, &mut reach, &mut FxHashSet::default());
            Arc::new(reach)
        })
    }

    /// dbt renders a variable's value, so that may call macros and read variables in its turn.
    fn follow(&self, template: &str, package: &'static str, reach: &mut Reach, seen: &mut FxHashSet<String>) {
        let Renderer { namespace, vars, .. } = self.renderer;
        let mut own = Reach::of_template(template);
        let mut names = variables(template);
        for found in namespace.reachable(template, package) {
            if !found.name.starts_with(PREFIX) {
                let code = found.macro_sql.text();
                own.add(&self.macros.get((package, found.id.0), || Arc::new(Reach::of_template(&code))));
                own.sources.insert(found.id.to_string());
                names.append(&mut variables(&code));
            }
        }
        reach.add(&own);
        for (name, value) in names.iter().filter_map(|name| Some((name, vars.get(name, package)?))) {
            if seen.insert(name.clone()) {
                let mut of_value = Reach::default();
                strings(value).into_iter().for_each(|text| self.follow(text, package, &mut of_value, seen));
                reach.add_value(name, &of_value);
            }
        }
    }
}

/// The strings in the tags that call `var`, which include the names that it is given.
fn variables(template: &str) -> Vec<String> {
    let calls = template.contains("var").then(|| tags(template)).into_iter().flatten();
    calls.filter(|tag| tag.body.contains("var")).flat_map(|tag| all_strings(&tag)).collect()
}

fn all_strings(tag: &Tag) -> Vec<String> {
    tag.strings().flat_map(|text| variables(&text).into_iter().chain([text])).collect()
}
