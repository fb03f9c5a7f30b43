//! Do the files still say what the manifest says? Judged by content, never by time.

pub mod changes;
pub mod code;
mod comments;
pub mod comparison;
mod configs;
mod generic_tests;
pub mod packages;
mod properties;
mod table_name;
