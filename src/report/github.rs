//! Workflow commands, which GitHub Actions turns into annotations.

use super::findings::{Report, details};
use crate::model::Finding;

pub fn findings(report: &Report) -> String {
    report.new_findings().map(annotation).collect()
}

fn annotation(finding: &Finding) -> String {
    let (location, rule) = (&finding.location, finding.rule);
    let (line, columns) = (location.line(), location.columns());
    format!(
        "::{} file={},line={line},endLine={line},col={},endColumn={},title=dbt-rely-fix ({rule})::{}\n",
        finding.level(),
        data(&location.file.shown).replace(':', "%3A").replace(',', "%2C"),
        columns.start,
        columns.end,
        data(&details(finding)),
    )
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}
