//! Follows SQL statements in order, as a Databricks session would: `USE`, variables, views, keys and queries.

mod compare;
mod keys;
mod query;
mod relation;
mod script;
mod session;
mod syntax;
mod variables;

pub use compare::Operand;
pub use relation::{Counts, Relation, Rule};
pub use session::Session;
