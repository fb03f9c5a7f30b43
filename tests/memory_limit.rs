//! Some CI runners and shared servers limit a process's address space.

#![cfg(target_os = "linux")]

mod common;

use std::process::Command;

use common::{Project, run};

#[test]
fn the_sample_runs_in_500_mb_of_address_space() {
    let project = Project::sample();
    for (command, status) in [("list", 0), ("check", 1), ("diff", 0)] {
        let script = format!("ulimit -v 500000 && exec \"$0\" {command}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_dbt-rely-fix")]).current_dir(&project.folder);
        // As on a machine with many cores.
        let limited = run(shell.env("RAYON_NUM_THREADS", "64")).exits(status);
        assert_eq!(limited.stdout, project.run(&[command]).stdout);
    }
}
