//! Ctrl-C and termination, put off until the work in hand can end cleanly.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};

static IS_PENDING: AtomicBool = AtomicBool::new(false);

/// From here on, a signal only sets a flag.
pub fn defer() {
    _ = ctrlc::set_handler(|| IS_PENDING.store(true, Ordering::Relaxed));
}

pub fn is_pending() -> bool {
    IS_PENDING.load(Ordering::Relaxed)
}

/// Fails once for a signal, so that the cleaning up after it can run.
pub fn check() -> Result<()> {
    ensure!(!IS_PENDING.swap(false, Ordering::Relaxed), "interrupted");
    Ok(())
}
