//! Findings for a terminal, in the style of rustc. All that is wrong with one key is one block.

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use rayon::prelude::*;

use super::findings::{by_key, lines_to_copy};
use super::footers::{self, Footer};
use super::terminal::{Colour, WIDTH, clipped, wrapped};
use crate::model::Finding;
use crate::text::{count, printable};

/// The line number and the bar before a line of source.
const GUTTER: usize = 8;
/// The most lines of a key's block, with the blank line after it.
const BLOCK: usize = 16;
const TITLE_LINES: usize = 3;

pub fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>, colour: Colour) -> String {
    let is_upgrade = |finding: &&Finding| finding.rule.name() == "outdated-macros" && finding.is_fixable();
    let (upgrades, others): (Vec<_>, Vec<_>) = findings.into_iter().partition(is_upgrade);
    let upgrade = as_one(&upgrades);
    let groups = by_key(upgrade.iter().chain(others));
    groups.par_iter().map(|findings| block(findings, colour) + "\n\n").collect()
}

/// A new release makes many generated files old at once, and one `apply` upgrades them all.
fn as_one(upgrades: &[&Finding]) -> Option<Finding> {
    let mut first = (*upgrades.first()?).clone();
    if upgrades.len() > 1 {
        first.message = format!("{} generated files are from an older release", upgrades.len());
        first.help = "run `dbt-rely-fix apply` to upgrade them".to_owned();
    }
    Some(first)
}

fn block(findings: &[&Finding], colour: Colour) -> String {
    let first = findings[0];
    let (head, footers) = match findings {
        [only] => (head(only, &only.message, only.rule.name(), colour), footers::of_one(only)),
        all => {
            let worst = all.iter().find(|finding| finding.is_error()).unwrap_or(&first);
            let title = format!("{} has {}", first.key, count(all.len(), "problem"));
            (head(worst, &title, "", colour), footers::of_several(all))
        }
    };
    // The bar is one space after the line number, if there is one.
    let margin = if has_source(first) { first.location.line().to_string().len() + 1 } else { 1 };
    let head = format!("{head}\n{}", Footer::bar(margin, colour));
    let room = if first.is_about_key() { BLOCK - 1 - head.lines().count() } else { usize::MAX };
    head + &footers::render(footers, margin, room, colour) + &lines_to_copy(first)
}

/// The title, the place and the line of source.
fn head(finding: &Finding, title: &str, rule: &'static str, colour: Colour) -> String {
    let level = if finding.is_error() { Level::ERROR } else { Level::WARNING };
    let indent =
        finding.level().len() + ": ".len() + if rule.is_empty() { 0 } else { rule.len() + "[]".len() };
    let most = if finding.is_about_key() { TITLE_LINES } else { usize::MAX };
    let title = level.secondary_title(clipped(wrapped(title, indent), most).join("\n"));
    let title = if rule.is_empty() { title } else { title.id(rule) };
    let (location, (line, span)) = (&finding.location, finding.location.excerpt());
    let path = printable(&location.file.shown);
    let group = if !has_source(finding) {
        title.element(Origin::path(path))
    } else {
        let annotation =
            AnnotationKind::Primary.span(span).label(Some(finding.label).filter(|label| !label.is_empty()));
        title.element(Snippet::source(line).path(path).line_start(location.line()).annotation(annotation))
    };
    // The renderer trims a long line, but leaves no room for a label after it.
    let is_crowded = GUTTER + location.columns().end + finding.label.len() > WIDTH;
    let width = if is_crowded { WIDTH - finding.label.len() } else { WIDTH };
    let renderer = if colour == Colour::On { Renderer::styled() } else { Renderer::plain() };
    renderer.term_width(width).render(&[group])
}

fn has_source(finding: &Finding) -> bool {
    finding.has_place() && !finding.location.excerpt().0.is_empty()
}
