//! The formats of what `apply` writes into a project. Users store these, so every later release must read them.

mod hook;
pub mod line;
pub mod macros;
mod names;
mod stamp;
pub mod test;

pub use hook::Hook;
pub use names::{FOLDER, PREFIX};
pub use stamp::{FORMAT, Stamp, same_code, stamped};
