//! Parses Python into a tree that is safe to recurse over.

use std::collections::BTreeSet;
use std::ops::Range;

use ruff_python_ast::visitor::source_order::{SourceOrderVisitor, TraversalSignal};
use ruff_python_ast::{AnyNodeRef, Mod, Stmt, Suite};
use ruff_python_parser::{Mode, Parsed, parse_unchecked};
use ruff_text_size::Ranged;

use crate::caught::caught;

/// Python itself gives up near this depth.
const DEPTH_LIMIT: usize = 1000;

pub struct SyntaxError {
    pub span: Range<usize>,
    pub cause: String,
}

pub fn parse(source: &str) -> Result<Parsed<Mod>, SyntaxError> {
    let parsed = parse_with_errors(source)?;
    first_error(&parsed).map_or(Ok(parsed), Err)
}

/// Takes a notebook's `%magic` and `!shell` lines too. Fails only on code that is too deep.
pub fn parse_with_errors(source: &str) -> Result<Parsed<Mod>, SyntaxError> {
    // The parser panics on a few such lines, as on `files = !!ls`. As plain Python they are syntax errors.
    let parsed = caught(|| parse_unchecked(source, Mode::Ipython.into()))
        .unwrap_or_else(|| parse_unchecked(source, Mode::Module.into()));
    let mut gauge = Gauge::default();
    gauge.visit_mod(parsed.syntax());
    if gauge.is_too_deep {
        // Dropping it would recurse too.
        std::mem::forget(parsed);
        return Err(SyntaxError {
            span: 0..0,
            cause: format!("its Python is nested over {DEPTH_LIMIT} levels deep"),
        });
    }
    Ok(parsed)
}

pub fn first_error(parsed: &Parsed<Mod>) -> Option<SyntaxError> {
    let error = parsed.errors().first()?;
    Some(SyntaxError {
        span: error.location.into(),
        cause: format!("it is not valid Python: {}", error.error),
    })
}

/// The top-level statements that no syntax error touches, so that one typo does not hide a whole cell.
pub fn sound_statements(parsed: &Parsed<Mod>) -> impl Iterator<Item = &Stmt> {
    let errors: BTreeSet<_> = parsed.errors().iter().map(|error| error.location.start()).collect();
    body(parsed)
        .iter()
        .filter(move |statement| errors.range(statement.start()..=statement.end()).next().is_none())
}

pub fn body(parsed: &Parsed<Mod>) -> &Suite {
    match parsed.syntax() {
        Mod::Module(module) => &module.body,
        Mod::Expression(_) => unreachable!("it was parsed as a module"),
    }
}

#[derive(Default)]
struct Gauge {
    depth: usize,
    is_too_deep: bool,
}

impl<'a> SourceOrderVisitor<'a> for Gauge {
    fn enter_node(&mut self, _: AnyNodeRef<'a>) -> TraversalSignal {
        self.depth += 1;
        self.is_too_deep |= self.depth > DEPTH_LIMIT;
        if self.is_too_deep { TraversalSignal::Skip } else { TraversalSignal::Traverse }
    }

    fn leave_node(&mut self, _: AnyNodeRef<'a>) {
        self.depth -= 1;
    }
}
