//! Byte edits to YAML text, and the positions that they are placed by.

use std::ops::Range;

use crate::dbt::project::yaml::{Kind, Quoting, Yaml};
use crate::generated::Hook;
use crate::text::without_bom;

/// A hook for the map at `path`. A step into a list names the item's `name`.
#[derive(Clone)]
pub struct Addition {
    pub path: Vec<String>,
    pub hook: Hook,
}

/// The bytes to replace, and their new text.
pub type Splice = (Range<usize>, String);

/// Splices at one place keep their order.
pub fn spliced(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|(range, _)| range.start);
    let (mut result, mut at) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in splices {
        result += &text[at..range.start.max(at)];
        result += &replacement;
        at = range.end.max(at);
    }
    result + &text[at..]
}

pub fn is_hook_key(key: &str) -> bool {
    matches!(key.trim_start_matches(['+', ' ']), "pre-hook" | "pre_hook" | "post-hook" | "post_hook")
}

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind(['\n', '\r']).map_or(text.len() - without_bom(text).len(), |end| end + 1)
}

pub fn line_end(text: &str, at: usize) -> usize {
    text[at..].find(['\n', '\r']).map_or(text.len(), |end| at + end)
}

/// The dash of the block list item that starts at `item`.
pub fn dash_before(text: &str, item: usize) -> usize {
    let mut end = item;
    loop {
        let start = line_start(text, end);
        let line = text[start..end].trim_start();
        if line.starts_with('-') || end == 0 || start == 0 || !text[..start].ends_with(['\n', '\r']) {
            return end - line.len();
        }
        end = start - 1;
    }
}

pub fn ends_in_block_scalar(yaml: &Yaml) -> bool {
    match &yaml.resolved().kind {
        Kind::Scalar(_, quoting) => *quoting == Quoting::Block,
        Kind::List(items, _) => items.last().is_some_and(ends_in_block_scalar),
        Kind::Map(pairs, _) => pairs.last().is_some_and(|pair| ends_in_block_scalar(&pair.1)),
        Kind::Shared(_) => false,
    }
}
