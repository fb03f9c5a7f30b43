//! Reads the files outside dbt into RELY keys and duplicate checks.
//!
//! ```text
//! walk -> notebook cells -> python -> sql -> keys, and checks as queries
//!      `-> dashboards, contracts ----^
//! ```
//!
//! This layer says what a check counts. Whether RELY blinds it is for the judge of dbt tests to say.

mod audit;
mod contracts;
mod dashboard;
mod dbt_folders;
mod file;
mod found;
mod json;
mod locations;
mod matching;
mod name;
mod notebook;
mod open;
mod python;
mod rewrite;
mod sql;
mod suppression;
mod text;
mod walk;

pub use audit::audit_keys;
pub use file::{File, Place, holds_rely};
pub use found::{Check, Found, Key, Problem, ProblemKind, Shape, Tool};
pub use locations::Locations;
pub use matching::{ByTable, Match};
pub use name::{Part, TableName, UNKNOWN};
pub use python::{RelyUse, RelyWord, rely_words};
pub use suppression::is_ignored_in_file;
pub use walk::Repository;
