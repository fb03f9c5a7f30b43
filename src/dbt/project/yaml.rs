//! A YAML tree that remembers where each value stands, and reads as dbt's parser does.

mod events;

use std::borrow::Cow;
use std::ops::Range;

use anyhow::{Result, bail};
use granit_parser::StructureStyle;
use rustc_hash::FxHashMap;
use serde_json::Value;

pub use events::Quoting;
use events::{Event, Spanned};

/// How many values aliases may add to a file.
const ALIAS_LIMIT: usize = 2_000_000;
const DEPTH_LIMIT: usize = 128;

#[derive(Debug)]
pub struct Yaml {
    pub kind: Kind,
    pub span: Range<usize>,
}

#[derive(Debug)]
pub enum Kind {
    Scalar(Cow<'static, str>, Quoting),
    List(Vec<Yaml>, StructureStyle),
    Map(Vec<(Yaml, Yaml)>, StructureStyle),
    /// An anchored value or an alias of it.
    Shared(&'static Yaml),
}

pub static NULL: Yaml = Yaml { kind: Kind::Scalar(Cow::Borrowed(""), Quoting::Plain), span: 0..0 };

/// A collection whose end has not been read yet.
struct Open {
    start: usize,
    anchor: usize,
    style: StructureStyle,
    /// Where its children start among the values that have no parent yet.
    first_child: usize,
    extent: Extent,
}

/// The size and the depth of a value with its aliases expanded.
#[derive(Clone, Copy, Default)]
struct Extent {
    values: usize,
    depth: usize,
}

impl Yaml {
    /// Parses `text[range]`. Spans count from the start of `text`.
    pub fn parse(text: &'static str, range: Range<usize>) -> Result<Self> {
        let part = crate::text::without_bom(&text[range.clone()]);
        let range = range.end - part.len()..range.end;
        // granit is the faster parser, but libyaml decides what is valid, as it does in dbt. It takes more,
        // such as a comment with no space before it, or a tab that indents a line within brackets.
        Self::build(events::from_granit(part), range.clone())
            .or_else(|_| Self::build(events::from_libyaml(part), range))
    }

    /// `range` is where the events' text stands in its file.
    fn build(events: impl Iterator<Item = Result<Spanned>>, range: Range<usize>) -> Result<Self> {
        let mut anchors = FxHashMap::<usize, (&'static Yaml, Extent)>::default();
        let (mut open, mut children, mut root, mut aliased) = (Vec::<Open>::new(), Vec::new(), None, 0);
        for event in events {
            let (event, span) = event?;
            let span = span.start + range.start..span.end + range.start;
            let (mut value, anchor, extent) = match event {
                Event::Start { .. } if open.len() > DEPTH_LIMIT => bail!(too_deep()),
                Event::Start { style, anchor } => {
                    let (first_child, extent) = (children.len(), Extent::default());
                    open.push(Open { start: span.start, anchor, style, first_child, extent });
                    continue;
                }
                Event::End { is_map } => {
                    let Some(done) = open.pop() else { continue };
                    let (anchor, extent) = (done.anchor, done.extent);
                    (done.close(&mut children, is_map, span), anchor, extent)
                }
                Event::Scalar { value, quoting, anchor } => {
                    let extent = Extent { values: 1 + value.len() / 64, depth: 0 };
                    (Yaml { kind: Kind::Scalar(value, quoting), span }, anchor, extent)
                }
                Event::Alias { anchor } => {
                    let Some(&(target, extent)) = anchors.get(&anchor) else {
                        bail!("an alias refers to itself")
                    };
                    aliased += extent.values;
                    (Yaml { kind: Kind::Shared(target), span }, 0, extent)
                }
            };
            if aliased > ALIAS_LIMIT {
                bail!("its aliases expand to more than {ALIAS_LIMIT} values");
            }
            if extent.depth > DEPTH_LIMIT {
                bail!(too_deep());
            }
            if anchor != 0 {
                let target: &'static Yaml = Box::leak(Box::new(value));
                anchors.insert(anchor, (target, extent));
                value = Yaml { kind: Kind::Shared(target), span: target.span.clone() };
            }
            match open.last_mut() {
                Some(parent) => {
                    parent.extent.values += extent.values + 1;
                    parent.extent.depth = parent.extent.depth.max(extent.depth + 1);
                    children.push(value);
                }
                None if root.is_some() => bail!("it holds more than one document"),
                None => root = Some(value),
            }
        }
        Ok(root.unwrap_or(Yaml { kind: Kind::Scalar("".into(), Quoting::Plain), span: range.end..range.end }))
    }

    /// The value behind an anchor or alias.
    pub fn resolved(&self) -> &Self {
        if let Kind::Shared(target) = self.kind { target } else { self }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.resolved().kind, Kind::Scalar(text, Quoting::Plain) if matches!(&**text, "" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.resolved().kind, Kind::Map(..))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.resolved().kind, Kind::List(..))
    }

    /// A scalar's text. Anything else is empty.
    pub fn text(&self) -> &str {
        match &self.resolved().kind {
            Kind::Scalar(text, _) if !self.is_null() => text,
            _ => "",
        }
    }

    /// The items of a list. Anything else is a list of itself, as in dbt's configs.
    pub fn items(&self) -> &[Yaml] {
        match &self.resolved().kind {
            Kind::List(items, _) => items,
            _ if self.is_null() => &[],
            _ => std::slice::from_ref(self),
        }
    }

    fn pairs(&self) -> &[(Yaml, Yaml)] {
        if let Kind::Map(pairs, _) = &self.resolved().kind { pairs } else { &[] }
    }

    /// Of repeated keys the last wins, and a map's own keys win over merged ones.
    pub fn find(&self, key: &str) -> Option<&Yaml> {
        self.find_by(&|name| name == key)
    }

    /// Like [`Self::find`], for any test of a key.
    pub fn find_by(&self, is_it: &impl Fn(&str) -> bool) -> Option<&Yaml> {
        let mut merged = &NULL;
        for (key, value) in self.pairs().iter().rev() {
            match &key.resolved().kind {
                Kind::Scalar(name, _) if is_it(name) => return Some(value),
                Kind::Scalar(name, _) if name == "<<" => merged = merged.or(value),
                _ => {}
            }
        }
        merged.items().iter().find_map(|merged| merged.find_by(is_it))
    }

    /// A map with only some of the fields, merged ones included.
    pub fn filtered(&'static self, keep: impl Fn(&str, &Yaml) -> bool) -> Self {
        let pair = |(key, value): (&'static str, &'static Yaml)| {
            let key = Self { kind: Kind::Scalar(key.into(), Quoting::Quoted), span: 0..0 };
            (key, Self { kind: Kind::Shared(value.resolved()), span: value.span.clone() })
        };
        let kept = self.fields().into_iter().filter(|(key, value)| keep(key, value));
        Self { kind: Kind::Map(kept.map(pair).collect(), StructureStyle::Block), span: self.span.clone() }
    }

    /// Like [`Self::find`], with null for a missing key.
    pub fn get(&self, key: &str) -> &Yaml {
        self.find(key).unwrap_or(&NULL)
    }

    pub fn or<'a>(&'a self, other: &'a Yaml) -> &'a Yaml {
        if self.is_null() { other } else { self }
    }

    /// The fields of a map, merged ones first, so that later ones win.
    pub fn fields(&self) -> Vec<(&str, &Yaml)> {
        let merged = self
            .pairs()
            .iter()
            .filter(|pair| pair.0.text() == "<<")
            .flat_map(|pair| pair.1.items().iter().rev());
        let own = self.pairs().iter().map(|(key, value)| (key.text(), value)).filter(|field| field.0 != "<<");
        merged.flat_map(Yaml::fields).chain(own).collect()
    }

    /// Numbers stay text, since YAML has more ways to write them than JSON.
    pub fn to_json(&self) -> Value {
        match &self.resolved().kind {
            _ if self.is_null() => Value::Null,
            Kind::List(items, _) => items.iter().map(Yaml::to_json).collect(),
            Kind::Map(..) => self.fields().into_iter().map(|(key, value)| (key, value.to_json())).collect(),
            Kind::Scalar(text, Quoting::Plain) => boolean(text).map_or_else(|| (**text).into(), Value::Bool),
            _ => self.text().into(),
        }
    }
}

fn too_deep() -> String {
    format!("it is nested more than {DEPTH_LIMIT} levels deep")
}

/// dbt reads YAML 1.1, which has these words for true and false.
fn boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Some(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Some(false),
        _ => None,
    }
}

impl Open {
    fn close(self, children: &mut Vec<Yaml>, is_map: bool, bracket: Range<usize>) -> Yaml {
        let mut children = children.drain(self.first_child..);
        // A block has no closing bracket, nor has the map in `[a: b]`: each ends with its last value that takes up text.
        let last = children.as_slice().iter().rev().find(|child| !child.span.is_empty());
        let end = if self.style == StructureStyle::Flow && !bracket.is_empty() {
            bracket.end
        } else {
            last.map_or(self.start, |c| c.span.end)
        };
        let kind = if is_map {
            let mut pairs = Vec::with_capacity(children.len() / 2);
            pairs.extend(std::iter::from_fn(|| children.next().zip(children.next())));
            Kind::Map(pairs, self.style)
        } else {
            Kind::List(children.collect(), self.style)
        };
        Yaml { kind, span: self.start..end }
    }
}
