//! The files that have changed since dbt parsed them, and the error that names them.

use anyhow::{Result, bail};

use crate::text::count;

/// How many changed files the error names.
const SHOWN: usize = 5;
pub const DELETED: &str = "deleted, or no longer read by dbt";

/// A file, and what happened to it.
pub type Change = (String, String);

pub fn require_none(mut changes: Vec<Change>) -> Result<()> {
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
