//! Tells from its raw text whether a piece of YAML has to be parsed.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashSet;

/// Could the text declare a key, a hook or a setting of ours, or override a source?
pub fn may_matter(text: &str) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u:rely)|[-_]hook|overrides['\x22 ]*:").expect("the pattern is valid")
    });
    WORDS.find_iter(text).any(|found| {
        let (before, after) = (&text[..found.start()], &text[found.end()..]);
        !found.as_str().eq_ignore_ascii_case("rely")
            || !(is_in_longer_word(before, after) || is_prose(after) || is_in_description(before))
    }) || has_computed_constraint(text)
}

/// As in `NORELY` and `relying`. Not in `dbt_rely_fix`, nor after an escape, as in `"NOT ENFORCED\nRELY"`.
fn is_in_longer_word(before: &str, after: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphabetic();
    // The longest escape is `\U00000020`.
    let follows_escape =
        before.bytes().rev().take(10).find(|byte| !byte.is_ascii_alphanumeric()) == Some(b'\\');
    after.starts_with(is_letter) || (before.ends_with(is_letter) && !follows_escape)
}

/// As in "reports rely on it". In SQL, `RELY ON` can only go on with `UPDATE` or `DELETE`.
fn is_prose(after: &str) -> bool {
    let Some(rest) = [" on", " upon"].iter().find_map(|word| after.strip_prefix(word)) else { return false };
    let word = rest.trim_start().bytes().take(7).take_while(u8::is_ascii_alphabetic);
    let word: Vec<u8> = word.map(|byte| byte.to_ascii_lowercase()).collect();
    rest.starts_with(char::is_whitespace) && !b"update".starts_with(&word) && !b"delete".starts_with(&word)
}

/// Is the text that follows `before` in a `description:`, on its line or indented below it?
fn is_in_description(before: &str) -> bool {
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    // After a colon there may be another key, and after `&` an anchor that another key uses.
    let is_plain = |text: &str| !text.contains([':', '&', '\r']);
    let mut lines = before.rsplit('\n').take(50).map(|line| line.trim_end_matches('\r'));
    let own = lines.next().unwrap_or_default();
    let opens = |line: &str| line.trim_start().strip_prefix("description:").is_some_and(is_plain);
    opens(own)
        || (is_plain(own)
            && lines
                .find(|line| !is_plain(line))
                .is_some_and(|line| indent(line) < indent(own) && opens(line)))
}

/// Could Jinja other than `doc()` supply a constraint's text?
fn has_computed_constraint(text: &str) -> bool {
    let is_computed = |(at, _): (usize, &str)| !text[at + 2..].trim_start().starts_with("doc(");
    (text.contains("{%") || text.match_indices("{{").any(is_computed)) && text.contains("constraint")
}

/// Could a `name:` in the text have one of these values?
pub fn may_name(text: &str, names: &FxHashSet<&str>) -> bool {
    memchr::memmem::find_iter(text.as_bytes(), "name").any(|at| {
        let Some(rest) = text[at + 4..].trim_start_matches(['"', '\'', ' ']).strip_prefix(':') else {
            return false;
        };
        let value = rest.trim_start().trim_start_matches(['"', '\'']);
        let name =
            value[..value.find(['"', '\'', ',', '}', '#', '\r', '\n']).unwrap_or(value.len())].trim_end();
        names.contains(name) || name.starts_with(['{', '&', '*', '>', '|', '!']) || name.is_empty()
    })
}

#[cfg(test)]
mod tests {
    use super::may_matter;

    #[test]
    fn norely_and_prose_are_no_reason_to_parse() {
        for text in [
            "expression: NORELY",
            "description: Entirely new, and relying on nothing",
            "description: Teams rely heavily, but do not rely.",
            "  description: >\r\n    A table.\r\n\r\n    Do not rely\r\n",
            "description: Reports rely on this, and we rely upon\n  updated rows",
        ] {
            assert!(!may_matter(text), "{text}");
        }
    }

    #[test]
    fn whatever_can_be_a_key_is_parsed() {
        for text in [
            "expression: RELY",
            "{expression: 'not enforced rely'}",
            "rely: true",
            "meta: {dbt_rely_fix: {}}",
            r#"expression: "NOT ENFORCED\nRELY""#,
            r#"expression: "NOT ENFORCED\u000aRELY""#,
            "expression: references t (id) rely on delete no action",
            "expression: references t (id) rely on\n  UPDATE no action",
            "expression: references t (id) rely on /* c */ delete no action",
            "options: RELY\non call: me",
            "description: We rely on it\nexpression: NORELY\nother: RELY",
            "constraints: [{expression: \"{{ 'NORELY'[2:] }}\"}]",
            "{\n  description: a, expression: RELY}",
            "{\n  description: a, expression:\n    RELY}",
            "description: &option RELY",
            "description: a\rexpression: RELY",
            "description: a\noptions:\n  - RELY",
            "post_hook: x",
        ] {
            assert!(may_matter(text), "{text}");
        }
    }
}
