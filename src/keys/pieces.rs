//! Cuts a template into the pieces of text that it can put out, and says which of them can never be SQL.

use std::borrow::Cow;

use regex::regex;

use super::settings::META_KEY;
use crate::dbt::jinja::tags::{self, Kind, Tag, Token};
use crate::text::is_listed;

pub const COMMENT: &str = "a comment";
pub const NAME: &str = "a name";
pub const MESSAGE: &str = "a message";

/// The functions whose first argument is the name of something.
const LOOKUPS: &str = "var env_var get require meta_get meta_require ref source";

/// A stretch of text between tags, or the inside of a string. It has the length of its source.
pub struct Piece {
    pub start: usize,
    pub text: String,
    /// Why it is no SQL, such as "a comment".
    pub harmless: Option<&'static str>,
    pub is_top_level: bool,
}

/// All the text that a template can put out. A statement ends a piece, since a branch may end a comment.
pub fn pieces(template: &str) -> Vec<Piece> {
    let new = |start, is_top_level| Piece { start, text: String::new(), harmless: None, is_top_level };
    let (mut pieces, mut open, mut at, mut blocks) = (Vec::new(), new(0, true), 0, Vec::new());
    for tag in tags::tags(template) {
        let (source, start) = (&template[tag.span.clone()], tag.span.start);
        open.text += &template[at..start];
        at = tag.span.end;
        match tag.kind {
            Kind::Raw => pieces.extend(nested(&blank_raw(source), start, None)),
            Kind::Comment => {
                pieces.push(Piece { text: source.into(), harmless: Some(COMMENT), ..new(start, false) })
            }
            _ => pieces.append(&mut strings(template, &tag)),
        }
        open.text += if tag.kind == Kind::Comment { " " } else { "?" };
        open.text += &" ".repeat(source.len() - 1);
        if tag.kind == Kind::Statement {
            blocks.resize(tag.depth_after, tag.keyword());
            let is_top_level = blocks.iter().all(|block| matches!(*block, "if" | "for" | "snapshot"));
            pieces
                .push(std::mem::replace(&mut open, Piece { text: "?".into(), ..new(at - 1, is_top_level) }));
        }
    }
    open.text += &template[at..];
    pieces.push(open);
    pieces
}

fn blank_raw(block: &str) -> String {
    regex!(r"\{%[-+]?\s*(end)?raw")
        .replace_all(block, |tag: &regex::Captures| format!("{{%{}", " ".repeat(tag[0].len() - 2)))
        .into()
}

/// A string may be a template itself, as a hook is.
fn nested(text: &str, start: usize, harmless: Option<&'static str>) -> impl Iterator<Item = Piece> + use<> {
    pieces(text).into_iter().map(move |piece| Piece {
        start: start + piece.start,
        harmless: harmless.or(piece.harmless),
        is_top_level: false,
        ..piece
    })
}

fn strings(template: &str, tag: &Tag) -> Vec<Piece> {
    use Token::{Name, String, Symbol};
    let tokens: Vec<_> = tag.tokens().collect();
    // For each open bracket, why the strings in it are harmless.
    let (mut found, mut brackets) = (Vec::new(), Vec::new());
    let is_test = tag.keyword() != "for";
    for (at, token) in tokens.iter().enumerate() {
        let (before, after, around) = (&tokens[..at], &tokens[at + 1..], brackets.last().copied().flatten());
        match (before, token) {
            ([.., Name("log" | "print")] | [.., Name("exceptions"), Symbol('.'), Name(_)], Symbol('(')) => {
                brackets.push(Some(MESSAGE))
            }
            ([.., Name("in")], Symbol('(' | '[')) if is_test => brackets.push(Some("a comparison")),
            ([.., Symbol('.' | '|'), Name("format")], Symbol('(')) => brackets.push(around),
            ([.., Name(_)], Symbol('(')) => brackets.push(None),
            ([.., Name(key) | String(key), Symbol('=' | ':')], Symbol('{')) if key.contains(META_KEY) => {
                brackets.push(Some("a setting of dbt-rely-fix"))
            }
            (_, Symbol('(' | '[' | '{')) => brackets.push(around),
            (_, Symbol(')' | ']' | '}')) => _ = brackets.pop(),
            (_, String(literal)) => {
                let is_alone = matches!(after, [Symbol(')' | ']' | ',' | ':'), ..]);
                let harmless = match (before, after) {
                    ([.., Symbol('=' | '!'), Symbol('=')], _)
                    | (
                        _,
                        [Symbol('=' | '!'), Symbol('='), ..]
                        | [Name("in"), ..]
                        | [Name("not"), Name("in"), ..],
                    ) => Some("a comparison"),
                    ([.., Name(function), Symbol('(')], _) if is_alone && is_listed(function, LOOKUPS) => {
                        Some(NAME)
                    }
                    ([.., Name("description"), Symbol('=')], _) => Some("a description"),
                    _ => around,
                };
                let inside = literal.get(1..literal.len() - 1).unwrap_or_default();
                let start = template.substr_range(inside).unwrap_or_default().start;
                found.extend(nested(&unescaped(inside), start, harmless));
            }
            _ => {}
        }
    }
    found
}

/// Keeps the length, so that a position in the result is one in the file.
fn unescaped(string: &str) -> Cow<'_, str> {
    regex!(r#"\\[nrt'"\\]"#).replace_all(string, |escape: &regex::Captures| match &escape[0][1..] {
        "n" | "r" => " \n".to_owned(),
        "t" => "  ".to_owned(),
        other => format!(" {other}"),
    })
}
