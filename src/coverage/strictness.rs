//! Does a test's config let the first bad row fail the build?

use crate::manifest::Node;
use crate::project::config::Layers;
use crate::workspace::Workspace;

/// The configs that decide it, with dbt's defaults as JSON.
pub const CONFIGS: [(&str, &str); 6] = [
    ("enabled", "true"),
    ("severity", "\"error\""),
    ("where", "null"),
    ("limit", "null"),
    ("error_if", "\"!= 0\""),
    ("fail_calc", "\"count(*)\""),
];

/// Why the test can pass on a bad row. `counts_rows` says that its `n_records` is never 0.
pub fn weakness(workspace: &Workspace, test: &'static Node, counts_rows: bool) -> Option<&'static str> {
    let config = |key| test.config(key).text().to_lowercase().replace(char::is_whitespace, "");
    let sums =
        counts_rows && matches!(&*config("fail_calc"), "sum(n_records)" | "coalesce(sum(n_records),0)");
    if !matches!(&*config("severity"), "" | "error") {
        Some("only warns")
    } else if test.is_generic_test() && !config("where").is_empty() {
        Some("is filtered with `where`")
    } else if !matches!(&*config("error_if"), "" | "!=0" | "<>0" | ">0" | ">=1") || config("limit") == "0" {
        Some("tolerates some failures")
    } else if !matches!(&*config("fail_calc"), "" | "count(*)" | "count(1)") && !sums {
        Some("has its own `fail_calc`")
    } else if varies(workspace, test) {
        Some("has a config that depends on the target or a variable")
    } else {
        None
    }
}

fn varies(workspace: &Workspace, test: &'static Node) -> bool {
    let layers = match workspace.project {
        Some(project) if test.is_generic_test() => Layers::around(
            project,
            test,
            workspace.test_entries(test).iter().flat_map(|written| written.layers()),
        ),
        _ => workspace.layers(test),
    };
    // What a singular test's own `config()` pins, no YAML can loosen.
    let is_pinned = |key: &str| {
        !test.is_generic_test() && (key == "where" || test.raw_code.0.contains(&format!("{key}=")))
    };
    CONFIGS.iter().any(|(key, _)| match is_pinned(key) {
        true => crate::workspace::is_computed(&test.raw_code.text(), key),
        false => workspace.varies(test, &layers, key),
    })
}
