//! Runs the `dbt` on PATH.

use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;
use tempfile::TempDir;

use super::manifest::Manifest;
use crate::interrupt;
use crate::progress::Step;
use crate::verbose::verbose;

/// How long dbt gets to cancel its queries after a signal.
const GRACE: Duration = Duration::from_secs(10);
/// These outrank the user's settings. Usage statistics would write a file beside the profile.
const OWN_FLAGS: &str = "--no-partial-parse --write-json --no-send-anonymous-usage-stats --no-quiet \
                         --no-use-colors --log-format=json --log-level=info --log-level-file=none";

pub struct Dbt<'a> {
    /// The user's project.
    pub folder: PathBuf,
    pub arguments: &'a [String],
}

impl Dbt<'_> {
    /// Writes the project's own manifest. A partial parse can leave stale entries, so this one is full.
    pub fn parse(&self) -> Result<()> {
        let mut dbt = self.command(&["parse", "--no-partial-parse"], &self.folder);
        let status = spawn(dbt.stdout(io::stderr()))?.wait()?;
        ensure!(status.success(), "`dbt parse` failed, for the reason that it gives above");
        Ok(())
    }

    /// The manifest of the target that dbt connects to, without a write in the project.
    pub fn manifest(&self) -> Result<&'static Manifest> {
        let output = temporary_folder()?;
        let step = Step::start("Parsing the project");
        let path = self.run(&["parse"], &self.folder, output.path(), "manifest.json", &step, |_| ())?;
        let manifest = Manifest::read(&path)?;
        let adapter = manifest.metadata.adapter_type;
        ensure!(
            adapter == "databricks",
            "the target uses the `{adapter}` adapter\nName a Databricks target, as in `-- --target prod`."
        );
        Ok(manifest)
    }

    /// Runs a command with all its files in `output`, and returns the path of `artifact` there.
    /// A run in which only nodes failed still writes its artifact.
    pub fn run(
        &self,
        words: &[&str],
        project: &Path,
        output: &Path,
        artifact: &str,
        step: &Step,
        mut on_event: impl FnMut(&Value),
    ) -> Result<PathBuf> {
        interrupt::defer();
        interrupt::check()?;
        let mut dbt = self.command(words, project);
        dbt.args(OWN_FLAGS.split(' ')).arg("--target-path").arg(output).arg("--log-path").arg(output);
        let mut child = spawn(dbt.stdout(Stdio::piped()))?;
        let mut errors = String::new();
        follow(&mut child, |line| match serde_json::from_str::<Value>(line) {
            Ok(event) if event["info"]["level"] == "error" && event["data"]["node_info"].is_null() => {
                errors += &format!("\n{}", event["info"]["msg"].as_str().unwrap_or_default().trim());
            }
            Ok(event) => on_event(&event),
            Err(_) => step.pass_on(line),
        })?;
        interrupt::check()?;
        let path = output.join(artifact);
        let status = child.wait()?.code();
        if !path.exists() || !(status == Some(0) || status == Some(1) && words[0] == "run") {
            let reason = if errors.is_empty() { ", for the reason that it gives above" } else { ":" };
            bail!("`dbt {}` failed{reason}{errors}", words[0]);
        }
        Ok(path)
    }

    fn command(&self, words: &[&str], project: &Path) -> Command {
        let mut dbt = Command::new("dbt");
        dbt.args(words).args(self.arguments).arg("--project-dir").arg(project);
        // dbt looks for profiles in the current folder, which the project's need not be.
        if env::var_os("DBT_PROFILES_DIR").is_none()
            && !Path::new("profiles.yml").exists()
            && self.folder.join("profiles.yml").exists()
        {
            dbt.env("DBT_PROFILES_DIR", &self.folder);
        }
        // The user's own arguments are left out, since `--vars` may hold a secret.
        verbose!("running `dbt {}` in {}", words.join(" "), project.display());
        dbt
    }
}

pub fn temporary_folder() -> Result<TempDir> {
    TempDir::with_prefix("dbt-rely-fix-").context("cannot create a temporary folder")
}

fn spawn(dbt: &mut Command) -> Result<Child> {
    dbt.spawn().map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => {
            anyhow!("there is no `dbt` on PATH\nInstall dbt-databricks, or activate its environment.")
        }
        _ => anyhow!("cannot run dbt: {cause}"),
    })
}

/// Reads dbt's output until it ends. Ctrl-C reaches dbt too, but a signal to this process alone does not.
fn follow(child: &mut Child, mut on_line: impl FnMut(&str)) -> Result<()> {
    let (sender, lines) = mpsc::channel();
    let stdout = BufReader::new(child.stdout.take().context("cannot read dbt's output")?);
    thread::spawn(move || stdout.split(b'\n').map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let mut interrupted_at = None;
    loop {
        match lines.recv_timeout(Duration::from_millis(100)) {
            Ok(line) => on_line(&String::from_utf8_lossy(&line)),
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {}
        }
        if interrupt::is_pending() && interrupted_at.get_or_insert_with(Instant::now).elapsed() > GRACE {
            child.kill()?;
            break;
        }
    }
    child.wait()?;
    Ok(())
}
