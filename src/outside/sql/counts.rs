//! Which counts an expression stands for.

use std::rc::Rc;

use sqlparser::ast::{BinaryOperator, Expr, Function, ObjectNamePart, WindowType};
use sqlparser::tokenizer::Location;

use super::Operand;
use super::reader::{MOST_ITEMS, Reader, Scope};
use super::relation::{Count, Counted, Counts};
use super::syntax::{arguments, column, function_name, number};
use crate::text::same_name;

/// Functions that leave a count of 1 apart from a count of 2.
const KEEPS_COUNT: &[&str] =
    &["max", "avg", "first", "any_value", "coalesce", "nullif", "nvl", "ifnull", "round", "double", "float"];

impl Reader<'_> {
    pub(super) fn count(
        &mut self,
        counted: Counted,
        by: Vec<String>,
        scope: &Scope,
        at: Location,
    ) -> Option<Rc<Count>> {
        let site = self.session.site((self.locate)(at)?, self.tool);
        let rows = scope.rows.clone()?;
        let by = if by.iter().any(|by| by == "*") { rows.star.clone() } else { by };
        Some(Rc::new(Count { counted, rows, by, column: None, site }))
    }

    pub(super) fn operand(&mut self, expression: &Expr, scope: &Scope, depth: usize) -> Operand {
        number(expression)
            .map_or_else(|| Operand::Counts(self.counts(expression, scope, depth)), Operand::Number)
    }

    /// The counts that an expression stands for.
    pub(super) fn counts(&mut self, expression: &Expr, scope: &Scope, depth: usize) -> Counts {
        if let Some((qualifier, name)) = column(expression) {
            let own = scope
                .outputs
                .iter()
                .take(MOST_ITEMS)
                .filter(|output| qualifier.is_none() && same_name(&output.0, name));
            let sources = scope
                .sources
                .iter()
                .filter(|source| qualifier.is_none_or(|alias| same_name(alias, &source.0)));
            let mut candidates =
                sources.map(|source| source.1.column(name)).chain(own.map(|output| output.1.clone()));
            return candidates.find(|counts| !counts.is_empty()).unwrap_or_default();
        }
        match expression {
            _ if depth > 8 => Counts::new(),
            Expr::Nested(inner) | Expr::Cast { expr: inner, .. } => self.counts(inner, scope, depth + 1),
            Expr::Subquery(query) => self.read(query).column_at(0),
            Expr::BinaryOp { left, op: BinaryOperator::Multiply, right } => {
                let (left, right) =
                    (self.operand(left, scope, depth + 1), self.operand(right, scope, depth + 1));
                self.session.compare(&left, "*", &right)
            }
            Expr::Function(function) => self.call(function, scope, depth),
            _ => Counts::new(),
        }
    }

    fn call(&mut self, function: &Function, scope: &Scope, depth: usize) -> Counts {
        let (name, (is_distinct, operands)) = (function_name(function), arguments(function));
        let Some(at) = function.name.0.first().and_then(ObjectNamePart::as_ident).map(|name| name.span.start)
        else {
            return Counts::new();
        };
        let counted_column = operands
            .first()
            .copied()
            .flatten()
            .filter(|operand| column(operand).is_some_and(|(_, name)| name != "*"));
        let counts_rows = function.filter.is_none()
            && !is_distinct
            && match (&*name, &operands[..]) {
                ("count", [] | [None]) => true,
                // A dashboard writes COUNT(`*`).
                ("count", [Some(operand)]) => number(operand).is_some() || column(operand).is_some(),
                ("sum", [Some(operand)]) => number(operand) == Some(1.0),
                _ => false,
            };
        let count = match (&function.over, &operands[..]) {
            (Some(WindowType::WindowSpec(window)), _) if counts_rows || name == "row_number" => self.count(
                Counted::RowsOfWindow,
                window.partition_by.iter().map(Expr::to_string).collect(),
                scope,
                at,
            ),
            (Some(_), _) => None,
            (None, _) if name == "count" && is_distinct && function.filter.is_none() => {
                let by = operands.iter().flat_map(|operand| match operand {
                    Some(Expr::Tuple(items)) => items.iter().map(Expr::to_string).collect(),
                    Some(operand) => vec![operand.to_string()],
                    None => vec!["*".to_owned()],
                });
                self.count(Counted::DistinctValues, by.collect(), scope, at)
            }
            (None, _) if counts_rows && scope.groups.is_empty() && scope.distinct.is_some() => {
                scope.distinct.clone()
            }
            (None, _) if counts_rows => {
                let counted = if scope.groups.is_empty() { Counted::Rows } else { Counted::RowsOfGroup };
                let count = self.count(counted, scope.groups.clone(), scope, at);
                count.map(|count| {
                    Rc::new(Count { column: counted_column.map(Expr::to_string), ..(*count).clone() })
                })
            }
            // The sizes of all groups add up to the number of rows.
            (None, [Some(operand)])
                if name == "sum" && scope.distinct.is_some() && scope.groups.is_empty() =>
            {
                let size = self
                    .counts(operand, scope, depth + 1)
                    .pop()
                    .filter(|size| size.counted == Counted::RowsOfGroup);
                size.map(|size| Rc::new(Count { counted: Counted::Rows, ..(*size).clone() }))
            }
            (None, [Some(operand), ..]) if KEEPS_COUNT.contains(&&*name) => {
                return self.counts(operand, scope, depth + 1);
            }
            (None, _) => None,
        };
        count.into_iter().collect()
    }
}
