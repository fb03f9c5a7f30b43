//! What the readers find.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::file::{Place, holds_rely};
use super::name::{Part, TableName};
use crate::databricks::sql::quoted;
use crate::model::Kind;

/// Stands in a check's SQL for all the columns of its table.
pub(super) const WHOLE_ROW: &str = "__whole_row__";

#[derive(Clone, Debug)]
pub struct Key {
    pub table: TableName,
    pub kind: Kind,
    pub columns: Vec<String>,
    /// For a foreign key, the table that it references.
    pub parent: Option<TableName>,
    /// Empty where they are not written, which means the parent's primary key.
    pub parent_columns: Vec<String>,
    /// The word RELY, or the table's name in a saved audit.
    pub place: Place,
    /// It comes from a saved audit, and not from a declaration.
    pub is_live: bool,
}

/// The language or tool that a check is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tool {
    Sql,
    PySpark,
    LakeflowSql,
    LakeflowPython,
    SodaChecks,
    SodaContract,
    Odcs,
    Deequ,
    Pandera,
    Cuallee,
    GreatExpectations,
    Dqx,
}

/// How a check looks for duplicates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Shape {
    /// It groups, and compares each group's count with 1.
    GroupCount,
    /// It sets a distinct count against a row count.
    DistinctCount,
    /// It counts the rows that a left join to the table adds.
    FanOut,
    /// The same for an inner join, which is only removed if the other table has a RELY foreign key to this one.
    InnerFanOut,
    Window,
}

/// One count that looks for duplicates in one table.
#[derive(Clone, Debug)]
pub struct Check {
    pub table: TableName,
    pub(super) sql: String,
    pub shape: Shape,
    pub tool: Tool,
    /// Where it counts.
    pub place: Place,
    /// The outermost call that led there, if the count is in a helper function.
    pub called_from: Option<Place>,
    /// False where a row count and a distinct count only stand side by side, or groups are only sorted by size.
    pub is_compared: bool,
    /// Why it may not run as its SQL says, such as a tool's version that the files do not show.
    pub caveat: Option<&'static str>,
    /// The reason in the comment that suppresses it.
    pub ignored: Option<String>,
}

impl Check {
    /// The check as a query for the judge. It holds only the one count, and reads no table but `self.table`.
    ///
    /// A check of whole rows, such as `df.distinct()`, names no columns, so it takes those of the key.
    pub fn sql(&self, key_columns: &[String]) -> String {
        let columns: Vec<_> = key_columns.iter().map(|column| quoted(column)).collect();
        self.sql.replace(WHOLE_ROW, &columns.join(", "))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProblemKind {
    /// A file or cell cannot be read or parsed, or not to its end. Keys and checks in it may be missed.
    Unreadable,
    /// A query that counts does not parse. The file's keys and other checks are still read.
    UnreadableQuery,
    /// A statement says RELY, but its table or columns cannot be worked out.
    UnresolvedRely,
    /// A suppression comment gives no reason, and so suppresses nothing.
    MissingReason,
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub kind: ProblemKind,
    pub place: Place,
    pub cause: String,
    /// Whether the file has `rely` as a whole word, in any case.
    pub file_holds_rely: bool,
}

/// Each list is in order of file and position.
#[derive(Debug, Default)]
pub struct Found {
    pub keys: Vec<Key>,
    pub checks: Vec<Check>,
    pub problems: Vec<Problem>,
}

/// What has been read so far, with repeats.
#[derive(Default)]
pub(super) struct Readings {
    /// From code that was followed to where it runs.
    pub run: Found,
    /// From strings that were not seen to be sent, and functions read without their arguments.
    pub standalone: Found,
    /// The places of the counts and RELYs in `run`, whether or not they came to anything.
    pub reached: FxHashSet<(PathBuf, usize)>,
    /// Python files with RELY in a string, of which another file may make a key.
    pub rely_sources: FxHashSet<PathBuf>,
}

impl Found {
    pub(super) fn report(&mut self, kind: ProblemKind, place: Place, cause: impl Into<String>) {
        self.problems.push(Problem { kind, place, cause: cause.into(), file_holds_rely: false });
    }

    fn append(&mut self, other: Self) {
        self.keys.extend(other.keys);
        self.checks.extend(other.checks);
        self.problems.extend(other.problems);
    }
}

impl Readings {
    pub fn merge(mut self, other: Self) -> Self {
        self.run.append(other.run);
        self.standalone.append(other.standalone);
        self.reached.extend(other.reached);
        self.rely_sources.extend(other.rely_sources);
        self
    }

    /// Keeps the best reading of each place: a template says less than the statement that was made from it.
    pub fn finish(self) -> Found {
        let Self { run: mut found, mut standalone, reached, .. } = self;
        let keyed: FxHashSet<_> = standalone.keys.iter().map(|key| key.place.id()).collect();
        standalone.keys.retain(|key| !reached.contains(&key.place.id()));
        standalone
            .checks
            .retain(|check| check.table.table != Part::Unknown && !reached.contains(&check.place.id()));
        standalone.problems.retain(|problem| {
            let place = problem.place.id();
            problem.kind != ProblemKind::UnresolvedRely
                || !(reached.contains(&place) || keyed.contains(&place))
        });
        found.append(standalone);

        keep_best_named(&mut found.keys, |key| (key.place.id(), key.columns.clone()), |key| &key.table);
        found.checks.sort_by_key(|check| !check.is_compared);
        let identity = |check: &Check| (check.place.id(), check.sql.clone(), check.ignored.is_some());
        keep_best_named(&mut found.checks, identity, |check| &check.table);
        found.problems.sort_by_cached_key(|problem| (problem.place.id(), problem.kind));
        found.problems.dedup_by_key(|problem| (problem.place.id(), problem.kind));
        for problems in found.problems.chunk_by_mut(|a, b| a.place.file.path == b.place.file.path) {
            let file_holds_rely = holds_rely(&problems[0].place.file.text);
            problems.iter_mut().for_each(|problem| problem.file_holds_rely |= file_holds_rely);
        }
        found
    }
}

/// Sorts, and drops repeats. A notebook read alone may lack a catalog that it has when another one runs it.
fn keep_best_named<T, I: Ord + std::hash::Hash>(
    items: &mut Vec<T>,
    identity: impl Fn(&T) -> I,
    name: impl Fn(&T) -> &TableName,
) {
    let group = |item: &T| (identity(item), name(item).table.clone());
    let known_parts = |item: &T| {
        let parts = [&name(item).catalog, &name(item).schema];
        parts.into_iter().filter(|part| matches!(part, Part::Known(_) | Part::Guessed(_))).count()
    };
    let mut most = FxHashMap::default();
    for item in items.iter() {
        let most = most.entry(group(item)).or_insert(0);
        *most = known_parts(item).max(*most);
    }
    items.retain(|item| known_parts(item) == most[&group(item)]);
    items.sort_by_cached_key(|item| (identity(item), name(item).clone()));
    items.dedup_by_key(|item| (identity(item), name(item).clone()));
}
