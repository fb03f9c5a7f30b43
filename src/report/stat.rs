//! `diff --stat`: how many lines each file gains and loses.

use anstyle::AnsiColor;
use rayon::prelude::*;

use super::{Colour, WIDTH, patch, printable};
use crate::fix::Change;
use crate::text::count;

/// The longest bar of `+` and `-`.
const BAR: usize = 12;

pub fn stat(changes: &[Change], colour: Colour) -> String {
    let rows: Vec<_> =
        changes.par_iter().map(|change| (printable(&change.shown), patch::line_counts(change))).collect();
    let Some(most) = rows.iter().map(|(_, [added, removed])| added + removed).max() else {
        return String::new();
    };
    let digits = most.to_string().len();
    // A longer path shifts only its own row.
    let widths = rows.iter().map(|(path, _)| path.chars().count());
    let width = widths.filter(|width| width + digits + BAR + 6 <= WIDTH).max().unwrap_or(0);
    let bar = |sign: &str, lines: usize, tint: AnsiColor| {
        colour.paint(tint.on_default(), sign.repeat((lines * BAR).div_ceil(most.max(BAR))))
    };
    let row = |(path, [added, removed]): &(String, [usize; 2])| {
        let bars = bar("+", *added, AnsiColor::Green) + &bar("-", *removed, AnsiColor::Red);
        format!(" {path:width$} | {:digits$} {bars}\n", added + removed)
    };
    let [added, removed] = [0, 1].map(|side| rows.iter().map(|(_, lines)| lines[side]).sum());
    rows.iter().map(row).collect::<String>()
        + &format!(
            " {} changed, {}(+), {}(-)\n",
            count(rows.len(), "file"),
            count(added, "insertion"),
            count(removed, "deletion")
        )
}
