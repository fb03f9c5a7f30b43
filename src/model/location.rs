//! Files that were read, and places in them.

use std::ops::Range;
use std::sync::OnceLock;

use crate::text;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A model or a singular test: one node per file.
    Node,
    /// Its text is not read.
    Seed,
    Snapshots,
    Macros,
    Yaml,
}

#[derive(Debug)]
pub struct File {
    /// Relative to its package, as in the manifest.
    pub name: String,
    /// Relative to the repository root, with `/`.
    pub shown: String,
    pub role: Role,
    pub is_link: bool,
    pub text: &'static str,
    line_starts: OnceLock<Vec<usize>>,
}

impl File {
    pub fn new(name: String, shown: String, role: Role, text: &'static str) -> Self {
        Self { name, shown, role, text, is_link: false, line_starts: OnceLock::new() }
    }

    pub fn at(&'static self, span: Range<usize>) -> Location {
        Location { file: self, span }
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let first = self.text.len() - text::without_bom(self.text).len();
            let ending = if text::newline(self.text) == "\r" { b'\r' } else { b'\n' };
            let ends = memchr::memchr_iter(ending, self.text.as_bytes());
            [first].into_iter().chain(ends.map(|at| at + 1)).collect()
        })
    }
}

#[derive(Clone, Debug)]
pub struct Location {
    pub file: &'static File,
    pub span: Range<usize>,
}

impl Location {
    /// The start of a file that is known only from the manifest.
    pub fn unread(path: String) -> Self {
        Box::leak(Box::new(File::new(path.clone(), path, Role::Yaml, ""))).at(0..0)
    }

    /// Points at the word RELY, if the location holds that word.
    pub fn at_rely(self) -> Self {
        match text::find_word(&self.file.text[self.span.clone()].to_ascii_lowercase(), "rely") {
            Some(at) => self.file.at(self.span.start + at..self.span.start + at + 4),
            None => self,
        }
    }

    /// Counts from 1.
    pub fn line(&self) -> usize {
        self.file.line_starts().partition_point(|&start| start <= self.span.start).max(1)
    }

    /// The text of the first line, and the part of it that the location covers.
    pub fn excerpt(&self) -> (&'static str, Range<usize>) {
        let (starts, line) = (self.file.line_starts(), self.line());
        let start = starts[line - 1];
        let text = self.file.text[start..*starts.get(line).unwrap_or(&self.file.text.len())].trim_end();
        let within = |offset: usize| offset.saturating_sub(start).min(text.len());
        (text, within(self.span.start)..within(self.span.end))
    }

    /// The first character covered on the first line and the one after the last, counted from 1.
    pub fn columns(&self) -> Range<usize> {
        let (text, span) = self.excerpt();
        text[..span.start].chars().count() + 1..text[..span.end].chars().count() + 1
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}:{}", self.file.shown, self.line())
    }
}
