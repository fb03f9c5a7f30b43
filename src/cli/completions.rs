use anyhow::Result;
use clap_complete::Shell;

use super::output::{self, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_enum)]
    shell: Shell,
}

pub fn run(Arguments { shell }: Arguments, mut command: clap::Command) -> Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, env!("CARGO_PKG_NAME"), &mut script);
    // For bash, clap_complete spells a hyphenated name in two ways, and no flag would complete.
    output::result(&String::from_utf8(script)?.replace("dbt__subcmd__rely__subcmd__fix", "dbt__rely__fix"))?;
    Ok(Outcome::Clean)
}
