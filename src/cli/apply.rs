use anyhow::Result;

use super::input::Input;
use super::output::{self, Outcome};
use crate::load::OwnOutput;
use crate::{fix, report, rules};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
}

pub fn run(Arguments { input }: Arguments) -> Result<Outcome> {
    let analysis = input.reject_unused_dbt_arguments()?.analyse(OwnOutput::Ignored)?;
    let plan = fix::plan(analysis)?;
    let left = plan.errors_left(rules::findings(analysis));
    fix::write(&plan.changes)?;
    output::result(&report::patch::patch(&plan.changes, output::colour()))?;
    output::note(if plan.changes.is_empty() { "" } else { "\n" });
    output::note(&report::text::findings(&left, output::note_colour()));
    output::note(&report::applied::summary(analysis, &plan, left.len()));
    Ok(Outcome::failed_if(!left.is_empty()))
}
