//! One file per output format. Each returns text, and none prints.

pub mod applied;
mod checked;
pub mod github;
pub mod gitlab;
pub mod json;
pub mod junit;
pub mod list;
pub mod markdown;
mod markup;
pub mod patch;
pub mod review;
pub mod sarif;
pub mod stat;
pub mod text;

use anstyle::Style;

pub use checked::Checked;

use crate::rules::Finding;

/// The columns of a terminal.
const WIDTH: usize = 80;

/// Whether output carries colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Colour {
    On,
    Off,
}

impl Colour {
    pub fn paint(self, style: Style, text: impl std::fmt::Display) -> String {
        if self == Self::On { format!("{style}{text}{style:#}") } else { text.to_string() }
    }
}

/// Shows control characters as escapes, so that a name cannot start a line, drive the terminal or break XML.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') {
            shown.extend(c.escape_default())
        } else {
            shown.push(c)
        }
    }
    shown
}

/// Breaks text into lines that fit a terminal after an indent. A short command in backticks stays whole.
pub fn wrapped(text: &str, indent: usize) -> Vec<String> {
    let (text, room) = (printable(text), WIDTH.saturating_sub(indent));
    let (mut lines, mut is_quoted) = (vec![String::new()], false);
    let phrases = text.split(|c| {
        is_quoted ^= c == '`';
        c == ' ' && !is_quoted
    });
    for word in phrases.flat_map(|phrase| phrase.split(move |c| c == ' ' && phrase.len() > room)) {
        match lines.last_mut() {
            Some(line) if line.is_empty() => *line += word,
            Some(line) if line.chars().count() + word.chars().count() < room => *line += &format!(" {word}"),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

pub fn paragraphs(texts: &[String]) -> String {
    texts.iter().map(|text| wrapped(text, 0).join("\n") + "\n").collect()
}

fn level(finding: &Finding) -> &'static str {
    if finding.is_error() { "error" } else { "warning" }
}

/// The message, the notes and the help, a line each.
fn details(finding: &Finding) -> String {
    let notes: String = finding.notes.iter().map(|note| format!("note: {}\n", printable(note))).collect();
    format!("{}\n{notes}help: {}", printable(&finding.message), printable(&finding.help))
}
