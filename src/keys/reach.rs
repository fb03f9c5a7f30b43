//! All that a template can put into a statement: its own text, the macros that it calls, and the values that they read.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use regex::regex;
use rustc_hash::FxHashSet;

use super::values::{self, strings};
use super::words::{self, Word};
use crate::databricks::sql;
use crate::dbt::jinja::tags::{Tag, Token, tags};
use crate::dbt::jinja::{Renderer, is_open_condition, literal};
use crate::dbt::manifest::{Node, Phase};
use crate::generated::{Hook, PREFIX};
use crate::memo::Memo;

#[derive(Clone, Default)]
pub struct Reach {
    /// Each `rely` that its place does not show to be harmless.
    words: Vec<Word>,
    /// The ids of the macros, and the names of the values, that hold those words or lead to them.
    pub sources: BTreeSet<String>,
    /// It spells out a key, whose options may come from the command line.
    names_key: bool,
    alters_table: bool,
    /// It reads the target or a variable other than to choose a branch, so trying values may miss a rendering.
    pub has_open_values: bool,
    /// It may take its statement from its own node, or from any.
    pub reads_node: bool,
    reads_graph: bool,
    /// The names in `a.name`, `a['name']` and `a.get('name')`.
    pub fields: FxHashSet<String>,
    /// The strings that its conditions compare with.
    pub compared: BTreeSet<String>,
}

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
        let mut own = Reach::of(template);
        let mut names = variables(template);
        for found in namespace.reachable(template, package) {
            if !found.name.starts_with(PREFIX) {
                let code = found.macro_sql.text();
                own.add(&self.macros.get((package, found.id.0), || Arc::new(Reach::of(&code))));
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

impl Reach {
    /// Is it worth rendering?
    pub fn may_add_key(&self) -> bool {
        self.names_key || self.says_rely()
    }

    pub fn says_rely(&self) -> bool {
        !self.words.is_empty()
    }

    pub fn names_key(&self) -> bool {
        self.names_key
    }

    /// The words that must be explained. One that is a whole string, or part of a model's query, is a name
    /// unless there is DDL for it to go into.
    pub fn words(&self, is_query: bool) -> impl Iterator<Item = &Word> {
        let has_ddl = self.names_key || self.alters_table;
        self.words.iter().filter(move |word| has_ddl || !(word.is_alone || (is_query && word.is_top_level)))
    }

    /// Packages read all of a node for many reasons, so a template must name the field or spell out a key.
    pub fn may_read(&self, field: &str) -> bool {
        self.names_key || self.fields.contains(field)
    }

    pub fn of_python(source: &str) -> Self {
        let words = words::in_python(source).into_iter().filter(|word| word.harmless.is_none()).collect();
        let mut reach = Self { words, ..Self::default() };
        reach.fields.extend(source.split(['\'', '"']).map(str::to_owned));
        reach.read_ddl(source);
        reach
    }

    fn of(template: &str) -> Self {
        let words = words::in_template(template).into_iter().filter(|word| word.harmless.is_none()).collect();
        let mut reach = Self { words, ..Self::default() };
        for piece in words::pieces(template).iter().filter(|piece| piece.harmless.is_none()) {
            let comments = sql::tokens(&piece.text).filter(|token| token.kind == sql::Kind::Comment);
            let ends = comments.flat_map(|comment| [comment.span.start, comment.span.end]);
            let ends: Vec<_> = [0].into_iter().chain(ends).chain([piece.text.len()]).collect();
            ends.chunks(2).for_each(|code| reach.read_ddl(&piece.text[code[0]..code[1]]));
        }
        for tag in tags(template) {
            let tokens: Vec<_> = tag.tokens().collect();
            let names = |wanted: &[&str]| {
                tokens.iter().any(|token| matches!(token, Token::Name(name) if wanted.contains(name)))
            };
            reach.fields.extend(tokens.windows(2).filter_map(|pair| match *pair {
                [Token::Symbol('.'), Token::Name(field)] => Some(field.to_owned()),
                [Token::Symbol('(' | '['), Token::String(field)] if field.len() < 64 => {
                    literal::unquote(field)
                }
                _ => None,
            }));
            if names(&["if", "elif"]) {
                let is_value = |text: &String| (1..40).contains(&text.len()) && !sql::says_rely(text);
                reach.compared.extend(tag.strings().filter(is_value));
            }
            let is_forced = matches!(tag.keyword(), "if" | "elif") && is_open_condition(&tag);
            reach.has_open_values |= names(&["target", "var", "env_var"]) && !is_forced;
            reach.reads_node |= names(&["model", "config"]);
            reach.reads_graph |= names(&["graph", "results"]);
        }
        reach
    }

    fn read_ddl(&mut self, text: &str) {
        self.names_key |= spells_key(text);
        self.alters_table |= regex!(r"(?i-u)\balter\s+table\b").is_match(text);
    }

    /// Adds a variable, a config or a value in `meta`.
    pub fn add_value(&mut self, name: &str, value: &Self) {
        let known = self.words.len();
        self.add(value);
        self.words[known..].iter_mut().for_each(|word| word.is_top_level = false);
        self.sources.insert(name.to_owned());
    }

    fn add(&mut self, other: &Self) {
        self.words.extend_from_slice(&other.words);
        self.sources.extend(other.sources.iter().cloned());
        self.names_key |= other.names_key;
        self.alters_table |= other.alters_table;
        self.has_open_values |= other.has_open_values;
        self.reads_node |= other.reads_node;
        self.reads_graph |= other.reads_graph;
        self.fields.extend(other.fields.iter().cloned());
        self.compared.extend(other.compared.iter().cloned());
    }
}

/// Only adds to what is looked at: a `rely` is accounted for whether or not its key is spelled like this.
pub fn spells_key(text: &str) -> bool {
    regex!(r"(?i-u)(primary|foreign)\s+key|add\s+(constraint|unique)|unique\s+\(").is_match(text)
}
