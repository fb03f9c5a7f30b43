//! One file per output format. Each returns text, and none prints.

pub mod applied;
pub mod audit;
pub mod changes;
pub mod check;
pub mod concise;
mod findings;
mod footers;
pub mod github;
pub mod gitlab;
pub mod json;
pub mod junit;
pub mod list;
pub mod markdown;
mod markup;
pub mod patch;
pub mod removed;
pub mod review;
pub mod sarif;
pub mod scan;
pub mod stat;
mod table;
mod terminal;
pub mod text;
pub mod verify;

pub use findings::Report;
pub use terminal::{BAD, Colour, GOOD, WIDTH, paragraphs, wrapped};
