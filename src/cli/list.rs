use anyhow::Result;

use super::input::Input;
use super::output::{self, Outcome};
use crate::report;

#[derive(clap::Args)]
pub struct Arguments {
    /// How to print the keys
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn run(Arguments { format, input }: Arguments) -> Result<Outcome> {
    let analysis = input.reject_unused_dbt_arguments()?.analyse_leniently()?;
    output::result(&match format {
        Format::Text => report::list::keys(analysis, output::colour()),
        Format::Json => report::json::keys(analysis),
    })?;
    Ok(Outcome::Clean)
}
