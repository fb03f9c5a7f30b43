//! The ways to make a string: literals, f-strings, `%`, and the methods of `str`.

use std::rc::Rc;

use regex::regex;
use ruff_python_ast::{self as ast, FStringPartRef, InterpolatedStringElement};
use ruff_text_size::Ranged;

use super::interpreter::Interpreter;
use super::value::{Arguments, Value};
use crate::outside::name::{UNKNOWN, is_certain};
use crate::outside::text::{Text, range_in};

impl Interpreter<'_> {
    fn written(&mut self, node: impl Ranged, value: &str) -> Rc<Text> {
        let text = self.context.code.text.decoded(node.range().into(), value);
        self.session.note_string(&text);
        Rc::new(text)
    }

    pub(super) fn literal(&mut self, literal: &ast::ExprStringLiteral) -> Value {
        let pieces: Vec<_> = literal.value.iter().map(|piece| self.written(piece, &piece.value)).collect();
        self.string(concatenated(&pieces, &Text::default()))
    }

    pub(super) fn f_string(&mut self, formatted: &ast::ExprFString) -> Value {
        let (mut pieces, mut shown) = (Vec::new(), Vec::new());
        for part in formatted.value.iter() {
            match part {
                FStringPartRef::Literal(literal) => pieces.push(self.written(literal, &literal.value)),
                FStringPartRef::FString(part) => {
                    pieces.extend(part.elements.iter().map(|element| match element {
                        InterpolatedStringElement::Literal(literal) => self.written(literal, &literal.value),
                        InterpolatedStringElement::Interpolation(hole) => {
                            shown.push_mut(self.value(&hole.expression)).text()
                        }
                    }))
                }
            }
        }
        self.show_together(&shown);
        let size = pieces.iter().map(|piece| piece.len()).sum::<usize>();
        // Without fuel, what is written is still read, but nothing may grow.
        if size > usize::from(formatted.range().len()) * 8 && !self.spend(size / 16) {
            return Value::Unknown;
        }
        self.string(concatenated(&pieces, &Text::default()))
    }

    pub(super) fn joined(&mut self, pieces: &[Rc<Text>], separator: &Text) -> Value {
        let size: usize = pieces.iter().map(|piece| piece.len() + separator.len()).sum();
        if self.spend(size / 16) { self.string(concatenated(pieces, separator)) } else { Value::Unknown }
    }

    /// Replaces each match in a template.
    fn filled(
        &mut self,
        template: &Text,
        holes: &regex::Regex,
        mut fill: impl FnMut(&mut Self, &regex::Captures) -> Rc<Text>,
    ) -> Value {
        let filled = template.replace_all(holes, |hole| {
            let text = fill(self, hole);
            if self.spend(1 + text.len() / 16) { (*text).clone() } else { UNKNOWN.into() }
        });
        self.string(filled)
    }

    pub(super) fn percent_format(&mut self, template: &Text, values: &Value) -> Value {
        let mut next = self.flattened(std::slice::from_ref(values)).into_iter();
        self.filled(template, regex!(r"%(?:\((\w+)\))?[-+ #0-9.]*([a-z%])"), |this, hole| {
            match (hole.get(1), values) {
                _ if &hole[2] == "%" => Rc::new("%".into()),
                (Some(name), Value::Dict(dict)) => {
                    this.entry(*dict, &name.as_str().into()).unwrap_or_default().text()
                }
                _ => next.next().unwrap_or_default().text(),
            }
        })
    }

    fn format(&mut self, template: &Text, arguments: &Arguments) -> Value {
        let mut next = arguments.positional.iter();
        let holes = regex!(r"\{\{|\}\}|\{(\w*)(?:\.(\w+)|\[(\w+)\])?(?:[!:][^{}]*)?\}");
        self.filled(template, holes, |this, hole| {
            let Some(name) = hole.get(1).map(|name| name.as_str()) else {
                return Rc::new(hole[0][..1].into());
            };
            let value = if name.is_empty() {
                next.next()
            } else {
                arguments.get(name.parse().unwrap_or(usize::MAX), name)
            };
            match (value.unwrap_or(&Value::Unknown), hole.get(2).or(hole.get(3))) {
                (value, None) => value.text(),
                (Value::Object(scope), Some(field)) => {
                    this.look_up(*scope, field.as_str()).unwrap_or_default().text()
                }
                (Value::Dict(dict), Some(key)) => {
                    this.entry(*dict, &key.as_str().into()).unwrap_or_default().text()
                }
                _ => Value::Unknown.text(),
            }
        })
    }

    pub(super) fn string_method(&mut self, text: &Rc<Text>, method: &str, arguments: &Arguments) -> Value {
        let (first, slice) = (arguments.first().text(), |part: &str| text.part(range_in(text, part)));
        let is_whole = arguments.positional.is_empty();
        match method {
            _ if !self.spend(text.len() / 16) => Value::Unknown,
            "format" => self.format(text, arguments),
            "format_map" | "substitute" | "safe_substitute" => {
                let mut arguments = arguments.clone();
                arguments.keywords.extend(self.keywords(&arguments.first()));
                if method == "format_map" {
                    return self.format(text, &arguments);
                }
                self.filled(text, regex!(r"\$\{?(\w+)\}?"), |_, hole| arguments.text(usize::MAX, &hole[1]))
            }
            "join" => {
                let pieces: Vec<_> = self.items(&arguments.first()).iter().map(Value::text).collect();
                self.joined(&pieces, text)
            }
            "replace" if !first.is_empty() => {
                let pieces: Vec<_> = text.split(&**first).map(|piece| Rc::new(slice(piece))).collect();
                self.joined(&pieces, &arguments.text(1, "new"))
            }
            "split" | "rsplit" | "splitlines" if !text.contains(UNKNOWN) || &**first == ";" => {
                let pieces: Vec<_> = match method {
                    "splitlines" => text.lines().collect(),
                    _ if is_whole => text.split_whitespace().collect(),
                    _ => text.split(&**first).collect(),
                };
                let pieces = pieces.into_iter().map(|piece| Value::Str(Rc::new(slice(piece)))).collect();
                self.list(pieces)
            }
            "strip" | "lstrip" | "rstrip" => {
                let is_stripped =
                    |c: char| if is_whole { c.is_whitespace() } else { c != '_' && first.contains(c) };
                let rest = if method == "rstrip" { &***text } else { text.trim_start_matches(is_stripped) };
                Value::Str(Rc::new(slice(if method == "lstrip" {
                    rest
                } else {
                    rest.trim_end_matches(is_stripped)
                })))
            }
            "lower" | "casefold" => Value::Str(Rc::new(text.with_case(str::to_ascii_lowercase))),
            "upper" if is_certain(text) => Value::Str(Rc::new(text.with_case(str::to_ascii_uppercase))),
            "upper" => Value::Str(text.clone()),
            "startswith" if is_certain(text) && is_certain(&first) => Value::Bool(text.starts_with(&**first)),
            "endswith" if is_certain(text) && is_certain(&first) => Value::Bool(text.ends_with(&**first)),
            _ => Value::Unknown,
        }
    }
}

fn concatenated(pieces: &[Rc<Text>], separator: &Text) -> Text {
    let mut whole = Text::default();
    for (at, piece) in pieces.iter().enumerate() {
        if at > 0 {
            whole.push(separator);
        }
        whole.push(piece);
    }
    whole
}
