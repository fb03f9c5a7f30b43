//! Do the files still say what the manifest says? Judged by content, never by time.

mod code;
mod comments;
mod configs;
mod generic_tests;
mod hook_data;
mod new_entries;
mod properties;
mod table_name;
mod watched;

use anyhow::{Result, bail};

use crate::dbt::workspace::Workspace;
use crate::keys::{Keys, Wordings};
use crate::text::count;
use properties::Comparison;
use watched::Watched;

/// How many changed files the error names.
const SHOWN: usize = 5;
const DELETED: &str = "deleted, or no longer read by dbt";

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
    let Some(project) = workspace.project else { return Ok(()) };
    refuse(code::changes(workspace.manifest, project, own_output))
}

/// YAML has no checksum, so what it says of the nodes that matter is compared with what dbt made of it.
pub fn check_properties(
    workspace: &mut Workspace,
    keys: &Keys,
    wordings: &Wordings,
    own_output: OwnOutput,
) -> Result<()> {
    let Some(project) = workspace.project else { return Ok(()) };
    let watched = Watched::load(workspace, keys, wordings)?;
    let changed = Comparison::new(workspace, project, wordings, own_output).changes(&watched);
    refuse([changed, new_entries::changes(workspace)].concat())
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
        lines.push(format!("  and {}", count(changes.len() - SHOWN, "more file")));
    }
    bail!(
        "the manifest is stale: the project has changed since dbt parsed it\n{}\nRun `dbt parse`, or pass --parse.",
        lines.join("\n")
    )
}
