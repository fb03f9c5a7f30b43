//! The one `{{ config(pre_hook=...) }}` line that carries our hooks in a model's SQL file.

use std::borrow::Cow;
use std::ops::Range;

use super::hook::Hook;
use super::names::PREFIX;
use super::python_call;
use crate::dbt::jinja::literal::{self, Call};
use crate::dbt::jinja::tags::{Kind, Tag, tags};
use crate::text::without_bom;

/// Goes before the user's `config()` calls where they take their hooks from a list in `vars`. dbt 1.8
/// appends later hooks to the first list that it is given, so other models would get ours.
pub const OPENING: [&str; 2] = [
    "{{ config(pre_hook=[], post_hook=[]) }}",
    "{# Keeps the rely_fix_ hooks out of the lists in `vars`. #}",
];

/// sqlfluff's default limit.
const WIDTH: usize = 80;

/// One line if it fits. Else it is laid out as sqlfmt would, which keeps that layout for its trailing comma.
/// `next_line` is a line ending with the indentation after it.
pub fn render(hooks: &[Hook], next_line: &str) -> String {
    let argument =
        |hook: &Hook| format!("{}={}", hook.phase.underscored(), literal::nested(&hook.to_string()));
    let arguments: Vec<_> = hooks.iter().map(argument).collect();
    let line = format!("{{{{ config({}) }}}}", arguments.join(", "));
    if next_line.trim_start_matches(['\r', '\n']).len() + line.chars().count() <= WIDTH {
        return line;
    }
    format!("{{{{\n    config(\n        {},\n    )\n}}}}", arguments.join(",\n        "))
        .replace('\n', next_line)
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

/// The code, SQL or Python, as it was before our lines went in.
pub fn removed(code: &str) -> Cow<'_, str> {
    if !code.contains(PREFIX) {
        return Cow::Borrowed(code);
    }
    let mut code = python_call::removed(code);
    let mut ours: Vec<_> = tags(&code).filter(|tag| hooks_in(tag).is_some()).map(|tag| tag.span).collect();
    ours.extend(
        tags(&code).zip(tags(&code).skip(1)).filter_map(|(call, comment)| opening(&code, &call, &comment)),
    );
    ours.sort_by_key(|span| span.start);
    for span in ours.into_iter().rev() {
        let line = with_line_ending(&code, span);
        code.to_mut().replace_range(line, "");
    }
    code
}

/// The span of the two tags if they are [`OPENING`], in any layout.
fn opening(code: &str, call: &Tag, comment: &Tag) -> Option<Range<usize>> {
    let span = call.span.start..comment.span.end;
    let bare = |text: &str| text.replace(|c: char| c.is_whitespace() || c == ',', "");
    (comment.kind == Kind::Comment && bare(&code[span.clone()]) == bare(&OPENING.concat())).then_some(span)
}

/// A tag that starts its line takes the line ending after it, or at the very end the one before it.
fn with_line_ending(code: &str, tag: Range<usize>) -> Range<usize> {
    let (before, after) = (code[..tag.start].trim_end_matches([' ', '\t']), &code[tag.end..]);
    let ending = |has: &dyn Fn(&str) -> bool| {
        ["\r\n", "\n", "\r"].into_iter().find(|ending| has(ending)).map(str::len)
    };
    match (ending(&|e| before.ends_with(e)), ending(&|e| after.starts_with(e))) {
        (None, _) if !without_bom(before).is_empty() => tag,
        (_, Some(length)) => before.len()..tag.end + length,
        (Some(length), None) if after.is_empty() => before.len() - length..tag.end,
        // sqlfmt puts a very short query on the tag's line.
        _ => tag.start..tag.end + usize::from(after.starts_with(' ')),
    }
}
