//! Code without the comments that surely mean nothing, to dbt or to Databricks.

use crate::dbt::jinja::tags::{self, Kind};

/// Drops Jinja comments, blank lines, and lines that are only an SQL comment without Jinja.
pub fn without_comments(code: &str) -> String {
    // Whitespace control joins lines, so it could pull code into a comment.
    let code = tags::replace(code, |tag| {
        let whole = &code[tag.span.clone()];
        match tag.kind {
            Kind::Comment if !whole.starts_with("{#-") && !whole.ends_with("-#}") => String::new(),
            _ => whole.replace('\n', "\0"),
        }
    });
    let mut lines = code.lines().map(str::trim).filter(|line| !line.is_empty()).peekable();
    let mut kept = String::new();
    while let Some(line) = lines.next() {
        let is_joined =
            lines.peek().is_some_and(|next| ["{{-", "{%-", "{#-"].iter().any(|open| next.starts_with(open)));
        if !line.starts_with("--") || is_joined || ["{", "*/", "/*"].iter().any(|mark| line.contains(mark)) {
            kept.extend([line, "\n"]);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::without_comments;

    #[test]
    fn keeps_the_comments_that_can_change_a_query() {
        assert_eq!(without_comments("-- it's\n{# why #}\n  select 1\n\n-- end"), "select 1\n");
        for code in ["-- {{ ref('a') }}\n", "-- a\n{{- b }}\n", "/*\n-- */ where false\n", "a {#- b #} c\n"] {
            assert_eq!(without_comments(code), code);
        }
    }
}
