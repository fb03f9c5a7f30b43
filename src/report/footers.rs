//! The lines under a finding's source, cut to the room that its block has.

use anstyle::{AnsiColor, Style};

use super::terminal::{BAD, Colour, DOUBTFUL, clipped, wrapped};
use crate::model::{Finding, Remedy};
use crate::text::count;

const MARGIN: Style = AnsiColor::BrightBlue.on_default().bold();
const PLAIN: Style = Style::new().bold();
/// The most lines of one footer, in a block that is short of room.
const LONGEST: usize = 3;

/// Where room is short, the later kinds are left out first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// One problem of each rule: an error that the user must fix, if there is one.
    Problem,
    Help,
    /// A note on something that the user must fix.
    Cause,
    RepeatedProblem,
    Note,
}

pub struct Footer {
    kind: Kind,
    /// `note`, `help` or a rule. Empty for a note on the problem above it.
    name: String,
    style: Style,
    text: String,
    /// The footer that must be shown for this one to make sense.
    parent: Option<usize>,
}

pub fn of_one(finding: &Finding) -> Vec<Footer> {
    let notes = finding.notes.iter().map(|note| Footer::new(Kind::Note, "note", note));
    notes.chain([Footer::new(Kind::Help, "help", &finding.help)]).collect()
}

/// For findings on one key, which the title has named.
pub fn of_several(findings: &[&Finding]) -> Vec<Footer> {
    let has_error = findings.iter().any(|finding| finding.is_error());
    let mut footers = Vec::new();
    for (index, finding) in findings.iter().enumerate() {
        let of_rule = (0..findings.len()).filter(|&other| findings[other].rule == finding.rule);
        let foremost =
            of_rule.min_by_key(|&other| (!findings[other].is_error(), findings[other].is_fixable()));
        let kind = if foremost == Some(index) { Kind::Problem } else { Kind::RepeatedProblem };
        let level = if has_error && !finding.is_error() { " (warning)" } else { "" };
        let message = finding.message.replace(&finding.key, "the key");
        let style = if finding.is_error() { BAD } else { DOUBTFUL };
        let parent = Some(footers.len());
        footers.push(Footer { style, ..Footer::new(kind, &format!("{}{level}", finding.rule), &message) });
        let mut add =
            |own: Kind, text: &str| footers.push(Footer { parent, ..Footer::new(own.max(kind), "", text) });
        finding
            .notes
            .iter()
            .for_each(|note| add(if finding.is_fixable() { Kind::Note } else { Kind::Cause }, note));
        if finding.remedy != Remedy::Apply {
            add(Kind::Help, &format!("help: {}", finding.help));
        }
    }
    let mut fixed: Vec<_> = findings.iter().filter(|it| it.is_fixable()).map(|it| it.rule.name()).collect();
    let what = if fixed.len() == findings.len() {
        "these".to_owned()
    } else {
        // A rule is named only if none of its findings stays.
        fixed.retain(|rule| findings.iter().all(|it| it.is_fixable() || it.rule.name() != *rule));
        fixed.dedup();
        fixed.join(" and ")
    };
    if !what.is_empty() {
        footers.push(Footer::new(Kind::Help, "help", &format!("run `dbt-rely-fix apply` to fix {what}")));
    }
    footers
}

/// At most `room` lines, each after a line break.
pub fn render(footers: Vec<Footer>, margin: usize, room: usize, colour: Colour) -> String {
    let mut lines: Vec<_> = footers.iter().map(|footer| footer.lines(margin, colour)).collect();
    if lines.iter().map(Vec::len).sum::<usize>() > room {
        let mut order: Vec<_> = (0..footers.len()).collect();
        // The problems take turns. Of the notes on one, the first gives the general reason and the later ones the
        // particulars, so those come first.
        order.sort_by_key(|&index| {
            let Footer { kind, parent, .. } = footers[index];
            let later =
                footers[index..].iter().take_while(|it| parent.is_some() && it.parent == parent).count();
            (kind, later, index)
        });
        // One line says what is left out.
        let (mut kept, mut left) = (vec![Vec::new(); footers.len()], room - 1);
        for index in order {
            let Footer { kind, parent, .. } = footers[index];
            let needed =
                footers.iter().zip(&kept).filter(|(it, kept)| it.kind <= Kind::Help && kept.is_empty());
            // Each problem and each help gets at least a line, if it can.
            let share =
                if kind <= Kind::Help { (left + 1).saturating_sub(needed.count()).max(1) } else { LONGEST };
            let own = clipped(lines[index].clone(), share.min(LONGEST));
            if own.len() <= left && parent.is_none_or(|parent| !kept[parent].is_empty()) {
                left -= own.len();
                kept[index] = own;
            }
        }
        let hidden = lines.iter().zip(&kept).map(|(all, kept)| all.len() - kept.len()).sum();
        let text = format!("{} in `--format json`", count(hidden, "more line"));
        kept.push(Footer::new(Kind::Note, "note", &text).lines(margin, colour));
        lines = kept;
    }
    lines.concat().iter().map(|line| format!("\n{line}")).collect()
}

impl Footer {
    fn new(kind: Kind, name: &str, text: &str) -> Self {
        Self { kind, name: name.to_owned(), style: PLAIN, text: text.to_owned(), parent: None }
    }

    /// The line between the source and the footers.
    pub fn bar(margin: usize, colour: Colour) -> String {
        format!("{:margin$}{}", "", colour.paint(MARGIN, "|"))
    }

    fn lines(&self, margin: usize, colour: Colour) -> Vec<String> {
        let name = format!("{}: ", self.name);
        // A rule's name is too long for the text to line up after it.
        let (sign, hang, mut lines) = match self.name.as_str() {
            "" => ("  - ".to_owned(), 4, wrapped(&self.text, margin + 4)),
            "note" | "help" => {
                (self.sign(colour), 2 + name.len(), wrapped(&self.text, margin + 2 + name.len()))
            }
            _ => {
                let mut lines = wrapped(&format!("{name}{}", self.text), margin + 2);
                lines[0] = lines[0].get(name.len()..).unwrap_or_default().to_owned();
                (self.sign(colour), 2, lines)
            }
        };
        for (index, line) in lines.iter_mut().enumerate() {
            let start = if index == 0 { sign.clone() } else { " ".repeat(hang) };
            *line = format!("{:margin$}{start}{line}", "").trim_end().to_owned();
        }
        lines
    }

    fn sign(&self, colour: Colour) -> String {
        format!("{} {}: ", colour.paint(MARGIN, "="), colour.paint(self.style, &self.name))
    }
}
