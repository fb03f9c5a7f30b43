//! One file per output format. Each returns text, and none prints.

pub mod applied;
pub mod json;
pub mod list;
pub mod patch;
pub mod text;

use anstyle::Style;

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

/// Shows control characters as escapes, so that a name cannot start a line or drive the terminal.
pub fn printable(text: &str) -> String {
    text.chars().flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] }).collect()
}

/// Breaks text at spaces into lines that fit 80 columns after an indent.
pub fn wrapped(text: &str, indent: usize) -> Vec<String> {
    let mut lines = vec![String::new()];
    for word in printable(text).split(' ') {
        match lines.last_mut() {
            Some(line) if line.is_empty() => *line += word,
            Some(line) if indent + line.chars().count() + word.chars().count() < 80 => {
                *line += &format!(" {word}")
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}
