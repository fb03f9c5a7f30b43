//! Consecutive entries of one of the manifest's sections, decoded from one window.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::dbt::manifest::cursor::{Cursor, Fault, Field, Walked};
use crate::dbt::manifest::{Json, Macro, Node};
use crate::text::keep;

/// A window seldom holds more sections. The limit bounds the time that wrong guesses can take.
const GUESSES: usize = 4;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Content {
    Nodes,
    Macros,
    #[default]
    Unused,
}

#[derive(Default)]
pub struct Run {
    pub content: Content,
    /// Positions in the file.
    pub start: usize,
    pub end: usize,
    pub ends_section: bool,
    pub nodes: Vec<&'static Node>,
    pub macros: Vec<&'static Macro>,
}

impl Run {
    /// Goes on to `until`, or as far as the window holds whole and valid entries. Fails if that is none.
    pub fn decode(cursor: &mut Cursor, content: Content, until: usize) -> Walked<Self> {
        let start = cursor.position();
        let (mut run, mut fields) = (Self { content, start, end: start, ..Self::default() }, Vec::new());
        while !run.ends_section && run.end < until {
            let (mut next, counts) = (*cursor, (run.nodes.len(), run.macros.len()));
            match run.entry(&mut next, &mut fields).and_then(|()| next.advance()) {
                Ok(more) => (*cursor, run.end, run.ends_section) = (next, next.position(), !more),
                Err(fault) if run.end == start => return Err(fault),
                Err(_) => {
                    run.nodes.truncate(counts.0);
                    run.macros.truncate(counts.1);
                    break;
                }
            }
        }
        Ok(run)
    }

    /// The runs that start where the window has what looks like an entry's id.
    pub fn guess(mut cursor: Cursor) -> Vec<Self> {
        static ID: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?-u)"[a-z_]+\.[^"]*":\s*(?:\[\s*.|\{)"#).expect("the pattern is valid")
        });
        let mut runs = Vec::new();
        for _ in 0..GUESSES {
            let Some(found) = ID.find_at(cursor.text.as_bytes(), cursor.at) else { break };
            let content = match found.as_bytes()[1..].split(|byte| *byte == b'.').next() {
                _ if !found.as_bytes().ends_with(b"{") => Content::Unused,
                Some(b"macro") => Content::Macros,
                Some(b"doc" | b"exposure" | b"metric" | b"semantic_model" | b"unit_test") => Content::Unused,
                _ => Content::Nodes,
            };
            cursor.at = found.start();
            match Self::decode(&mut cursor, content, usize::MAX) {
                Ok(run) => runs.push(run),
                Err(Fault::Short) => break,
                Err(Fault::Invalid(_)) => cursor.at += 1,
            }
        }
        runs
    }

    fn entry<'a>(&mut self, cursor: &mut Cursor<'a>, fields: &mut Vec<Field<'a>>) -> Walked<()> {
        let id = cursor.key()?;
        match self.content {
            Content::Unused => _ = cursor.value()?,
            Content::Macros => {
                cursor.object(fields)?;
                let mut found = Macro { id: Json(keep(id)).short_text(), ..Macro::default() };
                fields.iter_mut().for_each(|field| found.set(field.key, || kept(field, cursor)));
                self.macros.push(Box::leak(Box::new(found)));
            }
            // `disabled` has a list for each id.
            Content::Nodes if cursor.peek()? == b'[' => {
                cursor.list(|cursor| node(id, cursor, fields).map(|node| self.nodes.push(node)))?;
            }
            Content::Nodes => self.nodes.push(node(id, cursor, fields)?),
        }
        Ok(())
    }
}

fn node<'a>(id: &str, cursor: &mut Cursor<'a>, fields: &mut Vec<Field<'a>>) -> Walked<&'static Node> {
    let start = cursor.at;
    cursor.object(fields)?;
    let id = Json(keep(id)).short_text();
    // Generic tests are half of most manifests, and little of their text is ever asked for.
    let is_generic_test = |field: &Field| field.key == "test_metadata" && cursor.text[field.span()].len() > 4;
    let whole = (!fields.iter().any(is_generic_test)).then(|| keep(&cursor.text[start..cursor.at]));
    let mut node = Node::new(id, Json(whole.unwrap_or_default()));
    for field in fields {
        let Range { start: from, end: to } = field.span();
        node.set(field.key, || match whole {
            Some(whole) => Json::new(&whole[from - start..to - start]),
            None => kept(field, cursor),
        });
    }
    Ok(Box::leak(Box::new(node)))
}

fn kept(field: &mut Field, cursor: &Cursor) -> Json {
    let span = field.span();
    Json::new(field.kept.get_or_insert_with(|| keep(&cursor.text[span])))
}
