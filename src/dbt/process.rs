//! Follows a running dbt: its log, what it prints beside that, and signals.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anstream::adapter::strip_str;
use anyhow::{Context, Result};
use serde_json::Value;

use crate::interrupt;
use crate::progress::Step;
use crate::verbose::verbose;

/// How long dbt gets to cancel its queries after a signal.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Ended {
    /// None after a signal.
    pub status: Option<i32>,
    /// The errors in the log that are about no single model's run, each after a line break.
    pub errors: String,
    /// It logged an event or printed its usage, as dbt 1 and dbt 2 do.
    pub is_dbt_core: bool,
    /// It printed text beside its log, which the user has seen.
    pub has_printed: bool,
}

/// Runs dbt to its end. Ctrl-C reaches dbt too, but a signal to this process alone does not.
pub fn follow(dbt: &mut Command, step: &Step, mut on_event: impl FnMut(&Value)) -> Result<Ended> {
    interrupt::defer();
    interrupt::check()?;
    let child = dbt.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.with_context(|| format!("cannot run {}", dbt.get_program().display()))?;
    let (sender, lines) = mpsc::channel();
    send_lines(child.stdout.take().context("cannot read dbt's output")?, sender.clone());
    send_lines(child.stderr.take().context("cannot read dbt's output")?, sender);
    let (mut ended, mut interrupted_at) = (Ended::default(), None);
    loop {
        match lines.recv_timeout(Duration::from_millis(100)) {
            Ok(line) => ended.read(&String::from_utf8_lossy(&line), step, &mut on_event),
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {}
        }
        step.tick();
        if interrupt::is_pending() && interrupted_at.get_or_insert_with(Instant::now).elapsed() > GRACE {
            child.kill()?;
            break;
        }
    }
    ended.status = child.wait()?.code();
    interrupt::check()?;
    Ok(ended)
}

fn send_lines(output: impl Read + Send + 'static, sender: Sender<Vec<u8>>) {
    let lines = BufReader::new(output).split(b'\n');
    thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
}

impl Ended {
    fn read(&mut self, line: &str, step: &Step, on_event: &mut impl FnMut(&Value)) {
        let Some(event) = serde_json::from_str::<Value>(line).ok().filter(|event| event["info"].is_object())
        else {
            self.is_dbt_core |= line.starts_with("Usage: ") && line.contains("[OPTIONS]");
            self.has_printed = true;
            return step.pass_on(line.trim_end());
        };
        self.is_dbt_core = true;
        let message = || strip_str(event["info"]["msg"].as_str().unwrap_or_default().trim());
        if event["info"]["level"] == "warn" {
            verbose!("dbt warns: {}", message());
        }
        if event["info"]["level"] == "error" && event["data"]["node_info"].is_null() {
            self.errors += &format!("\n{}", message());
        } else {
            on_event(&event);
        }
    }
}
