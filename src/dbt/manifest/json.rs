//! JSON values that borrow from the manifest's text and are decoded only when asked for.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use jiter::{Jiter, JiterError, Peek};
use serde_json::Value;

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
            Cow::Owned(text) => Self(text.leak()),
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
        if self.0.is_empty() {
            return Value::Null;
        }
        // dbt writes YAML's `.inf` and `.nan` as `Infinity` and `NaN`, which `Value` cannot hold. They read as 0.
        serde_json::from_str(self.0).unwrap_or_else(|_| match self.0.as_bytes()[0] {
            b'{' => self.fields().0.into_iter().map(|(key, value)| (key.0, value.value())).collect(),
            b'[' => self.items().into_iter().map(Self::value).collect(),
            _ => 0.into(),
        })
    }

    /// The items of a list. Anything else is a list of itself, as in dbt's configs.
    pub fn items(self) -> Vec<Json> {
        let mut items = Vec::new();
        if self.0.starts_with('[') {
            _ = Reader::new(self.0).list(|reader| reader.value().map(|item| items.push(item)));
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
        let mut reader = Reader::new(self.0);
        let mut key = reader.key(true);
        std::iter::from_fn(move || {
            let entry = (*key.as_ref().ok()?).zip(reader.value().ok())?;
            key = reader.key(false);
            Some(entry)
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
#[derive(Clone, Debug, Default)]
pub struct Fields(pub Vec<(Text, Json)>);

impl Fields {
    pub fn get(&self, key: &str) -> Json {
        self.0.iter().find(|(name, _)| *name == key).map(|(_, value)| *value).unwrap_or_default()
    }
}

/// Steps through JSON with jiter, and gives keys and values as slices of the text.
pub(super) struct Reader {
    text: &'static str,
    jiter: Jiter<'static>,
}

type Step<T = ()> = Result<T, JiterError>;

impl Reader {
    pub fn new(text: &'static str) -> Self {
        Self { text, jiter: Jiter::new(text.as_bytes()).with_allow_inf_nan() }
    }

    pub fn peek(&mut self) -> Step<Peek> {
        self.jiter.peek()
    }

    pub fn value(&mut self) -> Step<Json> {
        self.text_of(|reader| reader.jiter.next_skip())
    }

    /// The text of the next value, which `read` steps over.
    pub fn text_of(&mut self, read: impl FnOnce(&mut Self) -> Step) -> Step<Json> {
        let (is_null, start) = (self.peek()? == Peek::Null, self.jiter.current_index());
        read(self)?;
        Ok(Json(if is_null { "" } else { &self.text[start..self.jiter.current_index()] }))
    }

    /// Calls `read_value` with each key of the next object.
    pub fn object(&mut self, mut read_value: impl FnMut(&mut Self, Text) -> Step) -> Step {
        let mut next = self.key(true)?;
        while let Some(key) = next {
            read_value(self, key)?;
            next = self.key(false)?;
        }
        Ok(())
    }

    /// Calls `read_item` for each item of the next list.
    pub fn list(&mut self, mut read_item: impl FnMut(&mut Self) -> Step) -> Step {
        let mut next = self.jiter.next_array()?;
        while next.is_some() {
            read_item(self)?;
            next = self.jiter.array_step()?;
        }
        Ok(())
    }

    /// Fails if there is more than white space left.
    pub fn finish(&mut self) -> Step {
        self.jiter.finish()
    }

    fn key(&mut self, is_first: bool) -> Step<Option<Text>> {
        let key = if is_first { self.jiter.next_object()? } else { self.jiter.next_key()? };
        let Some(key) = key else { return Ok(None) };
        // jiter lends a key only until its next step. One without escapes can be borrowed from the text again.
        let start = self.text.as_bytes().element_offset(key.as_bytes().first().unwrap_or(&0));
        let in_text = start.and_then(|start| self.text.get(start..start + key.len()));
        Ok(Some(Text(in_text.unwrap_or_else(|| key.to_owned().leak()))))
    }
}
