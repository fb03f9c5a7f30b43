use anyhow::Result;

use super::input::Input;
use super::list::Format;
use super::{Outcome, output};
use crate::warehouse::verify::{self, report};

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
    output::result(&match format {
        Format::Text => report::text(&verification, output::colour()),
        Format::Json => report::json(&verification),
    })?;
    Ok(Outcome::failed_if(verification.has_failed()))
}
