//! All that knows dbt: its manifest, its project files, its Jinja, and how to run it.

pub mod command;
pub mod constraint;
pub mod default_selector;
pub mod dormant;
pub mod environment;
pub mod flags;
pub mod freshness;
pub mod jinja;
pub mod key;
pub mod locate;
pub mod manifest;
pub mod meta;
mod process;
pub mod program;
pub mod project;
pub mod replaced_ref;
pub mod selection;
pub mod workspace;

#[cfg(test)]
pub mod testing;
