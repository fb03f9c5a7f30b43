//! The nodes that show no unique key but may still have one, and so keep their hooks and tests.

use rustc_hash::FxHashSet;

use crate::analysis::Analysis;
use crate::dbt::manifest::Node;

pub struct PossiblyKeyed {
    keyed: FxHashSet<&'static str>,
    unresolved: FxHashSet<&'static str>,
    is_any: bool,
}

impl PossiblyKeyed {
    pub fn new(analysis: &Analysis) -> Self {
        let keys = analysis.protections.iter().map(|found| &found.key);
        Self {
            keyed: keys.filter(|key| !key.is_foreign()).map(|key| key.node.id.0).collect(),
            unresolved: analysis.unresolved.iter().map(|found| found.node.id.0).collect(),
            is_any: analysis.may_key_any_table,
        }
    }

    pub fn includes(&self, node: &Node) -> bool {
        (self.is_any || self.unresolved.contains(node.id.0)) && !self.keyed.contains(node.id.0)
    }
}
