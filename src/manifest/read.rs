//! Walks the manifest's outer objects, so that its nodes can be decoded on all cores.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use regex::Regex;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::json::{Json, Text};
use super::{Macro, Manifest, Node};

/// How much text one task decodes.
const STRIDE: usize = 1 << 19;

pub fn manifest(text: &'static str) -> Result<Manifest> {
    sections(text).or_else(|error| with_finite_numbers(text).map_or(Err(error), sections))
}

/// dbt writes YAML's `.inf` and `.nan` as Python does, which is not JSON. No verdict depends on their value.
fn with_finite_numbers(text: &str) -> Option<&'static str> {
    let pattern = Regex::new(r#"("(?:[^"\\]|\\.)*")|Infinity|NaN"#).expect("the pattern is valid");
    let finite = |found: &regex::Captures| found.get(1).map_or("0", |string| string.as_str()).to_owned();
    (text.contains("Infinity") || text.contains("NaN"))
        .then(|| &*pattern.replace_all(text, finite).into_owned().leak())
}

fn sections(text: &'static str) -> Result<Manifest> {
    let mut manifest = Manifest::default();
    let mut cursor = Cursor { text, at: 0 };
    let mut has_nodes = false;
    let mut more = cursor.open()?;
    while more {
        match cursor.key()?.0 {
            "metadata" => manifest.metadata = cursor.value()?,
            "nodes" => {
                has_nodes = true;
                manifest.nodes.append(&mut cursor.nodes()?);
            }
            "sources" => manifest.nodes.append(&mut cursor.nodes()?),
            "macros" => manifest.macros = cursor.macros()?,
            "disabled" => manifest.disabled = cursor.nodes()?,
            _ => _ = cursor.value::<IgnoredAny>()?,
        }
        more = cursor.advance()?;
    }
    if !has_nodes {
        bail!("it has no `nodes`");
    }
    if cursor.peek().is_some() {
        bail!("there is more text after byte {}", cursor.at);
    }
    Ok(manifest)
}

#[derive(Clone, Copy)]
struct Cursor {
    text: &'static str,
    at: usize,
}

/// Consecutive nodes, the cursor after them, and whether their object goes on.
type Run = (Vec<Node>, Cursor, bool);

impl Cursor {
    fn peek(&mut self) -> Option<u8> {
        let rest = self.text.as_bytes()[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest.first().copied()
    }

    fn take(&mut self, expected: &[u8]) -> Result<u8> {
        let byte = self.peek().context("it ends too early")?;
        if !expected.contains(&byte) {
            bail!("expected `{}` at byte {}", expected[0] as char, self.at);
        }
        self.at += 1;
        Ok(byte)
    }

    fn value<T: Deserialize<'static>>(&mut self) -> Result<T> {
        let mut values = serde_json::Deserializer::from_str(&self.text[self.at..]).into_iter();
        let value = match values.next() {
            Some(Ok(value)) => value,
            Some(Err(error)) if !error.is_eof() => bail!("{error} of the value at byte {}", self.at),
            _ => bail!("it ends too early"),
        };
        self.at += values.byte_offset();
        Ok(value)
    }

    /// Enters an object. Returns whether it has a first field.
    fn open(&mut self) -> Result<bool> {
        if self.peek() == Some(b'n') {
            return self.value().map(|()| false);
        }
        self.take(b"{")?;
        if self.peek() == Some(b'}') { self.advance() } else { Ok(true) }
    }

    /// Moves past a field. Returns whether another follows.
    fn advance(&mut self) -> Result<bool> {
        let more = self.take(b",}")? == b',';
        self.peek();
        Ok(more)
    }

    fn key(&mut self) -> Result<Text> {
        let key = self.value()?;
        self.take(b":")?;
        self.peek();
        Ok(key)
    }

    fn node(&mut self, id: Text) -> Result<Node> {
        let start = self.at;
        let mut node: Node = self.value()?;
        (node.id, node.json) = (id, Json(&self.text[start..self.at]));
        Ok(node)
    }

    fn macros(&mut self) -> Result<Vec<Macro>> {
        let mut macros = Vec::new();
        let mut more = self.open()?;
        while more {
            let id = self.key()?;
            macros.push(Macro { id, ..self.value()? });
            more = self.advance()?;
        }
        Ok(macros)
    }

    fn run(mut self, until: usize) -> Result<Run> {
        let mut nodes = Vec::new();
        let mut more = true;
        while more && self.at < until {
            let id = self.key()?;
            // `disabled` has a list for each id.
            if self.peek() == Some(b'[') {
                while self.take(b",[]")? != b']' {
                    if self.peek() != Some(b']') {
                        nodes.push(self.node(id)?);
                    }
                }
            } else {
                nodes.push(self.node(id)?);
            }
            more = self.advance()?;
        }
        Ok((nodes, self, more))
    }

    /// Decodes runs of nodes in parallel from guessed starts. A run is used only if the one before
    /// it ended exactly there, so a wrong guess costs time and never changes the result.
    fn nodes(&mut self) -> Result<Vec<Node>> {
        let mut more = self.open()?;
        let mut bounds = vec![self.at];
        while let Some(guess) = self.guess_start(bounds[bounds.len() - 1] + STRIDE) {
            bounds.push(guess);
        }
        bounds.push(usize::MAX);
        let runs: Vec<_> =
            bounds.par_windows(2).map(|run| Cursor { at: run[0], ..*self }.run(run[1])).collect();
        let mut nodes = Vec::with_capacity(runs.iter().flatten().map(|run| run.0.len()).sum());
        for (bounds, guessed) in bounds.windows(2).zip(runs) {
            if more {
                let mut run = if self.at == bounds[0] { guessed? } else { self.run(bounds[1])? };
                nodes.append(&mut run.0);
                (*self, more) = (run.1, run.2);
            }
        }
        Ok(nodes)
    }

    fn guess_start(&self, from: usize) -> Option<usize> {
        static NODE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#""(?:model|test|seed|snapshot)\.[^"]*": ?\[?\{"#).expect("the pattern is valid")
        });
        let window = self
            .text
            .get(self.text.ceil_char_boundary(from)..self.text.floor_char_boundary(from + STRIDE))?;
        if window.is_empty() {
            return None;
        }
        NODE.find(window).map(|found| self.text.ceil_char_boundary(from) + found.start())
    }
}
