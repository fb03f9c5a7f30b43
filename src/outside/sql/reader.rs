//! The state of one query's reading.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use sqlparser::ast::Query;
use sqlparser::tokenizer::Location;

use super::Session;
use super::relation::{Count, Counts, Relation, Rows};
use crate::outside::file::Place;
use crate::outside::found::Tool;

/// Bounds each list that a query can double with every CTE.
pub const MOST_ITEMS: usize = 200;

pub struct Reader<'a> {
    pub session: &'a mut Session,
    pub tool: Tool,
    pub locate: &'a dyn Fn(Location) -> Option<Place>,
    pub ctes: Vec<(String, Relation)>,
    /// By address, so that each is read once however often its value is asked for.
    pub subqueries: FxHashMap<*const Query, Relation>,
}

/// What the expressions of one SELECT run over.
#[derive(Default)]
pub struct Scope {
    pub sources: Vec<(String, Relation)>,
    pub rows: Option<Rc<Rows>>,
    pub distinct: Option<Rc<Count>>,
    pub groups: Vec<String>,
    pub outputs: Vec<(String, Counts)>,
}

impl<'a> Reader<'a> {
    pub fn new(
        session: &'a mut Session,
        tool: Tool,
        locate: &'a dyn Fn(Location) -> Option<Place>,
        ctes: Vec<(String, Relation)>,
    ) -> Self {
        Self { session, tool, locate, ctes, subqueries: FxHashMap::default() }
    }
}
