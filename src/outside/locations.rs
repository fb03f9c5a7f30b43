//! Turns places into the locations that findings point at.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::file::Place;
use crate::dbt::project::shown;
use crate::model::{File, Location, Role};

/// Keeps each file that a location points into until the process ends.
pub struct Locations {
    root: PathBuf,
    files: FxHashMap<PathBuf, &'static File>,
}

impl Locations {
    /// Paths are shown from `root`.
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), files: FxHashMap::default() }
    }

    pub fn shown(&self, path: &Path) -> String {
        shown(path, &self.root).unwrap_or_else(|| path.display().to_string())
    }

    pub fn of(&mut self, place: &Place) -> Location {
        let shown = self.shown(&place.file.path);
        let file = self.files.entry(place.file.path.clone()).or_insert_with(|| {
            Box::leak(Box::new(File::new(shown.clone(), shown, Role::Node, place.file.text.clone().leak())))
        });
        // A file is opened for each notebook that runs it, and may have been saved in between.
        file.at(if file.text.get(place.span.clone()).is_some() { place.span.clone() } else { 0..0 })
    }
}
