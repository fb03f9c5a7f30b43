//! JUnit XML: a failed case for each error, and a skipped one for each finding that does not fail the command.

use super::findings::{Entry, Report, details};
use crate::model::Finding;
use crate::text::printable;

pub fn findings(report: &Report) -> String {
    let mut cases: String = report.entries.iter().map(case).collect();
    // Some readers take a report with no cases for a broken one.
    if cases.is_empty() {
        let name = xml(&report.summary.join(" "));
        cases = format!("    <testcase classname=\"dbt-rely-fix\" name=\"{name}\"/>\n");
    }
    let failures = report.new_findings().filter(|finding| finding.is_error()).count();
    let (tests, skipped) = (report.entries.len().max(1), report.entries.len() - failures);
    let totals = format!(
        "name=\"dbt-rely-fix\" tests=\"{tests}\" failures=\"{failures}\" errors=\"0\" skipped=\"{skipped}\""
    );
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <testsuites {totals}>\n  <testsuite {totals}>\n{cases}  </testsuite>\n</testsuites>\n"
    )
}

fn case(Entry { finding, fingerprint, is_old }: &Entry) -> String {
    let (location, rule, message) = (&finding.location, finding.rule, xml(&finding.message));
    let group = if finding.node.is_empty() { group_without_node(finding) } else { finding.node };
    let (node, file, line) = (xml(group), xml(&location.file.shown), location.line());
    let (element, attributes) = match (is_old, finding.is_error()) {
        (false, true) => ("failure", format!("type=\"{rule}\" message=\"{message}\"")),
        (false, false) => ("skipped", format!("message=\"warning: {message}\"")),
        (true, _) => {
            ("skipped", format!("message=\"{} from before this change: {message}\"", finding.level()))
        }
    };
    let body = details(finding).lines().map(xml).collect::<Vec<_>>().join("\n");
    // Readers merge cases of one name.
    let name = format!("{rule} {}", &fingerprint[..8]);
    format!(
        "    <testcase classname=\"{node}\" name=\"{name}\" file=\"{file}\" line=\"{line}\">\n      \
         <{element} {attributes}>{file}:{line}: {body}</{element}>\n    </testcase>\n"
    )
}

/// The table in the catalog, or else the file.
fn group_without_node(finding: &Finding) -> &str {
    finding.in_catalog.as_ref().map_or(&finding.location.file.shown, |object| &object.name)
}

/// XML cannot hold most control characters, even as references.
fn xml(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
