//! Does a test's config let the first bad row fail the build?

use crate::databricks::sql;
use crate::dbt::jinja::Assumptions;
use crate::dbt::jinja::config_call::{Setting, setting};
use crate::dbt::manifest::Node;
use crate::dbt::project::config::Layers;
use crate::dbt::workspace::Workspace;

/// The configs that decide it.
pub const CONFIGS: [&str; 6] = ["enabled", "severity", "where", "limit", "error_if", "fail_calc"];

/// Why the test can pass on a bad row. `counts_rows` says that its `n_records` is never 0.
pub fn weakness(workspace: &Workspace, test: &'static Node, counts_rows: bool) -> Option<&'static str> {
    let config = |key| test.config(key).text().to_lowercase().replace(char::is_whitespace, "");
    let sums =
        counts_rows && matches!(&*config("fail_calc"), "sum(n_records)" | "coalesce(sum(n_records),0)");
    if !matches!(&*config("severity"), "" | "error") {
        Some("only warns")
    } else if test.is_generic_test() && !config("where").is_empty() {
        Some("is filtered with `where`")
    } else if test.is_generic_test() && is_filtered_by_macro(workspace, test) {
        Some("may be filtered by the project's `get_where_subquery`")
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
    let written = || workspace.test_entries(test).into_iter().flat_map(|written| written.layers());
    let layers = match workspace.project {
        Some(project) if test.is_generic_test() => Layers::around(project, test, written()),
        _ => workspace.layers(test),
    };
    // A singular test's own `config()` wins over YAML, unless the root project configures a package's test.
    let code = test.raw_code.text();
    let is_outranked = |key| layers.get(key).is_some_and(|(_, layer)| layer.outranks_code);
    CONFIGS.iter().any(|&key| {
        let is_own = !test.is_generic_test() && !is_outranked(key);
        match if is_own { setting(&code, key) } else { Setting::Unset } {
            _ if is_own && key == "where" => false,
            Setting::Unset => workspace.varies_in(&layers, test, key),
            setting => setting == Setting::Computed,
        }
    })
}

/// A project can replace the macro that gives each generic test its `model`, and filter there.
fn is_filtered_by_macro(workspace: &Workspace, test: &'static Node) -> bool {
    workspace.namespace.replacement("get_where_subquery", &test.package_name).is_some() && {
        let model = test.test_metadata.get("kwargs").get("model").text();
        let rendered = workspace.renderer.template(&model, test, &Assumptions::new());
        let table = workspace.subject(test).map(|subject| sql::quoted_name(&subject.relation()));
        !rendered.inputs.is_empty() || table.as_deref() != Some(rendered.text.trim())
    }
}
