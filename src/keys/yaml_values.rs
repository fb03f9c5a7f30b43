//! The values in YAML that say RELY, and what their place shows them to be.

use super::found::{Keys, NEVER_SENT, Outcome};
use super::pieces::NAME;
use super::settings::META_KEY;
use super::words::{self, Word};
use crate::dbt::jinja::is_template;
use crate::dbt::project::yaml::{Kind, Yaml};
use crate::model::File;
use crate::text::is_listed;

/// A value in YAML with a `rely` in it.
pub struct YamlValue {
    pub file: &'static File,
    pub yaml: &'static Yaml,
    /// The keys that lead to it.
    pub path: Vec<&'static str>,
    /// It is in an entry whose name, and so whose node, may differ by target.
    pub has_computed_name: bool,
}

pub fn yaml_values(file: &'static File, section: &'static str, yaml: &'static Yaml) -> Vec<YamlValue> {
    fn walk(at: &mut YamlValue, yaml: &'static Yaml, found: &mut Vec<YamlValue>) {
        let yaml = yaml.resolved();
        match &yaml.kind {
            Kind::List(items, _) => items.iter().for_each(|item| walk(at, item, found)),
            Kind::Map(..) => {
                let (outer, name) = (at.has_computed_name, yaml.get("name").text());
                at.has_computed_name |= at.path.len() == 1
                    && is_template(name)
                    && (name.contains("target") || name.contains("var"));
                for (key, value) in yaml.fields() {
                    at.path.push(key.trim_start_matches('+'));
                    walk(at, value, found);
                    at.path.pop();
                }
                at.has_computed_name = outer;
            }
            _ if words::has_word(yaml.text()) => found.push(YamlValue { yaml, path: at.path.clone(), ..*at }),
            _ => {}
        }
    }
    let path = [section].into_iter().filter(|section| !section.is_empty()).collect();
    let mut found = Vec::new();
    walk(&mut YamlValue { file, yaml, path, has_computed_name: false }, yaml, &mut found);
    found
}

impl YamlValue {
    /// None if nothing explains it.
    pub fn outcome(&self, found: &Keys) -> Option<Outcome> {
        let is_under = |keys: &str| self.path.iter().any(|key| is_listed(key, keys));
        let is_free_form = is_under("meta vars");
        if is_under(META_KEY) {
            return Some(Outcome::Harmless("a setting of dbt-rely-fix"));
        } else if self.path.last() == Some(&"description") && !is_under("vars") {
            return Some(Outcome::Harmless("a description"));
        }
        let words = words::in_template(self.yaml.text());
        let Word { harmless, is_alone, .. } =
            words.into_iter().min_by_key(|word| (word.harmless, word.is_alone))?;
        let is_constraint = is_under("constraint constraints") && self.path.last() == Some(&"expression");
        let is_sent = is_under("pre-hook pre_hook post-hook post_hook on-run-start on-run-end sql_header");
        let is_scanned = (is_constraint && !is_under("vars")) || (is_sent && !is_free_form);
        let read = self.path.iter().skip(1).filter_map(|key| found.outcomes.get(*key)).max();
        match harmless {
            Some(place) => Some(Outcome::Harmless(place)),
            None if self.has_computed_name => None,
            None if is_scanned => Some(NEVER_SENT),
            None if read.is_some() => read.copied(),
            None if is_alone && (!is_free_form || is_under("constraints")) => Some(Outcome::Harmless(NAME)),
            None => None,
        }
    }
}
