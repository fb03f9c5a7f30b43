//! Which dbt to run: `dbt` on PATH, or the command of `--dbt`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow};

pub struct Program {
    path: PathBuf,
    /// Such as `run dbt` after `uv`.
    words: Vec<String>,
}

impl Program {
    /// `command` is a path, or words as a shell splits them. No shell runs it.
    pub fn find(command: Option<&str>) -> Result<Self> {
        let command = command.filter(|command| !command.trim().is_empty());
        let mut words = command.map_or_else(|| Ok(vec!["dbt".to_owned()]), split)?;
        let name = words.remove(0);
        // Unlike `Command`, this also finds the `dbt.cmd` that some installers make on Windows.
        let path = which::which(&name).map_err(|_| match command {
            Some(_) => anyhow!("cannot find the program `{name}`\nCorrect --dbt or DBT_RELY_FIX_DBT."),
            None => anyhow!(
                "there is no `dbt` on PATH\n\
                 Activate dbt's environment, or name the command, as in --dbt 'uv run dbt'."
            ),
        })?;
        Ok(Self { path, words })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.args(&self.words);
        command
    }

    /// The dbt Cloud CLI is named `dbt` too, but runs remotely and lacks most flags.
    pub fn is_cloud_cli(&self) -> bool {
        self.command().arg("--version").stdin(Stdio::null()).output().is_ok_and(|output| {
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).contains("Cloud CLI")
        })
    }
}

fn split(command: &str) -> Result<Vec<String>> {
    if Path::new(command).is_file() {
        return Ok(vec![command.to_owned()]);
    }
    // On Windows a backslash separates folders, and escapes nothing.
    let text = if cfg!(windows) { command.replace('\\', "/") } else { command.to_owned() };
    let words = shlex::split(&text).filter(|words| !words.is_empty());
    words
        .with_context(|| format!("`{command}` is no command\nCheck the quotes in --dbt or DBT_RELY_FIX_DBT."))
}
