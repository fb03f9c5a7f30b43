//! Hook text: its tags, its rendering, and the keys in the result.

#![no_main]

#[path = "../../../tests/invariants/mod.rs"]
mod invariants;

use std::io::Cursor;
use std::sync::LazyLock;

use dbt_rely_fix::dbt::jinja::Assumptions;
use dbt_rely_fix::keys::ReachCache;
use dbt_rely_fix::dbt::manifest::Manifest;
use dbt_rely_fix::dbt::workspace::Workspace;

static SAMPLE: LazyLock<Workspace> = LazyLock::new(|| {
    Workspace::of_manifest(
        Manifest::parse(Cursor::new(include_str!("../../../sample_project/target/manifest.json"))).unwrap(),
    )
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let node = SAMPLE.manifest.node("model.shop.orders").unwrap();
    invariants::hook_text(text);
    ReachCache::new(SAMPLE.renderer).may_add_key(text, node);
    invariants::constraint_text(&SAMPLE.renderer.template(text, node, &Assumptions::new()).text);
});
