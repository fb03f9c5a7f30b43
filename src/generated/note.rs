//! What `apply` added around a hook in YAML, where the result alone does not show it.
//!
//! `post_hook: a` and `post_hook: [a]` both become `[a, ours]`, and `remove` must know which to give back. The note
//! is a Jinja comment at the end of the hook's own text, where no YAML formatter can move or drop it.

use std::fmt;

use regex::regex;

use crate::text::count;

const START: &str = "{# to undo: ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// The user's one hook was in no list.
    List,
    /// Only so many YAML keys above the hook are ours. The next is the user's, and was empty.
    Keys(usize),
}

impl Note {
    /// The hook's text without its note, and the note.
    pub fn split(text: &str) -> (&str, Option<Self>) {
        let Some((hook, written)) = text.find(START).map(|at| text.split_at(at)) else { return (text, None) };
        let keys = regex!("[0-9]+").find(written).and_then(|number| number.as_str().parse().ok());
        let mut notes = [Self::List, Self::Keys(keys.unwrap_or(0))].into_iter();
        notes
            .find(|note| note.to_string() == written.trim_end())
            .map_or((text, None), |note| (hook, Some(note)))
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::List => write!(f, "{START}delete this hook and unwrap the list #}}"),
            Self::Keys(0) => write!(f, "{START}delete only this hook #}}"),
            Self::Keys(keys) => {
                write!(f, "{START}delete this hook and {} above it #}}", count(keys, "level"))
            }
        }
    }
}
