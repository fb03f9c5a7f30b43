//! JSON that remembers where each value stands.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::text::{Text, range_in};

#[derive(Clone, Copy)]
pub struct Json<'a> {
    whole: &'a Text,
    /// Empty for a missing value.
    raw: &'a str,
}

impl<'a> Json<'a> {
    pub fn parse(whole: &'a Text) -> Result<Self, String> {
        let raw = serde_json::from_str::<&RawValue>(whole)
            .map_err(|cause| format!("it is not valid JSON: {cause}"))?;
        Ok(Self { whole, raw: raw.get() })
    }

    pub fn exists(self) -> bool {
        !self.raw.is_empty()
    }

    pub fn get(self, field: &str) -> Self {
        self.fields().remove(field).unwrap_or(Self { raw: "", ..self })
    }

    pub fn fields(self) -> BTreeMap<String, Self> {
        let fields: BTreeMap<String, &RawValue> = serde_json::from_str(self.raw).unwrap_or_default();
        fields.into_iter().map(|(name, value)| (name, Self { raw: value.get(), ..self })).collect()
    }

    pub fn items(self) -> Vec<Self> {
        let items: Vec<&RawValue> = serde_json::from_str(self.raw).unwrap_or_default();
        items.into_iter().map(|item| Self { raw: item.get(), ..self }).collect()
    }

    /// A string's value, or a number as it is written. Anything else is empty.
    pub fn string(self) -> String {
        let is_number = self.raw.parse::<f64>().is_ok();
        if is_number { self.raw.to_owned() } else { serde_json::from_str(self.raw).unwrap_or_default() }
    }

    pub fn text(self) -> Text {
        if self.exists() {
            self.whole.decoded(range_in(self.whole, self.raw), &self.string())
        } else {
            Text::default()
        }
    }

    /// Code from a string, or from a list of lines. If no line has a line break, they all get one.
    pub fn code(self) -> Text {
        let lines: Vec<_> = self.items().into_iter().map(Self::text).collect();
        let separator = if lines.iter().any(|line| line.ends_with('\n')) { "" } else { "\n" };
        lines.iter().fold(self.text(), |mut code, line| {
            code.push(line);
            code.push_str(separator);
            code
        })
    }
}
