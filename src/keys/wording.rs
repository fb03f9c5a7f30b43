//! What a hook is written with, which tells whether it is worth rendering and which values to try.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::ddl;
use super::settings::META_KEY;
use crate::generated::Hook;
use crate::jinja::Renderer;
use crate::jinja::tags::{self, Token, tags};
use crate::manifest::Node;
use crate::memo::Memo;
use crate::sql;
use crate::text::has_rely_letters;

/// Covers the hook, the macros that it can reach, and the project variables and `meta` that they may read.
#[derive(Clone, Default)]
pub struct Wording {
    has_ddl_verb: bool,
    has_key_word: bool,
    has_key_phrase: bool,
    pub says_rely: bool,
    /// It may take its statement from the node's `meta` or config.
    reads_node: bool,
    /// The strings that its conditions compare with.
    pub compared: BTreeSet<String>,
}

/// Both by package, since one hook or macro often serves a whole project.
pub struct Wordings {
    renderer: &'static Renderer,
    hooks: Memo<(&'static str, String), Arc<Wording>>,
    macros: Memo<(&'static str, &'static str), Arc<Wording>>,
}

impl Wordings {
    pub fn new(renderer: &'static Renderer) -> Self {
        Self { renderer, hooks: Memo::default(), macros: Memo::default() }
    }

    pub fn may_add_key(&self, hook: &str, node: &Node) -> bool {
        Hook::parse(hook).is_none() && self.of(hook, node).has_key_ddl()
    }

    pub fn of(&self, hook: &str, node: &Node) -> Arc<Wording> {
        let mut wording = self.in_package(hook, node.package_name.0);
        if wording.reads_node && has_rely_letters(node.config("meta").0) {
            for (_, value) in node.config("meta").fields().0.iter().filter(|(key, _)| *key != META_KEY) {
                Arc::make_mut(&mut wording).read_strings(&value.value());
            }
        }
        wording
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

    fn of(template: &str, package: &str, renderer: &Renderer) -> Self {
        let mut wording = Self::default();
        wording.read(&tags::replace(template, |tag| {
            if tag.kind == tags::Kind::Expression { " ? " } else { " " }.to_owned()
        }));
        for tag in tags(template) {
            let names = |wanted: &[&str]| {
                tag.tokens().any(|token| matches!(token, Token::Name(name) if wanted.contains(&name)))
            };
            for text in tag.strings() {
                wording.read(&text);
                if let Some(value) = renderer.var(&text, package).filter(|_| tag.calls("var")) {
                    wording.read_strings(value);
                }
            }
            if names(&["if", "elif"]) {
                let is_value = |text: &String| (1..40).contains(&text.len()) && !sql::says_rely(text);
                wording.compared.extend(tag.strings().filter(is_value));
            }
            wording.reads_node |= names(&["model", "config"]);
        }
        wording
    }

    fn add(&mut self, other: &Self) {
        self.has_ddl_verb |= other.has_ddl_verb;
        self.has_key_word |= other.has_key_word;
        self.has_key_phrase |= other.has_key_phrase;
        self.says_rely |= other.says_rely;
        self.reads_node |= other.reads_node;
        self.compared.extend(other.compared.iter().cloned());
    }

    fn read_strings(&mut self, value: &serde_json::Value) {
        match value {
            serde_json::Value::String(text) => self.read(text),
            serde_json::Value::Array(items) => items.iter().for_each(|item| self.read_strings(item)),
            serde_json::Value::Object(fields) => fields.values().for_each(|item| self.read_strings(item)),
            _ => {}
        }
    }

    fn read(&mut self, piece: &str) {
        let mut piece = piece.to_ascii_lowercase();
        // `execute immediate` keeps its statement in a string.
        if piece.contains("immediate") {
            piece = piece.replace(['\'', '"'], " ");
        }
        let tokens = sql::code(&piece);
        for (at, token) in tokens.iter().enumerate().filter(|(_, token)| token.kind == sql::Kind::Word) {
            self.has_ddl_verb |= matches!(token.text, "alter" | "create" | "replace");
            self.has_key_word |= matches!(token.text, "primary" | "unique" | "references" | "constraint");
            self.has_key_phrase |= starts_with_key(&tokens[at..]);
            self.says_rely |= token.text == "rely";
        }
    }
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
