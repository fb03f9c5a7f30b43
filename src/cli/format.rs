//! `--format` for every command that has findings.

use anyhow::Result;

use super::output::{self, Outcome};
use crate::report::{self, Report};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Concise,
    Json,
    Sarif,
    Github,
    Gitlab,
    Junit,
    Markdown,
}

impl Format {
    pub fn print(self, report: &Report) -> Result<Outcome> {
        let summary = report::paragraphs(&report.summary);
        output::result(&match self {
            Self::Text => {
                let findings = report::text::findings(report.new_findings(), output::colour());
                format!("{}{findings}{}{summary}", report.heading, report.totals)
            }
            Self::Concise => {
                let findings = report::concise::findings(report, output::colour());
                format!("{findings}{}{}{summary}", if findings.is_empty() { "" } else { "\n" }, report.totals)
            }
            Self::Json => report::json::findings(report),
            Self::Sarif => report::sarif::findings(report),
            Self::Github => report::github::findings(report),
            Self::Gitlab => report::gitlab::findings(report),
            Self::Junit => report::junit::findings(report),
            Self::Markdown => report::markdown::findings(report),
        })?;
        // These go to a machine, and the job's log should still say why it failed.
        if matches!(self, Self::Sarif | Self::Github | Self::Gitlab | Self::Junit) {
            output::note(&summary);
        }
        Ok(Outcome::failed_if(report.has_failed()))
    }
}
