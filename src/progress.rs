//! One line on stderr for each step, since a step can take minutes. On a terminal it counts the seconds.

use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::Instant;

use crate::text::printable;
use crate::verbose;

/// Dropping it ends the line.
pub struct Step {
    title: String,
    started: Instant,
    /// None where a line cannot be drawn again: in a log, or between the lines of `--verbose`.
    line: Option<Mutex<Line>>,
}

#[derive(Default)]
struct Line {
    /// Such as ` 3/10`.
    done: String,
    /// What the terminal shows now.
    drawn: String,
}

impl Step {
    pub fn start(title: &str) -> Self {
        let line = (io::stderr().is_terminal() && !verbose::is_on()).then(Mutex::default);
        let step = Self { title: printable(title), started: Instant::now(), line };
        match step.line {
            Some(_) => step.tick(),
            None => _ = writeln!(io::stderr(), "{}...", step.title),
        }
        step
    }

    pub fn advance(&self, done: usize, total: u64) {
        self.with_line(|line| line.done = format!(" {done}/{total}"));
        self.tick();
    }

    /// Shows that the step is still running.
    pub fn tick(&self) {
        self.with_line(|line| {
            let seconds = self.started.elapsed().as_secs();
            let time = if seconds == 0 { String::new() } else { format!(" ({seconds}s)") };
            let text = format!("{}...{}{time}", self.title, line.done);
            if text != line.drawn {
                _ = write!(io::stderr(), "\r{text}");
                line.drawn = text;
            }
        });
    }

    /// Passes on what dbt prints beside its log, such as an address to sign in at.
    pub fn pass_on(&self, text: &str) {
        self.end_line();
        _ = writeln!(io::stderr(), "{text}");
    }

    fn end_line(&self) {
        self.with_line(|line| {
            if !std::mem::take(&mut line.drawn).is_empty() {
                _ = writeln!(io::stderr());
            }
        });
    }

    fn with_line(&self, change: impl FnOnce(&mut Line)) {
        if let Some(Ok(mut line)) = self.line.as_ref().map(Mutex::lock) {
            change(&mut line);
        }
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        self.end_line();
    }
}
