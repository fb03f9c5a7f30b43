//! The nodes that may have a key which does not show, and so keep their hooks and tests.

use rustc_hash::FxHashSet;

use super::Analysis;
use crate::dbt::manifest::Node;
use crate::model::Rule;

pub struct PossiblyKeyed {
    keyed: FxHashSet<&'static str>,
    unresolved: FxHashSet<&'static str>,
    /// Those whose `unresolved-rely` is not ignored: the keys that show need not be all.
    unexplained: FxHashSet<&'static str>,
    is_any: bool,
}

impl PossiblyKeyed {
    pub fn new(analysis: &Analysis) -> Self {
        let keys = analysis.protections.iter().map(|found| &found.key);
        let unresolved = analysis.unresolved.iter().chain(&analysis.invalid).map(|found| found.node.id.0);
        Self {
            keyed: keys.filter(|key| !key.is_foreign()).map(|key| key.node.id.0).collect(),
            unresolved: unresolved.clone().collect(),
            unexplained: unresolved.filter(|id| !analysis.ignores(id, Rule::UNRESOLVED_RELY)).collect(),
            is_any: analysis.may_key_any_table,
        }
    }

    pub fn may_have_more(&self, node: &Node) -> bool {
        self.includes(node) || self.unexplained.contains(node.id.0)
    }

    /// Does it show no unique key, and may still have one?
    pub fn includes(&self, node: &Node) -> bool {
        (self.is_any || self.unresolved.contains(node.id.0)) && !self.keyed.contains(node.id.0)
    }
}
