//! Tells a duplicate check from a report, by what its count is compared with.

use std::rc::Rc;

use regex::regex;

use super::Session;
use super::relation::{Count, Counted, Counts, Join, Relation, Rows, Rule, Site};
use super::syntax::bare;
use crate::databricks::sql::quoted;
use crate::outside::found::{Check, Shape, WHOLE_ROW};
use crate::outside::name::plain;
use crate::text::same_name;

const MOST_SHOWN: usize = 100;
const CACHED: &str =
    "it reads a cached DataFrame, which may hide the key from the optimizer while the cache lasts";

#[derive(Clone)]
pub enum Operand {
    Number(f64),
    Counts(Counts),
}

/// What `a operator b` gives, for a comparison.
fn holds(a: f64, operator: &str, b: f64) -> Option<bool> {
    Some(match operator {
        ">" => a > b,
        ">=" => a >= b,
        "<" => a < b,
        "<=" => a <= b,
        "=" | "==" | "<=>" => a == b,
        "<>" | "!=" => a != b,
        _ => return None,
    })
}

impl Session {
    /// Records the checks in `left operator right`, and gives the counts that the result still stands for.
    pub fn compare(&mut self, left: &Operand, operator: &str, right: &Operand) -> Counts {
        let (counts, outcomes) = match (left, right) {
            (Operand::Counts(left), Operand::Counts(right)) => {
                if matches!(operator, "-" | "/") || holds(0.0, operator, 0.0).is_some() {
                    for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
                        self.compare_counts(a, b, true);
                        self.compare_counts(b, a, true);
                    }
                }
                return Counts::new();
            }
            (Operand::Counts(counts), Operand::Number(_)) | (Operand::Number(_), Operand::Counts(counts))
                if operator == "*" =>
            {
                return counts.clone();
            }
            // `count - 1` is the number of extra copies.
            (Operand::Counts(counts), Operand::Number(1.0)) if operator == "-" => {
                (counts, [Some(false), Some(true)])
            }
            (Operand::Counts(counts), Operand::Number(bound)) => {
                (counts, [1.0, 2.0].map(|n| holds(n, operator, *bound)))
            }
            (Operand::Number(bound), Operand::Counts(counts)) => {
                (counts, [1.0, 2.0].map(|n| holds(*bound, operator, n)))
            }
            (Operand::Number(_), Operand::Number(_)) => return Counts::new(),
        };
        // A duplicate check treats one copy and two differently. `count(*) > 10` is a report.
        for count in counts.iter().filter(|_| outcomes[0] != outcomes[1]) {
            match count.counted {
                Counted::RowsOfGroup => self.add_count(count, Shape::GroupCount, true),
                // `row_number() = 1` removes duplicates, and does not look for them.
                Counted::RowsOfWindow if outcomes[1] == Some(true) => {
                    self.add_count(count, Shape::Window, true)
                }
                _ => {}
            }
        }
        Counts::new()
    }

    /// Records the counts that are shown together, for a person to compare.
    pub fn show_together(&mut self, counts: &[Rc<Count>]) {
        let counts = &counts[..counts.len().min(MOST_SHOWN)];
        for total in counts.iter().filter(|count| count.counted == Counted::Rows) {
            counts.iter().for_each(|other| self.compare_counts(total, other, false));
        }
    }

    /// Records the counts of groups that a result is sorted by, for a person to look at the largest.
    pub(super) fn show_sorted(&mut self, counts: &[Rc<Count>]) {
        for count in counts.iter().filter(|count| count.counted == Counted::RowsOfGroup) {
            self.add_count(count, Shape::GroupCount, false);
        }
    }

    pub(super) fn compare_counts(&mut self, total: &Count, other: &Count, is_compared: bool) {
        let (before, after) = (&total.rows, &other.rows);
        let is_total = matches!(total.counted, Counted::Rows | Counted::RowsOfGroup);
        if !is_total || before.table != after.table || before.filters != after.filters {
            return;
        }
        // `count(email) / count(distinct id)` is the share of rows with an email.
        let counts_all = total
            .column
            .as_ref()
            .is_none_or(|column| other.by.iter().any(|by| same_name(bare(by), bare(column))));
        match other.counted {
            Counted::DistinctValues if counts_all && before.joins.len() == after.joins.len() => {
                self.add_count(other, Shape::DistinctCount, is_compared);
            }
            Counted::Rows
                if total.counted == Counted::Rows && total.column.is_none() && other.column.is_none() =>
            {
                self.add_fan_outs(
                    other,
                    after.joins.get(before.joins.len()..).unwrap_or_default(),
                    is_compared,
                );
            }
            _ => {}
        }
    }

    fn add_count(&mut self, count: &Count, shape: Shape, is_compared: bool) {
        let rows = &count.rows;
        if rows.joins.is_empty() {
            let rule = Rule { site: count.site.clone(), by: count.by.clone(), shape, caveat: None };
            return self.add_check(&rule, rows, is_compared);
        }
        // After a join, a repeated order means a repeated customer. A repeated customer only means two orders.
        let is_own = |by: &String| {
            let is_joined_on = |join: &Join| join.columns.iter().any(|column| same_name(column, bare(by)));
            match by.rsplit_once('.') {
                Some((qualifier, _)) if !same_name(bare(qualifier), &rows.alias) => false,
                _ => !rows.joins.iter().any(is_joined_on),
            }
        };
        if shape != Shape::Window && is_compared && count.by.iter().all(is_own) && names_one_row(count) {
            self.add_fan_outs(count, &rows.joins, is_compared);
        }
    }

    fn add_fan_outs(&mut self, count: &Count, joins: &[Join], is_compared: bool) {
        for join in joins {
            let Some((parent, by)) = &join.parent else { continue };
            let shape = if join.is_left { Shape::FanOut } else { Shape::InnerFanOut };
            self.add_check(
                &Rule { site: count.site.clone(), by: by.clone(), shape, caveat: None },
                parent,
                is_compared,
            );
        }
    }

    /// Records a tool's rule as a check of this relation.
    pub fn apply(&mut self, rule: &Rule, relation: &Relation) {
        if let Some(rows) = relation.rows.as_ref().filter(|rows| rows.joins.is_empty()) {
            self.add_check(rule, rows, true);
        }
    }

    pub(super) fn add_check(&mut self, rule: &Rule, rows: &Rows, is_compared: bool) {
        if rule.by.is_empty() {
            return;
        }
        let is_whole_row = rule.by.iter().any(|by| by == "*");
        let by = if is_whole_row { WHOLE_ROW.to_owned() } else { rule.by.join(", ") };
        let from = format!("{} as {}", rows.sql, quoted(&rows.alias));
        let sql = match rule.shape {
            Shape::DistinctCount => format!("select count(*) - count(distinct {by}) from {from}"),
            Shape::Window => format!("select 1 from {from} qualify count(*) over (partition by {by}) > 1"),
            // A join adds rows exactly where its columns repeat in the joined table.
            Shape::GroupCount | Shape::FanOut | Shape::InnerFanOut => {
                format!("select count(*) from {from} group by {by} having count(*) > 1")
            }
        };
        let Site { place, tool, called_from, ignored } = rule.site.clone();
        let check = Check {
            table: rows.table.clone(),
            sql: plain(&sql),
            shape: rule.shape,
            tool,
            place,
            called_from,
            is_compared,
            caveat: rows.is_cached.then_some(CACHED).or(rule.caveat),
            ignored: ignored.or(self.ignored.clone()),
        };
        self.found().checks.push(check);
    }
}

/// Do the columns look like the table's own key? `order_id` does in `orders`. `user_id` and `status` rightly repeat.
fn names_one_row(count: &Count) -> bool {
    let table = count.rows.table.table.value().unwrap_or_default();
    let identifier = regex!(r"^(.*?)_?(?:id|key|sk|pk|no|num|number)$");
    let thing = |column: &String| Some(identifier.captures(&bare(column).to_lowercase())?[1].to_owned());
    match &count.by[..] {
        [only] if only != "*" => thing(only).is_some_and(|thing| {
            let plurals =
                [format!("{thing}s"), format!("{thing}es"), format!("{}ies", thing.trim_end_matches('y'))];
            table.ends_with(&thing) || plurals.iter().any(|plural| table.ends_with(plural))
        }),
        several => several.iter().all(|column| column == "*" || thing(column).is_some()),
    }
}
