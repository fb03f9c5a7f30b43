//! The `scan` command.

use std::path::PathBuf;

use anyhow::Result;

use super::format::Format;
use super::output::Outcome;
use crate::{report, scan};

#[derive(clap::Args)]
pub struct Arguments {
    /// The files and folders whose checks are judged. Keys come from their whole git repository
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// How to print the findings
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Also take the live keys from this saved `audit --format json`
    #[arg(long, value_name = "FILE")]
    audit: Vec<PathBuf>,
}

impl Arguments {
    pub fn run(&self) -> Result<Outcome> {
        self.format.print(&report::scan::report(scan::scan(&self.paths, &self.audit)?))
    }
}
