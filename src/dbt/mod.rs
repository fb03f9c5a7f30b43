//! All that knows dbt: its manifest, its project files and its Jinja.

pub mod freshness;
pub mod jinja;
pub mod manifest;
pub mod project;
pub mod selection;
pub mod workspace;
