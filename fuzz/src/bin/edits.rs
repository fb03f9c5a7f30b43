//! The edits to SQL and YAML files.

#![no_main]

#[path = "../../../tests/invariants/mod.rs"]
mod invariants;

// An error is a refusal to edit, which is always safe.
libfuzzer_sys::fuzz_target!(|text: &str| {
    invariants::sql_edit(text);
    if !text.contains("rely_fix_") {
        _ = invariants::yaml_edit(text.to_owned().leak(), true, &["seeds", "it"]);
        _ = invariants::yaml_edit(
            format!("seeds:\n- name: it\n{text}").leak(),
            false,
            &["seeds", "it", "config"],
        );
    }
});
