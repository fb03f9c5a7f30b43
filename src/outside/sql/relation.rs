//! What is known of a query's result: which table's rows it has, and which of its columns are counts.

use std::rc::Rc;

use crate::outside::file::Place;
use crate::outside::found::{Shape, Tool};
use crate::outside::name::TableName;

use crate::text::same_name;

#[derive(Clone, Default)]
pub struct Relation {
    /// None once they have been grouped, made distinct or mixed with others.
    pub(super) rows: Option<Rc<Rows>>,
    /// What counting it gives, if it has one row for each value of some columns.
    pub(super) distinct: Option<Rc<Count>>,
    pub(super) columns: Vec<(String, Counts)>,
}

/// The rows of one table.
#[derive(Clone)]
pub struct Rows {
    pub table: TableName,
    /// A FROM item with only the steps that rename or compute columns.
    pub sql: String,
    pub alias: String,
    /// What `*` stands for, once a SELECT has picked columns.
    pub star: Vec<String>,
    /// Two counts of differently filtered rows are a ratio in a report, and no check.
    pub filters: Vec<String>,
    pub joins: Vec<Join>,
    pub is_cached: bool,
}

#[derive(Clone)]
pub struct Join {
    /// The joined table and its columns in the condition, for a left or inner join on equal columns.
    pub parent: Option<(Rc<Rows>, Vec<String>)>,
    pub is_left: bool,
    /// The names of the columns on both sides of the condition.
    pub columns: Vec<String>,
}

/// Where a count is written.
#[derive(Clone)]
pub struct Site {
    pub place: Place,
    pub tool: Tool,
    pub called_from: Option<Place>,
    pub ignored: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counted {
    Rows,
    RowsOfGroup,
    RowsOfWindow,
    DistinctValues,
}

#[derive(Clone)]
pub struct Count {
    pub counted: Counted,
    pub rows: Rc<Rows>,
    /// The expressions that make the groups, or whose distinct values are counted.
    pub by: Vec<String>,
    /// For `count(column)`, the column.
    pub column: Option<String>,
    pub site: Site,
}

/// The counts that a value may be. After a UNION there is one for each branch.
pub type Counts = Vec<Rc<Count>>;

/// A tool's uniqueness rule, as the query that the tool runs for it.
#[derive(Clone)]
pub struct Rule {
    pub site: Site,
    /// SQL expressions.
    pub by: Vec<String>,
    pub shape: Shape,
    pub caveat: Option<&'static str>,
}

impl Relation {
    pub(super) fn of_table(table: TableName) -> Self {
        let rows = Rows {
            table,
            sql: "t".to_owned(),
            alias: "t".to_owned(),
            star: vec!["*".to_owned()],
            filters: Vec::new(),
            joins: Vec::new(),
            is_cached: false,
        };
        Self { rows: Some(Rc::new(rows)), ..Self::default() }
    }

    pub fn cached(&self) -> Self {
        let rows = self.rows.as_ref().map(|rows| Rc::new(Rows { is_cached: true, ..(**rows).clone() }));
        Self { rows, ..self.clone() }
    }

    pub fn column(&self, name: &str) -> Counts {
        let found = self.columns.iter().find(|column| same_name(&column.0, name));
        found.map(|column| column.1.clone()).unwrap_or_default()
    }

    pub fn column_at(&self, position: usize) -> Counts {
        self.columns.get(position).map(|column| column.1.clone()).unwrap_or_default()
    }
}
