//! Rows and columns for a terminal.

use anstyle::Style;

use super::terminal::{Colour, tail};
use crate::text::printable;

const GAP: usize = 2;
/// In a pipe nothing is cut. A cell that is longer than this pushes the rest of its own row aside.
const WIDEST: usize = 120;
/// On a terminal no column is cut below this.
const NARROWEST: usize = 16;

pub type Cell = (Style, String);

/// With the `width` of a terminal, columns give way until each row fits on a line: first the column `paths`, which
/// keeps the end of its text, and then the widest, which lose their middle.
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
    let mut widths: [usize; N] = std::array::from_fn(|column| longest(column).min(WIDEST));
    while width.is_some_and(|width| widths.iter().sum::<usize>() + GAP * (N - 1) > width) {
        let can_shrink = (0..N).filter(|&column| widths[column] > NARROWEST);
        let Some(column) = can_shrink.max_by_key(|&column| (column == paths, widths[column])) else { break };
        widths[column] -= 1;
    }
    let cell = |(column, (style, text)): (usize, &Cell)| {
        let room = widths[column];
        let text = match text.chars().count() {
            length if length <= room || width.is_none() => text.clone(),
            _ if column == paths => tail(text, room),
            _ => text.chars().take(room / 3).collect::<String>() + &tail(text, room - room / 3),
        };
        let padding = if column + 1 < N { room.saturating_sub(text.chars().count()) + GAP } else { 0 };
        colour.paint(*style, text) + &" ".repeat(padding)
    };
    rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<String>() + "\n").collect()
}
