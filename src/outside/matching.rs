//! Whether two partly known names mean one table, and an index that finds those that may.

use rustc_hash::FxHashMap;

use super::name::{Part, TableName};

/// How sure it is that two names mean one table. The surest sorts last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Match {
    /// The known parts agree, but the schema or the table is not among them.
    Guess,
    /// The schema and the table agree, and the catalogs may.
    Likely,
    Same,
}

impl TableName {
    /// None if the names differ in a part that both show.
    pub fn compare(&self, other: &Self) -> Option<Match> {
        let catalog = match (&self.catalog, &other.catalog) {
            // The catalog is usually the environment, and so the same for all the code of one run.
            (Part::Unknown | Part::Omitted, Part::Unknown | Part::Omitted) => Match::Same,
            (a, b) if a == b => Match::Same,
            (a, b) => compare(a, b)?.max(Match::Likely),
        };
        // A run may replace any default, but then it would be a check of any table.
        let table = match (self.table.value(), other.table.value()) {
            (Some(a), Some(b)) if a != b => return None,
            _ if self.table == Part::Unknown || other.table == Part::Unknown => return None,
            _ => compare(&self.table, &other.table)?,
        };
        Some(catalog.min(compare(&self.schema, &other.schema)?).min(table))
    }
}

fn compare(a: &Part, b: &Part) -> Option<Match> {
    use Part::*;
    match (a, b) {
        (Known(a), Known(b)) => (a == b).then_some(Match::Same),
        (Known(a) | Guessed(a), Known(b) | Guessed(b)) if a == b => Some(Match::Same),
        (Omitted, Omitted) => Some(Match::Same),
        (Partial(pieces), Known(name) | Guessed(name)) | (Known(name) | Guessed(name), Partial(pieces)) => {
            fits(pieces, name).then_some(Match::Guess)
        }
        (Partial(a), Partial(b)) => {
            let (starts, ends) = (a.first().zip(b.first())?, a.last().zip(b.last())?);
            let may_agree = (starts.0.starts_with(starts.1) || starts.1.starts_with(starts.0))
                && (ends.0.ends_with(ends.1) || ends.1.ends_with(ends.0));
            may_agree.then_some(Match::Guess)
        }
        _ => Some(Match::Guess),
    }
}

/// Can text between the pieces make them `name`?
fn fits(pieces: &[String], name: &str) -> bool {
    let [first, middle @ .., last] = pieces else { return false };
    let inner = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inner.is_some_and(|inner| {
        middle.iter().try_fold(inner, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
    })
}

/// Values by table name. A look-up meets only the names that agree in their known table and schema.
pub struct ByTable<T> {
    /// None stands for a part that is not known.
    tables: FxHashMap<Option<String>, Schemas<T>>,
}

type Schemas<T> = FxHashMap<Option<String>, Vec<(TableName, T)>>;

impl<T> FromIterator<(TableName, T)> for ByTable<T> {
    fn from_iter<I: IntoIterator<Item = (TableName, T)>>(entries: I) -> Self {
        let mut tables = FxHashMap::<_, Schemas<T>>::default();
        for (name, value) in entries {
            let schemas = tables.entry(name.table.value().map(str::to_owned)).or_default();
            schemas.entry(name.schema.known().map(str::to_owned)).or_default().push((name, value));
        }
        Self { tables }
    }
}

impl<T> ByTable<T> {
    /// The entries that `name` may mean, in no order.
    pub fn find<'a>(&'a self, name: &TableName) -> impl Iterator<Item = (Match, &'a TableName, &'a T)> {
        let tables =
            if name.table == Part::Unknown { Vec::new() } else { under(&self.tables, name.table.value()) };
        let entries = tables.into_iter().flat_map(|schemas| under(schemas, name.schema.known())).flatten();
        entries.filter_map(|(own, value)| Some((name.compare(own)?, own, value)))
    }
}

fn under<'a, V>(map: &'a FxHashMap<Option<String>, V>, part: Option<&str>) -> Vec<&'a V> {
    match part {
        Some(part) => [Some(part.to_owned()), None].iter().filter_map(|key| map.get(key)).collect(),
        None => map.values().collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::Match::*;
    use super::*;
    use crate::outside::name::{UNKNOWN, guessed};

    /// `?` is unknown text, and `~` goes before a default.
    fn name(written: &str) -> TableName {
        let part = |part: &str| part.strip_prefix('~').map_or(part.replace('?', UNKNOWN), guessed);
        TableName::new(&written.split('.').map(part).collect::<Vec<_>>())
    }

    #[test]
    fn names_match_by_their_known_parts() {
        for (a, b, expected) in [
            ("c.s.t", "C.S.T", Some(Same)),
            ("t", "t", Some(Same)),
            ("?.s.t", "s.t", Some(Same)),
            ("~c.~s.t", "~c.~s.t", Some(Same)),
            ("c.s.t", "s.t", Some(Likely)),
            ("prod.s.t", "~dev.s.t", Some(Likely)),
            ("s.t", "~s.~t", Some(Same)),
            ("s.t", "t", Some(Guess)),
            ("?.t", "?.t", Some(Guess)),
            ("s.t", "~other.t", Some(Guess)),
            ("s.dim_t", "s.dim_?", Some(Guess)),
            ("s.dim_?", "s.?_t", Some(Guess)),
            ("s.dim_?", "s.fact_?", None),
            ("s.aba", "s.ab?ba", None),
            ("?_gold.t", "dev_silver.t", None),
            ("a.s.t", "b.s.t", None),
            ("a.t", "b.t", None),
            ("s.t", "s.~u", None),
            ("s.t", "s.?", None),
        ] {
            for (indexed, asked) in [(a, b), (b, a)] {
                let index: ByTable<()> = [(name(indexed), ())].into_iter().collect();
                assert_eq!(index.find(&name(asked)).next().map(|found| found.0), expected, "{a} and {b}");
            }
        }
    }
}
