//! The comment that suppresses a finding: `dbt-rely-fix: ignore[blind-check] The reason`.
//!
//! It goes on a line of the check's statement, or among the comment lines just above it. On a Python `if`, `for`
//! or `def` it covers the body too, and on a call it covers the function that is called.

use std::ops::Range;

use regex::regex;

use super::found::{Found, ProblemKind};
use super::text::{Text, range_in};

/// The suppression comments of one text, in order.
#[derive(Default)]
pub struct Suppressions(Vec<Suppression>);

struct Suppression {
    /// Its line. For a comment on a line of its own, up to the end of the next line of code.
    reach: Range<usize>,
    reason: String,
}

impl Suppressions {
    pub fn new(text: &Text, found: &mut Found) -> Self {
        let comment = regex!(r"(?:#|--|/\*)[ \t]*dbt-rely-fix:[ \t]*ignore\[blind-check\]([^\r\n]*)");
        let mut suppressions = Vec::new();
        // Kept between comments, so that a long run of them is crossed once.
        let mut code_end = 0;
        for comment in comment.captures_iter(text) {
            let whole = comment.get_match().range();
            let reason = comment[1].split("*/").next().unwrap_or_default();
            let reason = reason.trim().trim_start_matches([':', '-']).trim().to_owned();
            if reason.is_empty() {
                if let Some(place) = text.place(whole) {
                    found.report(ProblemKind::MissingReason, place, "this comment gives no reason");
                }
                continue;
            }
            let start = text[..whole.start].rfind(['\r', '\n']).map_or(0, |at| at + 1);
            let mut end = whole.end;
            if text[start..whole.start].trim().is_empty() {
                if code_end < end {
                    let mut lines = text[end..].split(['\r', '\n']).map(str::trim);
                    let code = lines
                        .find(|line| !(line.is_empty() || line.starts_with('#') || line.starts_with("--")));
                    code_end = code.map_or(text.len(), |code| range_in(text, code).end);
                }
                end = code_end;
            }
            suppressions.push(Suppression { reach: start..end, reason });
        }
        Self(suppressions)
    }

    /// The reason for ignoring the statement in `range`.
    pub fn reason(&self, range: Range<usize>) -> Option<String> {
        let next = self.0.get(self.0.partition_point(|comment| comment.reach.end <= range.start))?;
        (next.reach.start < range.end).then(|| next.reason.clone())
    }
}

/// For the rules about a whole file, the comment may stand anywhere in it.
pub fn is_ignored_in_file(text: &str, rule: &str) -> bool {
    let comment = regex!(r"dbt-rely-fix:[ \t]*ignore\[([\w-]+)\][ \t:-]*\w");
    comment.captures_iter(text).any(|comment| &comment[1] == rule)
}
