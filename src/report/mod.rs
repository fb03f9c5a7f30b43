//! One file per output format. Each returns text, and none prints.

pub mod applied;
mod checked;
pub mod github;
pub mod gitlab;
pub mod json;
pub mod junit;
pub mod list;
pub mod markdown;
mod markup;
pub mod patch;
pub mod review;
pub mod sarif;
pub mod stat;
mod terminal;
pub mod text;

pub use checked::Checked;
pub use terminal::*;

use crate::rules::Finding;

fn level(finding: &Finding) -> &'static str {
    if finding.is_error() { "error" } else { "warning" }
}

/// The message, the notes and the help, a line each.
fn details(finding: &Finding) -> String {
    let notes: String = finding.notes.iter().map(|note| format!("note: {}\n", printable(note))).collect();
    format!("{}\n{notes}help: {}", printable(&finding.message), printable(&finding.help))
}
