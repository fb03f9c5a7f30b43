//! The command line: arguments, and one small function per command.

mod arguments;
mod commands;
mod format;
mod input;
mod manifest;
mod output;
mod project;
mod remove;
mod scan;
mod tracked;
mod warehouse;

use std::process::ExitCode;

use clap::Parser;

use crate::verbose;
use arguments::Cli;
use commands::run;
use output::Outcome;

pub fn main() -> ExitCode {
    let Cli { command, verbose } = Cli::parse();
    verbose::set(verbose);
    match run(command) {
        Ok(Outcome::Clean) => ExitCode::SUCCESS,
        Ok(Outcome::Failed) => ExitCode::from(1),
        Err(error) => {
            output::error(&error);
            ExitCode::from(2)
        }
    }
}
