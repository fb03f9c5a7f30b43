//! Text for a terminal: colour, escapes and wrapping.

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

/// Shows control characters as escapes, so that a name cannot start a line, drive the terminal or break XML.
pub fn printable(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.to_owned();
    }
    let mut shown = String::new();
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
            Some(line) if line.chars().count() + word.chars().count() < room => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

pub fn paragraphs(texts: &[String]) -> String {
    texts.iter().map(|text| paragraph(text, 0)).collect()
}

/// Wrapped and indented text.
pub fn paragraph(text: &str, indent: usize) -> String {
    wrapped(text, indent).iter().map(|line| format!("{:indent$}{line}\n", "")).collect()
}

/// A paragraph after a coloured label, such as `error:`.
pub fn labelled(label: &str, style: Style, text: &str, colour: Colour) -> String {
    let body = paragraph(&format!("{label} {text}"), 2);
    colour.paint(style, label) + &body.trim_start()[label.len()..]
}
