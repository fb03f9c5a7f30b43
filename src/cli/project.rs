//! `--project-dir`, for every command that works on a dbt project.

use std::path::PathBuf;

use anyhow::Result;

use crate::dbt::locate;
use crate::dbt::project::Project;

#[derive(clap::Args)]
pub struct ProjectArguments {
    /// The dbt project [default: DBT_PROJECT_DIR, else the nearest one upwards, else the only one below]
    #[arg(long, value_name = "DIR")]
    pub project_dir: Option<PathBuf>,
}

impl ProjectArguments {
    /// Finds the project and reads its settings.
    pub fn open(&self) -> Result<Project> {
        Project::open(locate::project_folder(self.project_dir.as_deref())?)
    }
}
