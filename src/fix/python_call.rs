//! Puts our table check into a Python model that sets post-hooks in its code, which come after those in YAML.

use std::ops::Range;

use ruff_python_ast::Stmt;
use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use ruff_text_size::Ranged;

use crate::generated::{Hook, python_call};
use crate::text;

/// Does the model need our call, or have it?
pub fn is_needed(code: &str) -> bool {
    python_call::removed(code) != code || last_post_hook_call(code).is_some()
}

/// The code with exactly this hook, or none.
pub fn with_hook(code: &str, hook: Option<&Hook>) -> String {
    let mut edited = python_call::removed(code).into_owned();
    if let (Some(hook), Some((indent, end))) = (hook, last_post_hook_call(&edited)) {
        let call = python_call::render(hook, &edited[indent], text::newline(code));
        edited.insert_str(end, &call);
    }
    // A formatter may have moved the call, or chosen other quotes.
    let meaning = |code: &str| code.replace(|c: char| c.is_whitespace() || "'\",\\".contains(c), "");
    if meaning(&edited) == meaning(code) { code.to_owned() } else { edited }
}

/// The indentation and the end of the lines of the last `dbt.config()` that sets a post-hook.
fn last_post_hook_call(code: &str) -> Option<(Range<usize>, usize)> {
    struct Finder<'a>(&'a str, Option<Range<usize>>);

    impl<'a> StatementVisitor<'a> for Finder<'_> {
        fn visit_stmt(&mut self, statement: &'a Stmt) {
            let span = Range::<usize>::from(statement.range());
            let text = &self.0[span.clone()];
            if statement.is_expr_stmt() && text.starts_with("dbt.config(") && sets_post_hook(text) {
                self.1 = Some(span);
            }
            walk_stmt(self, statement);
        }
    }

    let module = ruff_python_parser::parse_module(Some(code).filter(|code| sets_post_hook(code))?).ok()?;
    let mut finder = Finder(code, None);
    finder.visit_body(module.suite());
    let call = finder.1?;
    let indent = code[..call.start].rfind(['\n', '\r'])? + 1..call.start;
    let end = code[call.end..].find(['\n', '\r']).map_or(code.len(), |end| call.end + end);
    let rest = code[call.end..end].trim_start_matches([' ', '\t', ';']);
    (code[indent.clone()].trim().is_empty() && (rest.is_empty() || rest.starts_with('#')))
        .then_some((indent, end))
}

fn sets_post_hook(code: &str) -> bool {
    code.contains("post_hook") || code.contains("post-hook")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dbt::manifest::Phase;

    #[test]
    fn the_call_follows_the_last_post_hook_and_comes_out_again() {
        let hook = Hook { phase: Phase::Post, keys: vec![vec!["id".to_owned()]], node: None };
        for newline in ["\n", "\r\n"] {
            let before =
                "def model(dbt, s):\n\tdbt.config(post_hook='a')\n\tdbt.config(\n  post_hook=')')  # why";
            for after in ["", "\n\tdbt.config(tags='post')\n\treturn \"dbt.config(post_hook='b')\"\n"] {
                let [before, after] = [before, after].map(|code| code.replace('\n', newline));
                let code = format!("{before}{after}");
                let edited = with_hook(&code, Some(&hook));
                assert_eq!(edited, before + &python_call::render(&hook, "\t", newline) + &after);
                assert!(!edited.contains("{{") && ruff_python_parser::parse_module(&edited).is_ok());
                assert_eq!(with_hook(&edited, Some(&hook)), edited);
                assert_eq!(with_hook(&edited, None), code);
            }
        }
    }
}
