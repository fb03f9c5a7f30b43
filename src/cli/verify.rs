use anyhow::Result;

use super::format::Format;
use super::input::Input;
use super::output::{self, Outcome};
use crate::report;
use crate::warehouse::verify;

#[derive(clap::Args)]
#[command(mut_args(super::input::hide_manifest_source))]
pub struct Arguments {
    /// How to print the results
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    input: Input,
}

pub fn run(Arguments { format, input }: Arguments) -> Result<Outcome> {
    let (dbt, project, analysis) = input.analyse_target(input.selection())?;
    let verification = verify::run(&dbt, project, &analysis)?;
    format.print(&report::verify::report(&verification, output::colour()))
}
