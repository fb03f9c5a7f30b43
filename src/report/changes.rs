//! Changes for a person at a terminal: the edits to their own files, and a line for each generated file.

use anstyle::{AnsiColor, Style};
use rayon::prelude::*;

use super::patch;
use super::terminal::Colour;
use crate::fix::Change;
use crate::generated::Stamp;
use crate::text::printable;

const CONTEXT_LINES: usize = 1;

pub fn changes(changes: &[Change], colour: Colour) -> String {
    let (generated, own) = generated_and_own(changes);
    let edit = |change: &&Change| {
        let name = colour.paint(Style::new().bold(), printable(&change.shown));
        format!("{name}\n{}\n", patch::hunks(change, CONTEXT_LINES, colour))
    };
    let line = |change: &&Change| {
        let (verb, tint) = match (change.old, &change.new) {
            (None, _) => ("created", AnsiColor::Green),
            (_, None) => ("deleted", AnsiColor::Red),
            _ => ("updated", AnsiColor::Yellow),
        };
        format!("{} {}\n", colour.paint(tint.on_default(), verb), printable(&change.shown))
    };
    let text = own.par_iter().map(edit).collect::<String>() + &generated.iter().map(line).collect::<String>();
    text.strip_suffix("\n\n").map_or_else(|| text.clone(), |text| format!("{text}\n"))
}

pub(super) fn generated_and_own(changes: &[Change]) -> (Vec<&Change>, Vec<&Change>) {
    changes.iter().partition(|change| change.new.as_deref().or(change.old).and_then(Stamp::read).is_some())
}
