//! Findings for a terminal, in the style of rustc.

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use rayon::prelude::*;

use super::findings::lines_to_copy;
use super::terminal::{Colour, WIDTH, wrapped};
use crate::model::Finding;
use crate::text::printable;

/// The line number and the bar before a line of source.
const GUTTER: usize = 8;

pub fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>, colour: Colour) -> String {
    let renderer = if colour == Colour::On { Renderer::styled() } else { Renderer::plain() };
    let findings: Vec<_> = findings.into_iter().collect();
    findings.par_iter().map(|finding| diagnostic(finding, &renderer) + "\n\n").collect()
}

fn diagnostic(finding: &Finding, renderer: &Renderer) -> String {
    let (level, prefix) =
        if finding.is_error() { (Level::ERROR, "error[]: ") } else { (Level::WARNING, "warning[]: ") };
    let (location, (line, span)) = (&finding.location, finding.location.excerpt());
    let path = printable(&location.file.shown);
    let title = wrapped(&finding.message, prefix.len() + finding.rule.name().len()).join("\n");
    let title = level.secondary_title(title).id(finding.rule.name());
    let group = if line.is_empty() {
        title.element(Origin::path(path))
    } else {
        let annotation =
            AnnotationKind::Primary.span(span).label(Some(finding.label).filter(|label| !label.is_empty()));
        title.element(Snippet::source(line).path(path).line_start(location.line()).annotation(annotation))
    };
    let footer = |level: Level<'static>, text: &str| level.message(wrapped(text, 14).join("\n"));
    let notes = finding.notes.iter().map(|note| footer(Level::NOTE, note));
    // The renderer trims a long line, but leaves no room for a label after it.
    let is_crowded = GUTTER + location.columns().end + finding.label.len() > WIDTH;
    let width = if is_crowded { WIDTH - finding.label.len() } else { WIDTH };
    let group = group.elements(notes).element(footer(Level::HELP, &finding.help));
    renderer.clone().term_width(width).render(&[group]) + &lines_to_copy(finding)
}
