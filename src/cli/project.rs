//! `--project-dir`, for every command that works on a dbt project.

use std::path::PathBuf;

use anyhow::Result;

use crate::dbt::locate;
use crate::dbt::project::Project;
use crate::fix;

#[derive(clap::Args)]
pub struct ProjectArguments {
    /// The dbt project [default: DBT_PROJECT_DIR, else the nearest one upwards, else the only one below]
    #[arg(long, value_name = "DIR")]
    pub project_dir: Option<PathBuf>,
}

impl ProjectArguments {
    /// Finds the project, settles an `apply` or `remove` that was killed there, and reads its settings.
    pub fn open(&self) -> Result<Project> {
        let folder = locate::project_folder(self.project_dir.as_deref())?;
        fix::recover(&folder)?;
        Project::open(folder)
    }
}
