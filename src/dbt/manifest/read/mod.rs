//! Reads the manifest one window at a time, on all cores, and keeps only the text that can be asked for.
//!
//! Each window is first decoded from a guessed start. Then one pass walks the file from its first byte. It takes
//! a guessed run only where it arrives exactly at its start, so a wrong guess costs time and changes no result.

mod run;
mod source;

use std::collections::VecDeque;
use std::io::{Read, Seek};

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::cursor::{Cursor, Walked};
use super::{Json, Manifest, Metadata};
use crate::text::{keep, without_bom};
use run::{Content, Run};
use source::Source;

/// Small enough to stay in a core's cache.
const WINDOW: usize = 256 << 10;

pub fn manifest(input: impl Read + Seek + Send) -> Result<Manifest> {
    let source = Source::new(input)?;
    let guess = |buffer: &mut Vec<u8>, index| source.window(index * WINDOW, WINDOW, buffer).map(Run::guess);
    let guessed = (0..source.size.div_ceil(WINDOW)).into_par_iter().with_max_len(8).map_init(Vec::new, guess);
    let guessed = guessed.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
    Walk { source, guessed, at: 0 }.manifest()
}

struct Walk<R> {
    source: Source<R>,
    guessed: VecDeque<Run>,
    at: usize,
}

impl<R: Read + Seek> Walk<R> {
    fn manifest(mut self) -> Result<Manifest> {
        let (mut manifest, mut has_nodes) = (Manifest::default(), false);
        let mut more = self.step(|cursor| {
            cursor.at = cursor.text.len() - without_bom(cursor.text).len();
            cursor.open()
        })?;
        while more {
            let key = self.step(|cursor| Ok(cursor.key()?.trim_matches('"').to_owned()))?;
            has_nodes |= key == "nodes" && self.step(|cursor| cursor.peek())? == b'{';
            match &*key {
                "metadata" => {
                    manifest.metadata = Metadata::new(Json(self.step(|cursor| cursor.value().map(keep))?))
                }
                "nodes" | "sources" => manifest.nodes.append(&mut self.section(Content::Nodes)?.nodes),
                "disabled" => manifest.disabled = self.section(Content::Nodes)?.nodes,
                "macros" => manifest.macros = self.section(Content::Macros)?.macros,
                _ => _ = self.section(Content::Unused)?,
            }
            more = self.step(|cursor| cursor.advance())?;
        }
        ensure!(has_nodes, "it has no `nodes`");
        let end = self.at;
        ensure!(self.source.is_blank_from(end)?, "there is more text after byte {end}");
        Ok(manifest)
    }

    fn section(&mut self, content: Content) -> Result<Run> {
        let has_entries = self.step(|cursor| match cursor.peek()? {
            b'{' => cursor.open(),
            first if first == b'n' || content == Content::Unused => cursor.value().map(|_| false),
            _ => cursor.open(),
        })?;
        let mut all = Run { ends_section: !has_entries, ..Run::default() };
        while !all.ends_section {
            let mut run = self.run(content)?;
            all.nodes.append(&mut run.nodes);
            all.macros.append(&mut run.macros);
            (self.at, all.ends_section) = (run.end, run.ends_section);
        }
        Ok(all)
    }

    fn run(&mut self, content: Content) -> Result<Run> {
        while let Some(run) = self.guessed.pop_front_if(|run| run.start <= self.at) {
            if run.start == self.at && (run.content == content || content == Content::Unused) {
                return Ok(run);
            }
        }
        let until = self.guessed.front().map_or(self.source.size, |run| run.start).max(self.at + 1);
        let length = (until - self.at).min(WINDOW);
        self.source.walk(self.at, length, |cursor| Run::decode(cursor, content, until))
    }

    fn step<T>(&mut self, walk: impl Fn(&mut Cursor) -> Walked<T>) -> Result<T> {
        let found;
        (found, self.at) =
            self.source.walk(self.at, 1 << 10, |cursor| Ok((walk(cursor)?, cursor.position())))?;
        Ok(found)
    }
}
