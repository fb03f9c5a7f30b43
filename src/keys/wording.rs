//! What a hook is written with, which tells whether it is worth rendering and which values to try.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, OnceLock};

use regex::Regex;
use rustc_hash::FxHashSet;

use super::ddl;
use super::hook_data::{self, is_rely_ddl, strings};
use super::variants::Variants;
use crate::generated::Hook;
use crate::jinja::tags::{self, Token, tags};
use crate::jinja::{Renderer, literal};
use crate::manifest::{Node, Phase};
use crate::memo::Memo;
use crate::sql;

/// Covers the hook, the macros that it can reach, and the variables, `meta` and configs that they may read.
#[derive(Clone, Default)]
pub struct Wording {
    has_ddl_verb: bool,
    has_key_word: bool,
    has_key_phrase: bool,
    pub says_rely: bool,
    /// The word stands where a key's option does, and not in prose.
    pub has_rely_option: bool,
    pub sends_statements: bool,
    /// It may take its statement from its own node, or from any.
    reads_node: bool,
    reads_graph: bool,
    /// The names in `a.name`, `a['name']` and `a.get('name')`.
    fields: FxHashSet<String>,
    /// The strings that its conditions compare with.
    pub compared: BTreeSet<String>,
}

/// Both by package, since one hook or macro often serves a whole project.
pub struct Wordings {
    renderer: &'static Renderer,
    hooks: Memo<(&'static str, String), Arc<Wording>>,
    macros: Memo<(&'static str, &'static str), Arc<Wording>>,
    /// The RELY keys and options that the nodes hold, each with the name of its field.
    graph: OnceLock<FxHashSet<(&'static str, String)>>,
    is_graph_read: OnceLock<bool>,
}

impl Wordings {
    pub fn new(renderer: &'static Renderer) -> Self {
        Self {
            renderer,
            hooks: Memo::default(),
            macros: Memo::default(),
            graph: OnceLock::new(),
            is_graph_read: OnceLock::new(),
        }
    }

    pub fn may_add_key(&self, hook: &str, node: &Node) -> bool {
        Hook::parse(hook).is_none() && self.of(hook, node).has_key_ddl()
    }

    /// All the SQL that a hook can send under any target or variable. None if that cannot be worked out.
    pub fn scripts_sent(&self, hook: &str, node: &'static Node) -> Option<Vec<String>> {
        let variants = Variants::of(hook, node, &self.of(hook, node), self.renderer);
        let scripts = variants.renderings.into_iter().map(|(_, rendered)| {
            (rendered.failure.is_none() || rendered.has_raised)
                .then(|| rendered.statements.into_iter().chain([rendered.text]))
        });
        let scripts = scripts.collect::<Option<Vec<_>>>().filter(|_| variants.is_complete)?;
        Some(scripts.into_iter().flatten().collect())
    }

    /// The fields of its node that a hook may make a key from.
    pub fn fields_of_key(&self, hook: &str, node: &Node) -> FxHashSet<String> {
        let wording = self.may_add_key(hook, node).then(|| self.of(hook, node));
        wording.filter(|wording| wording.reads_node).map(|wording| wording.fields.clone()).unwrap_or_default()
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

    pub fn of(&self, hook: &str, node: &Node) -> Arc<Wording> {
        let own = self.in_package(hook, node.package_name.0);
        let mut wording = own.clone();
        for (field, value) in if own.reads_node { hook_data::of(node) } else { Vec::new() } {
            for text in
                strings(&value).into_iter().filter(|text| own.fields.contains(field) || is_rely_ddl(text))
            {
                Arc::make_mut(&mut wording).read(text);
            }
        }
        // Packages read the graph for many reasons, so the hook must name the field or spell out a key.
        for (field, text) in own.reads_graph.then(|| self.graph()).into_iter().flatten() {
            if own.fields.contains(*field) || own.has_key_phrase {
                Arc::make_mut(&mut wording).read(text);
            }
        }
        wording
    }

    fn graph(&self) -> &FxHashSet<(&'static str, String)> {
        self.graph.get_or_init(|| {
            let relations = self.renderer.namespace.manifest.nodes.iter().filter(|node| node.is_relation());
            let mut found = FxHashSet::default();
            for (field, value) in relations.flat_map(|node| hook_data::of(node)) {
                // The legacy constraints are keys in their own right.
                let texts = strings(&value)
                    .into_iter()
                    .filter(|text| !field.starts_with("constraint") && is_rely_ddl(text));
                found.extend(texts.map(|text| (field, text.to_owned())));
            }
            found
        })
    }

    fn in_package(&self, hook: &str, package: &'static str) -> Arc<Wording> {
        self.hooks.get((package, hook.to_owned()), || {
            let mut wording = Wording::of(hook, package, self.renderer);
            for found in self.renderer.namespace.reachable(hook, package) {
                let own = || Arc::new(Wording::of(&found.macro_sql.text(), package, self.renderer));
                wording.add(&self.macros.get((package, found.id.0), own));
            }
            Arc::new(wording)
        })
    }
}

impl Wording {
    /// Single words also occur in messages, so they count only beside RELY.
    pub fn has_key_ddl(&self) -> bool {
        self.has_ddl_verb && (self.has_key_phrase || (self.has_key_word && self.says_rely))
    }

    /// For code that keeps its statements in strings.
    pub fn inside_quotes(code: &str) -> Self {
        let mut wording = Self::default();
        code.split(['\'', '"']).for_each(|piece| wording.read(&piece.replace("\\n", " ").replace('`', " ")));
        wording
    }

    fn of(template: &str, package: &str, renderer: &Renderer) -> Self {
        let mut wording = Self::default();
        wording.read(&tags::replace(template, |tag| {
            if tag.kind == tags::Kind::Expression { " ? " } else { " " }.to_owned()
        }));
        for tag in tags(template) {
            let tokens: Vec<_> = tag.tokens().collect();
            let names = |wanted: &[&str]| {
                tokens.iter().any(|token| matches!(token, Token::Name(name) if wanted.contains(name)))
            };
            wording.fields.extend(tokens.windows(2).filter_map(|pair| match *pair {
                [Token::Symbol('.'), Token::Name(field)] => Some(field.to_owned()),
                [Token::Symbol('(' | '['), Token::String(field)] if field.len() < 64 => {
                    literal::unquote(field)
                }
                _ => None,
            }));
            let texts: Vec<_> = tag.strings().collect();
            // A quote that one string opens may be closed by the next.
            if texts.len() > 1 && texts.iter().any(|text| text.contains(['\'', '"'])) {
                wording.read(&texts.join(" ? "));
            }
            for text in &texts {
                wording.read(&text.replace('`', " "));
                if let Some(value) = renderer.var(text, package).filter(|_| tag.calls("var")) {
                    strings(value).into_iter().for_each(|text| wording.read(text));
                }
            }
            if names(&["if", "elif"]) {
                let is_value = |text: &String| (1..40).contains(&text.len()) && !sql::says_rely(text);
                wording.compared.extend(texts.into_iter().filter(is_value));
            }
            wording.sends_statements |= names(&["run_query", "statement", "set_sql_header", "sql_header"])
                || ["execute", "add_query"].iter().any(|method| tag.calls(method));
            wording.reads_node |= names(&["model", "config"]);
            wording.reads_graph |= names(&["graph", "results"]);
        }
        wording
    }

    fn add(&mut self, other: &Self) {
        self.has_ddl_verb |= other.has_ddl_verb;
        self.has_key_word |= other.has_key_word;
        self.has_key_phrase |= other.has_key_phrase;
        self.says_rely |= other.says_rely;
        self.has_rely_option |= other.has_rely_option;
        self.sends_statements |= other.sends_statements;
        self.reads_node |= other.reads_node;
        self.reads_graph |= other.reads_graph;
        self.fields.extend(other.fields.iter().cloned());
        self.compared.extend(other.compared.iter().cloned());
    }

    fn read(&mut self, piece: &str) {
        let mut piece = piece.to_ascii_lowercase();
        // `execute immediate` keeps its statement in a string.
        if piece.contains("immediate") {
            piece = piece.replace(['\'', '"'], " ");
        }
        let tokens = sql::code(&piece);
        for (at, token) in tokens.iter().enumerate().filter(|(_, token)| token.kind == sql::Kind::Word) {
            self.has_ddl_verb |= matches!(token.text, "alter" | "create" | "replace")
                && !tokens[..at].last().is_some_and(|last| last.is("show"));
            self.has_key_word |= matches!(token.text, "primary" | "unique" | "references" | "constraint");
            self.has_key_phrase |= starts_with_key(&tokens[at..]);
            self.says_rely |= token.text == "rely";
            self.has_rely_option |=
                token.text == "rely" && is_among_options(&tokens[..at], &tokens[at + 1..]);
        }
    }
}

/// A quick first look, which also works on code that is still a JSON string.
pub fn may_hold_key(code: &str) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new("(?i-u)rely|(primary|foreign) key|add (constraint|unique)").expect("the pattern is valid")
    });
    WORDS.is_match(code)
}

/// Do these tokens stand before and after an option of a key? A tag reads as `?`.
fn is_among_options(before: &[sql::Token], after: &[sql::Token]) -> bool {
    let is_any = |token: &sql::Token, texts: &[&str]| texts.iter().any(|text| token.is(text));
    let is_prose = match after {
        [on, event, ..] if on.is("on") => !is_any(event, &["update", "delete"]),
        [next, ..] => is_any(next, &["on", "upon"]),
        [] => false,
    };
    let is_in_place = match before.last() {
        Some(last) => {
            is_any(last, &[")", "}", "?", "key", "unique"])
                || (ddl::is_option(last) && !last.is("not"))
                || before.iter().rev().take(6).any(|token| token.is("references"))
        }
        None => after.first().is_none_or(|next| next.kind != sql::Kind::Word || ddl::is_option(next)),
    };
    is_in_place && !is_prose
}

/// In DDL, a key's kind is followed by its columns, an option or the end. In prose, it is not.
fn starts_with_key(tokens: &[sql::Token]) -> bool {
    let goes_on_as_ddl =
        |next: &sql::Token| ddl::is_option(next) || (next.kind == sql::Kind::Symbol && !next.is("."));
    match tokens {
        [first, second, ..] if first.is("add") => second.is("constraint") || second.is("unique"),
        [first, second, rest @ ..] => {
            (first.is("primary") || first.is("foreign"))
                && second.is("key")
                && rest.first().is_none_or(goes_on_as_ddl)
        }
        _ => false,
    }
}
