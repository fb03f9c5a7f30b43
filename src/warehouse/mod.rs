//! `verify` and `audit`, through the user's dbt and its profile.
//!
//! Both run a scratch dbt project in a temporary folder. Its Jinja only fetches facts, which are judged here.

pub mod audit;
mod catalog;
mod dbt;
mod plan;
mod progress;
mod scratch;
pub mod verify;

pub use dbt::Dbt;
