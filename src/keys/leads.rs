//! A cheap test that rules most text out, before any is rendered.

use rustc_hash::FxHashSet;

use super::reach::spells_key;
use super::words::has_word;
use crate::dbt::manifest::Node;
use crate::memo::Memo;

/// The names of the macros, variables and fields through which code may get a key or a RELY.
pub struct Leads {
    pub names: FxHashSet<&'static str>,
    /// A project file holds one of them, or a key or a RELY of its own.
    pub is_in_project_file: bool,
    /// By the address of the code, since a disabled node may have the id of another.
    of_nodes: Memo<usize, bool>,
}

impl Leads {
    pub fn new(names: FxHashSet<&'static str>) -> Self {
        Self { names, is_in_project_file: false, of_nodes: Memo::default() }
    }

    pub fn are_in_code_of(&self, node: &Node) -> bool {
        self.of_nodes.get(node.raw_code.0.as_ptr().addr(), || self.are_in(node.raw_code.0))
    }

    /// It also works on code that is still a JSON string.
    pub fn are_in(&self, code: &str) -> bool {
        has_word(code) || spells_key(code) || self.names.iter().any(|name| code.contains(name))
    }
}
