//! Adds and removes our hooks in YAML by splicing bytes, and has a second parser confirm the result.

mod add;
mod confirm;
mod remove;
mod splice;

use anyhow::{Context, Result, ensure};

pub use splice::Addition;

use crate::dbt::project::yaml::{Kind, Yaml};
use remove::{Hooks, Layout};
use splice::spliced;

const UNCONFIRMED: &str = "a second YAML parser does not confirm the edit";

pub struct Edited {
    pub text: String,
    /// The additions that were left out, by index, because they would spread or cannot be inserted.
    pub refused: Vec<usize>,
}

/// Removes the hooks that start at `removals`, then makes the additions.
pub fn edit(
    original: &'static str,
    is_project_file: bool,
    removals: &[usize],
    additions: &[Addition],
) -> Result<Edited> {
    let (mut text, mut removed) = (original, Vec::new());
    if !removals.is_empty() {
        let pruned;
        (pruned, removed) = without(text, Hooks::At(&removals.iter().copied().collect()))?;
        text = pruned.leak();
    }
    let root = parse(text)?;
    ensure!(!has_empty_key(&root), "it has a key with no name");
    let (splices, refused) = add::splices(text, &root, is_project_file, additions);
    let text = spliced(text, splices);
    if text != original {
        let added = additions.iter().enumerate().filter(|(index, _)| refused.binary_search(index).is_err());
        let added: Vec<_> = added.map(|(_, addition)| addition).collect();
        confirm::only_hooks_changed(original, &text, &removed, &added).context(UNCONFIRMED)?;
    }
    Ok(Edited { text, refused })
}

/// The text as it was before any hook of ours went in.
pub fn without_our_hooks(text: &'static str) -> Result<String> {
    Ok(without(text, Hooks::All)?.0)
}

/// The text without the hooks, and the hooks that were in it.
fn without(text: &'static str, hooks: Hooks) -> Result<(String, Vec<String>)> {
    let root = parse(text)?;
    let attempt = |layout| {
        let (splices, removed) = remove::splices(text, &root, hooks, layout);
        let pruned = spliced(text, splices);
        if !removed.is_empty() {
            confirm::same_but_for_our_hooks(text, &pruned).context(UNCONFIRMED)?;
        }
        Ok((pruned, removed))
    };
    attempt(Layout::Original).or_else(|_: anyhow::Error| attempt(Layout::Present))
}

/// A lone `?` is such a key. It has no place in the text, so an addition could land above it.
fn has_empty_key(yaml: &Yaml) -> bool {
    match &yaml.resolved().kind {
        Kind::Map(pairs, _) => {
            pairs.iter().any(|(key, value)| key.is_null() && key.span.is_empty() || has_empty_key(value))
        }
        Kind::List(items, _) => items.iter().any(has_empty_key),
        _ => false,
    }
}

fn parse(text: &'static str) -> Result<Yaml> {
    Yaml::parse(text, 0..text.len())
}
