//! The formats of what `apply` writes into a project. Users store these, so every later release must read them.

mod format_1;
mod hook;
pub mod line;
pub mod macros;
pub mod python_call;
mod stamp;
pub mod test;

pub use hook::Hook;
pub use stamp::{FORMAT, Stamp, same_code, stamped};

/// The folder of our files, below the project's first macro path and first test path.
pub const FOLDER: &str = "dbt_rely_fix";
/// What the names of our own macros start with.
pub const PREFIX: &str = "rely_fix_";
