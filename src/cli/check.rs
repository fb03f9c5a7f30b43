use std::path::PathBuf;

use anyhow::{Context, Result};

use super::format::Format;
use super::input::Input;
use super::output::Outcome;
use crate::baseline::Baseline;
use crate::load::OwnOutput;
use crate::{fix, report, rules};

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

pub fn run(Arguments { format, state, input }: Arguments) -> Result<Outcome> {
    let input = input.reject_unused_dbt_arguments()?;
    // First, so that `--parse` cannot overwrite the old manifest.
    let state = state.map(|path| input.old_manifest_path(&path)).transpose()?;
    let baseline = state.map(|path| Baseline::read(&path)).transpose().context("--state")?;
    let analysis = input.analyse(OwnOutput::Counts)?;
    let mut findings = rules::findings(analysis);
    fix::mark_unfixable(analysis, &mut findings);
    format.print(&report::check::report(analysis, findings, baseline))
}
