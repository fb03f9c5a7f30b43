//! One small function per command.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use super::arguments::{Cli, Command, DiffFormat, ListFormat};
use super::format::Format;
use super::input::Input;
use super::output::{self, Outcome};
use super::tracked::Tracked;
use crate::baseline::Baseline;
use crate::load::OwnOutput;
use crate::model::Rule;
use crate::report::{self, wrapped};
use crate::{fix, rules};

pub fn run(command: Command) -> Result<Outcome> {
    match command {
        Command::List { format, input } => list(&input, format),
        Command::Check { format, state, tracked, input } => check(&input, format, state, &tracked),
        Command::Diff { format, stat, exit_code, input } => diff(&input, format, stat, exit_code),
        Command::Apply { tracked, input } => apply(&input, &tracked),
        Command::Remove(arguments) => arguments.run(),
        Command::Scan(arguments) => arguments.run(),
        Command::Explain { rule } => explain(rule),
        Command::Verify(arguments) => arguments.run(),
        Command::Audit(arguments) => arguments.run(),
        Command::Completions { shell } => completions(shell),
    }
}

fn list(input: &Input, format: ListFormat) -> Result<Outcome> {
    let analysis = input.analyse_leniently()?;
    output::result(&match format {
        ListFormat::Text => report::list::keys(analysis, output::width(), output::colour()),
        ListFormat::Json => report::json::keys(analysis),
    })?;
    Ok(Outcome::Clean)
}

fn check(input: &Input, format: Format, state: Option<PathBuf>, tracked: &Tracked) -> Result<Outcome> {
    // First, so that a parse cannot overwrite the old manifest.
    let state = state.map(|path| input.old_manifest_path(&path)).transpose()?;
    let baseline = state.map(|path| Baseline::read(&path)).transpose().context("--state")?;
    let analysis = input.analyse(OwnOutput::Counts)?;
    let mut findings = rules::findings(analysis);
    fix::mark_unfixable(analysis, &mut findings);
    tracked.require(analysis, format.print(&report::check::report(analysis, findings, baseline))?)
}

fn diff(input: &Input, format: DiffFormat, stat: bool, exit_code: bool) -> Result<Outcome> {
    let analysis = input.analyse(OwnOutput::Ignored)?;
    let plan = fix::plan(analysis)?;
    output::result(&match format {
        DiffFormat::Text if stat => report::stat::stat(&plan.changes, output::colour()),
        DiffFormat::Text => report::patch::patch(&plan.changes, output::colour()),
        DiffFormat::Markdown => {
            report::review::comment(analysis, &plan, &plan.errors_left(rules::findings(analysis)))
        }
    })?;
    if plan.changes.is_empty() {
        output::note("Nothing to change.\n");
    }
    Ok(Outcome::failed_if(exit_code && !plan.changes.is_empty()))
}

fn apply(input: &Input, tracked: &Tracked) -> Result<Outcome> {
    let analysis = input.analyse(OwnOutput::Ignored)?;
    let plan = fix::plan(analysis)?;
    let left = plan.errors_left(rules::findings(analysis));
    fix::write(&plan.changes)?;
    output::changes(&plan.changes)?;
    output::note(if plan.changes.is_empty() { "" } else { "\n" });
    output::note(&report::text::findings(&left, output::note_colour()));
    output::note(&report::applied::summary(analysis, &plan, left.len()));
    tracked.require(analysis, Outcome::failed_if(!left.is_empty()))
}

fn explain(rule: Option<String>) -> Result<Outcome> {
    let line =
        |rule: &Rule| format!("{rule:<22}{}\n", wrapped(&rule.summary(), 22).join(&format!("\n{:22}", "")));
    output::result(&match Rule::all().iter().find(|known| Some(known.name()) == rule.as_deref()) {
        Some(rule) => format!("# {rule}\n\n{}\n", rule.explanation()),
        None => Rule::of_check().iter().map(line).collect(),
    })?;
    Ok(Outcome::Clean)
}

fn completions(shell: Shell) -> Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
    // For bash, clap_complete spells a hyphenated name in two ways, and no flag would complete.
    output::result(&String::from_utf8(script)?.replace("dbt__subcmd__rely__subcmd__fix", "dbt__rely__fix"))?;
    Ok(Outcome::Clean)
}
