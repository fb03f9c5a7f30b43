//! Cuts a large properties file into its entries, so that only those that matter are parsed.
//!
//! Written by hand because no YAML library can skip an entry unparsed. Parsing one file of 2,000 models whole
//! takes about as long as all the rest of `check`, which would then miss its speed goal.

use std::ops::Range;

/// The items of the top-level lists, found by indentation. None unless the file has that plain
/// layout and no anchors.
pub fn items(text: &str) -> Option<Vec<(&str, Range<usize>)>> {
    let is_anchor = |at: usize| {
        text[..at].ends_with([' ', '[', '{', ',', '\n']) && !text[at + 1..].starts_with([' ', '&'])
    };
    if memchr::memchr_iter(b'&', text.as_bytes()).any(is_anchor) || crate::text::newline(text) == "\r" {
        return None;
    }
    let (mut items, mut sections) = (Vec::<(&str, Range<usize>)>::new(), Vec::new());
    let (mut item_indent, mut end) = (None, text.len() - crate::text::without_bom(text).len());
    for line in crate::text::without_bom(text).split_inclusive('\n') {
        let start = end;
        end += line.len();
        let content = line.trim_ascii_start();
        let indent = line.len() - content.len();
        let is_item = content.starts_with('-') && content[1..].starts_with([' ', '\r', '\n']);
        if content.is_empty() || content.starts_with('#') || item_indent.is_some_and(|item| indent > item) {
            if let Some(last) = items.last_mut().filter(|_| item_indent.is_some()) {
                last.1.end = end;
            }
        } else if is_item && *item_indent.get_or_insert(indent) == indent {
            items.push((*sections.last()?, start..end));
        } else if indent == 0 && !(start == 0 && content.trim_end() == "---") {
            let (section, value) = content.split_once(':')?;
            let is_plain = section.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
            let is_block = section == "version" || value.split('#').next()?.trim().is_empty();
            if !is_plain || !is_block || sections.contains(&section) {
                return None;
            }
            sections.push(section);
            item_indent = None;
        } else if indent > 0 {
            return None;
        }
    }
    Some(items)
}
