//! dbt's Jinja: where its tags are, which macro a name means, and what a template renders to.

pub mod config_call;
mod context;
pub mod literal;
mod mutable;
mod namespace;
mod render;
mod run;
pub mod tags;
mod translate;

pub use namespace::{Namespace, PREFIXES, SearchOrders};
pub use render::Renderer;
pub use run::{Assumptions, Rendered, UNKNOWN, WAREHOUSE};
pub use tags::is_template;
pub use translate::{BRANCH, is_open_condition, parameters};
