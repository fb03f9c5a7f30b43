//! The columns that a GROUP BY or a join goes by.

use sqlparser::ast::{BinaryOperator, Expr, Function, GroupByExpr, JoinConstraint, JoinOperator, Select};

use super::reader::MOST_ITEMS;
use super::relation::{self, Relation};
use super::syntax::{bare, column, function_name, number, output};
use crate::databricks::scope::conjuncts;
use crate::databricks::sql::quoted;
use crate::text::same_name;

const AGGREGATES: &[&str] =
    &["count", "sum", "min", "max", "avg", "first", "any_value", "collect_list", "collect_set"];

pub fn is_aggregate(expression: &Expr) -> bool {
    let Expr::Function(function @ Function { over: None, .. }) = expression else { return false };
    AGGREGATES.contains(&&*function_name(function))
}

/// GROUP BY also takes an output's position or name, or ALL.
pub fn groups(select: &Select) -> Vec<String> {
    let outputs: Vec<_> = select.projection.iter().filter_map(output).collect();
    match &select.group_by {
        GroupByExpr::All(_) => {
            let plain = outputs.iter().filter(|(expr, _)| {
                !is_aggregate(expr) && !expr.to_string().to_lowercase().contains("count(")
            });
            let wildcard = (outputs.len() < select.projection.len()).then(|| "*".to_owned());
            plain.map(|(expr, _)| expr.to_string()).chain(wildcard).collect()
        }
        GroupByExpr::Expressions(by, _) => {
            let resolved = by.iter().take(MOST_ITEMS).map(|by| match (number(by), column(by)) {
                (Some(position), _) => {
                    outputs.get((position as usize).wrapping_sub(1)).map_or(by, |output| output.0)
                }
                (_, Some((None, name))) => {
                    let renamed = outputs
                        .iter()
                        .find(|output| same_name(&output.1, name) && column(output.0).is_some());
                    renamed.map_or(by, |output| output.0)
                }
                _ => by,
            });
            resolved.map(Expr::to_string).collect()
        }
    }
}

/// None for a join that cannot add rows.
pub fn join(operator: &JoinOperator, alias: &str, joined: &Relation) -> Option<relation::Join> {
    use JoinOperator::*;
    let (constraint, is_left) = match operator {
        Semi(_) | LeftSemi(_) | Anti(_) | LeftAnti(_) => return None,
        Left(constraint) | LeftOuter(constraint) => (constraint, true),
        Join(constraint) | Inner(constraint) => (constraint, false),
        _ => (&JoinConstraint::None, false),
    };
    let (mut columns, mut by) = (Vec::new(), Vec::new());
    match constraint {
        JoinConstraint::Using(names) => {
            columns = names.iter().map(|name| bare(&name.to_string()).to_owned()).collect();
            by = columns.iter().map(|name| quoted(name)).collect();
        }
        JoinConstraint::On(condition) => {
            for condition in conjuncts(condition) {
                let Expr::BinaryOp { left, op: BinaryOperator::Eq, right } = condition else { continue };
                let (Some(left), Some(right)) = (column(left), column(right)) else { continue };
                let is_joined =
                    |side: (Option<&str>, &str)| side.0.map(|qualifier| same_name(qualifier, alias));
                columns.extend([left.1, right.1].map(str::to_owned));
                match (is_joined(left), is_joined(right)) {
                    (Some(true), Some(false) | None) | (None, Some(false)) => by.push(quoted(left.1)),
                    (Some(false) | None, Some(true)) | (Some(false), None) => by.push(quoted(right.1)),
                    _ => {}
                }
            }
        }
        _ => {}
    }
    let parent = joined.rows.clone().filter(|rows| rows.joins.is_empty()).map(|rows| (rows, by));
    Some(relation::Join { parent, is_left, columns })
}
