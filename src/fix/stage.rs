//! The order in which files change: a macro is there before the first call of it, and until the last one has gone.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::plan::Change;
use crate::dbt::jinja::tags;
use crate::generated::Stamp;

/// The project parses after each of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stage {
    WriteMacros,
    WriteOthers,
    DeleteOthers,
    DeleteMacros,
}

pub fn in_order(changes: &[Change]) -> Vec<(Stage, &Change)> {
    let written: FxHashSet<_> = changes.iter().flat_map(|change| macros_in(change.new.as_deref())).collect();
    let stage = |change: &Change| {
        let names = macros_in(change.new.as_deref().or(change.old));
        match change.new {
            // dbt refuses two macros of one name, so a file goes as soon as its macro has a new home.
            _ if names.iter().any(|name| written.contains(name)) => Stage::WriteMacros,
            Some(_) => Stage::WriteOthers,
            None if names.is_empty() => Stage::DeleteOthers,
            None => Stage::DeleteMacros,
        }
    };
    let mut staged: Vec<_> = changes.iter().map(|change| (stage(change), change)).collect();
    staged.sort_by_key(|(stage, _)| *stage);
    staged
}

/// The macros that a generated file defines.
fn macros_in(text: Option<&str>) -> Vec<&str> {
    let body = text.and_then(Stamp::read).map(|stamp| stamp.body).unwrap_or_default();
    tags::blocks(body).into_iter().map(|block| block.name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generated::stamped;

    #[test]
    fn macros_come_first_and_go_last_unless_they_move() {
        let defining = |name| stamped(&format!("{{% macro {name}() %}}{{% endmacro %}}"));
        let change = |shown: &str, old: Option<String>, new| Change {
            path: shown.into(),
            shown: shown.to_owned(),
            old: old.map(|text| &*text.leak()),
            new,
            project_folder: ".".into(),
        };
        let changes = [
            change("unused", Some(defining("a")), None),
            change("test", Some(stamped("{{ a() }}")), None),
            change("model", Some("{{ a() }}".to_owned()), Some("{{ b() }}".to_owned())),
            change("new_home", None, Some(defining("b"))),
            change("old_home", Some(defining("b")), None),
        ];
        let order: Vec<_> = in_order(&changes).into_iter().map(|(_, change)| &change.shown).collect();
        assert_eq!(order, ["new_home", "old_home", "model", "test", "unused"]);
    }
}
