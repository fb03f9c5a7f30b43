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
pub mod fix;
pub mod freshness;
pub mod generated;
mod interrupt;
pub mod jinja;
pub mod keys;
pub mod manifest;
pub mod memo;
pub mod project;
pub mod report;
pub mod rules;
pub mod selection;
pub mod sql;
pub mod text;
pub mod warehouse;
pub mod workspace;
