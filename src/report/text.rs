//! Findings for a terminal, in the style of rustc.

use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use rayon::prelude::*;

use super::{Colour, printable, wrapped};
use crate::rules::{Finding, Remedy};
use crate::text::count;

pub fn findings(findings: &[Finding], colour: Colour) -> String {
    let renderer = if colour == Colour::On { Renderer::styled() } else { Renderer::plain() }.term_width(80);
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
    renderer.render(&[group.elements(notes).element(footer(Level::HELP, &finding.help))])
}

/// The closing lines of `check`.
pub fn summary(findings: &[Finding], keys: usize, ignored: usize) -> String {
    let errors = findings.iter().filter(|finding| finding.is_error()).count();
    let fixable =
        findings.iter().filter(|finding| finding.is_error() && finding.remedy != Remedy::Person).count();
    let warnings = Some(findings.len() - errors)
        .filter(|warnings| *warnings > 0)
        .map(|warnings| count(warnings, "warning"));
    let mut summary = match (errors, keys) {
        (0, 0) => "No RELY keys found.".to_owned(),
        (0, _) if ignored > 0 => {
            format!("No errors on {}, with {} ignored.", count(keys, "RELY key"), count(ignored, "rule"))
        }
        (0, 1) => "The RELY key is protected.".to_owned(),
        (0, _) => format!("All {keys} RELY keys are protected."),
        _ => format!(
            "Found {}{}.",
            count(errors, "error"),
            warnings.as_ref().map(|text| format!(" and {text}")).unwrap_or_default()
        ),
    };
    match (errors, fixable, warnings) {
        (0, _, Some(warnings)) => summary += &format!(" Found {warnings}."),
        (_, 0, _) => {}
        _ if fixable == errors => summary += " Run `dbt-rely-fix apply` to fix the errors.",
        _ => summary += &format!(" `dbt-rely-fix apply` fixes {fixable} of the errors."),
    }
    summary + "\n"
}
