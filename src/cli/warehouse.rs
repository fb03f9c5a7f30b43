//! `verify` and `audit`, which reach the warehouse through the user's dbt.

use anyhow::Result;

use super::format::Format;
use super::input::Input;
use super::output::{self, Outcome};
use crate::dbt::selection::Selection;
use crate::report;
use crate::warehouse::audit::{self, Rows};
use crate::warehouse::verify;

#[derive(clap::Args)]
pub struct Verify {
    /// How to print the results
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    input: Input,
}

impl Verify {
    pub fn run(&self) -> Result<Outcome> {
        let (dbt, project, analysis) = self.input.analyse_target(self.input.selection())?;
        let verification = verify::run(&dbt, project, &analysis)?;
        self.format.print(&report::verify::report(&verification, output::colour()))
    }
}

#[derive(clap::Args)]
pub struct Audit {
    /// How to print the keys and findings
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Compare the catalog with the project, and read no rows
    #[arg(long)]
    catalog_only: bool,
    /// Also check the rows under each key without RELY, and say how to turn it on where they hold
    #[arg(long, conflicts_with = "catalog_only")]
    candidates: bool,
    #[command(flatten)]
    input: Input,
}

impl Audit {
    pub fn run(&self) -> Result<Outcome> {
        let (dbt, project, analysis) = self.input.analyse_target(Selection::default())?;
        let selection = self.input.selection();
        selection.validate(&analysis.workspace)?;
        let rows = match self {
            Self { catalog_only: true, .. } => Rows::None,
            Self { candidates: true, .. } => Rows::UnderEveryKey,
            _ => Rows::UnderRely,
        };
        let audit = audit::run(&dbt, project, &analysis, &selection, rows)?;
        self.format.print(&report::audit::report(&audit, output::colour()))
    }
}
