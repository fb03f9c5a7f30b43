//! Follows a query through its CTEs, set operations and subqueries.

use regex::regex;
use sqlparser::ast::{
    ObjectNamePart, OrderByKind, Query, SetExpr, SetOperator, SetQuantifier, TableAlias, TableFactor,
};
use sqlparser::tokenizer::Location;

use super::Session;
use super::reader::{MOST_ITEMS, Reader};
use super::relation::{Count, Counted, Counts, Relation};
use super::syntax::{column, number, output, parse};
use crate::outside::file::Place;
use crate::outside::found::{ProblemKind, Tool};
use crate::outside::text::Text;
use crate::text::same_name;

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
        parse(text).map(|query| Reader::new(self, tool, &locate, Vec::new()).read(&query)).unwrap_or_else(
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
        Reader::new(self, tool, &|_| Some(place.clone()), inputs.collect()).read(&query)
    }
}

impl Reader<'_> {
    pub(super) fn read(&mut self, query: &Query) -> Relation {
        if let Some(known) = self.subqueries.get(&std::ptr::from_ref(query)) {
            return known.clone();
        }
        let outer = self.ctes.len();
        for cte in query.with.iter().flat_map(|with| &with.cte_tables) {
            let relation = self.read(&cte.query);
            self.ctes.push((cte.alias.name.value.clone(), renamed(relation, &cte.alias)));
        }
        let relation = self.set(&query.body);
        if let Some(counts) = sorted_by(query, &relation) {
            self.session.show_sorted(&counts);
        }
        let relation = query.pipe_operators.iter().fold(relation, |input, step| self.pipe(input, step));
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
            SetExpr::Query(query) => self.read(query),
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

    pub(super) fn source(&mut self, factor: &TableFactor) -> (String, Relation) {
        let (alias, name, relation) = match factor {
            TableFactor::Table { name, alias, args: None, .. } => {
                let parts = name.0.iter().filter_map(ObjectNamePart::as_ident);
                let name: Vec<_> = parts.map(|part| part.value.clone()).collect();
                let cte = self.ctes.iter().rev().find(|cte| name.len() == 1 && same_name(&cte.0, &name[0]));
                let relation = cte.map_or_else(|| self.session.named(&name), |cte| cte.1.clone());
                (alias, name.last().cloned(), relation)
            }
            TableFactor::Derived { subquery, alias, .. } => (alias, None, self.read(subquery)),
            _ => (&None, None, Relation::default()),
        };
        match alias {
            Some(alias) => (alias.name.value.clone(), renamed(relation, alias)),
            None => (name.unwrap_or_else(|| "t".to_owned()), relation),
        }
    }
}

/// The relation under an alias, which may name its columns: `as counted (id, copies)`.
fn renamed(mut relation: Relation, alias: &TableAlias) -> Relation {
    for (column, name) in relation.columns.iter_mut().zip(&alias.columns) {
        column.0.clone_from(&name.name.value);
    }
    Relation { rows: relation.rows.filter(|_| alias.columns.is_empty()), ..relation }
}

/// The counts that a query is first sorted by. With a HAVING, the check is there.
fn sorted_by(query: &Query, result: &Relation) -> Option<Counts> {
    let OrderByKind::Expressions(order) = &query.order_by.as_ref()?.kind else { return None };
    let (first, select) =
        (&order.first()?.expr, query.body.as_select().filter(|select| select.having.is_none())?);
    let same_output =
        select.projection.iter().position(|item| output(item).is_some_and(|output| output.0 == first));
    match same_output.or(number(first).map(|position| (position as usize).wrapping_sub(1))) {
        Some(position) => Some(result.column_at(position)),
        None => Some(result.column(column(first)?.1)),
    }
}
