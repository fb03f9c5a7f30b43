//! The selected keys of a loaded project, and how each is protected. Every command starts from this.

pub mod possibly_keyed;

use anyhow::Result;

use crate::coverage::overrides::Override;
use crate::coverage::{self, Judge, Protection};
use crate::dbt::selection::Selection;
use crate::dbt::workspace::Workspace;
use crate::keys::{InertRely, Suppression, UnresolvedRely};
use crate::load::Loaded;
use crate::model::Rule;

/// `has_unique_key` and `may_key_any_table` are about the whole project. The rest is about the selected nodes.
pub struct Analysis {
    pub workspace: Workspace,
    pub selection: Selection,
    /// Ordered by node.
    pub protections: Vec<Protection>,
    pub inert: Vec<InertRely>,
    pub invalid: Vec<InertRely>,
    pub unresolved: Vec<UnresolvedRely>,
    /// Ordered by node and rule.
    pub suppressions: Vec<Suppression>,
    /// The overrides that the project can use.
    pub overrides: Vec<&'static Override>,
    /// Does any node have a primary or unique key?
    pub has_unique_key: bool,
    /// An `on-run-end` hook or a macro that is unresolved, and not ignored, may put a key on any table.
    pub may_key_any_table: bool,
}

impl Analysis {
    pub fn new(Loaded { workspace, mut keys }: Loaded, selection: Selection) -> Result<Self> {
        selection.validate(&workspace)?;

        let has_unique_key = keys.keys.iter().any(|key| !key.is_foreign());
        keys.suppressions.sort_by_key(Suppression::order);
        let may_key_any_table = keys.unresolved.iter().any(|UnresolvedRely { node, .. }| {
            !node.is_relation() && !ignores(&keys.suppressions, &node.id, Rule::UNRESOLVED_RELY)
        });
        keys.keys.retain(|key| selection.includes(&workspace, key.node));
        for list in [&mut keys.inert, &mut keys.invalid, &mut keys.unresolved] {
            list.retain(|found| selection.includes(&workspace, found.node));
        }
        keys.suppressions.retain(|ignored| selection.includes(&workspace, ignored.node));
        let judge = Judge::new(&workspace);
        let (protections, overrides) = (coverage::assess(&judge, keys.keys), judge.overrides);
        Ok(Self {
            workspace,
            selection,
            protections,
            inert: keys.inert,
            invalid: keys.invalid,
            unresolved: keys.unresolved,
            suppressions: keys.suppressions,
            overrides,
            has_unique_key,
            may_key_any_table,
        })
    }

    pub fn ignores(&self, id: &str, rule: Rule) -> bool {
        ignores(&self.suppressions, id, rule)
    }

    /// The protections of each node that has a key.
    pub fn by_node(&self) -> impl Iterator<Item = &[Protection]> {
        self.protections.chunk_by(|a, b| a.key.node == b.key.node)
    }
}

fn ignores(sorted: &[Suppression], id: &str, rule: Rule) -> bool {
    sorted.binary_search_by(|ignored| ignored.order().cmp(&(id, rule))).is_ok()
}
