//! Tells a duplicate check from a business rule, where a query counts over a join.

use std::ops::ControlFlow;

use sqlparser::ast::{
    BinaryOperator, Expr, Ident, JoinConstraint, JoinOperator, ObjectNamePart, Select, visit_expressions,
};

use super::relation::{Value, number};
use super::scope::{Scope, arguments, conjuncts, function_name};

/// The columns that the joins of a SELECT match on, those inside its subqueries and views included.
pub fn matched_columns(select: &Select, scope: &Scope) -> Vec<Value> {
    let inner = scope.sources.iter().filter_map(|source| source.relation.joined_on.clone());
    let mut matched: Vec<_> = inner.flatten().collect();
    // `FROM a, b` is joined in the WHERE.
    let mut conditions: Vec<_> = select.selection.iter().filter(|_| select.from.len() > 1).collect();
    for join in select.from.iter().flat_map(|from| &from.joins) {
        use JoinOperator::*;
        let (Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on) | FullOuter(on)) =
            &join.join_operator
        else {
            continue;
        };
        match on {
            JoinConstraint::On(condition) => conditions.push(condition),
            JoinConstraint::Using(names) | JoinConstraint::UsingAlias(names, _) => {
                for Ident { value, .. } in
                    names.iter().flat_map(|name| &name.0).filter_map(ObjectNamePart::as_ident)
                {
                    matched.extend(scope.sources.iter().map(|source| source.relation.value(value)));
                }
            }
            JoinConstraint::Natural | JoinConstraint::None => {}
        }
    }
    for condition in conditions.into_iter().flat_map(conjuncts) {
        if let Expr::BinaryOp { left, op: BinaryOperator::Eq | BinaryOperator::Spaceship, right } = condition
        {
            matched.extend([left, right].map(|side| scope.value(side, None)));
        }
    }
    // Joining a CTE to itself doubles the list each time.
    matched.truncate(1000);
    matched
}

/// Does a HAVING compare a count of rows with 1 or 2, or with a distinct count? `count(*) > capacity` does not.
pub fn asks_for_copies(having: &Expr) -> bool {
    let compares = |count: &Expr, other: &Expr| {
        // A name may be that of a count in the select list.
        (is_count(count, false) || matches!(count, Expr::Identifier(_)))
            && (number(other).is_some_and(|bound| bound <= 2.0) || is_count(other, true))
    };
    let found = visit_expressions(having, |part| match part {
        Expr::BinaryOp { left, right, .. } if compares(left, right) || compares(right, left) => {
            ControlFlow::Break(())
        }
        _ => ControlFlow::Continue(()),
    });
    found.is_break()
}

fn is_count(expression: &Expr, is_distinct: bool) -> bool {
    matches!(expression, Expr::Function(call) if function_name(call) == "count" && arguments(call).0 == is_distinct)
}
