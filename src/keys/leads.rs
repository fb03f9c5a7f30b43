//! A cheap test that rules most text out, before any is rendered.

use rustc_hash::FxHashSet;

use super::reach::spells_key;
use super::words::has_word;

/// The names of the macros, variables and fields through which code may get a key or a RELY.
pub struct Leads {
    pub names: FxHashSet<&'static str>,
    /// A project file holds one of them, or a key or a RELY of its own.
    pub is_in_project_file: bool,
}

impl Leads {
    /// It also works on code that is still a JSON string.
    pub fn are_in(&self, code: &str) -> bool {
        has_word(code) || spells_key(code) || self.names.iter().any(|name| code.contains(name))
    }
}
