//! The macro files that we ship, and which of them a piece of Jinja needs.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::names::PREFIX;
use crate::dbt::jinja::tags::{self, Token};

/// The guard calls this macro only where the project has it, so that only incremental models bring its file.
pub const INCREMENTAL: &str = "rely_fix_incremental_keys";

/// Each file's name and text.
pub const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/macros.rs"));

/// Each macro's name, with its file's index and its own text.
static MACROS: LazyLock<FxHashMap<&str, (usize, &str)>> = LazyLock::new(|| {
    let of_file = |(index, (_, text)): (usize, &(&str, &'static str))| {
        let text = *text;
        tags::blocks(text).into_iter().map(move |block| (block.name, (index, &text[block.span])))
    };
    FILES.iter().enumerate().flat_map(of_file).collect()
});

pub fn definition(name: &str) -> Option<&'static str> {
    MACROS.get(name).map(|found| found.1)
}

/// The macros that a shipped file defines.
pub fn defined_in(file: usize) -> impl Iterator<Item = &'static str> {
    MACROS.iter().filter(move |(_, found)| found.0 == file).map(|(name, _)| *name)
}

/// The names of our macros that a template calls.
pub fn called_in(template: &str) -> impl Iterator<Item = &str> {
    let tokens = tags::tags(template)
        .filter(|tag| tag.keyword() != "macro")
        .flat_map(|tag| tag.tokens().zip(tag.tokens().skip(1)));
    tokens.filter_map(|pair| match pair {
        (Token::Name(name), Token::Symbol('(')) if name.starts_with(PREFIX) => Some(name),
        _ => None,
    })
}

/// The files that define these macros and all that they call, as indexes into [`FILES`].
pub fn files_for<'a>(names: impl IntoIterator<Item = &'a str>) -> BTreeSet<usize> {
    let (mut files, mut pending) = (BTreeSet::new(), Vec::from_iter(names));
    while let Some(name) = pending.pop() {
        if let Some(&(file, _)) = MACROS.get(name)
            && files.insert(file)
        {
            pending.extend(called_in(FILES[file].1));
        }
    }
    files
}

/// Otherwise a call of the helper would bring the override, where the user has one of their own.
#[test]
fn an_override_shares_its_file_with_no_helper() {
    for (file, (name, _)) in FILES.iter().enumerate() {
        let (helpers, overrides): (Vec<_>, Vec<_>) =
            defined_in(file).partition(|name| name.starts_with(PREFIX));
        assert!(helpers.is_empty() || overrides.is_empty(), "{name}");
    }
}
