//! All that a template can put into a statement: its own text, the macros that it calls, and the values that they read.

use std::collections::BTreeSet;

use regex::regex;
use rustc_hash::FxHashSet;

use super::pieces::pieces;
use super::words::{self, Word};
use crate::databricks::sql;
use crate::dbt::jinja::tags::{Token, tags};
use crate::dbt::jinja::{is_open_condition, literal};

#[derive(Clone, Default)]
pub struct Reach {
    /// Each `rely` that its place does not show to be harmless.
    words: Vec<Word>,
    /// The ids of the macros, and the names of the values, that hold those words or lead to them.
    pub sources: BTreeSet<String>,
    /// It spells out a key, whose options may come from the command line.
    pub names_key: bool,
    alters_table: bool,
    /// It reads the target or a variable other than to choose a branch, so trying values may miss a rendering.
    pub has_open_values: bool,
    /// It may take its statement from its own node, or from any.
    pub reads_node: bool,
    pub reads_graph: bool,
    /// The names in `a.name`, `a['name']` and `a.get('name')`.
    pub fields: FxHashSet<String>,
    /// The strings that its conditions compare with.
    pub compared: BTreeSet<String>,
}

impl Reach {
    /// Is it worth rendering?
    pub fn may_add_key(&self) -> bool {
        self.names_key || self.says_rely()
    }

    pub fn says_rely(&self) -> bool {
        !self.words.is_empty()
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

    pub(super) fn of_template(template: &str) -> Self {
        let words = words::in_template(template).into_iter().filter(|word| word.harmless.is_none()).collect();
        let mut reach = Self { words, ..Self::default() };
        let may_hold_ddl = regex!(r"(?i-u)key|constraint|unique|alter").is_match(template);
        let pieces = if may_hold_ddl { pieces(template) } else { Vec::new() };
        for piece in pieces.iter().filter(|piece| piece.harmless.is_none()) {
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

    pub(super) fn read_ddl(&mut self, text: &str) {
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

    pub(super) fn add(&mut self, other: &Self) {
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
    // In prose, a full stop or another word follows "primary key".
    let pattern = regex!(
        r"(?ix-u) (primary|foreign) \s+ key ( \s* ($|[[:punct:]--[.,:;)]]) | \s+ (not|no|rely|references|enable|deferrable|initially) )
            | add \s+ (constraint|unique) | unique \s+ \("
    );
    pattern.is_match(text)
}
