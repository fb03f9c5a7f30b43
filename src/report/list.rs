//! `list` as a table: each key, where it is declared, and how it is protected.

use anstyle::Style;

use super::table::{Cell, table};
use super::terminal::{BAD, Colour, DOUBTFUL, GOOD};
use crate::analysis::Analysis;
use crate::coverage::{Guard, Protection};
use crate::databricks::verdict::Verdict;
use crate::dbt::manifest::Phase;
use crate::keys::Suppression;
use crate::keys::settings::META_KEY;
use crate::model::{Origin, Rule};
use crate::text::{count, printable};

/// `width` is that of the terminal, if the output goes to one.
pub fn keys(analysis: &Analysis, width: Option<usize>, colour: Colour) -> String {
    let rows: Vec<_> = analysis.protections.iter().map(row).collect();
    let titles = ["Model", "Key", "Declared", "Test", "Guard"];
    let mut text = if rows.is_empty() { String::new() } else { table(titles, rows, 2, width, colour) + "\n" };
    for Suppression { node, rule, reason } in &analysis.suppressions {
        text += &(printable(&format!("{} ignores {rule}: {}", node.label(), reason.trim())) + "\n");
    }
    text += if analysis.suppressions.is_empty() { "" } else { "\n" };
    text += &match analysis.protections.len() {
        0 => "No RELY keys found.\n".to_owned(),
        keys => format!("{} on {}.\n", count(keys, "RELY key"), count(analysis.by_node().count(), "table")),
    };
    let nodes = analysis.unresolved.iter().map(|found| found.node);
    let unresolved = nodes.filter(|node| !analysis.ignores(&node.id, Rule::UNRESOLVED_RELY)).count();
    if unresolved > 0 {
        text += &format!("{} may add more: see `dbt-rely-fix check`.\n", count(unresolved, "other place"));
    }
    text
}

fn row(protection: &Protection) -> [Cell; 5] {
    let key = &protection.key;
    let parent = key.parent.as_ref().map(|parent| {
        let table = parent.node.map_or_else(|| parent.name.join("."), |node| node.label());
        format!(" -> {table} ({})", parent.columns.join(", "))
    });
    let origin = match key.origin {
        Origin::Constraint => "",
        Origin::ConditionalConstraint => " (some targets)",
        Origin::Hook => " (hook)",
        Origin::Code => " (statement)",
        // A notebook or another project gives a source its key with no `meta`.
        Origin::Meta if !key.location.file.text.is_empty() && !key.location.file.text.contains(META_KEY) => {
            ""
        }
        Origin::Meta => " (meta)",
    };
    let file = key.location.file;
    let place = if file.text.is_empty() { file.shown.clone() } else { key.location.to_string() };
    let plain = |text| (Style::new(), text);
    let [test, guard] = [test(protection), guard(protection)].map(|(style, text)| (style, text.to_owned()));
    [
        plain(key.node.label()),
        plain(format!("{key}{}", parent.unwrap_or_default())),
        plain(place + origin),
        test,
        guard,
    ]
}

fn test(protection: &Protection) -> (Style, &'static str) {
    match protection.safe_test() {
        Some(_) => (GOOD, "safe"),
        None if protection.tests.iter().any(|test| test.verdict == Verdict::Blind) => (BAD, "blind"),
        None => (BAD, "none"),
    }
}

/// `check` says more about each of these.
fn guard(protection: &Protection) -> (Style, &'static str) {
    match protection.guard {
        Guard::NotNeeded => (Style::new(), "not needed"),
        Guard::InPlace => match protection.write.checks {
            [Phase::Pre] => (GOOD, "before write"),
            [Phase::Post] => (GOOD, "after write"),
            _ => (GOOD, "before, after"),
        },
        Guard::Missing(_) => (BAD, "none"),
        Guard::OtherColumns(_) => (BAD, "other columns"),
        Guard::RefreshesAlone => (DOUBTFUL, "test only"),
        Guard::Skipped => (BAD, "turned off"),
        Guard::NotLast(_) => (BAD, "not last hook"),
        Guard::Conditional => (BAD, "some targets"),
        Guard::Untrusted => (BAD, "broken macros"),
    }
}
