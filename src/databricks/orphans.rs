//! The orphan checks that are reported to hold under RELY: an anti join, NOT EXISTS and NOT IN.

use sqlparser::ast::*;

use super::relation::{ParentTable, Proof, Relation, Rows, Value};
use super::scope::{Scope, Source, column_reference, conjuncts, is_grouped};
use crate::text::{all_within, same_name};

pub fn anti_join(child: &Source, parent: &Source, operator: &JoinOperator) -> Option<Proof> {
    let (JoinOperator::Anti(constraint) | JoinOperator::LeftAnti(constraint)) = operator else { return None };
    let pairs = match constraint {
        JoinConstraint::On(condition) => equalities(child, parent, condition, false)?,
        JoinConstraint::Using(names) => {
            let name = |name: &ObjectName| Some(name.0.last()?.as_ident()?.value.clone());
            names.iter().map(|both| name(both).zip(name(both))).collect::<Option<_>>()?
        }
        _ => return None,
    };
    proof(child, child.relation.whole()?, parent, pairs)
}

/// The proof in `NOT EXISTS (...)` or `column NOT IN (...)`.
pub fn missing_parent(
    scope: &Scope,
    relation: &Relation,
    condition: &Expr,
    read_source: impl FnOnce(&TableFactor) -> Source,
) -> Option<Proof> {
    let ([child], rows) = (&scope.sources[..], relation.whole()?) else { return None };
    let (subquery, tested) = match condition {
        Expr::Exists { subquery, negated: true } => (subquery, None),
        Expr::In { expr, target: InTarget::Subquery(subquery), negated: true, .. } => {
            (subquery, Some(column_in(child, expr)?))
        }
        _ => return None,
    };
    let (SetExpr::Select(select), None, None) = (&*subquery.body, &subquery.with, &subquery.limit_clause)
    else {
        return None;
    };
    let ([from], [item]) = (&select.from[..], &select.projection[..]) else { return None };
    // A subquery in this FROM is read again with the rest of the SELECT, which nesting would multiply.
    let is_plain = from.joins.is_empty()
        && select.having.is_none()
        && select.lateral_views.is_empty()
        && !is_grouped(select);
    let parent = (is_plain && matches!(from.relation, TableFactor::Table { .. }))
        .then(|| read_source(&from.relation))?;
    let selected = match item {
        SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => Some(expr),
        _ => None,
    };
    let Some(tested) = tested else {
        // An aggregate always gives a row.
        let gives_own_rows =
            selected.is_none_or(|expr| matches!(expr, Expr::Value(_)) || column_reference(expr).is_some());
        let condition = select.selection.as_ref().filter(|_| gives_own_rows)?;
        return proof(child, rows, &parent, equalities(child, &parent, condition, true)?);
    };
    // One NULL among the parents makes NOT IN find nothing.
    let name = column_in(&parent, selected?)?;
    let is_filtered = select.selection.iter().flat_map(conjuncts).any(|condition| {
            matches!(condition, Expr::IsNotNull(operand) if column_in(&parent, operand).is_some_and(|column| same_name(column, name)))
        });
    let is_never_null = match (parent.relation.value(name), &parent.relation.rows) {
        (Value::Column(table, column), Some(rows)) => {
            let filtered = if rows.may_have_more { &[][..] } else { &rows.not_null };
            all_within(&[column], &[&table.primary_key[..], filtered].concat())
        }
        _ => false,
    };
    (is_filtered || is_never_null)
        .then(|| proof(child, rows, &parent, vec![(tested.to_owned(), name.to_owned())]))?
}

/// The name of a column that is not qualified as another table's.
fn column_in<'a>(source: &Source, expression: &'a Expr) -> Option<&'a str> {
    let (qualifier, name) = column_reference(expression)?;
    qualifier.is_none_or(|alias| same_name(alias, &source.alias)).then_some(name)
}

/// The column pairs of a condition that is nothing but `child.a = parent.b and ...`.
fn equalities(
    child: &Source,
    parent: &Source,
    condition: &Expr,
    in_subquery: bool,
) -> Option<Vec<(String, String)>> {
    // In a subquery a bare name is the parent's column if it has one, which its YAML need not say.
    let is_captured = |operand: &Expr| {
        in_subquery && matches!(column_reference(operand), Some((None, _))) && !parent.relation.declares_all()
    };
    let name_in = |operand: &Expr, side: &Source, other: &Source| {
        let (qualifier, name) = column_reference(operand)?;
        let is_there = match qualifier {
            Some(alias) => same_name(alias, &side.alias) && !same_name(alias, &other.alias),
            None => side.relation.declares(name) && !other.relation.declares(name),
        };
        is_there.then(|| name.to_owned())
    };
    let pair = |condition: &Expr| {
        let Expr::BinaryOp { left, op: BinaryOperator::Eq, right } = condition else { return None };
        let oriented =
            |a, b| name_in(a, child, parent).filter(|_| !is_captured(a)).zip(name_in(b, parent, child));
        oriented(left, right).or_else(|| oriented(right, left))
    };
    conjuncts(condition).into_iter().map(pair).collect()
}

fn proof(child: &Source, rows: &Rows, parent: &Source, pairs: Vec<(String, String)>) -> Option<Proof> {
    let table = match &parent.relation.rows {
        Some(rows) => ParentTable::Known(rows.table),
        None if parent.relation.wildcards.is_empty() && parent.relation.columns.is_empty() => {
            ParentTable::Named(parent.table.clone()?)
        }
        None => return None,
    };
    let column = |source: &Source, name: String| match source.relation.value(&name) {
        Value::Column(_, name) => Some(name),
        _ => None,
    };
    let is_named = matches!(table, ParentTable::Named(_));
    let parent_column = |name| if is_named { Some(name) } else { column(parent, name) };
    let resolved = pairs.into_iter().map(|(own, theirs)| column(child, own).zip(parent_column(theirs)));
    let pairs = resolved.collect::<Option<_>>()?;
    Some(Proof::Orphans { child: rows.table, parent: table, pairs, not_null: rows.not_null.clone() })
}
