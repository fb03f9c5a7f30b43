//! The files that have changed since dbt parsed them, and the error that names them.

use std::fmt;

use anyhow::Result;

use crate::text::count;

/// How many changed files the error names.
const SHOWN: usize = 5;
pub const DELETED: &str = "deleted, or no longer read by dbt";

/// A file, and what happened to it.
pub type Change = (String, String);

/// The error that a new `dbt parse` cures.
#[derive(Debug)]
pub struct Stale(Vec<Change>);

impl fmt::Display for Stale {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "the manifest is stale: the project has changed since dbt parsed it")?;
        for (file, what) in self.0.iter().take(SHOWN) {
            writeln!(f, "  {file}: {what}")?;
        }
        if self.0.len() > SHOWN {
            writeln!(f, "  and {}", count(self.0.len() - SHOWN, "more file"))?;
        }
        write!(f, "Run `dbt parse`, or pass --parse.")
    }
}

impl std::error::Error for Stale {}

/// Fails with [`Stale`] if there is a change.
pub fn require_none(mut changes: Vec<Change>) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    changes.sort();
    changes.dedup_by(|a, b| a.0 == b.0);
    Err(Stale(changes).into())
}
