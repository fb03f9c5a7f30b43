//! The warehouse's language: constraint DDL, and whether a query is safe or blind for a key.
//! Knows nothing of dbt.
//!
//! To judge SQL, [`query::Reader`] reads it into [`verdict::QueryFacts`], which give a verdict for each key.

pub mod ddl;
mod joins;
mod orphans;
pub mod query;
pub mod relation;
pub mod scope;
pub mod sql;
pub mod verdict;

#[cfg(test)]
mod tests;
