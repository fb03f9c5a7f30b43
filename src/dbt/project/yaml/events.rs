//! The events of two YAML parsers in one form. Spans leave out a value's anchor, tag and `|` or `>` line.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow};
use granit_parser::StructureStyle;
use regex::Regex;
use rustc_hash::FxHashMap;

use crate::caught::caught;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    Plain,
    Quoted,
    /// After `|` or `>`.
    Block,
}

/// Anchors are numbered from 1, and 0 is no anchor.
pub enum Event {
    Start { style: StructureStyle, anchor: usize },
    End { is_map: bool },
    Scalar { value: Cow<'static, str>, quoting: Quoting, anchor: usize },
    Alias { anchor: usize },
}

pub type Spanned = (Event, Range<usize>);

/// granit follows YAML 1.2, and borrows its strings from the text.
pub fn from_granit(text: &'static str) -> impl Iterator<Item = Result<Spanned>> {
    use granit_parser::{Event as Granit, Parser, ScalarStyle};
    let options = granit_parser::options! { block_scalar_eof_without_line_feed: true };
    let convert = |(event, span): (Granit<'static>, granit_parser::Span)| {
        let mut span = span.byte_range().unwrap_or_default();
        let event = match event {
            Granit::SequenceStart { style, anchor_id, .. }
            | Granit::MappingStart { style, anchor_id, .. } => Event::Start { style, anchor: anchor_id },
            Granit::SequenceEnd { .. } => Event::End { is_map: false },
            Granit::MappingEnd { .. } => Event::End { is_map: true },
            Granit::Scalar { value, style, anchor_id, .. } => {
                let (value, quoting) = match style {
                    ScalarStyle::Plain { implicit: true, .. } => {
                        span.end = span.start;
                        ("".into(), Quoting::Plain)
                    }
                    ScalarStyle::Plain { .. } => (value, Quoting::Plain),
                    ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } => (value, Quoting::Block),
                    _ => (value, Quoting::Quoted),
                };
                Event::Scalar { value, quoting, anchor: anchor_id }
            }
            Granit::Alias { anchor_id, .. } => Event::Alias { anchor: anchor_id },
            _ => return None,
        };
        Some((event, span))
    };
    Parser::new_from_str_with_options(text, options)
        .filter_map(move |event| event.map(convert).map_err(Into::into).transpose())
}

/// A port of libyaml, the parser that dbt uses.
pub fn from_libyaml(text: &'static str) -> impl Iterator<Item = Result<Spanned>> {
    let mut parser = libyaml_safer::Parser::new();
    // The port panics if the text ends within a line of a block scalar, so that line is given a line break.
    let ending = if text.ends_with(['\n', '\r']) { "" } else { "\n" };
    parser.set_input(text.as_bytes().chain(ending.as_bytes()));
    let mut converter = Converter { text, anchors: FxHashMap::default(), anchor_count: 0 };
    // It also panics on a tag before a comma, as in `[!a, b]`.
    let events = std::iter::from_fn(move || match caught(|| parser.next()) {
        Some(event) => Some(event?.map_err(|error| anyhow!(reason(&error)))),
        None => Some(Err(anyhow!("a tag (`!`) has no value"))),
    });
    events.filter_map(move |event| event.and_then(|event| converter.convert(event)).transpose())
}

fn reason(error: &libyaml_safer::Error) -> String {
    let place = error.problem_mark().map(|mark| format!(" at {mark}"));
    let context =
        error.context().zip(error.context_mark()).map(|(what, mark)| format!(", {what} from {mark}"));
    format!("{}{}{}", error.problem(), place.unwrap_or_default(), context.unwrap_or_default())
}

struct Converter {
    text: &'static str,
    anchors: FxHashMap<String, usize>,
    anchor_count: usize,
}

impl Converter {
    fn convert(&mut self, event: libyaml_safer::Event) -> Result<Option<Spanned>> {
        use libyaml_safer::{EventData as Libyaml, MappingStyle, ScalarStyle, SequenceStyle};
        let [start, end] =
            [event.start_mark, event.end_mark].map(|mark| self.text.len().min(mark.index as usize));
        let mut span = self.without_anchor_and_tag(start..end);
        let style = |is_flow| if is_flow { StructureStyle::Flow } else { StructureStyle::Block };
        let converted = match event.data {
            Libyaml::SequenceStart { anchor, style: written, .. } => {
                Event::Start { style: style(written == SequenceStyle::Flow), anchor: self.number(anchor) }
            }
            Libyaml::MappingStart { anchor, style: written, .. } => {
                Event::Start { style: style(written == MappingStyle::Flow), anchor: self.number(anchor) }
            }
            Libyaml::SequenceEnd => Event::End { is_map: false },
            Libyaml::MappingEnd => {
                // The map in `[a: b]` has no bracket of its own.
                if &self.text[span.clone()] != "}" {
                    span.end = span.start;
                }
                Event::End { is_map: true }
            }
            Libyaml::Scalar { anchor, mut value, style, .. } => {
                let quoting = match style {
                    ScalarStyle::Plain => Quoting::Plain,
                    ScalarStyle::Literal | ScalarStyle::Folded => Quoting::Block,
                    _ => Quoting::Quoted,
                };
                if quoting == Quoting::Block {
                    span = self.without_header(span);
                }
                let has_added_break = event.end_mark.index > end as u64 && value.ends_with('\n');
                if has_added_break {
                    value.pop();
                }
                Event::Scalar { value: value.into(), quoting, anchor: self.number(anchor) }
            }
            Libyaml::Alias { anchor } => {
                let number = self.anchors.get(&anchor);
                let missing = || format!("the alias `*{anchor}` at {} has no anchor", event.start_mark);
                Event::Alias { anchor: *number.with_context(missing)? }
            }
            _ => return Ok(None),
        };
        Ok(Some((converted, span)))
    }

    fn number(&mut self, anchor: Option<String>) -> usize {
        let Some(name) = anchor else { return 0 };
        self.anchor_count += 1;
        self.anchors.insert(name, self.anchor_count);
        self.anchor_count
    }

    /// A block scalar with no text keeps its `|` or `>`.
    fn without_header(&self, span: Range<usize>) -> Range<usize> {
        let content =
            self.text[span.clone()].split_once(['\n', '\r']).map_or("", |(_, rest)| rest.trim_ascii_start());
        if content.is_empty() { span } else { span.end - content.len()..span.end }
    }

    fn without_anchor_and_tag(&self, span: Range<usize>) -> Range<usize> {
        static PREFIX: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(?:[&!]\S*(?:\s|#[^\r\n]*)*)*").expect("the pattern is valid"));
        span.start + PREFIX.find(&self.text[span.clone()]).map_or(0, |prefix| prefix.end())..span.end
    }
}
