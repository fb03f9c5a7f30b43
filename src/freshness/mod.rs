//! Do the files still say what the manifest says? Judged by content, never by time.

mod code;
mod properties;

use anyhow::{Result, bail};
use rustc_hash::FxHashMap;

use crate::coverage::exposing;
use crate::keys::Keys;
use crate::workspace::Workspace;

/// How many changed files the error names.
const SHOWN: usize = 5;

/// Whether what `apply` wrote since the parse counts as a change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OwnOutput {
    Counts,
    Ignored,
}

/// A file, and what happened to it.
type Change = (String, String);

/// Models, singular tests and macros: the manifest holds their whole text.
pub fn check_code(workspace: &Workspace, own_output: OwnOutput) -> Result<()> {
    refuse(
        workspace
            .project
            .map(|project| code::changes(workspace.manifest, project, own_output))
            .unwrap_or_default(),
    )
}

/// YAML has no checksum, so what it says of the nodes that matter is compared with what dbt made of it.
pub fn check_properties(workspace: &mut Workspace, keys: &Keys, own_output: OwnOutput) -> Result<()> {
    let (manifest, Some(project)) = (workspace.manifest, workspace.project) else { return Ok(()) };
    let exposed = keys.keys.iter().flat_map(|key| exposing(manifest, key.node));
    let watched: FxHashMap<_, _> = exposed.chain(keys.nodes()).map(|node| (node.id.0, node)).collect();
    let children = || watched.values().flat_map(|node| manifest.children(node));
    let singular_tests: Vec<_> =
        children().filter(|child| child.is_test() && !child.is_generic_test()).collect();
    // A table that turns into a view shows the key to its own tests.
    let readers: Vec<_> = children().filter(|child| child.resource_type == "model").collect();
    let disabled: Vec<_> = manifest.disabled.iter().filter(|node| node.is_relation()).collect();
    workspace.properties.include(watched.values().chain(&singular_tests).chain(&disabled).copied(), "")?;
    workspace.properties.include(readers.iter().copied(), "materialized")?;
    let comparison = properties::Comparison::new(workspace, project, own_output);
    refuse(comparison.changes(&watched, &singular_tests, &readers, &disabled))
}

fn refuse(mut changes: Vec<Change>) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    changes.sort();
    changes.dedup_by(|a, b| a.0 == b.0);
    let mut lines: Vec<_> =
        changes.iter().take(SHOWN).map(|(file, what)| format!("  {file}: {what}")).collect();
    if changes.len() > SHOWN {
        lines.push(format!("  and {}", crate::text::count(changes.len() - SHOWN, "more file")));
    }
    bail!(
        "the manifest is stale: the project has changed since dbt parsed it\n{}\nRun `dbt parse`, or pass --parse.",
        lines.join("\n")
    )
}
