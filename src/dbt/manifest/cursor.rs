//! Walks JSON objects and lists, and gives their values as text. serde_json checks each value.

use std::ops::Range;

use serde::de::IgnoredAny;

pub enum Fault {
    /// The window ends before the value does.
    Short,
    Invalid(String),
}

pub type Walked<T> = Result<T, Fault>;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
    /// Where the window starts in the file.
    offset: usize,
}

/// One field of an object.
pub struct Field<'a> {
    pub key: &'a str,
    /// From the key to the comma or brace after the value.
    whole: &'a str,
    /// Where `whole` starts in the window, and where the value is in `whole`.
    start: usize,
    value: Range<usize>,
    /// A copy of the value, which the next object shares if it repeats the field.
    pub kept: Option<&'static str>,
}

impl Field<'_> {
    /// Where the value is in the window.
    pub fn span(&self) -> Range<usize> {
        self.start + self.value.start..self.start + self.value.end
    }
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, offset: usize) -> Self {
        Self { text, at: 0, offset }
    }

    /// In the file.
    pub fn position(&self) -> usize {
        self.offset + self.at
    }

    pub fn peek(&mut self) -> Walked<u8> {
        let rest = self.text.as_bytes()[self.at..].trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest.first().copied().ok_or(Fault::Short)
    }

    pub fn take(&mut self, expected: &[u8]) -> Walked<u8> {
        let byte = self.peek()?;
        if !expected.contains(&byte) {
            return Err(self.expected(expected[0]));
        }
        self.at += 1;
        Ok(byte)
    }

    #[cold]
    fn expected(&self, byte: u8) -> Fault {
        Fault::Invalid(format!("expected `{}` at byte {}", byte as char, self.position()))
    }

    /// The text of the next value.
    pub fn value(&mut self) -> Walked<&'a str> {
        self.peek()?;
        let rest = &self.text[self.at..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        match values.next() {
            Some(Ok(_)) => {
                self.at += values.byte_offset();
                Ok(&rest[..values.byte_offset()])
            }
            Some(Err(error)) if !error.is_eof() => {
                // Its own line and column count from the start of the value.
                let line: usize = rest.split_inclusive('\n').take(error.line() - 1).map(str::len).sum();
                let (message, at) = (error.to_string(), self.position() + line + error.column());
                Err(Fault::Invalid(format!(
                    "{} at byte {at}",
                    message.split(" at line ").next().unwrap_or_default()
                )))
            }
            _ => Err(Fault::Short),
        }
    }

    /// The text of the next key, with its quotes.
    pub fn key(&mut self) -> Walked<&'a str> {
        if self.peek()? != b'"' {
            return Err(self.expected(b'"'));
        }
        let key = self.value()?;
        self.take(b":")?;
        Ok(key)
    }

    /// Enters an object. Returns whether it has a first field.
    pub fn open(&mut self) -> Walked<bool> {
        self.take(b"{")?;
        if self.peek()? == b'}' { self.advance() } else { Ok(true) }
    }

    /// Moves past a field. Returns whether another follows.
    pub fn advance(&mut self) -> Walked<bool> {
        let more = self.take(b",}")? == b',';
        _ = self.peek();
        Ok(more)
    }

    /// Walks a list, with `item` for each of its items.
    pub fn list(&mut self, mut item: impl FnMut(&mut Self) -> Walked<()>) -> Walked<()> {
        self.take(b"[")?;
        if self.peek()? == b']' {
            return self.take(b"]").map(drop);
        }
        loop {
            item(self)?;
            if self.take(b",]")? == b']' {
                return Ok(());
            }
        }
    }

    /// Replaces `fields`, which are those of the object before, with those of the next one.
    ///
    /// Over half of a manifest is fields that repeat the node before, and comparing is faster than parsing.
    pub fn object(&mut self, fields: &mut Vec<Field<'a>>) -> Walked<()> {
        let (mut more, mut count) = (self.open()?, 0);
        while more {
            self.peek()?;
            let (start, rest) = (self.at, &self.text[self.at..]);
            match fields.get_mut(count) {
                Some(same) if rest.starts_with(same.whole) => same.start = start,
                Some(other) => *other = { *self }.field(Some(other))?,
                None => fields.push({ *self }.field(None)?),
            }
            self.at += fields[count].whole.len();
            more = fields[count].whole.ends_with(',');
            count += 1;
        }
        fields.truncate(count);
        Ok(())
    }

    fn field(mut self, before: Option<&Field<'a>>) -> Walked<Field<'a>> {
        let start = self.at;
        let has_same_key =
            |before: &&Field| self.text[start..].starts_with(&before.whole[..before.value.start]);
        let key = match before.filter(has_same_key) {
            Some(before) => {
                self.at += before.value.start;
                before.key
            }
            None => self.key()?.trim_matches('"'),
        };
        let length = self.value()?.len();
        let value = self.at - start - length..self.at - start;
        self.take(b",}")?;
        Ok(Field { key, whole: &self.text[start..self.at], start, value, kept: None })
    }
}
