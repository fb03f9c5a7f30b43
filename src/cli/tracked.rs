//! `--require-tracked`: a commit that has the hooks but not their macros would break every build.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::FalseyValueParser;

use super::output::{self, Outcome};
use crate::analysis::Analysis;
use crate::dbt::project::{Project, join};
use crate::generated::{FOLDER, Stamp};
use crate::text::count;

#[derive(clap::Args)]
pub struct Tracked {
    /// Fail while git does not track a generated file. On under pre-commit
    #[arg(long, env = "PRE_COMMIT", hide_env = true, value_parser = FalseyValueParser::new())]
    require_tracked: bool,
}

impl Tracked {
    /// Fails a command that would have passed.
    pub fn require(&self, analysis: &Analysis, outcome: Outcome) -> Result<Outcome> {
        let Some(project) = analysis.workspace.project.filter(|_| self.require_tracked) else {
            return Ok(outcome);
        };
        let files = untracked(project).context("cannot ask git which files it tracks")?;
        if files.is_empty() {
            return Ok(outcome);
        }
        let folders: BTreeSet<_> = files.iter().filter_map(|file| Some(file.rsplit_once('/')?.0)).collect();
        output::error(&anyhow!(
            "git does not track {}, so the commit would lack them\n\
             At the repository root, run:\n  git add --force {}",
            count(files.len(), "generated file"),
            shlex::try_join(folders)?
        ));
        Ok(Outcome::Failed)
    }
}

/// From the repository root. An ignored file counts too, since no clone would have it.
fn untracked(project: &Project) -> Result<Vec<String>> {
    let root = &project.root;
    let tops = [root.paths("macro-paths", "macros")?, root.paths("test-paths", "tests")?].concat();
    let folders = tops.iter().map(|top| join(&root.shown, &format!("{top}/{FOLDER}")));
    let folders: Vec<_> = folders.filter(|folder| !folder.starts_with("../")).collect();
    if folders.is_empty() {
        return Ok(Vec::new());
    }
    let mut git = Command::new("git");
    git.args(["--literal-pathspecs", "ls-files", "--others", "-z", "--"]).args(folders);
    let listed = git.current_dir(&project.repository).output()?;
    ensure!(listed.status.success(), "{}", String::from_utf8_lossy(&listed.stderr).trim());
    let is_generated = |name: &&str| {
        fs::read_to_string(project.repository.join(name)).is_ok_and(|text| Stamp::read(&text).is_some())
    };
    let names = String::from_utf8_lossy(&listed.stdout);
    Ok(names.split_terminator('\0').filter(is_generated).map(str::to_owned).collect())
}
