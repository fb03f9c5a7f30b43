use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Outcome, output};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_enum)]
    shell: Shell,
}

pub fn run(Arguments { shell }: Arguments) -> Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
    // For bash, clap_complete spells a hyphenated name in two ways, and no flag would complete.
    output::result(&String::from_utf8(script)?.replace("dbt__subcmd__rely__subcmd__fix", "dbt__rely__fix"))?;
    Ok(Outcome::Clean)
}
