//! The command line: arguments, and one small function per command.

mod arguments;
mod commands;
mod format;
mod input;
mod output;

use std::process::ExitCode;

use clap::Parser;

use crate::verbose;
use arguments::Cli;
use commands::run;
use output::Outcome;

/// The parsers recurse, within the size limits that they state. Unused stack costs nothing.
const STACK_SIZE: usize = 256 << 20;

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
