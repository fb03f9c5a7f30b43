use anyhow::Result;
use clap::builder::PossibleValuesParser;

use super::output::{self, Outcome};
use crate::model::Rule;
use crate::report::wrapped;

#[derive(clap::Args)]
pub struct Arguments {
    /// The rule [default: list those of `check`]
    #[arg(value_parser = PossibleValuesParser::new(Rule::all().iter().map(|rule| rule.name())))]
    rule: Option<String>,
}

pub fn run(Arguments { rule }: Arguments) -> Result<Outcome> {
    let line =
        |rule: &Rule| format!("{rule:<22}{}\n", wrapped(&rule.summary(), 22).join(&format!("\n{:22}", "")));
    output::result(&match Rule::all().iter().find(|known| Some(known.name()) == rule.as_deref()) {
        Some(rule) => format!("# {rule}\n\n{}\n", rule.explanation()),
        None => Rule::of_check().iter().map(line).collect(),
    })?;
    Ok(Outcome::Clean)
}
