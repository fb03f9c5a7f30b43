//! Every RELY key that any supported adapter version, materialization mode or target can send.

mod found;
mod from_code;
mod from_constraints;
mod from_disabled;
mod from_hooks;
mod from_macros;
mod leads;
mod log;
mod other_targets;
mod pieces;
mod reach;
mod reach_cache;
mod scanner;
pub mod settings;
mod unexplained;
pub mod values;
mod variants;
mod words;
mod yaml_values;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use found::{InertRely, Keys, Suppression, UnresolvedRely};
pub use leads::Leads;
pub use reach_cache::ReachCache;
pub use variants::scripts_sent;
pub use words::may_be_option;

use crate::dbt::manifest::Node;
use crate::dbt::workspace::Workspace;
use crate::verbose::{self, verbose};
use from_macros::RelyMacros;
use scanner::Scanner;

pub fn find(workspace: &Workspace) -> Result<Keys> {
    let cache = ReachCache::new(workspace.renderer);
    find_with(workspace, &cache, &Leads::find(workspace, &cache))
}

/// For a caller that needs the cache and the leads itself.
pub fn find_with(workspace: &Workspace, cache: &ReachCache, leads: &Leads) -> Result<Keys> {
    let macros = &RelyMacros::new(workspace, cache, leads);
    let scanner = Scanner { workspace, cache, leads };
    let add_node = |mut found: Keys, &node: &&'static Node| {
        if !node.is_generic_test() && node.is_enabled() {
            if node.has_rely_letters() || workspace.entry(node).is_some() {
                scanner.find_in_constraints(node, &mut found);
                settings::read(workspace, node, &mut found)?;
            }
            scanner.find_in_hooks(node, &mut found);
            scanner.find_in_code(node, macros, &mut found);
        }
        Ok(found)
    };
    // The models are all the work and stand together, so threads take them in small batches.
    let parts = workspace.manifest.nodes.par_iter().with_max_len(256).try_fold(Keys::default, add_node);
    let mut all = Keys::default();
    for part in parts.collect::<Vec<Result<Keys>>>() {
        all.append(part?);
    }
    for &node in workspace.manifest.disabled.iter().filter(|node| !node.is_generic_test()) {
        scanner.find_in_disabled(node, macros, &mut all);
    }
    macros.find(&mut all)?;
    unexplained::find(workspace, &mut all);
    settings::read_of_packages(workspace, &mut all)?;
    if verbose::is_on() {
        log::print(workspace, &all);
    }
    let mut seen = FxHashSet::default();
    all.keys.retain(|key| seen.insert(key.identity()));
    all.keys.sort_by_key(|key| key.node.id.0);
    for key in &all.keys {
        verbose!("{}: found the RELY {key} of {}", key.location, key.node.id);
    }
    for no_key in all.inert.iter().chain(&all.invalid).chain(&all.unresolved) {
        verbose!("{}: {}", no_key.location, no_key.reason);
    }
    Ok(all)
}

#[cfg(test)]
mod tests;
