//! Adds and removes our hooks in YAML by splicing bytes, and has a second parser confirm the result.

mod add;
mod confirm;
mod remove;

use std::ops::Range;

use anyhow::{Context, Result};

use crate::dbt::project::yaml::{Kind, Quoting, Yaml};
use crate::generated::Hook;
use crate::text::without_bom;

/// A hook for the map at `path`. A step into a list names the item's `name`.
#[derive(Clone)]
pub struct Addition {
    pub path: Vec<String>,
    pub hook: Hook,
}

pub struct Edited {
    pub text: String,
    /// The additions that were left out, by index, because they would spread or cannot be inserted.
    pub refused: Vec<usize>,
}

type Splice = (Range<usize>, String);

/// Removes the hooks that start at `removals`, then makes the additions.
pub fn edit(
    original: &'static str,
    is_project_file: bool,
    removals: &[usize],
    additions: &[Addition],
) -> Result<Edited> {
    let parse = |text: &'static str| Yaml::parse(text, 0..text.len());
    let (mut text, mut removed) = (original, Vec::new());
    if !removals.is_empty() {
        let splices;
        (splices, removed) = remove::splices(text, &parse(text)?, removals);
        text = spliced(text, splices).leak();
    }
    let (splices, refused) = add::splices(text, &parse(text)?, is_project_file, additions);
    let text = spliced(text, splices);
    if text != original {
        let added = additions.iter().enumerate().filter(|(index, _)| refused.binary_search(index).is_err());
        let added: Vec<_> = added.map(|(_, addition)| addition).collect();
        confirm::only_hooks_changed(original, &text, &removed, &added)
            .context("a second YAML parser does not confirm the edit")?;
    }
    Ok(Edited { text, refused })
}

/// Splices at one place keep their order.
fn spliced(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|(range, _)| range.start);
    let (mut result, mut at) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in splices {
        result += &text[at..range.start.max(at)];
        result += &replacement;
        at = range.end.max(at);
    }
    result + &text[at..]
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind(['\n', '\r']).map_or(text.len() - without_bom(text).len(), |end| end + 1)
}

fn line_end(text: &str, at: usize) -> usize {
    text[at..].find(['\n', '\r']).map_or(text.len(), |end| at + end)
}

/// The dash of the block list item that starts at `item`.
fn dash_before(text: &str, item: usize) -> usize {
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

fn ends_in_block_scalar(yaml: &Yaml) -> bool {
    match &yaml.resolved().kind {
        Kind::Scalar(_, quoting) => *quoting == Quoting::Block,
        Kind::List(items, _) => items.last().is_some_and(ends_in_block_scalar),
        Kind::Map(pairs, _) => pairs.last().is_some_and(|pair| ends_in_block_scalar(&pair.1)),
        Kind::Shared(_) => false,
    }
}
