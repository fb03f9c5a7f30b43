//! Finds the RELY keys of a dbt project on Databricks, and makes its tests and writes safe from them.
//!
//! `docs/architecture.md` says what each module does, and `tests/architecture.rs` which others it may import.

pub mod analysis;
pub mod baseline;
mod caught;
pub mod cli;
pub mod coverage;
pub mod databricks;
pub mod dbt;
pub mod fix;
pub mod generated;
mod interrupt;
pub mod keys;
pub mod load;
mod memo;
pub mod model;
pub mod outside;
mod progress;
pub mod report;
pub mod rules;
pub mod scan;
pub mod text;
mod verbose;
pub mod warehouse;
