//! Plain data that all other layers share.

mod finding;
mod key;
mod location;
mod rule;
mod table;

pub use finding::{CatalogObject, Finding, Remedy, Severity};
pub use key::{Key, Kind, Origin, Parent};
pub use location::{File, Location, Role};
pub use rule::Rule;
pub use table::{Named, Table};
