//! Parses Python into a tree that is safe to recurse over.

use std::ops::Range;

use ruff_python_ast::visitor::source_order::{SourceOrderVisitor, TraversalSignal};
use ruff_python_ast::{AnyNodeRef, Mod, Suite};
use ruff_python_parser::{Mode, Parsed, parse_unchecked};

/// Python itself gives up near this depth.
const DEPTH_LIMIT: usize = 1000;

pub struct SyntaxError {
    pub span: Range<usize>,
    pub cause: String,
}

/// Takes a notebook's `%magic` and `!shell` lines too.
pub fn parse(source: &str) -> Result<Parsed<Mod>, SyntaxError> {
    let parsed = parse_unchecked(source, Mode::Ipython.into());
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
    match parsed.errors().first() {
        Some(error) => Err(SyntaxError {
            span: error.location.into(),
            cause: format!("it is not valid Python: {}", error.error),
        }),
        None => Ok(parsed),
    }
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
