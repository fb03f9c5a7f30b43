//! Findings for what could not be read, so that nothing passes in silence.

use crate::model::{Finding, Rule};
use crate::outside::{Locations, Problem, ProblemKind, is_ignored_in_file};

pub const UNREAD_FILE: Rule = Rule("unread-file");
const MISSING_REASON: Rule = Rule("missing-reason");

/// None if a comment in the file ignores it.
pub fn finding(problem: &Problem, locations: &mut Locations) -> Option<Finding> {
    let Problem { kind, place, cause, file_holds_rely } = problem;
    let part = if place.cell.is_some() { "cell" } else { "file" };
    let (rule, is_error, message, help) = match kind {
        ProblemKind::Unreadable => (
            UNREAD_FILE,
            *file_holds_rely,
            format!("a key or a check in this {part} may be missed: {cause}"),
            "correct it, or list the file in a `.ignore` file",
        ),
        ProblemKind::UnreadableQuery => (
            UNREAD_FILE,
            false,
            format!("a check here may be missed: {cause}"),
            "if it looks for duplicates of a RELY key, make sure that it counts with a window",
        ),
        ProblemKind::UnresolvedRely => (
            Rule::UNRESOLVED_RELY,
            true,
            format!("this may add a RELY key, but {cause}"),
            "write the table and the columns out, or pass the live keys with --audit and add the comment \
             `dbt-rely-fix: ignore[unresolved-rely] REASON`",
        ),
        ProblemKind::MissingReason => {
            (MISSING_REASON, false, cause.clone(), "write the reason after the closing bracket")
        }
    };
    if is_ignored_in_file(&place.file.text, rule.name()) {
        return None;
    }
    let mut finding = Finding::new(rule, locations.of(place), message, help);
    finding.subject = format!("{} {cause}", finding.location.file.shown);
    finding.notes.extend(place.cell.map(|cell| format!("it is in cell {cell}")));
    if is_error && *kind == ProblemKind::Unreadable {
        finding.notes.push("this is an error because the file holds the word RELY".to_owned());
    }
    Some(if is_error { finding } else { finding.warning() })
}
