//! The arguments that say which project, manifest and nodes a command works on.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use glob::Pattern;

use super::project::ProjectArguments;
use crate::analysis::Analysis;
use crate::dbt::command::Dbt;
use crate::dbt::locate;
use crate::dbt::manifest::Manifest;
use crate::dbt::project::Project;
use crate::dbt::selection::{Selection, parse_pattern};
use crate::load::{Loaded, OwnOutput, load};
use crate::verbose::verbose;

#[derive(clap::Args)]
pub struct Input {
    #[command(flatten)]
    project: ProjectArguments,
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
        let project = self.project()?;
        if self.parse {
            self.dbt(&project).parse()?;
        }
        let path = self.manifest_path(&project)?;
        verbose!("reading {}", path.display());
        self.finish(load(Some(project), || Manifest::read(&path), own_output)?)
    }

    /// Like [`Self::analyse`], but a named manifest needs no project.
    pub fn analyse_leniently(&self) -> Result<&'static Analysis> {
        let Some(path) = self.manifest.as_ref().filter(|_| self.project.project_dir.is_none() && !self.parse)
        else {
            return self.analyse(OwnOutput::Counts);
        };
        let manifest = Manifest::read(path)?;
        let project =
            self.project().ok().filter(|project| manifest.metadata.project_name == &*project.root.name);
        self.finish(load(project, || Ok(manifest), OwnOutput::Counts)?)
    }

    /// Parses anew, since a stored manifest may name the schemas of another target than dbt connects to.
    pub fn analyse_target(&self, selection: Selection) -> Result<(Dbt<'_>, &'static Project, Analysis)> {
        ensure!(
            self.manifest.is_none(),
            "this command parses the project for the target that it runs on\nLeave out --manifest, and name the target as in `-- --target prod`."
        );
        let project = self.project()?;
        let dbt = self.dbt(&project);
        let manifest = dbt.manifest()?;
        let loaded = load(Some(project), || Ok(manifest), OwnOutput::Counts)?;
        let project = loaded.workspace.project.context("the project was not loaded")?;
        Ok((dbt, project, Analysis::new(loaded, selection)?))
    }

    fn project(&self) -> Result<Project> {
        self.project.open()
    }

    /// The file that `--state` names: a manifest or, as for dbt, the folder that holds it.
    pub fn old_manifest_path(&self, path: &Path) -> Result<PathBuf> {
        let path = if path.is_dir() { path.join("manifest.json") } else { path.to_owned() };
        let real = dunce::canonicalize(&path).map_err(|_| {
            let path = path.display();
            anyhow!("--state: there is no manifest at {path}\nName one that dbt wrote before the change.")
        })?;
        let project = self.project()?;
        let own = [self.manifest_path(&project), self.parsed_path(&project)];
        ensure!(
            !own.iter().flatten().any(|own| dunce::canonicalize(own).is_ok_and(|own| own == real)),
            "--state names the project's own manifest, so no finding could be new\n\
             Name a copy of one that dbt wrote before the change."
        );
        Ok(path)
    }

    /// The manifest that is read.
    fn manifest_path(&self, project: &Project) -> Result<PathBuf> {
        self.manifest.clone().map_or_else(|| self.parsed_path(project), Ok)
    }

    /// The manifest that `dbt parse` writes.
    fn parsed_path(&self, project: &Project) -> Result<PathBuf> {
        Ok(locate::target_folder(project, self.dbt_option("--target-path").as_deref())?.join("manifest.json"))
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

    /// The analysis lives until the process ends, which saves the time to free it.
    fn finish(&self, loaded: Loaded) -> Result<&'static Analysis> {
        Ok(Box::leak(Box::new(Analysis::new(loaded, self.selection())?)))
    }

    /// As for dbt, the last one counts.
    fn dbt_option(&self, name: &str) -> Option<String> {
        self.dbt_arguments.iter().enumerate().rev().find_map(|(index, argument)| {
            match argument.strip_prefix(name)? {
                "" => self.dbt_arguments.get(index + 1).cloned(),
                rest => rest.strip_prefix('=').map(str::to_owned),
            }
        })
    }

    fn dbt(&self, project: &Project) -> Dbt<'_> {
        Dbt { folder: project.root.folder.clone(), arguments: &self.dbt_arguments }
    }
}

/// For the commands that always parse.
pub fn hide_manifest_source(argument: clap::Arg) -> clap::Arg {
    let is_hidden = ["manifest", "parse"].contains(&argument.get_id().as_str());
    argument.hide(is_hidden)
}
