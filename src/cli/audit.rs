use anyhow::Result;

use super::format::Format;
use super::input::Input;
use super::output::{self, Outcome};
use crate::dbt::selection::Selection;
use crate::report;
use crate::warehouse::audit;

#[derive(clap::Args)]
#[command(mut_args(super::input::hide_manifest_source))]
pub struct Arguments {
    /// How to print the keys and findings
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Compare the catalog with the project, and read no rows
    #[arg(long)]
    catalog_only: bool,
    #[command(flatten)]
    input: Input,
}

pub fn run(Arguments { format, catalog_only, input }: Arguments) -> Result<Outcome> {
    let (dbt, project, analysis) = input.analyse_target(Selection::default())?;
    let selection = input.selection();
    selection.validate(&analysis.workspace)?;
    let audit = audit::run(&dbt, project, &analysis, &selection, !catalog_only)?;
    format.print(&report::audit::report(&audit, output::colour()))
}
