//! Rows and columns for a terminal.

use anstyle::Style;

use super::terminal::{Colour, tail};
use crate::text::printable;

const GAP: usize = 2;
/// In a pipe nothing is cut. A cell that is longer than this pushes the rest of its own row aside.
const WIDEST: usize = 64;
/// On a terminal no column is cut below this.
const NARROWEST: usize = 14;

pub type Cell = (Style, String);

/// With the `width` of a terminal, the widest columns give way until each row fits on a line. The column `paths`
/// keeps the end of its text, and the others the start.
pub fn table<const N: usize>(
    titles: [&str; N],
    rows: Vec<[Cell; N]>,
    paths: usize,
    width: Option<usize>,
    colour: Colour,
) -> String {
    let titles = titles.map(|title| (Style::new().bold(), title.to_owned()));
    let rows: Vec<_> = [titles]
        .into_iter()
        .chain(rows)
        .map(|row| row.map(|(style, text)| (style, printable(&text))))
        .collect();
    let longest = |column: usize| rows.iter().map(|row| row[column].1.chars().count()).max().unwrap_or(0);
    let mut widths: [usize; N] = std::array::from_fn(|column| longest(column).min(width.unwrap_or(WIDEST)));
    while width.is_some_and(|width| widths.iter().sum::<usize>() + GAP * (N - 1) > width) {
        let Some(widest) = widths.iter_mut().filter(|it| **it > NARROWEST).max() else { break };
        *widest -= 1;
    }
    let cell = |(column, (style, text)): (usize, &Cell)| {
        let room = widths[column];
        let text = match text.chars().count() {
            length if length <= room || width.is_none() => text.clone(),
            _ if column == paths => tail(text, room),
            _ => text.chars().take(room - 3).chain("...".chars()).collect(),
        };
        let padding = if column + 1 < N { room.saturating_sub(text.chars().count()) + GAP } else { 0 };
        colour.paint(*style, text) + &" ".repeat(padding)
    };
    rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<String>() + "\n").collect()
}
