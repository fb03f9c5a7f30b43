//! PySpark's columns, as SQL expressions.

use std::rc::Rc;

use super::interpreter::Interpreter;
use super::value::{Arguments, Column, Value, column};
use crate::databricks::sql::quoted;
use crate::outside::name::{UNKNOWN, plain};

/// What `from pyspark.sql.functions import *` brings, of the functions that a check may use.
const STARRED: &[&str] = &[
    "col",
    "column",
    "lit",
    "expr",
    "count",
    "countDistinct",
    "count_distinct",
    "count_if",
    "sum",
    "max",
    "min",
    "when",
    "row_number",
    "broadcast",
    "struct",
    "concat",
    "concat_ws",
    "coalesce",
    "desc",
    "asc",
];

/// A value where PySpark takes a string as text.
fn literal(value: &Value) -> String {
    match value {
        Value::Column(column) => column.sql.clone(),
        Value::Number(number) => number.to_string(),
        Value::Bool(truth) => truth.to_string(),
        Value::Str(text) => format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'")),
        _ => UNKNOWN.to_owned(),
    }
}

/// Python's operator on a column. `not` has no left side.
pub fn operation(left: &Value, operator: &str, right: &Value) -> Value {
    let operator = match operator {
        "not" => return column(format!("(not {})", literal(right))),
        "==" => "=",
        "&" => "and",
        "|" => "or",
        "**" | "//" | "@" | "<<" | ">>" => return column(UNKNOWN.to_owned()),
        same => same,
    };
    column(format!("({} {operator} {})", literal(left), literal(right)))
}

impl Interpreter<'_> {
    /// A value where PySpark takes a string as a column's name.
    pub(super) fn column_sql(&self, value: &Value) -> String {
        let Value::Str(name) = value else { return literal(value) };
        let name = plain(name);
        let (owner, name) = match name.split_once('.') {
            Some((alias, rest)) if self.aliases.contains(alias) => (format!("/*{alias}*/"), rest),
            _ => (String::new(), &*name),
        };
        if name == "*" { name.to_owned() } else { owner + &quoted(name.trim_matches('`')) }
    }

    /// One column or a list of them.
    pub(super) fn column_names(&mut self, value: &Value) -> Vec<String> {
        self.columns(std::slice::from_ref(value))
    }

    pub(super) fn columns(&mut self, values: &[Value]) -> Vec<String> {
        self.flattened(values).iter().take(1000).map(|value| self.column_sql(value)).collect()
    }

    pub(super) fn window(&mut self, arguments: &Arguments) -> Value {
        Value::Window(self.columns(&arguments.positional).join(", ").into())
    }

    /// A function of `pyspark.sql.functions`, by its imported name.
    pub(super) fn column_function(&mut self, import: &str, arguments: &Arguments) -> Option<Value> {
        let (module, name) = import.rsplit_once('.').unwrap_or(("", import));
        let first = arguments.first();
        let is_builtin =
            matches!(name, "sum" | "max" | "min") && !matches!(first, Value::Column(_) | Value::Str(_));
        let is_starred = module.is_empty() && STARRED.contains(&name) && !is_builtin;
        if !(is_starred
            || matches!(module, "F" | "f" | "sf")
            || (module.starts_with("pyspark.") && module.ends_with(".functions")))
        {
            return None;
        }
        let operands = self.columns(&arguments.positional).join(", ");
        Some(column(match name {
            "broadcast" => return Some(first),
            "col" | "column" | "desc" => operands,
            "lit" => literal(&first),
            "expr" => first.text().to_string(),
            "struct" => format!("({operands})"),
            "countDistinct" | "count_distinct" => format!("count(distinct {operands})"),
            "when" => format!("if({operands})"),
            _ => format!("{name}({operands})"),
        }))
    }

    pub(super) fn column_method(&mut self, own: &Rc<Column>, method: &str, arguments: &Arguments) -> Value {
        let (sql, first) = (&own.sql, arguments.first());
        column(match (method, &first) {
            ("alias" | "name", _) => {
                return Value::Column(Rc::new(Column {
                    sql: sql.clone(),
                    alias: Some(plain(&first.text())),
                }));
            }
            ("over", Value::Window(partition)) if !partition.is_empty() => {
                format!("{sql} over (partition by {partition})")
            }
            ("over", _) => format!("{sql} over ()"),
            ("desc", _) => sql.clone(),
            ("isNotNull", _) => format!("({sql} is not null)"),
            ("eqNullSafe", _) => format!("({sql} = {})", literal(&first)),
            // Which type it is makes no difference here.
            ("cast" | "astype", _) => format!("cast({sql} as string)"),
            _ => {
                let operands = arguments.positional.iter().take(100).map(literal);
                format!(
                    "column_{method}({})",
                    [sql.clone()].into_iter().chain(operands).collect::<Vec<_>>().join(", ")
                )
            }
        })
    }
}
