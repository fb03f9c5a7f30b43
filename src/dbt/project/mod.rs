//! The dbt project on disk: its settings, its files, its packages and what their YAML says.

pub mod compare;
pub mod config;
mod entry;
mod file;
mod on_disk;
mod package;
mod properties;
mod test_entry;
pub mod yaml;

pub use entry::Entry;
pub use file::{join, shown};
pub use on_disk::Project;
pub use package::{PROJECT_FILE, Package};
pub use properties::Properties;
pub use test_entry::TestEntry;

pub use crate::model::{File, Role};

#[cfg(test)]
mod tests;
