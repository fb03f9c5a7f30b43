use std::path::PathBuf;

use anyhow::Result;

use super::input::Input;
use super::{Outcome, output};
use crate::dbt::freshness::OwnOutput;
use crate::fix;
use crate::report::{self, Checked};
use state::State;

mod state;

#[derive(clap::Args)]
pub struct Arguments {
    /// How to print the findings
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Fail only on findings that this older manifest did not have
    #[arg(long, value_name = "OLD_MANIFEST")]
    state: Option<PathBuf>,
    #[command(flatten)]
    input: Input,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
    Github,
    Gitlab,
    Junit,
    Markdown,
}

pub fn run(Arguments { format, state, input }: Arguments) -> Result<Outcome> {
    let input = input.reject_unused_dbt_arguments()?;
    // First, so that `--parse` cannot overwrite the old manifest.
    let mut state = state.map(|path| State::read(&path, input)).transpose()?;
    let analysis = input.analyse(OwnOutput::Counts)?;
    let checked = Checked::new(analysis, fix::findings(analysis), |finding| {
        state.as_mut().is_some_and(|state| state.take(finding, analysis))
    });
    let summary = report::paragraphs(&checked.summary());
    output::result(&match format {
        Format::Text => report::text::findings(checked.new_findings(), output::colour()) + &summary,
        Format::Json => report::json::findings(&checked),
        Format::Sarif => report::sarif::findings(&checked),
        Format::Github => report::github::findings(&checked),
        Format::Gitlab => report::gitlab::findings(&checked),
        Format::Junit => report::junit::findings(&checked),
        Format::Markdown => report::markdown::findings(&checked),
    })?;
    // These go to a machine, and the job's log should still say why it failed.
    if matches!(format, Format::Sarif | Format::Github | Format::Gitlab | Format::Junit) {
        output::note(&summary);
    }
    Ok(Outcome::failed_if(checked.has_failed()))
}
