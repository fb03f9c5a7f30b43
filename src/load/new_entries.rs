//! YAML entries that may declare a key, and that the manifest has applied to no node.

use rustc_hash::FxHashMap;

use crate::dbt::freshness::changes::Change;
use crate::dbt::freshness::comparison::has_computed_names;
use crate::dbt::manifest::Node;
use crate::dbt::project::Entry;
use crate::dbt::project::yaml::Yaml;
use crate::dbt::workspace::Workspace;
use crate::keys::settings::META_KEY;
use crate::text::has_rely_letters;

pub fn changes(workspace: &Workspace) -> Vec<Change> {
    let manifest = workspace.manifest;
    // Sources and YAML snapshots have no file of their own that would show them as new.
    let defines = |entry: &Entry| entry.section == "sources" || entry.yaml.find("relation").is_some();
    let is_for_package = |entry: &Entry| {
        let kind = entry.section.trim_end_matches('s');
        manifest.node(&format!("{kind}.{}.{}", entry.package, entry.name())).is_none()
    };
    let is_candidate = |entry: &&Entry| {
        (defines(entry) || is_for_package(entry))
            && may_declare(entry)
            && entry.source.find("overrides").is_none()
            && !has_computed_names(workspace, entry.file)
    };
    let candidates: Vec<_> = workspace.properties.entries().filter(is_candidate).collect();
    if candidates.is_empty() {
        return Vec::new();
    }
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    for node in manifest.all_nodes().filter(|node| node.is_relation()) {
        by_name.entry(node.name.0).or_default().push(node);
    }
    let is_new = |entry: &&Entry| {
        let mut named =
            by_name.get(entry.name()).into_iter().flatten().filter(|node| entry.fits(node)).peekable();
        let is_known = |node: &&Node| {
            node.package_name == entry.package || !node.is_enabled() || node.properties_path().is_some()
        };
        // dbt ignores an entry for a model that does not exist.
        if named.peek().is_none() { defines(entry) } else { !named.any(is_known) }
    };
    let new = candidates.into_iter().filter(is_new);
    new.map(|entry| (entry.file.shown.clone(), format!("the entry for `{}` is new", entry.name()))).collect()
}

fn may_declare(entry: &Entry) -> bool {
    let has_settings = |owner: &Yaml| {
        [owner, owner.get("config")].iter().any(|holder| holder.get("meta").find(META_KEY).is_some())
    };
    has_settings(entry.yaml)
        || has_settings(entry.source)
        || (entry.section != "sources" && has_rely_letters(entry.text()))
}
