//! Text for a terminal: colour, escapes and wrapping.

use crate::text::printable;
use anstyle::{AnsiColor, Style};

/// The columns of a terminal.
pub const WIDTH: usize = 80;

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();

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
            Some(line) if line.chars().count() + word.chars().count() < room => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

pub fn paragraphs(texts: &[String]) -> String {
    texts.iter().flat_map(|text| wrapped(text, 0)).map(|line| line + "\n").collect()
}

/// Like git, keeps the end of a path that is too long.
pub fn tail(path: &str, width: usize) -> String {
    match path.chars().count().saturating_sub(width) {
        0 => path.to_owned(),
        excess => "...".chars().chain(path.chars().skip(excess + 3)).collect(),
    }
}

/// The first lines of wrapped text. If there are more, dots take the place of the last word.
pub fn clipped(mut lines: Vec<String>, most: usize) -> Vec<String> {
    if lines.len() > most {
        lines.truncate(most);
        if let Some(last) = lines.last_mut() {
            last.truncate(last.rfind(' ').map_or(last.len(), |at| at + 1));
            last.push_str("...");
        }
    }
    lines
}
