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
mod file;
mod found;
mod json;
mod name;
mod notebook;
mod open;
mod python;
mod rewrite;
mod sql;
mod suppression;
mod text;
mod walk;

pub use file::{File, Place};
pub use found::{Check, Found, Key, Problem, ProblemKind, Shape, Tool};
pub use name::{Part, TableName};
pub use python::{RelyUse, RelyWord, rely_words};
pub use walk::Repository;
