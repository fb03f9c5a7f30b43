//! Runs the command line on threads with enough stack for deeply nested input.

use std::num::NonZero;
use std::process::ExitCode;

/// SQL at its size limit can nest 130,000 operators, and reading that recurses. Unused stack takes no memory.
const STACK_SIZE: usize = 96 << 20;
/// The address space that glibc's allocator asks for in each new thread.
const HEAP_RESERVE: usize = 128 << 20;

fn main() -> ExitCode {
    match rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).num_threads(thread_count()).build() {
        Ok(threads) => threads.install(dbt_rely_fix::cli::main),
        Err(cause) => {
            eprintln!(
                "error: cannot start a thread: {cause}\nAllow more memory or processes (see `ulimit`)."
            );
            ExitCode::from(2)
        }
    }
}

/// As many threads as fit under `ulimit -v`. With no limit it is 0, for which rayon starts one on each core.
fn thread_count() -> usize {
    let Some(limit) = address_space_limit() else { return 0 };
    let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
    (limit / (STACK_SIZE + HEAP_RESERVE)).clamp(1, cores)
}

#[cfg(target_os = "linux")]
fn address_space_limit() -> Option<usize> {
    rustix::process::getrlimit(rustix::process::Resource::As).current?.try_into().ok()
}

#[cfg(not(target_os = "linux"))]
fn address_space_limit() -> Option<usize> {
    None
}
