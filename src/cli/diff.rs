use anyhow::Result;

use super::input::Input;
use super::output::{self, Outcome};
use crate::load::OwnOutput;
use crate::{fix, report, rules};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print a patch, or a comment for code review
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Print only how many lines change in each file
    #[arg(long, conflicts_with = "format")]
    stat: bool,
    /// Exit with 1 if there are changes
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
}

pub fn run(Arguments { format, stat, exit_code, input }: Arguments) -> Result<Outcome> {
    let analysis = input.reject_unused_dbt_arguments()?.analyse(OwnOutput::Ignored)?;
    let plan = fix::plan(analysis)?;
    output::result(&match format {
        Format::Text if stat => report::stat::stat(&plan.changes, output::colour()),
        Format::Text => report::patch::patch(&plan.changes, output::colour()),
        Format::Markdown => {
            report::review::comment(analysis, &plan, &plan.errors_left(rules::findings(analysis)))
        }
    })?;
    if plan.changes.is_empty() {
        output::note("Nothing to change.\n");
    }
    Ok(Outcome::failed_if(exit_code && !plan.changes.is_empty()))
}
