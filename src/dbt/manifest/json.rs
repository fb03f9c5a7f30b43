//! JSON values that borrow from the manifest's text and are decoded only when asked for.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use serde_json::Value;

use super::cursor::Cursor;
use crate::text::keep;

/// A short string, already decoded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Text(pub &'static str);

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        self.0
    }
}

impl From<Cow<'static, str>> for Text {
    fn from(text: Cow<'static, str>) -> Self {
        match text {
            Cow::Borrowed(text) => Self(text),
            Cow::Owned(text) => Self(keep(&text)),
        }
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Any JSON value, still as text. An absent value, null and a value of another type all read as empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Json(pub &'static str);

impl Json {
    pub(super) fn new(text: &'static str) -> Self {
        Self(if text == "null" { "" } else { text })
    }

    pub fn is_empty(self) -> bool {
        matches!(self.0, "" | "[]" | "{}" | "\"\"")
    }

    pub fn is_true(self) -> bool {
        !self.is_empty() && self.0 != "false"
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_empty() { other } else { self }
    }

    pub fn text(self) -> Cow<'static, str> {
        match self.0.strip_prefix('"') {
            None => Cow::Borrowed(self.0),
            Some(rest) if !rest.contains('\\') => Cow::Borrowed(&rest[..rest.len() - 1]),
            Some(_) => Cow::Owned(serde_json::from_str(self.0).unwrap_or_default()),
        }
    }

    pub(super) fn short_text(self) -> Text {
        self.text().into()
    }

    pub fn value(self) -> Value {
        if self.0.is_empty() { Value::Null } else { serde_json::from_str(self.0).unwrap_or_default() }
    }

    /// The items of a list. Anything else is a list of itself, as in dbt's configs.
    pub fn items(self) -> Vec<Json> {
        let mut items = Vec::new();
        if self.0.starts_with('[') {
            _ = Cursor::new(self.0, 0).list(|cursor| cursor.value().map(|item| items.push(Self::new(item))));
        } else if !self.0.is_empty() {
            items.push(self);
        }
        items
    }

    pub fn fields(self) -> Fields {
        Fields(self.entries().collect())
    }

    pub fn get(self, key: &str) -> Json {
        let may_have = self.0.contains(key) || self.0.contains('\\');
        may_have.then(|| self.entries().find(|(name, _)| *name == key)).flatten().unwrap_or_default().1
    }

    fn entries(self) -> impl Iterator<Item = (Text, Json)> {
        let mut cursor = Cursor::new(self.0, 0);
        let mut more = self.0.starts_with('{') && cursor.open().unwrap_or(false);
        std::iter::from_fn(move || {
            let (key, value) = (more.then(|| cursor.key())?.ok()?, cursor.value().ok()?);
            more = cursor.advance().ok()?;
            Some((Self(key).short_text(), Self::new(value)))
        })
    }

    /// The text after each key that ends in `suffix`, at any depth. A quick look that can rule a value out.
    pub(super) fn after_keys(self, suffix: &str) -> impl Iterator<Item = &'static str> {
        let ends =
            memchr::memmem::find_iter(self.0.as_bytes(), suffix).map(move |at| &self.0[at + suffix.len()..]);
        ends.filter_map(|rest| Some(rest.strip_prefix('"')?.trim_start().strip_prefix(':')?.trim_start()))
    }
}

/// The fields of a JSON object, in order.
#[derive(Debug, Default)]
pub struct Fields(pub Vec<(Text, Json)>);

impl Fields {
    pub fn get(&self, key: &str) -> Json {
        self.0.iter().find(|(name, _)| *name == key).map(|(_, value)| *value).unwrap_or_default()
    }
}
