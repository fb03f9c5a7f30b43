//! A GitLab Code Quality report.

use serde_json::json;

use super::checked::Entry;
use super::{Checked, json};

/// GitLab compares with the target branch itself, and would show an old finding that is left out as fixed.
pub fn findings(checked: &Checked) -> String {
    let issue = |Entry { finding, fingerprint, .. }: &Entry| {
        json!({
            "check_name": finding.rule,
            "description": format!("{}; {}", finding.message, finding.help),
            "fingerprint": fingerprint,
            "severity": if finding.is_error() { "major" } else { "minor" },
            "location": {"path": finding.location.file.shown, "lines": {"begin": finding.location.line()}},
        })
    };
    json::document(&checked.entries.iter().map(issue).collect())
}
