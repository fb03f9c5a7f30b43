//! Follows Python without running it, as far as its values can be worked out from the text.
//!
//! What cannot be worked out is unknown. Both sides of an undecided `if` are read, and a loop over an
//! unknown list is read once. Strings and DataFrame steps go to the SQL session.

mod builtins;
mod calls;
mod columns;
mod decorators;
mod definitions;
mod expressions;
mod frames;
mod functions;
mod interpreter;
mod modules;
mod operators;
mod parse;
mod platform;
mod rely_words;
mod statements;
mod strings;
mod tools;
mod value;

pub use interpreter::read;
pub use modules::module_name;
pub use rely_words::{RelyUse, RelyWord, rely_words};
