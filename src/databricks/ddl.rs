//! Recognises keys in Databricks' constraint grammar, which SQL parsers reject at RELY.

use super::sql::{self, Token};
use crate::model::Kind;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub kind: Kind,
    /// Empty in the column form.
    pub columns: Vec<String>,
    pub parent: Vec<String>,
    pub parent_columns: Vec<String>,
    pub rely: bool,
}

impl Definition {
    /// Its columns, and its parent's name and columns.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        [&self.columns, &self.parent, &self.parent_columns].into_iter().flatten()
    }
}

/// A statement that sends RELY.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Statement {
    /// Empty if the statement does not show it.
    pub table: Vec<String>,
    /// Empty if the statement does not show them.
    pub keys: Vec<Definition>,
}

const OPTION_WORDS: &[&str] = &[
    "rely",
    "norely",
    "not",
    "enforced",
    "deferrable",
    "initially",
    "deferred",
    "enable",
    "novalidate",
    "match",
    "full",
    "on",
    "update",
    "delete",
    "no",
    "action",
];

pub fn is_option(token: &Token) -> bool {
    OPTION_WORDS.iter().any(|word| token.is(word))
}

/// What can follow a key's options in the definition of a column.
const COLUMN_CLAUSES: &str =
    "after check collate comment constraint default first foreign generated mask primary references unique";

/// Does the grammar allow `word` to be an option of a key? The tokens may be a fragment, with `?` for any text.
pub fn may_be_option(before: &[Token], word: &Token, after: &[Token]) -> bool {
    let is_word = |token: &Token| token.kind == sql::Kind::Word;
    let is_any = |token: &Token, words: &str| words.split(' ').any(|word| token.is(word));
    let has = |words| before.iter().any(|token| is_any(token, words));
    let may_lead = match before {
        [] => true,
        [.., last] if is_any(last, ") ? key unique") || (is_option(last) && !last.is("not")) => true,
        // The name of a parent, or a placeholder that will be replaced by a key.
        [.., last] if last.identifier().is_some() => match &before[..before.len() - 1] {
            [.., earlier] => !is_word(earlier) || has("add references"),
            [] => true,
        },
        [.., last] if is_any(last, "( . ,") => false,
        [.., last] if last.is("-") && last.span.end == word.span.start => false,
        // An operator has a space before it, and the end of a placeholder such as `<key>` has none.
        [.., earlier, last] => earlier.span.end == last.span.start,
        [_] => true,
    };
    let may_follow = match after {
        [on, event, ..] if on.is("on") && is_word(event) => is_any(event, "update delete"),
        [on, ..] if on.is("on") => !before.last().is_some_and(is_word) || has("references"),
        [next, ..] if is_word(next) => is_option(next) || is_any(next, COLUMN_CLAUSES),
        [next, ..] => !is_any(next, ". = > ! + * -"),
        [] => true,
    };
    // Text that is cut into statements later may go on with anything.
    let ends_key = has("primary unique references") && before.last().is_some_and(|last| last.is(")"));
    may_lead && (may_follow || (ends_key && !after.first().is_some_and(|next| next.is("on"))))
}

/// The keys in a constraint's text, RELY or not.
pub fn definitions(text: &str) -> Vec<Definition> {
    let tokens = sql::code(text);
    let (mut rest, mut found) = (Cursor(&tokens), Vec::new());
    while !rest.0.is_empty() {
        match rest.definition() {
            Some(definition) => found.push(definition),
            None => rest.skip(),
        }
    }
    found
}

pub fn rely_statements(script: &str) -> Vec<Statement> {
    sql::code(script).split(|token| token.is(";")).filter_map(statement).collect()
}

fn statement(tokens: &[Token]) -> Option<Statement> {
    // `execute immediate` runs a string, which may have been put in a variable before.
    let keeps_statement = |pair: &[Token]| {
        (pair[0].is("execute") && pair[1].is("immediate"))
            || (pair[0].is("set") && (pair[1].is("var") || pair[1].is("variable")))
    };
    let (mut rest, mut statement) = (Cursor(tokens), Statement::default());
    if tokens.windows(2).any(keeps_statement) || tokens.first().is_some_and(|first| first.is("declare")) {
        let mut strings = tokens.iter().filter(|token| token.kind == sql::Kind::String);
        return strings
            .any(|string| sql::says_rely(&string.text.replace(['\'', '"'], " ")))
            .then_some(statement);
    }
    // In the column form, the column is the first word since the last comma of the column list.
    let (mut depth, mut column, mut is_unexplained) = (0, None, false);
    let mut is_about_constraint = false;
    while let Some(token) = rest.0.first() {
        if statement.table.is_empty() && (rest.eat(&["table"]) || rest.eat(&["materialized", "view"])) {
            _ = rest.eat(&["if", "exists"]) || rest.eat(&["if", "not", "exists"]);
            statement.table = rest.name();
        } else if rest.eat(&["constraint"]) {
            is_about_constraint = true;
            rest.eat(&["if", "exists"]);
            rest.name();
        } else if let Some(mut key) = rest.definition() {
            if key.columns.is_empty() {
                key.columns.extend(column.clone());
            }
            statement.keys.extend(Some(key).filter(|key| key.rely));
        } else {
            is_unexplained |= is_about_constraint && depth == 0 && token.is("rely");
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            rest.skip();
            if (depth == 1 && (token.is("(") || token.is(","))) || token.is("column") {
                column = rest.0.first().and_then(Token::identifier);
            }
        }
    }
    if is_unexplained {
        statement.keys.clear();
    }
    (is_unexplained || !statement.keys.is_empty()).then_some(statement)
}

/// A table name such as ``main.`my schema`.orders``.
pub fn table_name(text: &str) -> Vec<String> {
    Cursor(&sql::code(text)).name()
}

/// The columns in `a, ts TIMESERIES`.
pub fn column_list(text: &str) -> Vec<String> {
    Cursor(&sql::code(&format!("({text})"))).columns()
}

struct Cursor<'a>(&'a [Token<'a>]);

impl Cursor<'_> {
    fn skip(&mut self) {
        self.0 = self.0.get(1..).unwrap_or_default();
    }

    fn eat(&mut self, words: &[&str]) -> bool {
        let matches =
            self.0.len() >= words.len() && self.0.iter().zip(words).all(|(token, word)| token.is(word));
        if matches {
            self.0 = &self.0[words.len()..];
        }
        matches
    }

    fn name(&mut self) -> Vec<String> {
        let mut parts = Vec::new();
        while let Some(part) = self.0.first().and_then(Token::identifier) {
            parts.push(part);
            self.skip();
            if !self.eat(&["."]) {
                break;
            }
        }
        parts
    }

    /// A list in brackets. One that holds anything but names counts as unknown, which is empty.
    fn columns(&mut self) -> Vec<String> {
        if !self.eat(&["("]) {
            return Vec::new();
        }
        let (list, rest) =
            self.0.split_at(self.0.iter().position(|token| token.is(")")).unwrap_or(self.0.len()));
        self.0 = rest.get(1..).unwrap_or_default();
        let column = |item: &[Token]| match item {
            [name] => name.identifier(),
            [name, marker] if marker.is("timeseries") => name.identifier(),
            _ => None,
        };
        list.split(|token| token.is(",")).map(column).collect::<Option<_>>().unwrap_or_default()
    }

    fn definition(&mut self) -> Option<Definition> {
        let kind = if self.eat(&["primary", "key"]) {
            Kind::PrimaryKey
        } else if self.eat(&["unique"]) {
            Kind::Unique
        } else if self.eat(&["foreign", "key"]) || self.0.first()?.is("references") {
            Kind::ForeignKey
        } else {
            return None;
        };
        let columns = self.columns();
        let has_parent = kind == Kind::ForeignKey && self.eat(&["references"]);
        let (parent, parent_columns) =
            if has_parent { (self.name(), self.columns()) } else { (vec![], vec![]) };
        let mut key = Definition { kind, columns, parent, parent_columns, rely: false };
        while let Some(option) = self.0.first().filter(|token| is_option(token)) {
            key.rely |= option.is("rely");
            self.skip();
        }
        Some(key)
    }
}
