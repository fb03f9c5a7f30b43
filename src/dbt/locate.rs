//! Finds the dbt project that a command works on, and its manifest.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ignore::{DirEntry, WalkBuilder};

use super::environment;
use super::project::{PROJECT_FILE, Project, shown};
use crate::text::is_listed;

const REMEDY: &str = "Run this in a dbt project, or name one with --project-dir.";
/// A project in one of these is installed, and not the user's.
const INSTALLED: &str = "dbt_packages dbt_modules dbt_internal_packages node_modules site-packages";
/// Outside git the current folder may be a whole home folder.
const DEPTH_OUTSIDE_GIT: usize = 2;

/// The given folder, else the one that dbt would take, else the only project below the current folder.
pub fn project_folder(given: Option<&Path>) -> Result<PathBuf> {
    let named = given.map(Path::to_owned).or_else(|| environment::setting("PROJECT_DIR").map(PathBuf::from));
    if let Some(folder) = named {
        ensure!(is_project(&folder), "there is no {PROJECT_FILE} in {}\n{REMEDY}", folder.display());
        return Ok(dunce::canonicalize(folder)?);
    }
    let here = env::current_dir().and_then(dunce::canonicalize).context("cannot find the current folder")?;
    if let Some(folder) = here.ancestors().find(|folder| is_project(folder)) {
        return Ok(folder.to_owned());
    }
    match &projects_below(&here)[..] {
        [] => bail!("there is no {PROJECT_FILE} in, above or below {}\n{REMEDY}", here.display()),
        [only] => Ok(only.clone()),
        several => {
            let flag = |folder: &PathBuf| {
                let name = shown(folder, &here).unwrap_or_default();
                format!("\n  --project-dir {}", shlex::try_quote(&name).unwrap_or_default())
            };
            let flags: String = several.iter().map(flag).collect();
            bail!("there are {} dbt projects here\nPick one:{flags}", several.len())
        }
    }
}

/// The folder where dbt writes the manifest, given its `--target-path` if there is one.
pub fn target_folder(project: &Project, target_path: Option<&str>) -> Result<PathBuf> {
    let given = target_path.filter(|path| !path.is_empty()).map(str::to_owned);
    let target = given.or_else(|| environment::setting("TARGET_PATH"));
    Ok(project.root.folder.join(target.map_or_else(|| project.root.first_path("target-path", "target"), Ok)?))
}

fn is_project(folder: &Path) -> bool {
    folder.join(PROJECT_FILE).exists()
}

/// Leaves out what git ignores, and a project within another, such as a local package.
fn projects_below(top: &Path) -> Vec<PathBuf> {
    let is_in_git = top.ancestors().any(|folder| folder.join(".git").exists());
    let may_hold_one = |entry: &DirEntry| {
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && !is_listed(&entry.file_name().to_string_lossy(), INSTALLED)
            && !entry.path().parent().is_some_and(is_project)
    };
    let mut walk = WalkBuilder::new(top);
    walk.max_depth((!is_in_git).then_some(DEPTH_OUTSIDE_GIT))
        .filter_entry(may_hold_one)
        .sort_by_file_name(Ord::cmp);
    walk.build().flatten().map(DirEntry::into_path).filter(|folder| is_project(folder)).collect()
}
