//! The command line: arguments, and one small function per command.

mod apply;
mod audit;
mod check;
mod completions;
mod diff;
mod explain;
mod format;
mod input;
mod list;
mod output;
mod verify;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::verbose;
use output::Outcome;

/// The parsers recurse, within the size limits that they state. Unused stack costs nothing.
const STACK_SIZE: usize = 256 << 20;

/// Finds the RELY keys in a dbt project on Databricks, makes their tests see duplicates again, and
/// stops duplicates before they are written.
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 clean or done, 1 errors found or left, 2 could not run.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Say on stderr what was read, run and decided
    #[arg(long, global = true, display_order = 100)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List every RELY key, where it is declared, and how it is protected
    List(list::Arguments),
    /// Fail unless every RELY key is protected
    Check(check::Arguments),
    /// Print the patch that `apply` would make, and write nothing
    Diff(diff::Arguments),
    /// Generate the macros, tests and guards, and show their diff
    Apply(apply::Arguments),
    /// Print a rule's reason and remedy
    Explain(explain::Arguments),
    /// Prove on your warehouse that the checks catch a planted duplicate
    Verify(verify::Arguments),
    /// Compare the live catalog with the project, and check the live data
    Audit(audit::Arguments),
    /// Print a shell's completion script
    Completions(completions::Arguments),
}

pub fn main() -> ExitCode {
    let Cli { command, verbose } = Cli::parse();
    verbose::set(verbose);
    let threads = rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).build();
    match threads.map_err(anyhow::Error::from).and_then(|threads| threads.install(|| run(command))) {
        Ok(Outcome::Clean) => ExitCode::SUCCESS,
        Ok(Outcome::Failed) => ExitCode::from(1),
        Err(error) => {
            output::error(&error);
            ExitCode::from(2)
        }
    }
}

fn run(command: Command) -> Result<Outcome> {
    match command {
        Command::List(arguments) => list::run(arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Diff(arguments) => diff::run(arguments),
        Command::Apply(arguments) => apply::run(arguments),
        Command::Explain(arguments) => explain::run(arguments),
        Command::Verify(arguments) => verify::run(arguments),
        Command::Audit(arguments) => audit::run(arguments),
        Command::Completions(arguments) => completions::run(arguments, Cli::command()),
    }
}
