//! `list` for a terminal: each key, where it is declared, and how it is protected.

use anstyle::Style;

use super::terminal::{BAD, Colour, DOUBTFUL, GOOD};
use crate::analysis::Analysis;
use crate::coverage::{Guard, Protection};
use crate::databricks::verdict::Verdict;
use crate::dbt::manifest::Phase;
use crate::keys::Suppression;
use crate::model::{Origin, Rule};
use crate::text::{count, printable};

pub fn keys(analysis: &Analysis, colour: Colour) -> String {
    let row = |name: &str, style: Style, text: &str| {
        format!("  {name:<9} {}\n", colour.paint(style, printable(text)))
    };
    let mut text = String::new();
    for protection in &analysis.protections {
        let key = &protection.key;
        let parent = key.parent.as_ref().map(|parent| {
            let table = parent.node.map_or_else(|| parent.name.join("."), |node| node.label());
            format!(" references {table} ({})", parent.columns.join(", "))
        });
        let heading = colour.paint(Style::new().bold(), printable(&key.node.label()));
        text += &format!("{heading}: {}\n", printable(&format!("{key}{}", parent.unwrap_or_default())));
        let origin = match key.origin {
            Origin::Constraint => "",
            Origin::ConditionalConstraint => ", for another target or variable",
            Origin::Hook => ", in a hook",
            Origin::Code => ", in a model's statement",
            Origin::Meta => ", as made outside dbt",
        };
        let file = key.location.file;
        let place = if file.text.is_empty() { file.shown.clone() } else { key.location.to_string() };
        text += &row("declared", Style::new(), &format!("{place}{origin}"));
        let (style, test) = test(protection);
        text += &row("test", style, &test);
        if let Some((style, guard)) = guard(protection) {
            text += &row("guard", style, guard);
        }
        text.push('\n');
    }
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

fn test(protection: &Protection) -> (Style, String) {
    let blind = protection.tests.iter().find(|test| test.verdict == Verdict::Blind);
    match (protection.safe_test(), blind) {
        (Some(safe), _) => (GOOD, safe.name.to_string()),
        (None, Some(blind)) => (BAD, format!("none ({} is blind)", blind.test.name)),
        (None, None) => (BAD, "none".to_owned()),
    }
}

fn guard(protection: &Protection) -> Option<(Style, &'static str)> {
    Some(match protection.guard {
        Guard::NotNeeded => return None,
        Guard::InPlace => match protection.write.checks {
            [Phase::Pre] => (GOOD, "before the write"),
            [Phase::Post] => (GOOD, "after the write"),
            _ => (GOOD, "before and after the write"),
        },
        Guard::Missing(_) => (BAD, "none"),
        Guard::OtherColumns(_) => (BAD, "on other columns"),
        Guard::RefreshesAlone => (DOUBTFUL, "none: a refresh can skip the hooks, so only the test covers it"),
        Guard::Skipped => (BAD, "turned off by `rely_fix_skip`"),
        Guard::NotLast(Phase::Pre) => (BAD, "not the last pre-hook"),
        Guard::NotLast(Phase::Post) => (BAD, "before a post-hook that may change rows"),
        Guard::Conditional => (BAD, "perhaps not under every target"),
        Guard::Untrusted => (BAD, "its macros are missing or edited"),
    })
}
