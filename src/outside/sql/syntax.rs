//! Parses a query, and takes its expressions apart.

use regex::regex;
use sqlparser::ast::*;
use sqlparser::dialect::DatabricksDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use crate::databricks::sql;
use crate::outside::name::UNKNOWN;

/// Bounds how deep a chain of operators can nest.
const MOST_TOKENS: usize = 30_000;

pub fn parse(sql: &str) -> Result<Box<Query>, String> {
    if sql::tokens(sql).nth(MOST_TOKENS).is_some() {
        return Err(format!("a query has over {MOST_TOKENS} words and symbols"));
    }
    parse_all(sql).or_else(|cause| {
        // In `where a = 1 {more_filters} group by id`, unknown text is a clause. Spaces keep the other words in place.
        let clause = regex!(r"(?i)\s__unknown__(\s+(?:where|group|having|order|limit|union)\b|\s*\)|\s*\z)");
        let is_value = regex!(r"(?i)(?:[=<>,(]|\b(?:by|from|join|where|having|and|or|on|limit))\s*\z");
        let without = clause.replace_all(sql, |found: &regex::Captures| {
            let start = found.get_match().start();
            let is_value = is_value.is_match(&sql[sql.floor_char_boundary(start.saturating_sub(200))..start]);
            if is_value { found[0].to_owned() } else { found[0].replace(UNKNOWN, &" ".repeat(UNKNOWN.len())) }
        });
        if without == sql { Err(cause) } else { parse_all(&without) }
    })
}

fn parse_all(sql: &str) -> Result<Box<Query>, String> {
    let parsed = Parser::new(&DatabricksDialect {}).try_with_sql(sql).and_then(|mut parser| {
        let query = parser.parse_query()?;
        parser.expect_token(&Token::EOF).map(|_| query)
    });
    // The parser's line and column count from the start of the query, and would mislead.
    let noise = regex!(r"^sql parser error: | at Line: \d+, Column: \d+");
    parsed.map_err(|cause| format!("a query does not parse: {}", noise.replace_all(&cause.to_string(), "")))
}

/// A column's name without its qualifier and backticks.
pub fn bare(column: &str) -> &str {
    column.rsplit('.').next().unwrap_or_default().trim_matches('`')
}

pub fn function_name(function: &Function) -> String {
    bare(&function.name.to_string()).to_lowercase()
}

/// Whether the call says DISTINCT, and its arguments, with None for `*`.
pub fn arguments(function: &Function) -> (bool, Vec<Option<&Expr>>) {
    let FunctionArguments::List(list) = &function.args else { return (false, Vec::new()) };
    let operands = list.args.iter().map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(operand)) => Some(operand),
        _ => None,
    });
    (list.duplicate_treatment == Some(DuplicateTreatment::Distinct), operands.collect())
}

/// A column's qualifier and name.
pub fn column(expression: &Expr) -> Option<(Option<&str>, &str)> {
    match expression {
        Expr::Nested(inner) => column(inner),
        Expr::Identifier(name) => Some((None, &name.value)),
        Expr::CompoundIdentifier(parts) => {
            Some((parts.iter().rev().nth(1).map(|part| part.value.as_str()), &parts.last()?.value))
        }
        _ => None,
    }
}

pub fn number(expression: &Expr) -> Option<f64> {
    match expression {
        Expr::Nested(inner) => number(inner),
        Expr::Value(literal) => literal.to_string().parse().ok(),
        _ => None,
    }
}

/// An item of a select list, and its name. None for a wildcard.
pub fn output(item: &SelectItem) -> Option<(&Expr, String)> {
    match item {
        SelectItem::ExprWithAlias { expr, alias } => Some((expr, alias.value.clone())),
        SelectItem::UnnamedExpr(expr) => {
            let name = column(expr).map(|(_, name)| name.to_owned());
            Some((expr, name.unwrap_or_else(|| expr.to_string().replace('`', "").replace("(*)", "(1)"))))
        }
        _ => None,
    }
}
