//! Finds the YAML entries that describe nodes, and parses only the text that can matter.

mod filter;
mod split;

use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::compare::same_text;
use super::yaml::{NULL, Yaml};
use super::{Entry, File, Project, Role};
use crate::dbt::jinja::is_template;
use crate::dbt::manifest::Node;

/// A larger file is parsed one entry at a time.
const SPLIT_FROM: usize = 32 << 10;

#[derive(Default)]
pub struct Properties {
    unparsed: Vec<Piece>,
    by_name: FxHashMap<&'static str, Vec<Entry>>,
    sections: Vec<Section>,
    /// Files with an entry whose name is Jinja, which may therefore describe any node.
    pub with_computed_names: Vec<&'static File>,
}

/// What was parsed of a top-level key: its package, its file, the key and its value.
type Section = (&'static str, &'static File, &'static str, &'static Yaml);

/// A whole file, or one item of one of its top-level lists.
#[derive(Clone)]
struct Piece {
    package: &'static str,
    file: &'static File,
    section: Option<&'static str>,
    range: Range<usize>,
}

impl Properties {
    /// Parses all that could declare a key, a hook or a setting of ours, or override a source.
    pub fn read(project: &'static Project) -> Result<Self> {
        let mut properties = Self::default();
        for package in project.all_packages() {
            let files = package.files.values().filter(|file| file.role == Role::Yaml);
            properties.unparsed.extend(files.flat_map(|file| pieces(&package.name, file)));
        }
        properties.parse_where(filter::may_matter)?;
        Ok(properties)
    }

    /// Makes sure that the entries of these nodes are parsed too, if their text holds `word`.
    pub fn include<'a>(&mut self, nodes: impl Iterator<Item = &'a Node>, word: &str) -> Result<()> {
        let names: FxHashSet<&str> =
            nodes.filter(|node| self.entry(node).is_none()).map(|node| node.name.0).collect();
        if names.is_empty() {
            return Ok(());
        }
        self.parse_where(|text| text.contains(word) && filter::may_name(text, &names))
    }

    /// The entry that dbt applies to the node, if it is among those parsed.
    pub fn entry(&self, node: &Node) -> Option<Entry> {
        let is_patch = |entry: &Entry| node.properties_path() == Some((entry.package, &entry.file.name));
        let fitting = self.by_name.get(node.name.0)?.iter().filter(|entry| entry.fits(node));
        let found = fitting
            .filter(|entry| is_patch(entry) || node.package_name == entry.package)
            .max_by_key(|e| is_patch(e))?;
        Some(found.for_version(&node.version))
    }

    /// dbt does not record in the manifest that another package has overridden a source.
    pub fn is_overridden(&self, node: &Node) -> bool {
        let mut named = self.by_name.get(node.source_name.0).into_iter().flatten();
        named.any(|entry| same_text(entry.source.get("overrides").text(), &node.package_name))
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.by_name.values().flatten()
    }

    pub fn sections(&self) -> impl Iterator<Item = Section> {
        self.sections.iter().copied()
    }

    fn parse_where(&mut self, wanted: impl Fn(&str) -> bool + Sync) -> Result<()> {
        let (chosen, rest): (Vec<_>, _) = std::mem::take(&mut self.unparsed)
            .into_par_iter()
            .partition(|piece| wanted(&piece.file.text[piece.range.clone()]));
        self.unparsed = rest;
        let parsed: Vec<_> = chosen.par_iter().map(Piece::parse).collect();
        // An item that does not parse alone was cut in the wrong place, or its file is invalid.
        let mut whole: Vec<Piece> = Vec::new();
        for (piece, _) in chosen.iter().zip(&parsed).filter(|(_, entries)| entries.is_err()) {
            if !whole.iter().any(|other| std::ptr::eq(other.file, piece.file)) {
                whole.push(Piece { section: None, range: 0..piece.file.text.len(), ..*piece });
            }
        }
        let is_redone = |file: &File| whole.iter().any(|piece| std::ptr::eq(piece.file, file));
        let mut sections: Vec<_> =
            parsed.into_iter().flatten().flatten().filter(|(_, file, ..)| !is_redone(file)).collect();
        for piece in &whole {
            sections.append(&mut piece.parse()?);
        }
        self.unparsed.retain(|piece| !is_redone(piece.file));
        for entry in sections.iter().copied().flat_map(entries) {
            if is_template(entry.name()) || is_template(entry.source.get("name").text()) {
                self.with_computed_names.push(entry.file);
            }
            self.by_name.entry(entry.name()).or_default().push(entry);
        }
        self.sections.append(&mut sections);
        Ok(())
    }
}

impl Piece {
    fn parse(&self) -> Result<Vec<Section>> {
        let Some(section) = self.section else {
            let all = Box::leak(Box::new(self.file.parse_yaml()?)).fields();
            let last = (0..all.len()).filter(|&at| all[at + 1..].iter().all(|later| later.0 != all[at].0));
            return Ok(last.map(|at| (self.package, self.file, all[at].0, all[at].1)).collect());
        };
        let list = &*Box::leak(Box::new(Yaml::parse(self.file.text, self.range.clone())?));
        anyhow::ensure!(list.items().iter().all(|item| item.find("name").is_some()), "not an entry");
        Ok(vec![(self.package, self.file, section, list)])
    }
}

fn entries((package, file, section, list): Section) -> Vec<Entry> {
    let entry = |yaml, source| Entry { package, file, section, yaml, source, version: &NULL };
    let mut entries = Vec::new();
    for item in list.items() {
        match section {
            "sources" if item.find("overrides").is_some() => entries.push(entry(item, item)),
            "sources" => entries.extend(item.get("tables").items().iter().map(|table| entry(table, item))),
            "models" | "seeds" | "snapshots" | "data_tests" => entries.push(entry(item, &NULL)),
            _ => {}
        }
    }
    entries
}

fn pieces(package: &'static str, file: &'static File) -> Vec<Piece> {
    let piece = |section, range| Piece { package, file, section, range };
    match Some(file.text).filter(|text| text.len() >= SPLIT_FROM).and_then(split::items) {
        Some(items) => items.into_iter().map(|(section, range)| piece(Some(section), range)).collect(),
        None => vec![piece(None, 0..file.text.len())],
    }
}
