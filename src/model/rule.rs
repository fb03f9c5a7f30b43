//! The name of a rule, and its text.
//!
//! Each rule has a section in `docs/rules.md`, and that page is the only list of their names.

use std::cmp::Ordering;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer, Serialize, de};

const PAGE: &str = include_str!("../../docs/rules.md");
/// The rules below such a heading belong to another command than `check`.
const OTHER_COMMAND: &str = "\n# Rules of ";

static ALL: LazyLock<Vec<Rule>> = LazyLock::new(|| rules_in(PAGE));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Rule(pub &'static str);

fn rules_in(page: &'static str) -> Vec<Rule> {
    page.lines().filter_map(|line| line.strip_prefix("## ")).map(Rule).collect()
}

impl Rule {
    // These are named here because other layers ask whether a node ignores them.
    pub const UNTESTED_KEY: Self = Self("untested-key");
    pub const UNGUARDED_WRITE: Self = Self("unguarded-write");
    pub const UNTESTED_FOREIGN_KEY: Self = Self("untested-foreign-key");
    pub const UNRESOLVED_RELY: Self = Self("unresolved-rely");

    pub fn all() -> &'static [Self] {
        &ALL
    }

    /// The rules that `check` runs, and that a node can ignore.
    pub fn of_check() -> Vec<Self> {
        rules_in(PAGE.split(OTHER_COMMAND).next().unwrap_or(PAGE))
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    /// The rule's section of the manual, in Markdown, without its heading.
    pub fn explanation(self) -> &'static str {
        let mut sections = PAGE.split(OTHER_COMMAND).flat_map(|part| part.split("\n## "));
        let own = |section: &'static str| section.split_once('\n').filter(|(name, _)| name.trim() == self.0);
        sections.find_map(own).unwrap_or_default().1.trim()
    }

    /// The first paragraph of the explanation, on one line.
    pub fn summary(self) -> String {
        self.explanation().lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

/// Rules sort in the order of their page.
impl Ord for Rule {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |rule: &Self| (ALL.iter().position(|known| known == rule), rule.0);
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Rule {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        static NAMES: LazyLock<Vec<&str>> =
            LazyLock::new(|| Rule::of_check().into_iter().map(Rule::name).collect());
        let name = String::deserialize(input)?;
        let known = NAMES.iter().copied().find(|known| *known == name);
        known.map(Self).ok_or_else(|| de::Error::unknown_variant(&name, &NAMES))
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(self.0)
    }
}
