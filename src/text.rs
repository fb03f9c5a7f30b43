//! Small text operations that every stage needs.

use std::borrow::Cow;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail};
use regex::Regex;
use sha2::{Digest, Sha256};

/// Reads a UTF-8 file, and keeps its text until the process ends.
pub fn read(path: &Path, size_limit: u64) -> Result<&'static str> {
    let unreadable = || format!("cannot read {}", path.display());
    let file = fs::File::open(path).with_context(unreadable)?;
    let size = file.metadata().with_context(unreadable)?.len();
    let mut bytes = Vec::new();
    if size <= size_limit {
        bytes.reserve_exact(size as usize + 1);
        file.take(size_limit + 1).read_to_end(&mut bytes).with_context(unreadable)?;
    }
    if size.max(bytes.len() as u64) > size_limit {
        bail!("{} is over the size limit of {} MiB", path.display(), size_limit >> 20);
    }
    let text = String::from_utf8(bytes).map_err(|_| {
        anyhow!("{} is not UTF-8 text\nSave it as UTF-8, which dbt needs too.", path.display())
    })?;
    Ok(text.leak())
}

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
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

/// A quick first look: does the text hold these four letters, in any case?
pub fn has_rely_letters(text: &str) -> bool {
    static RELY: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?i-u)rely").expect("the pattern is valid"));
    RELY.is_match(text)
}

pub fn sha256(text: &str) -> String {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)] as char;
    Sha256::digest(text).iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

/// `1 key`, `2 keys`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
