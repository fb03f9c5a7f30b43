//! The dbt commands that we run, with flags that dbt 1 and dbt 2 both take.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tempfile::TempDir;

use super::manifest::Manifest;
use super::process::{self, Ended};
use super::program::Program;
use super::{environment, flags};
use crate::progress::Step;
use crate::verbose::verbose;

pub const MANIFEST: &str = "manifest.json";

/// These outrank the user's settings. A partial parse can leave stale entries, and usage statistics would write a
/// file beside the profile. dbt 2 warns of `--no-use-colors`, which `warn_error` would make an error.
const SWITCHES: [&str; 4] =
    ["--no-partial-parse", "--write-json", "--no-send-anonymous-usage-stats", "--no-quiet"];
const LOGGING: [(&str, &str); 3] =
    [("--log-format", "json"), ("--log-level", "info"), ("--log-level-file", "error")];

pub struct Dbt<'a> {
    pub program: Program,
    /// The user's project.
    pub folder: PathBuf,
    pub arguments: &'a [String],
}

impl Dbt<'_> {
    /// Writes the manifest in `target`. That also replaces dbt's cache there, so the user's next partial parse
    /// starts from this full one.
    pub fn parse(&self, target: &Path, step: &Step) -> Result<()> {
        self.parse_with(self.arguments, None, target, step)
    }

    /// A manifest of a project that only `warn_error` or `warn_error_options` keeps dbt from parsing. It is not
    /// stored, since it would hide that failure from the next command.
    pub fn manifest_despite_warnings(&self, step: &Step) -> Result<&'static Manifest> {
        let output = temporary_folder()?;
        let arguments = flags::without(self.arguments, &["--warn-error"], &["--warn-error-options"]);
        let parse = |setting| self.parse_with(&arguments, Some(setting), output.path(), step);
        // dbt 1 refuses to have both set, even if they are off.
        parse(("WARN_ERROR", "false")).or_else(|first| parse(("WARN_ERROR_OPTIONS", "{}")).or(Err(first)))?;
        Manifest::read(&output.path().join(MANIFEST))
    }

    /// The manifest of the target that dbt connects to, without a write in the project.
    pub fn manifest(&self) -> Result<&'static Manifest> {
        let output = temporary_folder()?;
        self.parse(output.path(), &Step::start("Parsing the project"))?;
        let manifest = Manifest::read(&output.path().join(MANIFEST))?;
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
        on_event: impl FnMut(&Value),
    ) -> Result<PathBuf> {
        let mut dbt = self.command(words, self.arguments, project, output, output);
        let ended = process::follow(&mut dbt, step, on_event)?;
        let path = output.join(artifact);
        if !path.exists() || !(ended.status == Some(0) || ended.status == Some(1) && words[0] == "run") {
            bail!(self.failure(words[0], &ended));
        }
        Ok(path)
    }

    fn parse_with(
        &self,
        arguments: &[String],
        setting: Option<(&str, &str)>,
        target: &Path,
        step: &Step,
    ) -> Result<()> {
        let (logs, path) = (temporary_folder()?, target.join(MANIFEST));
        let mut dbt = self.command(&["parse"], arguments, &self.folder, target, logs.path());
        if let Some((name, value)) = setting {
            environment::set(&mut dbt, name, value);
        }
        let before = version(&path);
        let ended = process::follow(&mut dbt, step, |_| ());
        let is_written = version(&path).is_some_and(|now| Some(now) != before);
        if is_written && !ended.as_ref().is_ok_and(|ended| ended.status == Some(0)) {
            // dbt 2 writes a manifest after an error too, without the nodes that it could not parse.
            _ = fs::remove_file(&path);
        }
        let ended = ended?;
        ensure!(ended.status == Some(0), self.failure("parse", &ended));
        ensure!(
            is_written,
            "`dbt parse` wrote no manifest at {}\nRun a dbt that writes to this machine's files, or pass --manifest.",
            path.display()
        );
        Ok(())
    }

    fn command(
        &self,
        words: &[&str],
        given: &[String],
        project: &Path,
        target: &Path,
        logs: &Path,
    ) -> Command {
        let paths = [("--project-dir", project), ("--log-path", logs), ("--target-path", target)];
        // dbt 2 refuses a flag that is given twice.
        let valued = [LOGGING.map(|(flag, _)| flag), paths.map(|(flag, _)| flag)].concat();
        let mut dbt = self.program.command();
        dbt.args(words).args(flags::without(given, &[&words[1..], &SWITCHES].concat(), &valued));
        dbt.args(SWITCHES).args(LOGGING.map(|(flag, value)| format!("{flag}={value}")));
        for (flag, path) in paths {
            dbt.arg(flag).arg(path);
        }
        // dbt looks for profiles in the current folder, which the project's need not be.
        if environment::setting("PROFILES_DIR").is_none()
            && !Path::new("profiles.yml").exists()
            && self.folder.join("profiles.yml").exists()
        {
            dbt.env("DBT_PROFILES_DIR", &self.folder);
        }
        // The user's own arguments are left out, since `--vars` may hold a secret.
        verbose!(
            "running `dbt {}` in {}, with {}",
            words.join(" "),
            project.display(),
            dbt.get_program().display()
        );
        dbt
    }

    /// dbt's own cause, where it gave one.
    fn failure(&self, command: &str, ended: &Ended) -> String {
        if !ended.is_dbt_core && self.program.is_cloud_cli() {
            return "this `dbt` is the dbt Cloud CLI, which lacks the flags that are needed\n\
                    Either install dbt-databricks and name it, as in --dbt .venv/bin/dbt.\n\
                    Or, for `check`, `list`, `diff` and `apply`: run `dbt parse --no-partial-parse`\n\
                    in the project yourself, and then this command without --parse."
                .to_owned();
        }
        match ended {
            Ended { errors, .. } if !errors.is_empty() => format!("`dbt {command}` failed:{errors}"),
            Ended { has_printed: true, .. } => {
                format!("`dbt {command}` failed, for the reason that it gives above")
            }
            _ => format!("`dbt {command}` failed, and gave no reason\nRun it yourself to see more."),
        }
    }
}

pub fn temporary_folder() -> Result<TempDir> {
    TempDir::with_prefix("dbt-rely-fix-").context("cannot create a temporary folder")
}

/// Differs after each write of a manifest. Some file systems keep only whole seconds, so this includes the start of
/// the file, which holds the id of dbt's run.
pub fn version(manifest: &Path) -> Option<(SystemTime, Vec<u8>)> {
    let (file, mut start) = (File::open(manifest).ok()?, Vec::new());
    (&file).take(1024).read_to_end(&mut start).ok()?;
    Some((file.metadata().ok()?.modified().ok()?, start))
}
