//! The one `{{ config(pre_hook=...) }}` line that carries our hooks in a model's SQL file.

use std::borrow::Cow;
use std::ops::Range;

use super::hook::Hook;
use super::names::PREFIX;
use crate::dbt::jinja::literal::{self, Call};
use crate::dbt::jinja::tags::{Kind, Tag, tags};
use crate::text::without_bom;

/// Goes before the user's `config()` calls where they take their hooks from a list in `vars`. dbt 1.8
/// appends later hooks to the first list that it is given, so other models would get ours.
pub const OPENING: &str =
    "{{ config(pre_hook=[], post_hook=[]) }}{# Keeps the rely_fix_ hooks out of the lists in `vars`. #}";

pub fn render(hooks: &[Hook]) -> String {
    let argument =
        |hook: &Hook| format!("{}={}", hook.phase.underscored(), literal::nested(&hook.to_string()));
    format!("{{{{ config({}) }}}}", hooks.iter().map(argument).collect::<Vec<_>>().join(", "))
}

/// The hooks of a tag that sets ours and nothing else, outside any block.
pub fn hooks_in(tag: &Tag) -> Option<Vec<Hook>> {
    if tag.kind != Kind::Expression || tag.depth > 0 || !tag.body.contains(PREFIX) {
        return None;
    }
    let call = Call::parse(tag.body).filter(|call| call.name == "config" && call.positional.is_empty())?;
    let hook = |(key, value): (&String, &serde_json::Value)| {
        Hook::parse(value.as_str()?).filter(|hook| hook.phase.underscored() == key)
    };
    let mut hooks: Vec<_> = call.named.iter().map(hook).collect::<Option<_>>()?;
    hooks.sort_by_key(|hook| hook.phase);
    Some(hooks)
}

/// The code as it was before our lines went in.
pub fn removed(code: &str) -> Cow<'_, str> {
    let mut code = Cow::Borrowed(code);
    if code.contains(PREFIX) {
        let mut ours: Vec<_> =
            tags(&code).filter(|tag| hooks_in(tag).is_some()).map(|tag| tag.span).collect();
        ours.extend(code.match_indices(OPENING).map(|(at, _)| at..at + OPENING.len()));
        ours.sort_by_key(|span| span.start);
        for span in ours.into_iter().rev() {
            let line = with_line_ending(&code, span);
            code.to_mut().replace_range(line, "");
        }
    }
    code
}

/// A tag that starts its line takes the line ending after it, or at the very end the one before it.
fn with_line_ending(code: &str, tag: Range<usize>) -> Range<usize> {
    let (before, after) = (&code[..tag.start], &code[tag.end..]);
    let ending = |has: &dyn Fn(&str) -> bool| {
        ["\r\n", "\n", "\r"].into_iter().find(|ending| has(ending)).map(str::len)
    };
    match (ending(&|e| before.ends_with(e)), ending(&|e| after.starts_with(e))) {
        (starts_line, Some(length)) if starts_line.is_some() || without_bom(before).is_empty() => {
            tag.start..tag.end + length
        }
        (Some(length), None) if after.is_empty() => tag.start - length..tag.end,
        _ => tag,
    }
}
