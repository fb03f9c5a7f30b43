//! The state that statements share, and what they have been found to hold.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::relation::{Relation, Site};
use crate::databricks::ddl;
use crate::outside::file::Place;
use crate::outside::found::{Found, Readings, Tool};
use crate::outside::name::{Part, TableName, plain};
use crate::outside::text::Text;

#[derive(Default)]
pub struct Session {
    pub readings: Readings,
    /// The code is read for what it says, without having been seen to run.
    pub is_standalone: bool,
    /// The reason of the suppression comment that covers the code being read.
    pub ignored: Option<String>,
    pub called_from: Option<Place>,
    /// The end and the reason of each suppressed string, by its start.
    ignored_strings: BTreeMap<(PathBuf, usize), (usize, String)>,
    /// The values of widgets, parameters and SQL variables, by lower-case name.
    pub(super) variables: FxHashMap<String, String>,
    /// The current catalog and schema.
    pub(super) current: TableName,
    temporary_views: FxHashMap<String, Relation>,
    pub(super) views: FxHashMap<TableName, Relation>,
    /// How many strings deep the reading is, as in `EXECUTE IMMEDIATE`.
    pub(super) depth: usize,
}

impl Session {
    pub fn found(&mut self) -> &mut Found {
        if self.is_standalone { &mut self.readings.standalone } else { &mut self.readings.run }
    }

    /// Notes that a run gets to this place, so that a standalone reading of it is not needed.
    pub(super) fn reach(&mut self, place: &Place) {
        if !self.is_standalone {
            self.readings.reached.insert(place.id());
        }
    }

    pub fn site(&mut self, place: Place, tool: Tool) -> Site {
        self.reach(&place);
        let string = self.ignored_strings.range(..=place.id()).next_back();
        let string =
            string.filter(|((path, _), (end, _))| *path == place.file.path && place.span.start <= *end);
        let ignored = string.map(|(_, (_, reason))| reason.clone()).or(self.ignored.clone());
        Site { place, tool, called_from: self.called_from.clone(), ignored }
    }

    /// A suppression comment on a string still holds where another statement sends that string.
    pub fn note_string(&mut self, text: &Text) {
        let Some(reason) = &self.ignored else { return };
        if let (Some(start), Some(end)) = (text.place(0..0), text.place(text.len()..text.len())) {
            self.ignored_strings.insert(start.id(), (end.span.start, reason.clone()));
        }
    }

    /// Sets the catalog and schema from a file's settings, in which either may be empty.
    pub fn start_in(&mut self, catalog: &str, schema: &str) {
        let part = |name: &str| {
            if name.is_empty() { Part::Omitted } else { Part::new(self.fill(&name.into()).trim()) }
        };
        self.current = TableName { catalog: part(catalog), schema: part(schema), table: Part::Omitted };
    }

    /// The table or view with this name, such as ``main.`my schema`.orders``.
    pub fn table(&self, name: &str) -> Relation {
        self.named(&ddl::table_name(&self.fill(&name.into())))
    }

    pub(super) fn named(&self, name: &[String]) -> Relation {
        let name = match name {
            // A pipeline's own tables were once written `LIVE.orders`.
            [live, _] if live.eq_ignore_ascii_case("live") => &name[1..],
            _ => name,
        };
        let temporary = match name {
            [only] => self.temporary_views.get(&plain(only).to_lowercase()),
            _ => None,
        };
        let table = self.current.resolve(name);
        temporary.or(self.views.get(&table)).cloned().unwrap_or_else(|| Relation::of_table(table))
    }

    pub fn add_temporary_view(&mut self, name: &str, relation: Relation) {
        self.temporary_views.insert(plain(name).to_lowercase(), relation);
    }

    /// Reads statements, and gives the result of the last.
    pub fn run(&mut self, script: &Text) -> Relation {
        self.run_as(script, Tool::Sql)
    }

    /// Reads statements that a string holds. They may hold more, without end.
    pub(super) fn run_string(&mut self, script: &Text, tool: Tool) -> Relation {
        self.depth += 1;
        let result = if self.depth <= 3 { self.run_as(script, tool) } else { Relation::default() };
        self.depth -= 1;
        result
    }

    /// Reads a string that may be SQL, and that may never be sent. It changes nothing for later statements.
    pub fn read_standalone(&mut self, script: &Text) {
        let (current, was_standalone) =
            (self.current.clone(), std::mem::replace(&mut self.is_standalone, true));
        self.run_string(script, Tool::Sql);
        (self.current, self.is_standalone) = (current, was_standalone);
    }
}
