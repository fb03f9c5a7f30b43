//! The formats of what `apply` writes into a project. Users store these, so every later release must read them.

mod format_1;
mod hook;
pub mod line;
pub mod macros;
mod names;
mod note;
pub mod python_call;
mod stamp;
pub mod test;

pub use hook::Hook;
pub use names::{FOLDER, PREFIX};
pub use note::Note;
pub use stamp::{FORMAT, Stamp, same_code, stamped};
