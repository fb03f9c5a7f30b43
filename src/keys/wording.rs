//! What a hook is written with, which tells whether it is worth rendering and which values to try.

use std::collections::BTreeSet;

use crate::jinja::Renderer;
use crate::jinja::tags::{self, Token, tags};
use crate::sql;

/// Covers the hook, the macros that it can reach and the project variables that they read.
#[derive(Default)]
pub struct Wording {
    pub has_key_ddl: bool,
    pub says_rely: bool,
    /// It may take its statement from the node's `meta` or config.
    pub reads_node: bool,
    /// The strings that its conditions compare with.
    pub compared: BTreeSet<String>,
}

impl Wording {
    pub fn of(hook: &str, package: &str, renderer: &Renderer) -> Self {
        let macros = renderer.namespace.reachable(hook, package);
        let (mut wording, mut pieces) = (Self::default(), Vec::new());
        for template in macros.iter().map(|found| found.macro_sql.text()).chain([hook.into()]) {
            pieces.push(tags::replace(&template, |_| " ".to_owned()));
            for tag in tags(&template) {
                let names = |wanted: &[&str]| {
                    tag.tokens().any(|token| matches!(token, Token::Name(name) if wanted.contains(&name)))
                };
                pieces.extend(tag.strings());
                if tag.calls("var") {
                    tag.strings().filter_map(|name| renderer.var(&name, package)).for_each(|value| {
                        strings_in(value, &mut pieces);
                    });
                }
                if names(&["if", "elif"]) {
                    let is_value = |text: &String| (1..40).contains(&text.len()) && !sql::says_rely(text);
                    wording.compared.extend(tag.strings().filter(is_value));
                }
                wording.reads_node |= names(&["model", "config"]);
            }
        }
        let words: BTreeSet<_> = pieces.into_iter().flat_map(words).collect();
        let has = |wanted: &[&str]| wanted.iter().any(|word| words.contains(*word));
        wording.says_rely = has(&["rely"]);
        wording.has_key_ddl =
            has(&["alter", "create", "replace"]) && has(&["primary", "unique", "references", "constraint"]);
        wording
    }
}

fn strings_in(value: &serde_json::Value, found: &mut Vec<String>) {
    match value {
        serde_json::Value::String(text) => found.push(text.clone()),
        serde_json::Value::Array(items) => items.iter().for_each(|item| strings_in(item, found)),
        serde_json::Value::Object(fields) => fields.values().for_each(|item| strings_in(item, found)),
        _ => {}
    }
}

fn words(piece: String) -> Vec<String> {
    let mut piece = piece.to_lowercase();
    // `execute immediate` keeps its statement in a string.
    if piece.contains("immediate") {
        piece = piece.replace(['\'', '"'], " ");
    }
    let words = sql::tokens(&piece).filter(|token| token.kind == sql::Kind::Word);
    words.map(|token| token.text.to_owned()).collect()
}
