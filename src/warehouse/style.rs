//! What the two text reports share.

use anstyle::{AnsiColor, Style};

use crate::report::{Colour, wrapped};

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();

/// Wrapped and indented text.
pub fn paragraph(text: &str, indent: usize) -> String {
    wrapped(text, indent).iter().map(|line| format!("{:indent$}{line}\n", "")).collect()
}

/// A paragraph after a coloured label, such as `error:`.
pub fn labelled(label: &str, style: Style, text: &str, colour: Colour) -> String {
    let body = paragraph(&format!("{label} {text}"), 2);
    colour.paint(style, label) + &body.trim_start()[label.len()..]
}
