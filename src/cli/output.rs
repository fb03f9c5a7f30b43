//! Results go to stdout, and the rest to stderr.

use std::io::{self, ErrorKind, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use anyhow::{Context, Result};

use crate::fix::Change;
use crate::report::{self, BAD, Colour};
use crate::text::printable;

/// How a command that could run ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Clean,
    Failed,
}

impl Outcome {
    pub fn failed_if(has_failed: bool) -> Self {
        if has_failed { Self::Failed } else { Self::Clean }
    }
}

fn colour_of(choice: ColorChoice) -> Colour {
    if choice == ColorChoice::Never { Colour::Off } else { Colour::On }
}

/// On for a terminal, unless `NO_COLOR` is set.
pub fn colour() -> Colour {
    colour_of(AutoStream::choice(&io::stdout()))
}

pub fn note_colour() -> Colour {
    colour_of(AutoStream::choice(&io::stderr()))
}

/// The columns of the terminal that stdout goes to.
pub fn width() -> Option<usize> {
    terminal_size::terminal_size_of(io::stdout()).map(|(columns, _)| columns.0.into())
}

/// What a command has written. A person sees the edits to their own files, and a pipe gets the whole patch.
pub fn changes(changes: &[Change]) -> Result<()> {
    let render = if io::stdout().is_terminal() { report::changes::changes } else { report::patch::patch };
    result(&render(changes, colour()))
}

/// A closed pipe, as with `| head`, is no error.
pub fn result(text: &str) -> Result<()> {
    let mut stdout = AutoStream::always(io::stdout().lock());
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the result"),
    }
}

pub fn note(text: &str) {
    _ = AutoStream::always(io::stderr().lock()).write_all(text.as_bytes());
}

/// The first line says what is wrong, and those after it what to do.
pub fn error(error: &anyhow::Error) {
    let lines: Vec<_> = format!("{error:#}").lines().map(printable).collect();
    let label = note_colour().paint(BAD, "error:");
    note(&format!("{label} {}\n", lines.join("\n")));
}
