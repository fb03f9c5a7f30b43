//! What `apply` added around a hook in YAML, where the result alone does not show it.
//!
//! `post_hook: a` and `post_hook: [a]` both become `[a, ours]`, and `remove` must know which to give back. The note
//! is a Jinja comment at the end of the hook's own text, where no YAML formatter can move or drop it.

use std::fmt;

use regex::regex;

use crate::text::count;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// The user's one hook was in no list.
    List,
    /// Only so many keys above the hook are ours. The next is the user's, and was empty.
    Keys(usize),
}

impl Note {
    /// The hook's text without its note, and the note.
    pub fn split(text: &str) -> (&str, Option<Self>) {
        let note = |rest: &str| match rest.trim_end() {
            "the list #}" => Some(Self::List),
            keys => regex!(r"^([0-9]+) keys? #\}$").captures(keys)?[1].parse().ok().map(Self::Keys),
        };
        let split = text.split_once("{# added ").and_then(|(hook, rest)| Some((hook, Some(note(rest)?))));
        split.unwrap_or((text, None))
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::List => f.write_str("{# added the list #}"),
            Self::Keys(keys) => write!(f, "{{# added {} #}}", count(keys, "key")),
        }
    }
}
