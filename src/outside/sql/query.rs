//! Follows the counts of a query through its CTEs and subqueries, to where they are compared.

use std::ops::ControlFlow;
use std::rc::Rc;

use regex::regex;
use rustc_hash::FxHashMap;
use sqlparser::ast::{self, *};

use sqlparser::tokenizer::Location;

use super::relation::{Count, Counted, Counts, Join, Relation, Rows};
use super::syntax::{arguments, bare, column, conjuncts, function_name, number, output, parse};
use super::{Operand, Session};
use crate::databricks::sql::quoted;
use crate::outside::file::Place;
use crate::outside::found::{ProblemKind, Tool};
use crate::outside::text::Text;
use crate::text::same_name;

/// Bounds each list that a query can double with every CTE.
const MOST_ITEMS: usize = 200;
const LONGEST_FROM: usize = 32 << 10;
/// Functions that leave a count of 1 apart from a count of 2.
const KEEPS_COUNT: &[&str] =
    &["max", "avg", "first", "any_value", "coalesce", "nullif", "nvl", "ifnull", "round", "double", "float"];
const OTHER_AGGREGATES: &[&str] =
    &["count", "sum", "min", "max", "avg", "first", "any_value", "collect_list", "collect_set"];

impl Session {
    /// Reads a query that the user wrote.
    pub(super) fn query(&mut self, text: &Text, tool: Tool) -> Relation {
        let line_starts: Vec<_> =
            [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        let locate = |location: Location| {
            let line = *line_starts.get((location.line as usize).checked_sub(1)?)?;
            let start = line + text[line..].char_indices().nth((location.column as usize).checked_sub(1)?)?.0;
            text.place(start..text.len())
        };
        parse(text).map(|query| Reader::new(self, tool, &locate, Vec::new()).query(&query)).unwrap_or_else(
            |cause| {
                let may_be_check = regex!(r"(?is)\bcount\s*\(").is_match(text)
                    && regex!(r"(?i)\b(distinct|group\s+by|join)\b").is_match(text);
                if let Some(place) = text.place(0..text.len()).filter(|_| may_be_check && !self.is_standalone)
                {
                    self.found().report(ProblemKind::UnreadableQuery, place, cause);
                }
                Relation::default()
            },
        )
    }

    /// Reads a query that stands for one step at `place`, such as a DataFrame method. Its inputs are `l` and `r`.
    pub fn derive(&mut self, sql: &str, inputs: &[&Relation], place: &Place, tool: Tool) -> Relation {
        let inputs = ["l", "r"].iter().zip(inputs).map(|(name, input)| (name.to_string(), (*input).clone()));
        let Ok(query) = parse(sql) else { return Relation::default() };
        Reader::new(self, tool, &|_| Some(place.clone()), inputs.collect()).query(&query)
    }
}

struct Reader<'a> {
    session: &'a mut Session,
    tool: Tool,
    locate: &'a dyn Fn(Location) -> Option<Place>,
    ctes: Vec<(String, Relation)>,
    /// By address, so that each is read once however often its value is asked for.
    subqueries: FxHashMap<*const Query, Relation>,
}

/// What the expressions of one SELECT run over.
#[derive(Default)]
struct Scope {
    sources: Vec<(String, Relation)>,
    rows: Option<Rc<Rows>>,
    distinct: Option<Rc<Count>>,
    groups: Vec<String>,
    outputs: Vec<(String, Counts)>,
}

/// GROUP BY also takes an output's position or name, or ALL.
fn groups(select: &Select) -> Vec<String> {
    let outputs: Vec<_> = select.projection.iter().filter_map(output).collect();
    let is_aggregate = |expr: &Expr| matches!(expr, Expr::Function(function) if OTHER_AGGREGATES.contains(&&*function_name(function)));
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
fn join(operator: &JoinOperator, alias: &str, joined: &Relation) -> Option<Join> {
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
    Some(super::relation::Join { parent, is_left, columns })
}

impl<'a> Reader<'a> {
    fn new(
        session: &'a mut Session,
        tool: Tool,
        locate: &'a dyn Fn(Location) -> Option<Place>,
        ctes: Vec<(String, Relation)>,
    ) -> Self {
        Self { session, tool, locate, ctes, subqueries: FxHashMap::default() }
    }

    fn query(&mut self, query: &Query) -> Relation {
        if let Some(known) = self.subqueries.get(&std::ptr::from_ref(query)) {
            return known.clone();
        }
        let outer = self.ctes.len();
        for cte in query.with.iter().flat_map(|with| &with.cte_tables) {
            let relation = self.query(&cte.query);
            self.ctes.push((cte.alias.name.value.clone(), renamed(relation, &cte.alias)));
        }
        let relation = self.set(&query.body);
        self.ctes.truncate(outer);
        self.subqueries.insert(query, relation.clone());
        relation
    }

    fn set(&mut self, mut set: &SetExpr) -> Relation {
        // A long UNION nests to the left.
        let mut steps = Vec::new();
        while let SetExpr::SetOperation { left, op, right, set_quantifier } = set {
            steps.push((op, set_quantifier, right));
            set = left;
        }
        let mut result = match set {
            SetExpr::Select(select) => self.select(select),
            SetExpr::Query(query) => self.query(query),
            _ => Relation::default(),
        };
        for (operator, quantifier, right) in steps.into_iter().rev() {
            let right = self.set(right);
            // Taking each distinct row away once leaves the duplicates.
            if let (SetOperator::Except, SetQuantifier::All, Some(rows), Some(distinct)) =
                (operator, quantifier, &result.rows, &right.distinct)
            {
                let total = Count { counted: Counted::Rows, rows: rows.clone(), ..(**distinct).clone() };
                self.session.compare_counts(&total, distinct, true);
            }
            for (column, other) in result.columns.iter_mut().zip(right.columns) {
                column.1.extend(other.1);
                column.1.truncate(MOST_ITEMS);
            }
            (result.rows, result.distinct) = (None, None);
        }
        result
    }

    fn source(&mut self, factor: &TableFactor) -> (String, Relation) {
        let (alias, name, relation) = match factor {
            TableFactor::Table { name, alias, args: None, .. } => {
                let parts = name.0.iter().filter_map(ObjectNamePart::as_ident);
                let name: Vec<_> = parts.map(|part| part.value.clone()).collect();
                let cte = self.ctes.iter().rev().find(|cte| name.len() == 1 && same_name(&cte.0, &name[0]));
                let relation = cte.map_or_else(|| self.session.named(&name), |cte| cte.1.clone());
                (alias, name.last().cloned(), relation)
            }
            TableFactor::Derived { subquery, alias, .. } => (alias, None, self.query(subquery)),
            _ => (&None, None, Relation::default()),
        };
        match alias {
            Some(alias) => (alias.name.value.clone(), renamed(relation, alias)),
            None => (name.unwrap_or_else(|| "t".to_owned()), relation),
        }
    }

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

    fn select(&mut self, select: &Select) -> Relation {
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
        let mut comparisons = Comparisons { reader: self, scope: &scope, depth: 0 };
        _ = select.projection.visit(&mut comparisons);
        for clause in [&select.selection, &select.having, &select.qualify] {
            _ = clause.visit(&mut comparisons);
        }
        for join in select.from.iter().flat_map(|from| &from.joins) {
            _ = join.join_operator.visit(&mut comparisons);
        }
        self.session
            .show_together(&scope.outputs.iter().flat_map(|output| output.1.clone()).collect::<Vec<_>>());

        let is_distinct = !matches!(select.distinct, None | Some(Distinct::All));
        let is_aggregated = !scope.groups.is_empty()
            || select.projection.iter().filter_map(output).any(|(expression, _)| {
                matches!(expression, Expr::Function(function @ Function { over: None, .. }) if OTHER_AGGREGATES.contains(&&*function_name(function)))
            });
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
        let rows = scope.rows.filter(|_| !is_distinct && !is_aggregated).map(|rows| {
            if items == ["*"] {
                return rows;
            }
            // A subquery among the items would read a second table.
            let kept = select.projection.iter().map(|item| match output(item) {
                None => "*".to_owned(),
                Some((_, name)) if regex!(r"\bSELECT\b|\bOVER\b").is_match(&item.to_string()) => {
                    format!("null as {}", quoted(&name))
                }
                Some(_) => item.to_string(),
            });
            let kept: Vec<_> = kept.collect();
            let star = select.projection.iter().flat_map(|item| {
                output(item).map_or_else(|| rows.star.clone(), |(_, name)| vec![quoted(&name)])
            });
            Rc::new(Rows {
                star: star.take(MOST_ITEMS).collect(),
                sql: format!("(select {} from {} as {})", kept.join(", "), rows.sql, quoted(&rows.alias)),
                ..(*rows).clone()
            })
        });
        scope.outputs.extend(passed);
        Relation { rows: rows.filter(|rows| rows.sql.len() < LONGEST_FROM), distinct, columns: scope.outputs }
    }

    fn count(&mut self, counted: Counted, by: Vec<String>, scope: &Scope, at: Location) -> Option<Rc<Count>> {
        let site = self.session.site((self.locate)(at)?, self.tool);
        let rows = scope.rows.clone()?;
        let by = if by.iter().any(|by| by == "*") { rows.star.clone() } else { by };
        Some(Rc::new(Count { counted, rows, by, column: None, site }))
    }

    fn operand(&mut self, expression: &Expr, scope: &Scope, depth: usize) -> Operand {
        number(expression)
            .map_or_else(|| Operand::Counts(self.counts(expression, scope, depth)), Operand::Number)
    }

    /// The counts that an expression stands for.
    fn counts(&mut self, expression: &Expr, scope: &Scope, depth: usize) -> Counts {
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
            Expr::Subquery(query) => self.query(query).column_at(0),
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

/// The relation under an alias, which may name its columns: `as counted (id, copies)`.
fn renamed(mut relation: Relation, alias: &TableAlias) -> Relation {
    for (column, name) in relation.columns.iter_mut().zip(&alias.columns) {
        column.0.clone_from(&name.name.value);
    }
    Relation { rows: relation.rows.filter(|_| alias.columns.is_empty()), ..relation }
}

/// Visits the comparisons of one SELECT, and reads its subqueries.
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
        let (left, operator, right) = match expression {
            _ if self.depth > 0 => return ControlFlow::Continue(()),
            Expr::BinaryOp { left, op, right } => (&**left, op.to_string(), &**right),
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
