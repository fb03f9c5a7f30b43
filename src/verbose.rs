//! `--verbose`: what was read, run and decided, on stderr. Any layer may call [`verbose!`].

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::text::printable;

static IS_ON: AtomicBool = AtomicBool::new(false);

pub fn set(is_on: bool) {
    IS_ON.store(is_on, Ordering::Relaxed);
}

pub fn is_on() -> bool {
    IS_ON.load(Ordering::Relaxed)
}

pub fn print(line: &str) {
    _ = writeln!(io::stderr().lock(), "verbose: {}", printable(line));
}

/// Takes the arguments of `format!`, and evaluates them only under `--verbose`.
macro_rules! verbose {
    ($($argument:tt)*) => {
        if $crate::verbose::is_on() {
            $crate::verbose::print(&format!($($argument)*));
        }
    };
}

pub(crate) use verbose;
