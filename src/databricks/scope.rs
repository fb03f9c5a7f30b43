//! What the expressions of one SELECT mean.

use sqlparser::ast::*;

use super::relation::{Relation, Rows, Value, number};
use crate::model::Table;
use crate::text::{all_within, same_name};

/// One item of a FROM clause.
pub struct Source {
    pub alias: String,
    /// Its name, if it reads a whole table by name.
    pub table: Option<Vec<String>>,
    pub relation: Relation,
}

pub struct Scope {
    pub sources: Vec<Source>,
    pub windows: Vec<NamedWindowDefinition>,
}

pub fn function_name(function: &Function) -> String {
    let parts = function.name.0.iter().filter_map(ObjectNamePart::as_ident);
    let name = parts.map(|part| part.value.to_lowercase()).collect::<Vec<_>>().join(".");
    name.trim_start_matches("system.").trim_start_matches("builtin.").to_owned()
}

/// Whether the call says DISTINCT, and its arguments other than `*`.
pub fn arguments(function: &Function) -> (bool, Vec<&Expr>) {
    let FunctionArguments::List(list) = &function.args else { return (false, Vec::new()) };
    let operands = list.args.iter().filter_map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(operand)) => Some(operand),
        _ => None,
    });
    (list.duplicate_treatment == Some(DuplicateTreatment::Distinct), operands.collect())
}

/// The parts of a condition that are joined by AND.
pub fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    let (mut found, mut pending) = (Vec::new(), vec![condition]);
    while let Some(next) = pending.pop() {
        match next {
            Expr::Nested(inner) => pending.push(inner),
            Expr::BinaryOp { left, op: BinaryOperator::And, right } => pending.extend([&**right, &**left]),
            _ => found.push(next),
        }
    }
    found
}

pub fn is_grouped(select: &Select) -> bool {
    !matches!(&select.group_by, GroupByExpr::Expressions(by, modifiers) if by.is_empty() && modifiers.is_empty())
}

pub fn named(columns: &[(String, Value)], name: &str) -> Option<Value> {
    columns.iter().find(|column| same_name(&column.0, name)).map(|column| column.1.clone())
}

/// A column reference's qualifier and name. In double quotes, Databricks reads a string.
pub fn column_reference(expression: &Expr) -> Option<(Option<&str>, &str)> {
    let (qualifier, name) = match expression {
        Expr::Nested(inner) => return column_reference(inner),
        Expr::Identifier(name) => (None, name),
        Expr::CompoundIdentifier(parts) => (parts.iter().rev().nth(1), parts.last()?),
        _ => return None,
    };
    (name.quote_style != Some('"'))
        .then_some((qualifier.map(|qualifier| qualifier.value.as_str()), &name.value))
}

impl Scope {
    pub fn of(relation: Relation, alias: &str) -> Self {
        Self { sources: vec![Source { alias: alias.to_owned(), table: None, relation }], windows: Vec::new() }
    }

    pub fn declares(&self, name: &str) -> bool {
        self.sources.iter().any(|source| source.relation.declares(name))
    }

    /// `rows` is what a window here would run over, if that is all of a table.
    pub fn value(&self, expression: &Expr, rows: Option<&Rows>) -> Value {
        if let Some((qualifier, name)) = column_reference(expression) {
            let source = match (qualifier, &self.sources[..]) {
                (Some(alias), sources) => sources.iter().find(|source| same_name(&source.alias, alias)),
                (None, [only]) => Some(only),
                (None, sources) => {
                    sources.iter().find(|source| source.relation.declares(name)).or(sources.first())
                }
            };
            return source.map_or(Value::Other, |source| source.relation.value(name));
        }
        match expression {
            Expr::Nested(inner) => self.value(inner, rows),
            Expr::BinaryOp { left, op: BinaryOperator::Plus | BinaryOperator::Minus, right } => {
                let operand = match (number(left), number(right)) {
                    (_, Some(_)) => left,
                    (Some(_), _) => right,
                    _ => return Value::Other,
                };
                match self.value(operand, None) {
                    Value::Column(table, name) | Value::Shifted(table, name) => Value::Shifted(table, name),
                    _ => Value::Other,
                }
            }
            Expr::Function(function) => {
                rows.and_then(|rows| self.window(function, rows)).unwrap_or(Value::Other)
            }
            _ => Value::Other,
        }
    }

    /// GROUP BY also takes an output's position or name.
    pub fn grouped_value(&self, by: &Expr, outputs: &[(String, Value)]) -> Value {
        let output = match (number(by), column_reference(by)) {
            (Some(position), _) => {
                outputs.get((position as usize).wrapping_sub(1)).map(|output| output.1.clone())
            }
            (_, Some((None, name))) if !self.declares(name) => {
                named(outputs, name).filter(|value| *value != Value::Other)
            }
            _ => None,
        };
        output.unwrap_or_else(|| self.value(by, None))
    }

    /// The names of these expressions, if all are unchanged columns of `table`.
    pub fn columns_of<'a>(
        &self,
        table: &Table,
        expressions: impl IntoIterator<Item = &'a Expr>,
    ) -> Option<Vec<String>> {
        let column = |expression| match self.value(expression, None) {
            Value::Column(owner, name) if owner == table => Some(name),
            _ => None,
        };
        expressions.into_iter().map(column).collect()
    }

    fn window(&self, function: &Function, rows: &Rows) -> Option<Value> {
        let window = match function.over.as_ref()? {
            WindowType::WindowSpec(window) => window,
            WindowType::NamedWindow(name) => {
                match &self.windows.iter().find(|window| same_name(&window.0.value, &name.value))?.1 {
                    NamedWindowExpr::WindowSpec(window) => window,
                    NamedWindowExpr::NamedWindow(_) => return None,
                }
            }
        };
        let (is_distinct, operands) = arguments(function);
        let partition =
            self.columns_of(rows.table, &window.partition_by).filter(|partition| !partition.is_empty())?;
        if is_distinct || function.filter.is_some() || window.window_name.is_some() {
            return None;
        }
        let is_within =
            |columns: Option<Vec<String>>| columns.is_some_and(|columns| all_within(&columns, &partition));
        let counts_rows = match (&*function_name(function), &operands[..]) {
            ("row_number", []) => return Some(Value::Position(partition)),
            ("count", []) => true,
            ("count", [operand]) => {
                number(operand).is_some() || is_within(self.columns_of(rows.table, [*operand]))
            }
            ("sum", [operand]) => number(operand) == Some(1.0),
            _ => false,
        };
        let order = window.order_by.iter().map(|by| &by.expr).filter(|by| number(by).is_none());
        // The default frame ends with a row's peers, which is all of the group if the order cannot tell them apart.
        let spans_group = match &window.window_frame {
            None => is_within(self.columns_of(rows.table, order)),
            Some(frame) => {
                (&frame.start_bound, &frame.end_bound)
                    == (&WindowFrameBound::Preceding(None), &Some(WindowFrameBound::Following(None)))
            }
        };
        (counts_rows && spans_group).then_some(Value::Copies(partition))
    }

    /// The named outputs of a select list, and the tables whose columns all pass through it.
    pub fn project(
        &self,
        items: &[SelectItem],
        rows: Option<&Rows>,
    ) -> (Vec<(String, Value)>, Vec<&'static Table>) {
        let (mut columns, mut passed, mut wildcards) = (Vec::new(), Vec::new(), Vec::new());
        for item in items {
            let (qualifier, options) = match item {
                SelectItem::UnnamedExpr(expr) => {
                    let name = column_reference(expr).map_or("", |(_, name)| name);
                    columns.push((name.to_owned(), self.value(expr, rows)));
                    continue;
                }
                SelectItem::ExprWithAlias { expr, alias } => {
                    columns.push((alias.value.clone(), self.value(expr, rows)));
                    continue;
                }
                SelectItem::ExprWithAliases { aliases, .. } => {
                    columns.extend(aliases.iter().map(|alias| (alias.value.clone(), Value::Other)));
                    continue;
                }
                SelectItem::Wildcard(options) => (None, options),
                SelectItem::QualifiedWildcard(SelectItemQualifiedWildcardKind::ObjectName(name), options) => {
                    let alias = name.0.last().and_then(ObjectNamePart::as_ident);
                    (Some(alias.map_or("", |part| &part.value)), options)
                }
                SelectItem::QualifiedWildcard(..) => continue,
            };
            // With EXCEPT, a column that is gone is either named again, and then that wins, or an error.
            if options.opt_replace.is_none() && options.opt_rename.is_none() {
                let is_meant = |from: &&Source| qualifier.is_none_or(|alias| same_name(&from.alias, alias));
                for source in self.sources.iter().filter(is_meant) {
                    passed.extend(source.relation.columns.iter().cloned());
                    wildcards.extend(&source.relation.wildcards);
                }
            }
        }
        // Joining a CTE to itself doubles its columns each time.
        passed.truncate(10_000);
        wildcards.sort_by_key(|table: &&Table| table.id);
        wildcards.dedup();
        columns.append(&mut passed);
        (columns, wildcards)
    }
}
