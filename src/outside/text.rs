//! Text that remembers where in a file each part of it was written, through decoding and joining.

use std::ops::Range;
use std::sync::Arc;

use regex::{Captures, Regex, regex};

use super::file::{File, Place};
use crate::text::without_bom;

#[derive(Clone, Default)]
pub struct Text {
    string: String,
    marks: Vec<Mark>,
}

/// From `at` until the next mark, the text runs alongside the file from `offset`.
#[derive(Clone)]
struct Mark {
    at: usize,
    file: Arc<File>,
    offset: usize,
    cell: Option<usize>,
}

impl std::ops::Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.string
    }
}

/// Text that is written in no file.
impl From<&str> for Text {
    fn from(string: &str) -> Self {
        Self { string: string.to_owned(), marks: Vec::new() }
    }
}

impl Text {
    pub fn of_file(file: &Arc<File>) -> Self {
        let string = without_bom(&file.text);
        let offset = file.text.len() - string.len();
        // A lone CR ends a line too. LF takes its byte, so that every place stays.
        let string = regex!(r"\r\n?")
            .replace_all(string, |end: &Captures| if end[0].len() == 1 { "\n" } else { "\r\n" });
        Self::at(&string, &Place { file: file.clone(), span: offset..offset, cell: None })
    }

    /// Text that stands for what is written at `place`.
    pub fn at(string: &str, place: &Place) -> Self {
        let mark = Mark { at: 0, file: place.file.clone(), offset: place.span.start, cell: place.cell };
        Self { string: string.to_owned(), marks: vec![mark] }
    }

    pub fn in_cell(mut self, cell: usize) -> Self {
        self.marks.iter_mut().for_each(|mark| mark.cell = Some(cell));
        self
    }

    /// `change` must keep each byte in its place, as a change of ASCII case does.
    pub fn with_case(&self, change: fn(&str) -> String) -> Self {
        Self { string: change(self), marks: self.marks.clone() }
    }

    fn origin(&self, at: usize) -> Option<Mark> {
        let mark = self.marks.get(self.marks.partition_point(|mark| mark.at <= at).saturating_sub(1))?;
        Some(Mark { at, offset: mark.offset + at.saturating_sub(mark.at), ..mark.clone() })
    }

    pub fn push_str(&mut self, string: &str) {
        self.string += string;
    }

    pub fn push(&mut self, other: &Self) {
        self.push_part(other, 0..other.len());
    }

    pub fn push_part(&mut self, other: &Self, range: Range<usize>) {
        let first = other.marks.partition_point(|mark| mark.at <= range.start);
        let inner = other.marks[first..].iter().take_while(|mark| mark.at < range.end).cloned();
        for mark in other.origin(range.start).filter(|_| first > 0).into_iter().chain(inner) {
            self.marks.push(Mark { at: self.string.len() + mark.at - range.start, ..mark });
        }
        self.string += &other[range];
    }

    pub fn part(&self, range: Range<usize>) -> Self {
        let mut part = Self::default();
        part.push_part(self, range);
        part
    }

    /// `value` as written in `range`, with quotes, escapes or indentation. Its words are found there in order.
    pub fn decoded(&self, range: Range<usize>, value: &str) -> Self {
        let mut marks: Vec<_> =
            self.origin(range.start).map(|mark| Mark { at: 0, ..mark }).into_iter().collect();
        let mut from = range.start;
        for word in
            value.split(|c: char| !c.is_ascii_alphanumeric() && c != ')').filter(|word| !word.is_empty())
        {
            let Some(skipped) = self.get(from..range.end).and_then(|rest| rest.find(word)) else { break };
            let at = offset_in(value, word);
            let is_new =
                |mark: &Mark| marks.last().is_none_or(|last| last.offset + at - last.at != mark.offset);
            let mark = self.origin(from + skipped).filter(is_new);
            marks.extend(mark.map(|mark| Mark { at, ..mark }));
            from += skipped + word.len();
        }
        Self { string: value.to_owned(), marks }
    }

    pub fn replace_all(&self, pattern: &Regex, mut by: impl FnMut(&Captures) -> Self) -> Self {
        let (mut replaced, mut from) = (Self::default(), 0);
        for found in pattern.captures_iter(self) {
            let whole = found.get_match();
            replaced.push_part(self, from..whole.start());
            replaced.push(&by(&found));
            from = whole.end();
        }
        replaced.push_part(self, from..self.len());
        replaced
    }

    /// Where the first line of `range` is written. None for text that is in no file.
    pub fn place(&self, range: Range<usize>) -> Option<Place> {
        const LONGEST: usize = 400;
        let first_line = |text: &str| {
            let text = &text[..text.floor_char_boundary(LONGEST)];
            text.split(['\r', '\n']).next().unwrap_or_default().trim_end().len()
        };
        let Mark { file, offset, cell, .. } = self.origin(range.start)?;
        let length = first_line(self.get(range.clone())?);
        let start = file.text.floor_char_boundary(offset);
        let last = self.origin(range.start + length.saturating_sub(1))?;
        let is_in_order = Arc::ptr_eq(&last.file, &file) && last.offset >= start;
        let end = file.text.floor_char_boundary(if is_in_order { last.offset + 1 } else { start + length });
        let span = start..start + first_line(&file.text[start..end]);
        Some(Place { file, span, cell })
    }
}

/// Where a slice of `whole` starts in it.
pub fn offset_in(whole: &str, part: &str) -> usize {
    part.as_ptr() as usize - whole.as_ptr() as usize
}

/// Where a slice of `whole` stands in it.
pub fn range_in(whole: &str, part: &str) -> Range<usize> {
    offset_in(whole, part)..offset_in(whole, part) + part.len()
}
