//! The `scan` command.

use anyhow::{Result, bail};

use super::output::Outcome;

#[derive(clap::Args)]
pub struct Arguments {}

impl Arguments {
    pub fn run(&self) -> Result<Outcome> {
        bail!("`scan` is not built yet")
    }
}
