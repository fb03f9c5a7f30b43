//! The `remove` command.

use anyhow::Result;

use super::output::{self, Outcome};
use super::project::ProjectArguments;
use crate::{fix, report};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    project: ProjectArguments,
    /// Show the diff, and change no file
    #[arg(long)]
    dry_run: bool,
}

impl Arguments {
    pub fn run(&self) -> Result<Outcome> {
        let mut project = self.project.open()?;
        project.read_files()?;
        let removal = fix::removal(&project)?;
        if !self.dry_run {
            fix::write(&removal.changes)?;
        }
        output::changes(&removal.changes)?;
        output::note(&report::removed::summary(&removal, self.dry_run));
        Ok(Outcome::failed_if(!removal.left.is_empty()))
    }
}
