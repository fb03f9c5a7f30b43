//! Finds the comparisons of one SELECT, and reads the subqueries in its expressions.

use std::ops::ControlFlow;

use sqlparser::ast::{Expr, Query, Select, Visit, Visitor};

use super::reader::{Reader, Scope};
use super::syntax::{arguments, function_name};

impl Reader<'_> {
    pub(super) fn find_comparisons(&mut self, select: &Select, scope: &Scope) {
        let mut comparisons = Comparisons { reader: self, scope, depth: 0 };
        _ = select.projection.visit(&mut comparisons);
        for clause in [&select.selection, &select.having, &select.qualify] {
            _ = clause.visit(&mut comparisons);
        }
        for join in select.from.iter().flat_map(|from| &from.joins) {
            _ = join.join_operator.visit(&mut comparisons);
        }
    }
}

struct Comparisons<'a, 'b> {
    reader: &'a mut Reader<'b>,
    scope: &'a Scope,
    /// How many subqueries deep the visit is.
    depth: usize,
}

impl Visitor for Comparisons<'_, '_> {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        if self.depth == 0 {
            self.reader.read(query);
        }
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<()> {
        let (left, operator, right) = match expression {
            _ if self.depth > 0 => return ControlFlow::Continue(()),
            Expr::BinaryOp { left, op, right } => (&**left, op.to_string(), &**right),
            Expr::Between { expr, low, .. } => (&**expr, ">=".to_owned(), &**low),
            Expr::Case { operand: Some(operand), conditions, .. } if let [first, ..] = &conditions[..] => {
                (&**operand, "=".to_owned(), &first.condition)
            }
            Expr::IsDistinctFrom(left, right) | Expr::IsNotDistinctFrom(left, right) => {
                (&**left, "=".to_owned(), &**right)
            }
            Expr::Function(function) if function_name(function) == "try_divide" => {
                match arguments(function).1[..] {
                    [Some(left), Some(right)] => (left, "/".to_owned(), right),
                    _ => return ControlFlow::Continue(()),
                }
            }
            _ => return ControlFlow::Continue(()),
        };
        let [left, right] = [left, right].map(|side| self.reader.operand(side, self.scope, 0));
        self.reader.session.compare(&left, &operator, &right);
        ControlFlow::Continue(())
    }
}
