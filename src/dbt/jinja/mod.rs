//! dbt's Jinja: where its tags are, which macro a name means, and what a template renders to.

pub mod config_call;
mod context;
pub mod literal;
mod mutable;
mod namespace;
mod render;
pub mod tags;
mod translate;

pub use namespace::{Namespace, PREFIXES, SearchOrders};
pub use render::{Assumptions, Rendered, Renderer, UNKNOWN};
pub use translate::{BRANCH, parameters};

pub fn is_template(text: &str) -> bool {
    text.contains("{{") || text.contains("{%") || text.contains("{#")
}
