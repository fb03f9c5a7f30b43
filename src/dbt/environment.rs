//! The environment variables that dbt reads, as dbt reads them.

use std::env;
use std::process::Command;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// dbt 1.12 loads the nearest `.env` upwards from the current folder, and skips the lines that it cannot read.
static DOT_ENV: LazyLock<FxHashMap<String, String>> = LazyLock::new(|| {
    let here = env::current_dir().unwrap_or_default();
    let file = here.ancestors().map(|folder| folder.join(".env")).find(|file| file.is_file());
    let text = file.and_then(|file| crate::text::read(&file, 1 << 20).ok()).unwrap_or_default();
    // Line by line, so that a stray quote on one does not swallow the rest.
    let lines = crate::text::without_bom(text).lines();
    lines.flat_map(|line| dotenvy::from_read_iter(line.as_bytes())).flatten().collect()
});

/// What `env_var(name)` gives. The shell outranks `.env`.
pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().or_else(|| DOT_ENV.get(name).cloned())
}

/// A setting such as `TARGET_PATH`. `DBT_ENGINE_TARGET_PATH` outranks `DBT_TARGET_PATH`, and an empty one is unset.
pub fn setting(name: &str) -> Option<String> {
    let value = |prefix| variable(&format!("{prefix}_{name}")).filter(|value| !value.is_empty());
    value("DBT_ENGINE").or_else(|| value("DBT"))
}

/// Gives dbt a setting, whatever the user's variables say. Older releases know only the name without `ENGINE`.
pub fn set(dbt: &mut Command, name: &str, value: &str) {
    dbt.env(format!("DBT_{name}"), value);
    let newer = format!("DBT_ENGINE_{name}");
    if variable(&newer).is_some() {
        dbt.env(newer, value);
    }
}
