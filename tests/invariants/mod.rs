//! What must hold for any input. The property tests and the fuzz targets both call these.

#![allow(dead_code)]

use dbt_rely_fix::databricks::{ddl, sql};
use dbt_rely_fix::dbt::jinja::config_call::without_configs;
use dbt_rely_fix::dbt::jinja::literal;
use dbt_rely_fix::dbt::jinja::tags::{self, tags};
use dbt_rely_fix::dbt::manifest::Phase;
use dbt_rely_fix::fix::sql_line::with_hooks;
use dbt_rely_fix::fix::yaml::{self, Addition};
use dbt_rely_fix::generated::{Hook, line};
use dbt_rely_fix::text;

pub fn hook(phase: Phase, column: &str) -> Hook {
    Hook { phase, keys: vec![vec![column.to_owned()]], node: None }
}

pub fn is_subsequence(old: &str, new: &str) -> bool {
    let mut rest = new.bytes();
    old.bytes().all(|byte| rest.any(|other| other == byte))
}

/// A key is RELY only if the word stands in the code, and a comment around the text hides all keys.
pub fn constraint_text(text: &str) {
    let has_key = ddl::definitions(text).iter().any(|key| key.rely)
        || ddl::rely_statements(text).iter().any(|found| !found.keys.is_empty());
    assert!(!has_key || sql::says_rely(text));
    assert_eq!(ddl::definitions(&format!("-- {}", text.replace(['\n', '\r'], " "))), []);
    // Any name is one column once it is quoted.
    assert_eq!(ddl::column_list(&sql::quoted(text)), [text]);
}

/// Tags are in order and do not overlap, and any column name comes back from our hook unchanged.
pub fn hook_text(text: &str) {
    let mut end = 0;
    for tag in tags(text) {
        assert!(end <= tag.span.start && text[tag.span.clone()].contains(tag.body));
        tag.strings().for_each(drop);
        line::hooks_in(&tag);
        end = tag.span.end;
    }
    assert!(
        tags::blocks(text).iter().all(|block| text[block.span.clone()].contains(&text[block.inside.clone()]))
    );
    Hook::parse(text);
    literal::parse(text);
    assert!(without_configs(text) == text || text.contains("config"));

    let ours = vec![hook(Phase::Pre, text)];
    let rendered = line::render(&ours, "\n");
    assert_eq!(tags(&rendered).map(|tag| line::hooks_in(&tag)).collect::<Vec<_>>(), [Some(ours)]);
}

/// Returns the edited code, or None for Jinja that is left open, which dbt refuses.
pub fn sql_edit(code: &str) -> Option<String> {
    let edit = |code: &str, hooks: &[Hook]| with_hooks(code, hooks, text::newline(code), &|_| false);
    let hooks = [hook(Phase::Pre, "id"), hook(Phase::Post, "id")];
    let edited = edit(code, &hooks);
    let is_closed = tags(&format!("{code}\n{{{{ end }}}}"))
        .last()
        .is_some_and(|tag| tag.body == "end" && tag.depth == 0 && tag.span.start > code.len());
    if !is_closed || code.contains("rely_fix_") {
        return None;
    }
    assert!(is_subsequence(code, &edited));
    let last_config = tags(&edited).filter(|tag| tag.calls("config")).last().unwrap();
    assert_eq!(line::hooks_in(&last_config).as_deref(), Some(&hooks[..]), "{edited:?}");
    assert_eq!(edit(&edited, &hooks), edited);
    let other = [hook(Phase::Pre, "other")];
    assert_eq!(edit(&edited, &other), edit(code, &other));
    assert_eq!(edit(&edited, &[]), code, "{edited:?}");
    Some(edited)
}

/// Adds a post-hook at `path`, and takes it out again. Returns the text with it, or None if it is refused.
pub fn yaml_edit(
    original: &'static str,
    is_project_file: bool,
    path: &[&str],
) -> anyhow::Result<Option<String>> {
    let ours = hook(Phase::Post, "id");
    let addition = Addition { path: path.iter().map(|step| step.to_string()).collect(), hook: ours.clone() };
    let edited = yaml::edit(original, is_project_file, &[], &[addition])?;
    if !edited.refused.is_empty() {
        assert_eq!(edited.text, original);
        return Ok(None);
    }
    assert!(is_subsequence(original, &edited.text));
    let added: &'static str = edited.text.leak();
    let start = added.find(&format!("\"{ours}")).unwrap();
    assert_eq!(yaml::edit(added, is_project_file, &[start], &[])?.text, original, "{added}");
    assert_eq!(yaml::without_our_hooks(added)?, original, "{added}");
    Ok(Some(added.to_owned()))
}
