//! Each `rely` in a Python source, and what its place says about it.

use std::ops::Range;

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::source_order::{SourceOrderVisitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, FStringPartRef, InterpolatedStringElement, Operator, Stmt};
use ruff_text_size::Ranged;

use super::parse::{body, parse};
use crate::outside::file::rely_offsets;
use crate::outside::name::UNKNOWN;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RelyWord {
    pub span: Range<usize>,
    pub used_in: RelyUse,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RelyUse {
    Comment,
    /// A string that is a statement of its own.
    Docstring,
    /// A name, an attribute or a keyword argument. The SDK's `rely=True` is one too.
    Identifier,
    /// A string that goes straight into `print`, a logger, `raise` or the message of `assert`.
    Message,
    /// Any other string, with its value. Adjacent strings are one, and each `{...}` of an f-string is `__unknown__`.
    String(String),
}

/// Every whole-word `rely`, in any case, in order. Fails with the cause if the source does not parse.
pub fn rely_words(source: &str) -> Result<Vec<RelyWord>, String> {
    let parsed = parse(source).map_err(|error| error.cause)?;
    let words =
        rely_offsets(source.as_bytes()).map(|at| RelyWord { span: at..at + 4, used_in: RelyUse::Identifier });
    let mut finder = Finder { source, words: words.collect(), place: None };
    finder.visit_body(body(&parsed));
    for token in parsed.tokens().iter() {
        match token.kind() {
            TokenKind::Comment => finder.mark(token.range().into(), || RelyUse::Comment),
            TokenKind::IpyEscapeCommand => {
                finder.mark(token.range().into(), || RelyUse::String(source[token.range()].to_owned()))
            }
            _ => {}
        }
    }
    Ok(finder.words)
}

/// Is this a function whose arguments are for people to read?
pub fn is_message_sink(function: &Expr) -> bool {
    const LOG_METHODS: &[&str] =
        &["debug", "info", "warn", "warning", "error", "exception", "critical", "log"];
    match function {
        Expr::Name(name) => {
            matches!(name.id.as_str(), "print" | "pprint" | "displayHTML")
                || LOG_METHODS.contains(&name.id.as_str())
        }
        Expr::Attribute(method) => LOG_METHODS.contains(&method.attr.as_str()),
        _ => false,
    }
}

struct Finder<'a> {
    source: &'a str,
    words: Vec<RelyWord>,
    /// What a string here is, if its place makes it harmless.
    place: Option<RelyUse>,
}

impl<'a> Finder<'a> {
    fn mark(&mut self, span: Range<usize>, used_in: impl Fn() -> RelyUse) {
        let first = self.words.partition_point(|word| word.span.start < span.start);
        let within = self.words[first..].iter_mut().take_while(|word| word.span.end <= span.end);
        within.for_each(|word| word.used_in = used_in());
    }

    fn visit_in(&mut self, place: Option<RelyUse>, expression: &'a Expr) {
        let outer = std::mem::replace(&mut self.place, place);
        self.visit_expr(expression);
        self.place = outer;
    }

    fn visit_arguments_in(&mut self, place: Option<RelyUse>, arguments: &'a ruff_python_ast::Arguments) {
        for argument in arguments.args.iter().chain(arguments.keywords.iter().map(|keyword| &keyword.value)) {
            self.visit_in(place.clone(), argument);
        }
    }
}

impl<'a> SourceOrderVisitor<'a> for Finder<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Expr(only) if only.value.is_string_literal_expr() => {
                self.visit_in(Some(RelyUse::Docstring), &only.value)
            }
            Stmt::Raise(raise) if let Some(Expr::Call(error)) = raise.exc.as_deref() => {
                self.visit_expr(&error.func);
                self.visit_arguments_in(Some(RelyUse::Message), &error.arguments);
                raise.cause.iter().for_each(|cause| self.visit_expr(cause));
            }
            Stmt::Assert(assert) => {
                self.visit_expr(&assert.test);
                assert.msg.iter().for_each(|message| self.visit_in(Some(RelyUse::Message), message));
            }
            _ => walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        let (place, span, source) = (self.place.clone(), expression.range(), self.source);
        let mut string = |value: &dyn Fn() -> String| {
            self.mark(span.into(), || place.clone().unwrap_or_else(|| RelyUse::String(value())));
        };
        match expression {
            Expr::StringLiteral(literal) => string(&|| literal.value.to_str().to_owned()),
            Expr::BytesLiteral(bytes) => {
                string(&|| String::from_utf8_lossy(&bytes.value.bytes().collect::<Vec<_>>()).into_owned())
            }
            Expr::TString(_) => string(&|| source[span].to_owned()),
            Expr::FString(formatted) => {
                let piece = |element: &'a InterpolatedStringElement| {
                    element.as_literal().map_or(UNKNOWN, |literal| &literal.value)
                };
                let part = |part: FStringPartRef<'a>| match part {
                    FStringPartRef::Literal(literal) => literal.value.to_string(),
                    FStringPartRef::FString(part) => part.elements.iter().map(piece).collect(),
                };
                string(&|| formatted.value.iter().map(part).collect());
                for hole in formatted.value.elements().filter_map(InterpolatedStringElement::as_interpolation)
                {
                    self.mark(hole.expression.range().into(), || RelyUse::Identifier);
                    self.visit_expr(&hole.expression);
                }
            }
            Expr::Call(call) => match &*call.func {
                Expr::Attribute(method)
                    if &method.attr == "format" && method.value.is_string_literal_expr() =>
                {
                    self.visit_expr(&method.value);
                    self.visit_arguments_in(place, &call.arguments);
                }
                // In `print(spark.sql("..."))` the string is sent.
                function => {
                    self.visit_in(None, function);
                    self.visit_arguments_in(
                        is_message_sink(function).then_some(RelyUse::Message),
                        &call.arguments,
                    );
                }
            },
            Expr::BinOp(both) if matches!(both.op, Operator::Add | Operator::Mod) => {
                walk_expr(self, expression)
            }
            Expr::Tuple(_) | Expr::If(_) => walk_expr(self, expression),
            _ => {
                self.place = None;
                walk_expr(self, expression);
                self.place = place;
            }
        }
    }
}
