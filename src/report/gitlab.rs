//! A GitLab Code Quality report.

use serde_json::json;

use super::findings::{Entry, Report, lines_to_copy};
use super::json;

/// GitLab compares with the target branch itself, and would show an old finding that is left out as fixed.
pub fn findings(report: &Report) -> String {
    let issue = |Entry { finding, fingerprint, .. }: &Entry| {
        json!({
            "check_name": finding.rule,
            "description": format!("{}; {}{}", finding.message, finding.help, lines_to_copy(finding)),
            "fingerprint": fingerprint,
            "severity": if finding.is_error() { "major" } else { "minor" },
            "location": {"path": finding.location.file.shown, "lines": {"begin": finding.location.line()}},
        })
    };
    json::document(&report.entries.iter().map(issue).collect())
}
