//! Every RELY key that any supported adapter version, materialization mode or target can send.

mod found;
mod from_code;
mod from_constraints;
mod from_hooks;
mod from_macros;
mod hints;
pub mod hook_data;
mod python;
mod scanner;
pub mod settings;
mod variants;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use found::{InertRely, Keys, Suppression, UnresolvedRely};
pub use hints::HintCache;
pub use variants::scripts_sent;

use crate::dbt::manifest::Node;
use crate::dbt::workspace::Workspace;
use crate::text;
use crate::verbose::verbose;
use from_macros::RelyMacros;
use scanner::Scanner;

pub fn find(workspace: &Workspace, hint_cache: &HintCache) -> Result<Keys> {
    let scanner = Scanner { workspace, hint_cache };
    let macros = RelyMacros::new(workspace, hint_cache);
    let of_node = |&node: &&'static Node| {
        let mut found = Keys::default();
        if !node.is_test() && node.is_enabled() {
            if text::has_rely_letters(node.json.0) || workspace.entry(node).is_some() {
                from_constraints::find(workspace, node, &mut found);
                settings::read(workspace, node, &mut found)?;
            }
            scanner.find_in_hooks(node, &mut found);
            scanner.find_in_code(node, &macros, &mut found);
        }
        Ok(found)
    };
    // The models are all the work and stand together, so threads take them in small batches.
    let parts = workspace.manifest.nodes.par_iter().with_max_len(256).map(of_node);
    let parts: Vec<Result<Keys>> = parts.filter(|found| !found.as_ref().is_ok_and(Keys::is_empty)).collect();
    let mut all = Keys::default();
    for part in parts {
        let mut part = part?;
        all.keys.append(&mut part.keys);
        all.inert.append(&mut part.inert);
        all.unresolved.append(&mut part.unresolved);
        all.suppressions.append(&mut part.suppressions);
    }
    macros.find(&mut all)?;
    let mut seen = FxHashSet::default();
    all.keys.retain(|key| seen.insert(key.identity()));
    all.keys.sort_by_key(|key| key.node.id.0);
    for key in &all.keys {
        verbose!("{}: found the RELY {key} of {}", key.location, key.node.id);
    }
    for no_key in all.inert.iter().chain(&all.unresolved) {
        verbose!("{}: {}", no_key.location, no_key.reason);
    }
    Ok(all)
}

#[cfg(test)]
mod tests;
