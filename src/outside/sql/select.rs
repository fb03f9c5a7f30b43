//! Reads one SELECT: the rows that it runs over, and what is left of them in its result.

use std::rc::Rc;

use regex::regex;
use sqlparser::ast::{self, Distinct, Expr, Select};

use super::clauses::{groups, is_aggregate, join};
use super::reader::{MOST_ITEMS, Reader, Scope};
use super::relation::{Counted, Join, Relation, Rows};
use super::syntax::output;
use crate::databricks::scope::conjuncts;
use crate::databricks::sql::quoted;

const LONGEST_FROM: usize = 32 << 10;

impl Reader<'_> {
    fn scope(&mut self, select: &Select) -> Scope {
        let (mut sources, mut joins) = (Vec::new(), Vec::new());
        for from in &select.from {
            if !sources.is_empty() {
                joins.push(Join { parent: None, is_left: false, columns: Vec::new() });
            }
            sources.push(self.source(&from.relation));
            for ast::Join { relation, join_operator, .. } in &from.joins {
                let (alias, joined) = self.source(relation);
                joins.extend(join(join_operator, &alias, &joined));
                sources.push((alias, joined));
            }
        }
        let conditions = select.selection.iter().flat_map(conjuncts);
        let filters = conditions.filter(|condition| !matches!(condition, Expr::IsNotNull(_)));
        let filters: Vec<_> = filters.map(|condition| condition.to_string().to_lowercase()).collect();
        let Some((alias, first)) = sources.first().filter(|_| select.lateral_views.is_empty()) else {
            return Scope { sources, ..Scope::default() };
        };
        let distinct = first.distinct.clone().filter(|_| joins.is_empty() && filters.is_empty());
        let rows = first.rows.as_ref().map(|rows| {
            let mut rows = Rows { alias: alias.clone(), ..(**rows).clone() };
            rows.filters.extend(filters);
            rows.joins.extend(joins);
            rows.filters.truncate(MOST_ITEMS);
            rows.joins.truncate(MOST_ITEMS);
            Rc::new(rows)
        });
        Scope { sources, rows, distinct, groups: groups(select), outputs: Vec::new() }
    }

    pub(super) fn select(&mut self, select: &Select) -> Relation {
        let mut scope = self.scope(select);
        let mut passed = Vec::new();
        for item in &select.projection {
            if let Some((expression, name)) = output(item) {
                let counts = self.counts(expression, &scope, 0);
                scope.outputs.push((name, counts));
            } else {
                let columns = scope.sources.iter().flat_map(|source| &source.1.columns);
                passed.extend(
                    columns.filter(|column| !column.1.is_empty()).take(MOST_ITEMS - passed.len()).cloned(),
                );
            }
        }
        self.find_comparisons(select, &scope);
        self.session
            .show_together(&scope.outputs.iter().flat_map(|output| output.1.clone()).collect::<Vec<_>>());

        let is_distinct = !matches!(select.distinct, None | Some(Distinct::All));
        let is_aggregated = !scope.groups.is_empty()
            || select.projection.iter().filter_map(output).any(|(expression, _)| is_aggregate(expression));
        let items: Vec<_> = select
            .projection
            .iter()
            .map(|item| output(item).map_or("*".to_owned(), |(expression, _)| expression.to_string()))
            .collect();
        let start = select.select_token.0.span.start;
        let distinct = if select.having.is_some() {
            None
        } else if !scope.groups.is_empty() {
            self.count(Counted::DistinctValues, scope.groups.clone(), &scope, start)
        } else if is_distinct {
            self.count(Counted::DistinctValues, items.clone(), &scope, start)
        } else {
            scope.distinct.clone().filter(|_| !is_aggregated)
        };
        let rows = scope.rows.filter(|_| !is_distinct && !is_aggregated);
        let rows = if items == ["*"] || items.is_empty() {
            rows
        } else {
            rows.map(|rows| Rc::new(projected(&rows, select)))
        };
        scope.outputs.extend(passed);
        Relation { rows: rows.filter(|rows| rows.sql.len() < LONGEST_FROM), distinct, columns: scope.outputs }
    }
}

/// The same rows, with the columns of the select list.
fn projected(rows: &Rows, select: &Select) -> Rows {
    // A subquery among the items would read a second table.
    let kept = select.projection.iter().map(|item| match output(item) {
        None => "*".to_owned(),
        Some((_, name)) if regex!(r"\bSELECT\b|\bOVER\b").is_match(&item.to_string()) => {
            format!("null as {}", quoted(&name))
        }
        Some(_) => item.to_string(),
    });
    let kept: Vec<_> = kept.collect();
    let star = select
        .projection
        .iter()
        .flat_map(|item| output(item).map_or_else(|| rows.star.clone(), |(_, name)| vec![quoted(&name)]));
    Rows {
        star: star.take(MOST_ITEMS).collect(),
        sql: format!("(select {} from {} as {})", kept.join(", "), rows.sql, quoted(&rows.alias)),
        ..rows.clone()
    }
}
