//! Follows SQL statements in order, as a Databricks session would: `USE`, variables, views, keys and queries.

mod clauses;
mod compare;
mod comparisons;
mod counts;
mod keys;
mod pipes;
mod query;
mod reader;
mod relation;
mod script;
mod select;
mod session;
mod syntax;
mod variables;

pub use compare::Operand;
pub use relation::{Counts, Relation, Rule};
pub use session::Session;
