//! Puts our hook line into a model's SQL, after the user's `config()` calls.

use std::ops::Range;

use crate::databricks::sql;
use crate::dbt::jinja::config_call::hides_config;
use crate::dbt::jinja::tags::{self, Tag, tags};
use crate::generated::{Hook, line};
use crate::text;

/// The code with exactly these hooks. `configures` says which tags may call `config()` through a macro.
pub fn with_hooks(code: &str, hooks: &[Hook], newline: &str, configures: &dyn Fn(&Tag) -> bool) -> String {
    let is_users_config =
        |tag: &Tag| line::hooks_in(tag).is_none() && (tag.calls("config") || configures(tag));
    let ours: Vec<_> = tags(code).filter_map(|tag| Some((line::hooks_in(&tag)?, tag.span))).collect();
    if let ([(present, span)], false) = (&ours[..], hooks.is_empty())
        && !tags(&code[span.end..]).any(|tag| is_users_config(&tag))
    {
        let is_same = present.len() == hooks.len()
            && present.iter().zip(hooks).all(|(a, b)| a.has_keys_of(b) && a.node.is_none());
        return if is_same {
            code.to_owned()
        } else {
            let next_line = newline.to_owned() + indentation(code, span.start);
            [&code[..span.start], &line::render(hooks, &next_line), &code[span.end..]].concat()
        };
    }
    let mut code = line::removed(code).into_owned();
    if !hooks.is_empty() {
        let last = tags(&code).filter(is_users_config).last();
        // sqlfmt indents the inside of a snapshot block.
        let indent = last.iter().filter(|tag| tag.depth == 0).map(|tag| indentation(&code, tag.span.start));
        let indent: String = indent.collect();
        let ours = indent.clone() + &line::render(hooks, &format!("{newline}{indent}"));
        match free_line_start(&code, last.map(|tag| tag.span.end)) {
            Some(at) => code.insert_str(at, &(ours + newline)),
            None => code += &(newline.to_owned() + &ours),
        }
    }
    code
}

/// The blanks before `at`, if nothing else is before it on its line.
fn indentation(code: &str, at: usize) -> &str {
    let before = code[..at].trim_end_matches([' ', '\t']);
    if before.ends_with(['\n', '\r']) { &code[before.len()..at] } else { "" }
}

/// The code with [`line::OPENING`] as its first lines.
pub fn with_opening(mut code: String, newline: &str) -> String {
    if let Some(at) = free_line_start(&code, None).filter(|_| !code.contains(line::OPENING[1])) {
        code.insert_str(at, &(line::OPENING.join(newline) + newline));
    }
    code
}

/// Does the code give the name `config` another meaning before our line calls it?
pub fn is_config_hidden(code: &str) -> bool {
    tags(code).skip_while(|tag| !hides_config(tag)).any(|tag| line::hooks_in(&tag).is_some())
}

/// The start of the first line after `after` that is in no Jinja tag or block and no SQL comment or string.
fn free_line_start(code: &str, after: Option<usize>) -> Option<usize> {
    let start = code.len() - text::without_bom(code).len();
    let mut line_starts = code
        .match_indices(['\n', '\r'])
        .map(|(at, _)| at + 1)
        .filter(|&at| !code[at - 1..].starts_with("\r\n"));
    let Some(after) = after else {
        // A snapshot's code starts on the line of its opening tag.
        return Some(if code.starts_with(['\n', '\r']) { line_starts.next()? } else { start });
    };
    // Jinja blocks are blanked whole, so that the SQL is read as it is when no branch is taken.
    let mut jinja: Vec<Range<usize>> = Vec::new();
    for tag in tags(code) {
        match jinja.last_mut() {
            Some(block) if tag.depth > 0 => block.end = tag.span.end,
            _ => jinja.push(tag.span),
        }
    }
    let mut blanked = code.as_bytes().to_vec();
    jinja.iter().for_each(|span| blanked[span.clone()].fill(b' '));
    let blanked = String::from_utf8_lossy(&blanked);
    let tokens: Vec<_> = sql::tokens(&blanked[start..])
        .map(|token| token.span.start + start..token.span.end + start)
        .collect();
    let is_inside = |spans: &[Range<usize>], at: usize| {
        spans[..spans.partition_point(|span| span.start < at)].last().is_some_and(|span| at < span.end)
    };
    // Where `-}}` or `{{-` glues two pieces of SQL, a line between them would split them.
    let is_glued = |at: usize| {
        let (before, rest) = (code[..at].trim_end(), code[at..].trim_start());
        let strips = ["-}}", "-%}", "-#}"].iter().any(|end| before.ends_with(end))
            || ["{{-", "{%-", "{#-"].iter().any(|open| rest.starts_with(open));
        let has_output = tokens.first().is_some_and(|first| first.start < at)
            || tags(&code[..at]).any(|tag| tag.kind == tags::Kind::Expression && !tag.calls("config"));
        strips && has_output && !rest.is_empty()
    };
    line_starts.find(|&at| at >= after && !is_inside(&jinja, at) && !is_inside(&tokens, at) && !is_glued(at))
}
