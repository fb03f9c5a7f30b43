use anyhow::Result;

use super::input::Input;
use super::{Outcome, output};
use crate::fix::Plan;
use crate::freshness::OwnOutput;
use crate::report;

#[derive(clap::Args)]
pub struct Arguments {
    /// Exit with 1 if there are changes
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(Arguments { exit_code, input }: Arguments) -> Result<Outcome> {
    let analysis = input.reject_unused_dbt_arguments()?.analyse(OwnOutput::Ignored)?;
    let plan = Plan::new(analysis)?;
    output::result(&report::patch::patch(&plan.changes, output::colour()))?;
    if plan.changes.is_empty() {
        output::note("Nothing to change.\n");
    }
    Ok(Outcome::failed_if(exit_code && !plan.changes.is_empty()))
}
