//! The arguments that say which project, manifest and nodes a command works on.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use glob::Pattern;

use super::manifest::OwnManifest;
use super::project::ProjectArguments;
use crate::analysis::Analysis;
use crate::dbt::command::{self, Dbt, MANIFEST};
use crate::dbt::manifest::Manifest;
use crate::dbt::program::Program;
use crate::dbt::project::Project;
use crate::dbt::selection::{Selection, parse_pattern};
use crate::dbt::{flags, locate};
use crate::load::{Loaded, OwnOutput, load, load_target};
use crate::progress::Step;
use crate::verbose::verbose;

#[derive(clap::Args)]
pub struct Input {
    #[command(flatten)]
    project: ProjectArguments,
    /// Read this manifest, and fail if it is stale [default: the project's own, parsed anew when needed]
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// Run `dbt parse` even if the manifest matches the files
    #[arg(long)]
    parse: bool,
    /// The dbt to run, such as 'uv run dbt' [default: dbt]
    #[arg(long, value_name = "COMMAND", env = "DBT_RELY_FIX_DBT", hide_env_values = true)]
    dbt: Option<String>,
    /// Only the nodes whose name or path matches
    #[arg(short, long, value_name = "GLOB", num_args = 1.., value_parser = parse_pattern)]
    select: Vec<Pattern>,
    /// Leave out the nodes whose name or path matches
    #[arg(long, value_name = "GLOB", num_args = 1.., value_parser = parse_pattern)]
    exclude: Vec<Pattern>,
    /// Arguments for dbt, such as `--target prod`. With any, the project is always parsed
    #[arg(last = true, value_name = "DBT_ARGS")]
    pub dbt_arguments: Vec<String>,
}

impl Input {
    pub fn analyse(&self, own_output: OwnOutput) -> Result<&'static Analysis> {
        let project = self.project()?;
        if let Some(path) = &self.manifest {
            self.parse_into(path, &project)?;
            verbose!("reading {}", path.display());
            return self.finish(load(Some(project), || Manifest::read(path), own_output)?);
        }
        let (folder, target) = (&project.root.folder.clone(), &self.target_folder(&project)?);
        let manifest = OwnManifest { folder, target, own_output };
        self.finish(match self.must_parse() {
            true => {
                manifest.parse_and_load(&self.dbt(folder).map_err(|cause| self.why_dbt_is_needed(cause))?)?
            }
            false => manifest.load(project, || self.dbt(folder))?,
        })
    }

    /// Like [`Self::analyse`], but a named manifest needs no project.
    pub fn analyse_leniently(&self) -> Result<&'static Analysis> {
        let is_enough = self.project.project_dir.is_none() && !self.must_parse();
        let Some(path) = self.manifest.as_ref().filter(|_| is_enough) else {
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
        let dbt = self.dbt(&project.root.folder)?;
        let manifest = dbt.manifest()?;
        let loaded = load_target(project, manifest)?;
        let project = loaded.workspace.project.context("the project was not loaded")?;
        Ok((dbt, project, Analysis::new(loaded, selection)?))
    }

    /// The file that `--state` names: a manifest or, as for dbt, the folder that holds it.
    pub fn old_manifest_path(&self, path: &Path) -> Result<PathBuf> {
        let path = if path.is_dir() { path.join(MANIFEST) } else { path.to_owned() };
        let real = dunce::canonicalize(&path).map_err(|_| {
            let path = path.display();
            anyhow!("--state: there is no manifest at {path}\nName one that dbt wrote before the change.")
        })?;
        let parsed = self.target_folder(&self.project()?).map(|target| target.join(MANIFEST));
        ensure!(
            !self
                .manifest
                .iter()
                .chain(&parsed)
                .any(|own| dunce::canonicalize(own).is_ok_and(|own| own == real)),
            "--state names the project's own manifest, so no finding could be new\n\
             Name a copy of one that dbt wrote before the change."
        );
        Ok(path)
    }

    pub fn selection(&self) -> Selection {
        Selection { select: self.select.clone(), exclude: self.exclude.clone() }
    }

    /// A stored manifest does not tell which target and variables it was parsed with.
    fn must_parse(&self) -> bool {
        self.parse || !self.dbt_arguments.is_empty()
    }

    fn why_dbt_is_needed(&self, missing: anyhow::Error) -> anyhow::Error {
        if self.parse { missing } else { anyhow!("{missing}\nArguments after `--` imply --parse.") }
    }

    /// For `--manifest`, which is parsed anew only with `--parse`.
    fn parse_into(&self, manifest: &Path, project: &Project) -> Result<()> {
        if !self.parse {
            ensure!(
                self.dbt_arguments.is_empty(),
                "the arguments after `--` are for dbt, which with --manifest runs only under --parse"
            );
            return Ok(());
        }
        let (before, target) = (command::version(manifest), self.target_folder(project)?);
        self.dbt(&project.root.folder)?.parse(&target, &Step::start("Running `dbt parse`"))?;
        ensure!(
            command::version(manifest) != before,
            "`dbt parse` wrote {}, and not the file that --manifest names\nLeave out --manifest or --parse.",
            target.join(MANIFEST).display()
        );
        Ok(())
    }

    fn project(&self) -> Result<Project> {
        let for_dbt = flags::value(&self.dbt_arguments, "--project-dir").map(PathBuf::from);
        ProjectArguments { project_dir: self.project.project_dir.clone().or(for_dbt) }.open()
    }

    fn target_folder(&self, project: &Project) -> Result<PathBuf> {
        locate::target_folder(project, flags::value(&self.dbt_arguments, "--target-path"))
    }

    /// The analysis lives until the process ends, which saves the time to free it.
    fn finish(&self, loaded: Loaded) -> Result<&'static Analysis> {
        Ok(Box::leak(Box::new(Analysis::new(loaded, self.selection())?)))
    }

    fn dbt(&self, folder: &Path) -> Result<Dbt<'_>> {
        let program = Program::find(self.dbt.as_deref())?;
        Ok(Dbt { program, folder: folder.to_owned(), arguments: &self.dbt_arguments })
    }
}

/// For the commands that always parse.
pub fn hide_manifest_source(argument: clap::Arg) -> clap::Arg {
    let is_hidden = ["manifest", "parse"].contains(&argument.get_id().as_str());
    argument.hide(is_hidden)
}
