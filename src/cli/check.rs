use anyhow::Result;

use super::input::Input;
use super::{Outcome, output};
use crate::freshness::OwnOutput;
use crate::rules::Finding;
use crate::{fix, report};

#[derive(clap::Args)]
pub struct Arguments {
    /// How to print the findings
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
    let analysis = input.reject_unused_dbt_arguments()?.analyse(OwnOutput::Counts)?;
    let findings = fix::findings(analysis)?;
    let ignored = analysis.suppressions.values().map(Vec::len).sum();
    output::result(&match format {
        Format::Text => {
            report::text::findings(&findings, output::colour())
                + &report::text::summary(&findings, analysis.protections.len(), ignored)
        }
        Format::Json => report::json::findings(&findings),
    })?;
    Ok(Outcome::failed_if(findings.iter().any(Finding::is_error)))
}
