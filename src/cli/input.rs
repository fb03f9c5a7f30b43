//! The arguments that say which project, manifest and nodes a command works on.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow, ensure};
use glob::Pattern;

use crate::analysis::Analysis;
use crate::freshness::OwnOutput;
use crate::manifest::Manifest;
use crate::project::Project;
use crate::selection::{Selection, parse_pattern};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Input {
    /// The dbt project [default: the nearest dbt_project.yml upwards]
    #[arg(long, value_name = "DIR", env = "DBT_PROJECT_DIR", hide_env_values = true)]
    project_dir: Option<PathBuf>,
    /// The manifest [default: manifest.json in the project's target path]
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// First run a full `dbt parse`, with the dbt on PATH
    #[arg(long)]
    parse: bool,
    /// Only the nodes whose name or path matches
    #[arg(short, long, value_name = "GLOB", num_args = 1.., value_parser = parse_pattern)]
    select: Vec<Pattern>,
    /// Leave out the nodes whose name or path matches
    #[arg(long, value_name = "GLOB", num_args = 1.., value_parser = parse_pattern)]
    exclude: Vec<Pattern>,
    /// Arguments for dbt, such as `--target prod`
    #[arg(last = true, value_name = "DBT_ARGS")]
    pub dbt_arguments: Vec<String>,
}

impl Input {
    pub fn analyse(&self, own_output: OwnOutput) -> Result<&'static Analysis> {
        self.finish(self.workspace(self.project()?)?, own_output)
    }

    /// Like [`Self::analyse`], but a named manifest needs no project.
    pub fn analyse_leniently(&self) -> Result<&'static Analysis> {
        let Some(path) = self.manifest.as_ref().filter(|_| self.project_dir.is_none() && !self.parse) else {
            return self.analyse(OwnOutput::Counts);
        };
        let manifest = Manifest::read(path)?;
        match self
            .project()
            .ok()
            .filter(|project| manifest.metadata.project_name == project.root.name.as_str())
        {
            Some(project) => self.finish(Workspace::load(project, || Ok(manifest))?, OwnOutput::Counts),
            None => self.finish(Workspace::of_manifest(manifest), OwnOutput::Counts),
        }
    }

    pub fn project(&self) -> Result<Project> {
        Project::open(Project::locate(self.project_dir.as_deref())?)
    }

    pub fn selection(&self) -> Selection {
        Selection { select: self.select.clone(), exclude: self.exclude.clone() }
    }

    /// For the commands that run dbt only with `--parse`.
    pub fn reject_unused_dbt_arguments(&self) -> Result<&Self> {
        ensure!(
            self.parse || self.dbt_arguments.is_empty(),
            "the arguments after `--` are for dbt, which runs only with --parse"
        );
        Ok(self)
    }

    fn workspace(&self, project: Project) -> Result<Workspace> {
        if self.parse {
            self.run_parse(&project.root.folder)?;
        }
        let path = self
            .manifest
            .clone()
            .map_or_else(|| project.manifest_path(self.dbt_option("--target-path")), Ok)?;
        Workspace::load(project, || Manifest::read(&path))
    }

    /// The analysis lives until the process ends, which saves the time to free it.
    fn finish(&self, workspace: Workspace, own_output: OwnOutput) -> Result<&'static Analysis> {
        Ok(Box::leak(Box::new(Analysis::new(workspace, self.selection(), own_output)?)))
    }

    fn dbt_option(&self, name: &str) -> Option<String> {
        let words = self.dbt_arguments.iter().flat_map(|argument| argument.splitn(2, '='));
        words.skip_while(|word| *word != name).nth(1).map(str::to_owned)
    }

    /// A partial parse can leave stale entries, so this one is full.
    fn run_parse(&self, folder: &Path) -> Result<()> {
        let mut dbt = Command::new("dbt");
        dbt.args(["parse", "--no-partial-parse", "--project-dir"])
            .arg(folder)
            .args(&self.dbt_arguments)
            .stdout(io::stderr());
        // dbt looks for profiles in the current folder, which the project's need not be.
        if std::env::var_os("DBT_PROFILES_DIR").is_none()
            && !Path::new("profiles.yml").exists()
            && folder.join("profiles.yml").exists()
        {
            dbt.env("DBT_PROFILES_DIR", folder);
        }
        let status = dbt.status().map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => {
                anyhow!("there is no `dbt` on PATH\nInstall dbt-databricks, or activate its environment.")
            }
            _ => anyhow!("cannot run dbt: {cause}"),
        })?;
        ensure!(status.success(), "`dbt parse` failed, for the reason that it gives above");
        Ok(())
    }
}
