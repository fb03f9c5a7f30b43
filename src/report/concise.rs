//! `--format concise`: a line for each finding, which editors and terminals turn into a link.

use anstyle::Style;

use super::findings::Report;
use super::terminal::{BAD, Colour, DOUBTFUL};
use crate::model::Finding;
use crate::text::printable;

pub fn findings(report: &Report, colour: Colour) -> String {
    let line = |finding: &Finding| {
        let location = &finding.location;
        let place = format!("{location}:{}:", location.columns().start);
        let style = if finding.is_error() { BAD } else { DOUBTFUL };
        let rule = colour.paint(style, format_args!("{}[{}]", finding.level(), finding.rule));
        format!(
            "{} {rule} {}\n",
            colour.paint(Style::new().bold(), printable(&place)),
            printable(&finding.message)
        )
    };
    report.new_findings().map(line).collect()
}
