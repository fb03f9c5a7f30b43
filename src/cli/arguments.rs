//! The commands and their own flags. The comments here are the text of `--help`.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Parser, Subcommand, ValueEnum};
use clap_complete::Shell;

use super::format::Format;
use super::input::{Input, hide_manifest_source};
use super::tracked::Tracked;
use super::{remove, scan, warehouse};
use crate::model::Rule;

/// Finds the RELY keys in a dbt project on Databricks, makes their tests see duplicates again, and
/// stops duplicates before they are written.
#[derive(Parser)]
#[command(version, after_help = "Exit status: 0 clean or done, 1 errors found or left, 2 could not run.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Say on stderr what was read, run and decided
    #[arg(long, global = true, display_order = 100)]
    pub verbose: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// List every RELY key, where it is declared, and how it is protected
    List {
        /// How to print the keys
        #[arg(long, value_enum, default_value = "text")]
        format: ListFormat,
        #[command(flatten)]
        input: Input,
    },
    /// Fail unless every RELY key is protected
    Check {
        /// How to print the findings
        #[arg(long, value_enum, default_value = "text")]
        format: Format,
        /// Fail only on findings that this older manifest did not have
        #[arg(long, value_name = "OLD_MANIFEST")]
        state: Option<PathBuf>,
        #[command(flatten)]
        tracked: Tracked,
        #[command(flatten)]
        input: Input,
    },
    /// Print the patch that `apply` would make, and write nothing
    Diff {
        /// Print a patch, or a comment for code review
        #[arg(long, value_enum, default_value = "text")]
        format: DiffFormat,
        /// Print only how many lines change in each file
        #[arg(long, conflicts_with = "format")]
        stat: bool,
        /// Exit with 1 if there are changes
        #[arg(long)]
        exit_code: bool,
        #[command(flatten)]
        input: Input,
    },
    /// Generate the macros, tests and guards, and show what changed
    Apply {
        #[command(flatten)]
        tracked: Tracked,
        #[command(flatten)]
        input: Input,
    },
    /// Take out every macro, test and hook that `apply` wrote
    Remove(remove::Arguments),
    /// Find RELY keys and blind duplicate checks in notebooks, SQL, Python and data-quality files
    Scan(scan::Arguments),
    /// Print a rule's reason and remedy
    Explain {
        /// The rule [default: list those of `check`]
        #[arg(value_parser = PossibleValuesParser::new(Rule::all().iter().map(|rule| rule.name())))]
        rule: Option<String>,
    },
    /// Prove on your warehouse that the checks catch a planted duplicate
    #[command(mut_args(hide_manifest_source))]
    Verify(warehouse::Verify),
    /// Compare the live catalog with the project, and check the live data
    #[command(mut_args(hide_manifest_source))]
    Audit(warehouse::Audit),
    /// Print a shell's completion script
    Completions { shell: Shell },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ListFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DiffFormat {
    Text,
    Markdown,
}
