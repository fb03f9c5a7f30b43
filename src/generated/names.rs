//! The names that mark a file or a macro as ours.

/// The folder of our files, below the project's first macro path and first test path.
pub const FOLDER: &str = "dbt_rely_fix";
/// What the names of our own macros start with.
pub const PREFIX: &str = "rely_fix_";
