//! The `dbt.config(post_hook=...)` call that puts our table check after a Python model's own post-hooks.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::hook::Hook;
use crate::dbt::jinja::literal;

/// dbt refuses `{{` anywhere in a Python model, so the second brace is escaped. The trailing comma keeps the
/// layout under black and ruff.
pub fn render(hook: &Hook, indent: &str, newline: &str) -> String {
    let hook = literal::nested(&hook.to_string()).replacen("{{", r"{\x7b", 1);
    format!("{newline}{indent}dbt.config({newline}{indent}    post_hook={hook},{newline}{indent})")
}

/// The code as it was before our call went in.
pub fn removed(code: &str) -> Cow<'_, str> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let call = r#"dbt\.config\(\s*post_hook=["']\{\\x7[bB] rely_fix_check_table\(.*\) \}\}["'],?\s*\)"#;
        Regex::new(&format!(r"(\r\n|\n|\r)[ \t]*{call}")).expect("the pattern is valid")
    });
    if code.contains(r"{\x7") { CALL.replace_all(code, "") } else { Cow::Borrowed(code) }
}
