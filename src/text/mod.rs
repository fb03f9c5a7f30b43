//! Small text operations that every stage needs.

mod read;

use std::borrow::Cow;

use regex::regex;
use sha2::{Digest, Sha256};

pub use read::read;

pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// The text as dbt would hold it from any checkout: LF endings, no BOM, no outer whitespace.
pub fn normalized(text: &str) -> Cow<'_, str> {
    let text =
        text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{1c}'..='\u{1f}'));
    if text.contains('\r') {
        Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n"))
    } else {
        Cow::Borrowed(text)
    }
}

/// The line ending that the text uses.
pub fn newline(text: &str) -> &'static str {
    match text.find(['\r', '\n']).map(|at| &text[at..]) {
        Some(rest) if rest.starts_with("\r\n") => "\r\n",
        Some(rest) if !rest.contains('\n') => "\r",
        _ => "\n",
    }
}

/// Databricks compares table and column names without regard to case.
pub fn same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || (!a.is_ascii() && a.to_lowercase() == b.to_lowercase())
}

/// Is each of `names` among `within`?
pub fn all_within(names: &[String], within: &[String]) -> bool {
    names.iter().all(|name| within.iter().any(|other| same_name(name, other)))
}

pub fn same_names(a: &[String], b: &[String]) -> bool {
    all_within(a, b) && all_within(b, a)
}

/// Is `word` in a list that is separated by spaces?
pub fn is_listed(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Where `word` stands on its own.
pub fn find_word(text: &str, word: &str) -> Option<usize> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut places = text.match_indices(word).map(|(at, _)| at);
    places.find(|&at| !text[..at].ends_with(is_word) && !text[at + word.len()..].starts_with(is_word))
}

/// A cheap test that rules most text out: does the text hold these four letters, in any case?
pub fn has_rely_letters(text: &str) -> bool {
    regex!("(?i-u)rely").is_match(text)
}

pub fn sha256(text: &str) -> String {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)] as char;
    Sha256::digest(text).iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

/// `1 key`, `2 keys`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a, b and 3 more`.
pub fn first_few(names: &[String], most: usize) -> String {
    match names.len().saturating_sub(most) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names[..most].join(", ")),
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
