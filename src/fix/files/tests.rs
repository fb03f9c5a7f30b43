//! A test for each key that lacks one, and for no key that is gone.

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Files;
use crate::analysis::Analysis;
use crate::analysis::possibly_keyed::PossiblyKeyed;
use crate::coverage::Protection;
use crate::dbt::manifest::Node;
use crate::fix::plan::Plan;
use crate::generated::test;
use crate::model::{File, Rule};

pub fn plan(analysis: &Analysis, mut files: Files, plan: &mut Plan) -> Result<()> {
    let wanted = analysis.protections.par_iter().filter_map(|protection| {
        let (key, name) = (&protection.key, test::file_name(&protection.key));
        let is_needed = files.present.contains_key(&*name) || !protection.will_be_covered();
        (is_needed && is_allowed(analysis, protection))
            .then(|| (name, test::body(&analysis.workspace, key, files.root), key))
    });
    for (name, body, key) in wanted.collect::<Vec<_>>() {
        if let Some(change) = files.write(&name, &body)? {
            plan.changes.push(change);
            plan.tested.push(key.identity());
        }
    }
    for file in obsolete(analysis, &files) {
        plan.changes.push(files.delete(file)?);
    }
    Ok(())
}

fn is_allowed(analysis: &Analysis, Protection { key, .. }: &Protection) -> bool {
    let rule = if key.is_foreign() { Rule::UNTESTED_FOREIGN_KEY } else { Rule::UNTESTED_KEY };
    !analysis.ignores(&key.node.id, rule) && test::obstacle(&analysis.workspace, key).is_none()
}

/// A test stays while its key is out of sight: not selected, unresolved, or disabled under this target.
fn obsolete(analysis: &Analysis, files: &Files) -> Vec<&'static File> {
    if files.present.is_empty() {
        return Vec::new();
    }
    let Analysis { workspace, selection, .. } = analysis;
    let (manifest, possibly_keyed) = (workspace.manifest, PossiblyKeyed::new(analysis));
    let reference = |node: &Node| test::reference(node, &files.root.name);
    let relations = manifest.nodes.iter().filter(|node| node.is_relation() && node.is_enabled());
    let enabled: FxHashMap<_, _> = relations.map(|node| (reference(node), node)).collect();
    let disabled: FxHashSet<_> = (manifest.all_nodes())
        .filter(|node| node.is_relation())
        .map(reference)
        .filter(|table| !enabled.contains_key(table))
        .collect();
    let is_obsolete = |file: &&File| {
        let tables = test::references_in(file.text);
        let is_in_sight = match tables.first().and_then(|table| enabled.get(table)) {
            Some(node) => selection.includes(workspace, node) && !possibly_keyed.may_have_more(node),
            None => selection.is_everything(),
        };
        is_in_sight && !tables.iter().any(|table| disabled.contains(table))
    };
    files.present.values().copied().filter(is_obsolete).collect()
}
