//! What is known about a query's result: where its columns come from, and which rows it must hold.

use sqlparser::ast::{BinaryOperator, Expr, Value as Literal, ValueWithSpan};

use crate::model::Table;
use crate::text::{all_within, same_name, same_names};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// An unchanged column of a table.
    Column(&'static Table, String),
    /// A column plus or minus a constant, which the optimizer sees through.
    Shifted(&'static Table, String),
    /// The number of rows that share these columns.
    Copies(Vec<String>),
    /// A row's position among those that share these columns.
    Position(Vec<String>),
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct Relation {
    pub columns: Vec<(String, Value)>,
    /// Tables whose columns all pass through by name.
    pub wildcards: Vec<&'static Table>,
    /// None where rows may have been lost.
    pub rows: Option<Rows>,
    /// It has a row whenever one of these checks finds something.
    pub proofs: Vec<Proof>,
    /// The columns that it was made distinct by.
    pub distinct: Vec<Value>,
    /// The columns that its joins match on. None if it joins nothing.
    pub joined_on: Option<Vec<Value>>,
}

/// Every row of one table, but for those that the filters below removed.
#[derive(Clone, Debug)]
pub struct Rows {
    pub table: &'static Table,
    pub not_null: Vec<String>,
    /// An OR may have let through rows that those filters would remove.
    pub may_have_more: bool,
    /// The partition that window filters have used.
    partition: Option<Vec<String>>,
    has_position_filter: bool,
    /// Rows of a group are gone, so a later window would count too few.
    pub is_thinned: bool,
    only_duplicates: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Proof {
    /// Fires if two rows with values in all of `not_null` agree on `partition`.
    Duplicates { table: &'static Table, partition: Vec<String>, not_null: Vec<String> },
    /// Fires if a row with values in all of `not_null` has no parent. Each pair is a child's and a parent's column.
    Orphans {
        child: &'static Table,
        parent: ParentTable,
        pairs: Vec<(String, String)>,
        not_null: Vec<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum ParentTable {
    Known(&'static Table),
    /// Only its name is known.
    Named(Vec<String>),
}

impl Relation {
    pub fn of_table(table: &'static Table) -> Self {
        let rows = Rows {
            table,
            not_null: Vec::new(),
            may_have_more: false,
            partition: None,
            has_position_filter: false,
            is_thinned: false,
            only_duplicates: false,
        };
        Self { wildcards: vec![table], rows: Some(rows), ..Self::default() }
    }

    /// The tables that its columns come from.
    pub fn tables(&self) -> Vec<&'static Table> {
        let of_columns = self.columns.iter().filter_map(|column| match column.1 {
            Value::Column(table, _) => Some(table),
            _ => None,
        });
        self.wildcards.iter().copied().chain(of_columns).collect()
    }

    pub fn declares(&self, name: &str) -> bool {
        self.columns.iter().any(|column| same_name(&column.0, name))
            || self.wildcards.iter().any(|table| declares(table, name))
    }

    /// Is it known to have no columns but those that it declares?
    pub fn declares_all(&self) -> bool {
        !(self.columns.is_empty() && self.wildcards.is_empty())
            && self.wildcards.iter().all(|table| table.lists_all_columns)
    }

    pub fn value(&self, name: &str) -> Value {
        let table = || match self.wildcards[..] {
            [only] => Some(only),
            ref all => all.iter().find(|table| declares(table, name)).or(all.first()).copied(),
        };
        match self.columns.iter().find(|column| same_name(&column.0, name)) {
            Some((_, value)) => value.clone(),
            None => table().map_or(Value::Other, |table| Value::Column(table, name.to_owned())),
        }
    }

    /// The table's rows, if no window has filtered them.
    pub fn whole(&self) -> Option<&Rows> {
        self.whole_groups().filter(|rows| rows.partition.is_none())
    }

    /// The table's rows, if each group is whole or gone. A later window filter must have the same partition.
    pub fn whole_groups(&self) -> Option<&Rows> {
        self.rows.as_ref().filter(|rows| !rows.is_thinned)
    }

    /// The checks for which the relation has a row.
    pub fn all_proofs(&self) -> Vec<Proof> {
        let own = self.rows.as_ref().filter(|rows| rows.only_duplicates).and_then(|rows| {
            let (partition, not_null) = (rows.partition.clone()?, rows.not_null.clone());
            // The one row that a position picks from its group may be the one with a NULL.
            let keeps_row = !rows.has_position_filter || all_within(&not_null, &partition);
            keeps_row.then_some(Proof::Duplicates { table: rows.table, partition, not_null })
        });
        self.proofs.iter().cloned().chain(own).collect()
    }

    /// For a step such as `LIMIT 1`, which may drop rows but never the last one.
    pub fn keep_only_proofs(&mut self) {
        (self.proofs, self.rows) = (self.all_proofs(), None);
    }

    pub fn forget_rows(&mut self) {
        (self.proofs, self.rows) = (Vec::new(), None);
    }

    /// Applies one condition of a WHERE or QUALIFY. Returns false if it may remove the bad rows.
    pub fn filter(&mut self, condition: &Expr, value: &dyn Fn(&Expr) -> Value) -> bool {
        match condition {
            Expr::Nested(inner) => self.filter(inner, value),
            Expr::Value(literal) => literal.value == Literal::Boolean(true),
            Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
                self.filter(left, value) && self.filter(right, value)
            }
            Expr::BinaryOp { left, op: BinaryOperator::Or, right } => {
                // Either side alone keeps a subset of the rows, so what it proves holds for both.
                let sides = [left, right].into_iter().filter_map(|side| {
                    let mut kept =
                        Self { rows: self.rows.clone(), proofs: self.proofs.clone(), ..Self::default() };
                    kept.filter(side, value).then_some(kept)
                });
                let Some(best) = sides.max_by_key(|kept| kept.all_proofs().len()) else { return false };
                (self.rows, self.proofs) =
                    (best.rows.map(|rows| Rows { may_have_more: true, ..rows }), best.proofs);
                true
            }
            Expr::IsNotNull(operand) => {
                let Value::Column(table, name) = value(operand) else { return false };
                if let Some(rows) = &mut self.rows {
                    rows.not_null.push(name.clone());
                }
                self.proofs.retain_mut(|proof| match proof {
                    Proof::Orphans { child, not_null, .. } if *child == table => {
                        not_null.push(name.clone());
                        true
                    }
                    _ => false,
                });
                true
            }
            Expr::BinaryOp { left, op, right } => match (number(left), number(right)) {
                (Some(a), Some(b)) => holds(op, a, b),
                (None, Some(bound)) => self.filter_window(value(left), &|n| holds(op, n, bound)),
                (Some(bound), None) => self.filter_window(value(right), &|n| holds(op, bound, n)),
                (None, None) => false,
            },
            _ => false,
        }
    }

    fn filter_window(&mut self, value: Value, passes: &dyn Fn(f64) -> bool) -> bool {
        self.proofs.clear();
        let Some(rows) = &mut self.rows else { return false };
        let (partition, keeps_bad_rows) = match value {
            // No number but 1 can fail for 1 and pass for both 2 and infinity.
            Value::Copies(partition) => (partition, !passes(1.0) && passes(2.0) && passes(f64::INFINITY)),
            // Every duplicated key has a first and a second row, but two orderings need not agree on them.
            Value::Position(partition) => (
                partition,
                !std::mem::replace(&mut rows.has_position_filter, true) && (passes(1.0) || passes(2.0)),
            ),
            _ => return false,
        };
        // A filter on the count keeps or drops whole groups.
        rows.is_thinned |= rows.has_position_filter;
        rows.only_duplicates |= !passes(1.0);
        keeps_bad_rows && same_names(rows.partition.get_or_insert_with(|| partition.clone()), &partition)
    }
}

fn declares(table: &Table, column: &str) -> bool {
    table.columns.iter().any(|name| same_name(name, column))
}

pub fn number(expression: &Expr) -> Option<f64> {
    match expression {
        Expr::Nested(inner) => number(inner),
        Expr::Value(ValueWithSpan { value: Literal::Number(digits, _), .. }) => digits.parse().ok(),
        _ => None,
    }
}

fn holds(operator: &BinaryOperator, a: f64, b: f64) -> bool {
    match operator {
        BinaryOperator::Gt => a > b,
        BinaryOperator::GtEq => a >= b,
        BinaryOperator::Lt => a < b,
        BinaryOperator::LtEq => a <= b,
        BinaryOperator::Eq => a == b,
        BinaryOperator::NotEq => a != b,
        _ => false,
    }
}
