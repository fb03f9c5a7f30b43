//! Adds and removes our hooks in YAML by splicing bytes, and has a second parser confirm the result.

mod add;
mod confirm;
mod remove;
mod splice;

use anyhow::{Context, Result};

pub use splice::Addition;

use crate::dbt::project::yaml::Yaml;
use splice::spliced;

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
