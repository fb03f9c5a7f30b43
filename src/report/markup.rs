//! The parts of a Markdown report. Users' text stays text in them, and they keep to a size.

use std::sync::LazyLock;

use minijinja::{Environment, Value};
use regex::{Captures, Regex};
use serde::Serialize;

use crate::text::printable;

/// In bytes, for the parts that grow with a project. A GitHub comment holds 65,536 characters.
pub const ROOM: usize = 60_000;

/// The items that fit, and how many did not.
#[derive(Default, Serialize)]
pub struct Fitted {
    pub text: String,
    pub left_out: usize,
}

/// Takes each item that fits what is left of `room`.
pub fn fit(items: impl IntoIterator<Item = String>, room: usize) -> Fitted {
    let mut fitted = Fitted::default();
    for item in items {
        if fitted.text.len() + item.len() <= room { fitted.text += &item } else { fitted.left_out += 1 }
    }
    fitted
}

pub fn render(template: &'static str, values: Value) -> String {
    let mut templates = Environment::new();
    templates.add_filter("counted", |number: usize, noun: &str| crate::text::count(number, noun));
    let text = templates.render_str(template, values).expect("the template takes any text");
    // The blank line ends an HTML block, so that more Markdown can be appended.
    format!("{}\n\n", text.trim_end())
}

/// Inline code, in which GitHub also leaves `@name` and `#1` alone.
pub fn code(text: &str) -> String {
    let text = printable(text);
    if !text.is_empty() && !text.contains(['`', '|']) {
        return format!("`{text}`");
    }
    // A code span would end at the backtick, and a table cell at the pipe.
    let inert =
        |c: char| if c.is_ascii_punctuation() { format!("&#{};", u32::from(c)) } else { c.to_string() };
    format!("<code>{}</code>", text.chars().map(inert).collect::<String>())
}

/// A message. What it quotes in backticks becomes code, and so does each word that could be markup.
pub fn prose(text: &str) -> String {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        let quoted = r"`(?<quoted>[^`]+)`(?<end>[),.:;]*)";
        // An underscore is no emphasis between letters.
        let plain = r"(?<plain>\(?(?:[\pL\pN]+(?:_+[\pL\pN]+)*|['-])+[),.:;]*)";
        Regex::new(&format!("(?:{quoted}|{plain}|(?<other>[^ ]+))(?<gap> |$)")).expect("the pattern is valid")
    });
    let piece = |found: &Captures| {
        let markup = match (found.name("quoted"), found.name("plain")) {
            (Some(quoted), _) => code(quoted.as_str()) + &found["end"],
            (_, Some(plain)) => plain.as_str().to_owned(),
            _ => code(&found["other"]),
        };
        markup + &found["gap"]
    };
    PIECE.replace_all(&printable(text), piece).into_owned()
}

/// A block that no line of `text` can close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}{fence}\n")
}
