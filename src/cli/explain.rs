use anyhow::Result;

use super::{Outcome, output};
use crate::report::wrapped;
use crate::rules::Rule;

#[derive(clap::Args)]
pub struct Arguments {
    /// The rule [default: list them all]
    #[arg(value_enum)]
    rule: Option<Rule>,
}

pub fn run(Arguments { rule }: Arguments) -> Result<Outcome> {
    let line =
        |rule: &Rule| format!("{rule:<22}{}\n", wrapped(&rule.summary(), 22).join(&format!("\n{:22}", "")));
    output::result(&match rule {
        Some(rule) => format!("# {rule}\n\n{}\n", rule.explanation()),
        None => Rule::ALL.iter().map(line).collect(),
    })?;
    Ok(Outcome::Clean)
}
