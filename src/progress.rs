//! One line on stderr for each step, since a step can take minutes.

use std::io::{self, IsTerminal, Write};

use crate::verbose;

/// Dropping it ends the line.
pub struct Step(String);

impl Step {
    pub fn start(title: &str) -> Self {
        _ = write!(io::stderr(), "{title}...{}", if verbose::is_on() { "\n" } else { "" });
        Self(title.to_owned())
    }

    pub fn advance(&self, done: usize, total: u64) {
        if io::stderr().is_terminal() {
            _ = write!(io::stderr(), "\r{}... {done}/{total}", self.0);
        }
    }

    /// Passes on what dbt prints beside its log, such as an address to sign in at.
    pub fn pass_on(&self, line: &str) {
        _ = write!(io::stderr(), "\n{line}");
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        _ = writeln!(io::stderr());
    }
}
