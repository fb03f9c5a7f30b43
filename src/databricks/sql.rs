//! Databricks SQL as tokens. Never fails, because hooks and constraints hold fragments.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Backticked,
    String,
    Comment,
    Symbol,
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Range<usize>,
}

impl Token<'_> {
    /// Is this the given keyword or symbol?
    pub fn is(&self, word: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Symbol) && self.text.eq_ignore_ascii_case(word)
    }

    pub fn identifier(&self) -> Option<String> {
        match self.kind {
            Kind::Word => Some(self.text.to_owned()),
            Kind::Backticked => Some(self.text[1..].strip_suffix('`')?.replace("``", "`")),
            _ => None,
        }
    }
}

pub fn quoted(identifier: &str) -> String {
    format!("`{}`", identifier.replace('`', "``"))
}

/// A table name from its parts, of which the catalog may be empty.
pub fn quoted_name<S: AsRef<str>>(parts: &[S]) -> String {
    let parts = parts.iter().map(AsRef::as_ref).filter(|part| !part.is_empty());
    parts.map(quoted).collect::<Vec<_>>().join(".")
}

/// Does the SQL say RELY as a whole word, outside comments, strings and backticks?
pub fn says_rely(sql: &str) -> bool {
    tokens(sql).any(|token| token.is("rely"))
}

/// The tokens without the comments.
pub fn code(sql: &str) -> Vec<Token<'_>> {
    tokens(sql).filter(|token| token.kind != Kind::Comment).collect()
}

pub fn tokens(sql: &str) -> impl Iterator<Item = Token<'_>> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = sql[at..].trim_start();
        let (kind, length) = match rest.chars().next()? {
            '-' if rest.starts_with("--") => (Kind::Comment, rest.find(['\n', '\r'])),
            '/' if rest.starts_with("/*") => (Kind::Comment, comment_length(rest.as_bytes())),
            '`' => (Kind::Backticked, quoted_length(rest.as_bytes())),
            '\'' | '"' => (Kind::String, quoted_length(rest.as_bytes())),
            'r' | 'R' if rest[1..].starts_with(['\'', '"']) => {
                (Kind::String, rest[2..].find(&rest[1..2]).map(|end| end + 3))
            }
            c if is_word(c) => (Kind::Word, rest.find(|c| !is_word(c))),
            c => (Kind::Symbol, Some(c.len_utf8())),
        };
        let start = sql.len() - rest.len();
        at = start + length.unwrap_or(rest.len());
        Some(Token { kind, text: &sql[start..at], span: start..at })
    })
}

/// Block comments nest.
fn comment_length(text: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        match text.get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}

/// Strings escape with a backslash, and identifiers double their backticks.
fn quoted_length(text: &[u8]) -> Option<usize> {
    let (quote, mut at) = (text[0], 1);
    loop {
        match *text.get(at)? {
            b'\\' if quote != b'`' => at += 2,
            b'`' if quote == b'`' && text.get(at + 1) == Some(&b'`') => at += 2,
            byte if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}
