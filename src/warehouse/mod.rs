//! `verify` and `audit`, through the user's dbt and its profile.
//!
//! Both run a scratch dbt project in a temporary folder. Its Jinja only runs queries and logs their rows,
//! and the verdicts are reached here.

pub mod audit;
pub mod catalog;
mod plan;
mod scratch;
pub mod verify;
