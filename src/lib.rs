//! Finds the RELY keys of a dbt project on Databricks, and makes its tests and writes safe from them.
//!
//! Data flows one way, and only [`fix`] writes:
//!
//! ```text
//! manifest + project -> keys -> coverage -> rules -> findings -> report
//!                                                       `-> fix (edits) -> diff | write
//! ```

pub mod analysis;
pub mod cli;
pub mod coverage;
pub mod dbt;
pub mod fix;
pub mod generated;
mod interrupt;
pub mod keys;
pub mod memo;
pub mod outside;
pub mod report;
pub mod rules;
pub mod sql;
pub mod text;
pub mod warehouse;
