//! Changes as a patch that `git apply` accepts at the repository root.

use std::ops::Range;

use anstyle::{AnsiColor, Style};
use rayon::prelude::*;
use similar::{Algorithm, ChangeTag, DiffOp, DiffTag};

use super::terminal::Colour;
use crate::fix::Change;

const CONTEXT_LINES: usize = 3;

pub fn patch(changes: &[Change], colour: Colour) -> String {
    changes.par_iter().map(|change| file(change, colour)).collect()
}

pub fn file(change: &Change, colour: Colour) -> String {
    let [old_name, new_name] = ["a", "b"].map(|side| quoted(&format!("{side}/{}", change.shown)));
    // git ends a name that holds a space with a tab.
    let side = |name: &str, exists: bool| match exists {
        true => format!("{name}{}", if name.contains(' ') { "\t" } else { "" }),
        false => "/dev/null".to_owned(),
    };
    let mode = match (change.old, &change.new) {
        (None, _) => Some("new file mode 100644".to_owned()),
        (_, None) => Some("deleted file mode 100644".to_owned()),
        _ => None,
    };
    let names = [
        format!("--- {}", side(&old_name, change.old.is_some())),
        format!("+++ {}", side(&new_name, change.new.is_some())),
    ];
    let header = [format!("diff --git {old_name} {new_name}")].into_iter().chain(mode).chain(names);
    let header: String = header.map(|line| colour.paint(Style::new().bold(), line) + "\n").collect();
    header + &hunks(change, CONTEXT_LINES, colour)
}

pub(super) fn hunks(change: &Change, context_lines: usize, colour: Colour) -> String {
    let mut text = String::new();
    let ([old, new], operations) = compare(change);
    for hunk in similar::group_diff_ops(operations, context_lines) {
        let (first, last) = (hunk[0], hunk[hunk.len() - 1]);
        let from = range(first.old_range().start..last.old_range().end);
        let to = range(first.new_range().start..last.new_range().end);
        text += &(colour.paint(AnsiColor::Cyan.on_default(), format!("@@ -{from} +{to} @@")) + "\n");
        for line in hunk.iter().flat_map(|operation| operation.iter_changes(&old, &new)) {
            let (sign, style) = match line.tag() {
                ChangeTag::Equal => (' ', Style::new()),
                ChangeTag::Delete => ('-', AnsiColor::Red.on_default()),
                ChangeTag::Insert => ('+', AnsiColor::Green.on_default()),
            };
            let content = line.value().strip_suffix('\n');
            text += &colour.paint(style, format_args!("{sign}{}", content.unwrap_or(line.value())));
            text += if content.is_some() { "\n" } else { "\n\\ No newline at end of file\n" };
        }
    }
    text
}

/// How many lines the change adds and removes.
pub fn line_counts(change: &Change) -> [usize; 2] {
    let changed = compare(change).1.into_iter().filter(|operation| operation.tag() != DiffTag::Equal);
    changed.fold([0, 0], |[added, removed], operation| {
        [added + operation.new_range().len(), removed + operation.old_range().len()]
    })
}

/// The old and new lines, and how they differ. As for git, only LF ends a line.
fn compare(change: &Change) -> ([Vec<&str>; 2], Vec<DiffOp>) {
    let [old, new] = [change.old, change.new.as_deref()]
        .map(|text| text.unwrap_or_default().split_inclusive('\n').collect::<Vec<_>>());
    let operations = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
    ([old, new], operations)
}

fn range(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => (lines.start + 1).to_string(),
        length => format!("{},{length}", lines.start + 1),
    }
}

/// git reads a name in double quotes as a C string.
fn quoted(name: &str) -> String {
    let is_special = |c: char| c.is_ascii_control() || matches!(c, '"' | '\\');
    if !name.contains(is_special) {
        return name.to_owned();
    }
    let escaped = |c| if is_special(c) { format!("\\{:03o}", u32::from(c)) } else { c.to_string() };
    format!("\"{}\"", name.chars().map(escaped).collect::<String>())
}
