//! Reads a query for two things: what it is sure to find, and where it counts by columns that may be a key.
//!
//! A window count that is filtered to `> 1` proves that duplicates would be found. That proof survives only
//! SQL that is known to keep those rows, so a query that is not understood is never safe.

use std::ops::ControlFlow;

use sqlparser::ast::*;
use sqlparser::dialect::DatabricksDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::relation::{Relation, Value, number};
use super::scope::{self, Scope, Source, arguments, function_name, is_grouped};
use super::verdict::{Grouping, QueryFacts};
use super::{joins, orphans};
use crate::text::{same_name, without_bom};

/// Bounds how deep a chain of operators can nest.
const SIZE_LIMIT: usize = 256 << 10;
/// Functions that turn one row into any number of rows.
const GENERATORS: &[&str] = &["explode", "posexplode", "inline", "stack", "json_tuple", "variant_explode"];

pub struct Reader<'a> {
    /// Looks up a table by the parts of its name.
    tables: &'a dyn Fn(&[String]) -> Option<Relation>,
    ctes: Vec<(String, Relation)>,
    groupings: Vec<Grouping>,
}

pub fn parse_expression(sql: &str) -> Option<Expr> {
    let mut parser = Parser::new(&DatabricksDialect {})
        .try_with_sql(Some(sql).filter(|sql| sql.len() < SIZE_LIMIT)?)
        .ok()?;
    parser.parse_expr().ok().filter(|_| parser.peek_token().token == Token::EOF)
}

impl<'a> Reader<'a> {
    pub fn new(tables: &'a dyn Fn(&[String]) -> Option<Relation>) -> Self {
        Self { tables, ctes: Vec::new(), groupings: Vec::new() }
    }

    pub fn read(&mut self, sql: &str) -> Result<Relation, String> {
        if sql.len() > SIZE_LIMIT {
            return Err(format!("its SQL is over {} KiB", SIZE_LIMIT >> 10));
        }
        match Parser::parse_sql(&DatabricksDialect {}, without_bom(sql.trim())).as_deref() {
            Ok([Statement::Query(query)]) => Ok(self.query(query)),
            Ok(_) => Err("its SQL is not one query".to_owned()),
            Err(cause) => Err(cause.to_string()),
        }
    }

    /// What the query does, given the `result` that [`Self::read`] returned.
    pub fn facts(self, result: &Relation) -> QueryFacts {
        let proofs = result.all_proofs();
        let unknown_because =
            proofs.is_empty().then(|| "it is no window count or anti join over all rows".to_owned());
        QueryFacts { proofs, groupings: self.groupings, unknown_because }
    }

    fn query(&mut self, query: &Query) -> Relation {
        let outer = self.ctes.len();
        for cte in query.with.iter().flat_map(|with| &with.cte_tables) {
            let is_plain =
                cte.alias.columns.is_empty() && query.with.as_ref().is_some_and(|with| !with.recursive);
            let relation = self.query(&cte.query);
            self.ctes
                .push((cte.alias.name.value.clone(), if is_plain { relation } else { Relation::default() }));
        }
        let mut relation = self.set(&query.body);
        self.ctes.truncate(outer);
        match &query.limit_clause {
            _ if query.fetch.is_some() || !query.pipe_operators.is_empty() => relation = Relation::default(),
            None => {}
            Some(LimitClause::LimitOffset { limit: Some(limit), offset: None, .. })
                if number(limit) >= Some(1.0) =>
            {
                relation.keep_only_proofs()
            }
            Some(_) => relation.forget_rows(),
        }
        relation
    }

    fn set(&mut self, set: &SetExpr) -> Relation {
        match set {
            SetExpr::Select(select) => self.select(select),
            SetExpr::Query(query) => self.query(query),
            SetExpr::SetOperation { left, op, right, .. } => {
                let proofs = [self.set(left).all_proofs(), self.set(right).all_proofs()].concat();
                let proofs = if *op == SetOperator::Union { proofs } else { Vec::new() };
                Relation { proofs, ..Relation::default() }
            }
            _ => Relation::default(),
        }
    }

    fn source(&mut self, factor: &TableFactor) -> Source {
        let (alias, name, relation) = match factor {
            TableFactor::Table { name, alias, args: None, version, sample, .. } => {
                let parts = name.0.iter().filter_map(ObjectNamePart::as_ident);
                let name: Vec<_> = parts.map(|part| part.value.clone()).collect();
                let cte = self.ctes.iter().rev().find(|cte| name.len() == 1 && same_name(&cte.0, &name[0]));
                let is_table = cte.is_none() && version.is_none() && sample.is_none();
                let mut relation =
                    cte.map(|cte| cte.1.clone()).or_else(|| (self.tables)(&name)).unwrap_or_default();
                if version.is_some() || sample.is_some() {
                    relation.forget_rows();
                }
                (alias, Some((name, is_table)), relation)
            }
            TableFactor::Derived { subquery, alias, sample: None, .. } => (alias, None, self.query(subquery)),
            _ => (&None, None, Relation::default()),
        };
        let is_renamed = alias.as_ref().is_some_and(|alias| !alias.columns.is_empty());
        let alias = alias.as_ref().map(|alias| alias.name.value.clone());
        Source {
            alias: alias.or_else(|| name.as_ref()?.0.last().cloned()).unwrap_or_default(),
            table: name.filter(|(_, is_table)| *is_table && !is_renamed).map(|(name, _)| name),
            relation: if is_renamed { Relation::default() } else { relation },
        }
    }

    /// The tables of a FROM clause, and what is known of its rows.
    fn from(&mut self, select: &Select) -> (Scope, Relation) {
        let factors = select.from.iter().flat_map(|from| {
            [&from.relation].into_iter().chain(from.joins.iter().map(|join| &join.relation))
        });
        let mut scope = Scope {
            sources: factors.map(|factor| self.source(factor)).collect(),
            windows: select.named_window.clone(),
        };
        let mut relation = match (&select.from[..], &scope.sources[..]) {
            (_, [only]) => only.relation.clone(),
            ([from], [child, parent]) if !from.joins.is_empty() => {
                let proofs = orphans::anti_join(child, parent, &from.joins[0].join_operator);
                if proofs.is_some() {
                    scope.sources.pop();
                }
                Relation { proofs: proofs.into_iter().collect(), ..Relation::default() }
            }
            _ => Relation::default(),
        };
        if scope.sources.len() > 1 {
            relation.joined_on = Some(joins::matched_columns(select, &scope));
        }
        if !select.lateral_views.is_empty() || select.top.is_some() || select.exclude.is_some() {
            relation.forget_rows();
        }
        (scope, relation)
    }

    fn select(&mut self, select: &Select) -> Relation {
        let (scope, mut relation) = self.from(select);
        for condition in select.selection.iter().flat_map(scope::conjuncts) {
            if let Some(proof) =
                orphans::missing_parent(&scope, &relation, condition, |from| self.source(from))
            {
                relation = Relation { proofs: vec![proof], ..Relation::default() };
            } else if !relation.filter(condition, &|operand| scope.value(operand, None)) {
                relation.forget_rows();
            }
        }
        let mut calls = self.calls(select, &scope);
        let is_grouped = is_grouped(select);
        if select.having.is_some() || calls.has_generator {
            relation.forget_rows();
        } else if is_grouped {
            relation.keep_only_proofs();
        }
        let (columns, wildcards) = scope.project(&select.projection, relation.whole_groups());
        if calls.counts {
            let items = || columns.iter().map(|column| column.1.clone());
            calls.counted_by.push(match &select.group_by {
                GroupByExpr::All(_) => items().collect(),
                GroupByExpr::Expressions(by, _) => {
                    by.iter().map(|by| scope.grouped_value(by, &columns)).collect()
                }
            });
            calls.counted_by.extend(scope.sources.iter().map(|source| source.relation.distinct.clone()));
        }
        if relation.joined_on.is_none() || select.having.as_ref().is_none_or(joins::asks_for_copies) {
            let joined_on = relation.joined_on.clone().unwrap_or_default();
            self.groupings
                .extend(calls.counted_by.drain(..).map(|by| Grouping { by, joined_on: joined_on.clone() }));
        }
        if let Some(condition) = &select.qualify {
            let rows = relation.whole_groups().cloned();
            let value = |operand: &Expr| match operand {
                Expr::Identifier(name) if !scope.declares(&name.value) => scope::named(&columns, &name.value),
                _ => None,
            };
            if !relation.filter(condition, &|operand| {
                value(operand).unwrap_or_else(|| scope.value(operand, rows.as_ref()))
            }) {
                relation.forget_rows();
            }
        }
        let mut distinct = if is_grouped && !calls.counts {
            columns.iter().map(|column| column.1.clone()).collect()
        } else {
            relation.distinct
        };
        if !matches!(select.distinct, None | Some(Distinct::All)) {
            distinct = columns.iter().map(|column| column.1.clone()).collect();
            // Positions differ, and a count is the same in each row of its group: neither is lost.
            relation.rows.iter_mut().for_each(|rows| rows.is_thinned = true);
        }
        Relation { columns, wildcards, distinct, ..relation }
    }

    /// Looks at the functions that a SELECT calls, and reads its subqueries.
    fn calls(&mut self, select: &Select, scope: &Scope) -> Calls {
        let mut finder = CallFinder { reader: self, scope, depth: 0, calls: Calls::default() };
        _ = select.projection.visit(&mut finder);
        for clause in [&select.selection, &select.having, &select.qualify] {
            _ = clause.visit(&mut finder);
        }
        finder.calls
    }
}

#[derive(Default)]
struct Calls {
    counts: bool,
    /// Each set of values that it counts rows by.
    counted_by: Vec<Vec<Value>>,
    has_generator: bool,
}

struct CallFinder<'a, 'b> {
    reader: &'a mut Reader<'b>,
    scope: &'a Scope,
    /// How many subqueries deep the visit is.
    depth: usize,
    calls: Calls,
}

impl Visitor for CallFinder<'_, '_> {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        if self.depth == 0 {
            self.reader.query(query);
        }
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<()> {
        if let (0, Expr::Function(function @ Function { over: None, .. })) = (self.depth, expression) {
            let (name, (is_distinct, operands)) = (function_name(function), arguments(function));
            self.calls.has_generator |= GENERATORS.contains(&name.as_str());
            let sums_constant = name == "sum" && operands.iter().all(|operand| number(operand).is_some());
            self.calls.counts |= matches!(&*name, "count" | "count_if") || sums_constant;
            if name == "count" && is_distinct {
                let operands = operands.into_iter().flat_map(|operand| match operand {
                    Expr::Tuple(items) => items.iter().collect(),
                    single => vec![single],
                });
                self.calls.counted_by.push(operands.map(|operand| self.scope.value(operand, None)).collect());
            }
        }
        ControlFlow::Continue(())
    }
}
