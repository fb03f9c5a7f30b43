//! Table names, of which parts may be unknown or guessed.
//!
//! While code is followed, both are carried in the text as words, so that SQL with holes still parses.

use std::fmt;

use regex::regex;

/// Stands for text that only a run would show.
pub const UNKNOWN: &str = "__unknown__";
/// Goes before each word of a value that a run may replace, such as a widget's default.
const GUESS: &str = "__guess__";

pub fn guessed(value: &str) -> String {
    if value.is_empty() {
        return UNKNOWN.to_owned();
    }
    regex!(r"\b[\p{L}_]\w*").replace_all(&plain(value), format!("{GUESS}$0")).into_owned()
}

/// The text with each guess taken as true.
pub fn plain(text: &str) -> String {
    text.replace(GUESS, "")
}

pub fn is_certain(text: &str) -> bool {
    !text.contains(UNKNOWN) && !text.contains(GUESS)
}

/// One part of a name, in lower case.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Part {
    Known(String),
    /// A default that a run may replace, or one of the values that an `if` chooses from.
    Guessed(String),
    /// The known pieces, with unknown text between each two: `dim_{name}` is `["dim_", ""]`.
    Partial(Vec<String>),
    /// It is written, but only a run would show its value.
    Unknown,
    /// It is left out, and no `USE` gives it.
    #[default]
    Omitted,
}

impl Part {
    pub fn known(&self) -> Option<&str> {
        if let Self::Known(name) = self { Some(name) } else { None }
    }

    /// The name, if it is known or guessed.
    pub fn value(&self) -> Option<&str> {
        if let Self::Known(name) | Self::Guessed(name) = self { Some(name) } else { None }
    }

    pub fn new(written: &str) -> Self {
        let name = plain(written).to_lowercase();
        if name.replace(UNKNOWN, "").is_empty() {
            Self::Unknown
        } else if name.contains(UNKNOWN) {
            Self::Partial(name.split(UNKNOWN).map(str::to_owned).collect())
        } else if is_certain(written) {
            Self::Known(name)
        } else {
            Self::Guessed(name)
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableName {
    pub catalog: Part,
    pub schema: Part,
    pub table: Part,
}

impl TableName {
    pub fn new(written: &[impl AsRef<str>]) -> Self {
        Self::default().resolve(written)
    }

    /// The last parts, as far as they are known or guessed.
    pub fn known_parts(&self) -> Vec<String> {
        let parts = [&self.table, &self.schema, &self.catalog].into_iter().map_while(Part::value);
        parts.map(str::to_owned).collect::<Vec<_>>().into_iter().rev().collect()
    }

    /// A written name, with what it leaves out taken from this one's catalog and schema.
    pub(super) fn resolve(&self, written: &[impl AsRef<str>]) -> Self {
        // An unknown first part may hold dots, and so the parts before it.
        let may_be_longer = written.first().is_none_or(|first| first.as_ref().starts_with(UNKNOWN));
        let mut parts = written.iter().rev().map(|part| Part::new(part.as_ref()));
        let mut next = |current: &Part| {
            parts.next().unwrap_or_else(|| if may_be_longer { Part::Unknown } else { current.clone() })
        };
        Self { table: next(&Part::Unknown), schema: next(&self.schema), catalog: next(&self.catalog) }
    }
}

/// `?` is unknown text, and `~` goes before a guess.
impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts = [&self.catalog, &self.schema, &self.table].into_iter();
        let shown = parts.skip_while(|part| **part == Part::Omitted).map(|part| match part {
            Part::Known(name) => name.clone(),
            Part::Guessed(name) => format!("~{name}"),
            Part::Partial(pieces) => pieces.join("?"),
            Part::Unknown | Part::Omitted => "?".to_owned(),
        });
        f.write_str(&shown.collect::<Vec<_>>().join("."))
    }
}
