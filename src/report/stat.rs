//! `diff --stat`: how many lines each file gains and loses.

use anstyle::AnsiColor;
use rayon::prelude::*;

use super::patch;
use super::terminal::{Colour, WIDTH, tail};
use crate::fix::Change;
use crate::text::{count, printable};

/// The longest bar of `+` and `-`.
const BAR: usize = 12;

pub fn stat(changes: &[Change], colour: Colour) -> String {
    let rows: Vec<_> =
        changes.par_iter().map(|change| (printable(&change.shown), patch::line_counts(change))).collect();
    let Some(most) = rows.iter().map(|(_, [added, removed])| added + removed).max() else {
        return String::new();
    };
    let digits = most.to_string().len();
    let longest = rows.iter().map(|(path, _)| path.chars().count()).max().unwrap_or(0);
    // Rounding can lengthen a bar by one.
    let width = longest.min(WIDTH - "  |  ".len() - digits - BAR - 1);
    let bar = |sign: &str, lines: usize, tint: AnsiColor| {
        colour.paint(tint.on_default(), sign.repeat((lines * BAR).div_ceil(most.max(BAR))))
    };
    let row = |(path, [added, removed]): &(String, [usize; 2])| {
        let bars = bar("+", *added, AnsiColor::Green) + &bar("-", *removed, AnsiColor::Red);
        format!(" {:width$} | {:digits$} {bars}\n", tail(path, width), added + removed)
    };
    let [added, removed] = [0, 1].map(|side| rows.iter().map(|(_, lines)| lines[side]).sum());
    let files = count(rows.len(), "file");
    let (added, removed) = (count(added, "insertion"), count(removed, "deletion"));
    rows.iter().map(row).collect::<String>() + &format!(" {files} changed, {added}(+), {removed}(-)\n")
}
