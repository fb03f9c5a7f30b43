//! Does a test's setup let the first bad row fail the build?

use crate::databricks::sql;
use crate::dbt::jinja::config_call::{Setting, setting};
use crate::dbt::jinja::tags::{Token, tags};
use crate::dbt::jinja::{Assumptions, parameters};
use crate::dbt::manifest::Node;
use crate::dbt::replaced_ref;
use crate::dbt::workspace::Workspace;
use crate::generated;

/// The configs that decide it.
pub const CONFIGS: [&str; 6] = ["enabled", "severity", "where", "limit", "error_if", "fail_calc"];

/// Why a test can pass on a bad row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Weakness {
    /// Follows "it".
    pub reason: &'static str,
    /// The config that causes it, if one does.
    config: Option<&'static str>,
}

impl Weakness {
    pub const NOT_SELECTED: Self =
        Self { reason: "is left out by the default selector in selectors.yml", config: None };

    /// The reason, and where the config is set, since that may be far from the test.
    pub fn explain(self, workspace: &Workspace, test: &'static Node) -> String {
        let place = |key| {
            let layers = workspace.test_layers(test);
            let (value, layer) =
                layers.get(key).filter(|_| setting(&test.raw_code.text(), key) == Setting::Unset)?;
            Some(format!(" (see `{key}` at {})", layer.file.at(value.span.clone())))
        };
        self.reason.to_owned() + &self.config.and_then(place).unwrap_or_default()
    }
}

/// `counts_rows` says that the test's `n_records` is never 0.
pub fn weakness(workspace: &Workspace, test: &'static Node, counts_rows: bool) -> Option<Weakness> {
    let config = |key| test.config(key).text().to_lowercase().replace(char::is_whitespace, "");
    let sums =
        counts_rows && matches!(&*config("fail_calc"), "sum(n_records)" | "coalesce(sum(n_records),0)");
    let (reason, config) = if !matches!(&*config("severity"), "" | "error") {
        ("only warns", Some("severity"))
    } else if test.is_generic_test() && !config("where").is_empty() {
        ("is filtered with `where`", Some("where"))
    } else if test.is_generic_test() && is_filtered_by_macro(workspace, test) {
        ("may be filtered by the project's `get_where_subquery`", None)
    } else if is_result_replaced(workspace, test) {
        ("may pass on any rows, under the project's own `get_test_sql` or `test` materialization", None)
    } else if may_read_sample(workspace, test) {
        ("may read only some rows, through the project's own `ref` or `source` macro", None)
    } else if !matches!(&*config("error_if"), "" | "!=0" | "<>0" | ">0" | ">=1") {
        ("tolerates some failures", Some("error_if"))
    } else if config("limit") == "0" {
        ("tolerates some failures", Some("limit"))
    } else if !matches!(&*config("fail_calc"), "" | "count(*)" | "count(1)") && !sums {
        ("has its own `fail_calc`", Some("fail_calc"))
    } else if varies(workspace, test) {
        ("has a config that depends on the target or a variable", None)
    } else {
        return None;
    };
    Some(Weakness { reason, config })
}

/// A project can replace the macros that turn a test's rows into its result. They must at least pass those on.
fn is_result_replaced(workspace: &Workspace, test: &'static Node) -> bool {
    let (namespace, package) = (workspace.namespace, test.package_name.0);
    let counting = namespace.replacement("get_test_sql", package).is_some_and(|found| {
        let code = found.macro_sql.text();
        let mut code = tags(&code);
        // The first three arguments are the query, `fail_calc` and `warn_if`, and the fourth is `error_if`.
        let arguments = code.next().map(|opening| parameters(&opening)).unwrap_or_default();
        let used: Vec<_> = code.flat_map(|tag| tag.tokens()).collect();
        [0, 1, 3].iter().any(|&at| arguments.get(at).is_none_or(|name| !used.contains(&Token::Name(name))))
    });
    let mut materializations =
        ["materialization_test_databricks", "materialization_test_default"].into_iter();
    let running =
        materializations.find_map(|name| namespace.qualified(&namespace.root, name)).is_some_and(|found| {
            let code = found.macro_sql.text();
            let called = namespace.reachable(&code, package).into_iter().chain([found]);
            !called
                .map(|found| found.macro_sql.0)
                .any(|code| code.contains("get_test_sql") || code.contains("dbt.materialization_test_"))
        });
    counting || running
}

fn may_read_sample(workspace: &Workspace, test: &'static Node) -> bool {
    workspace.manifest.parents(test).any(|table| {
        replaced_ref::may_sample(workspace.namespace, table, &test.package_name)
            && !generated::test::calls_built_in(&test.raw_code.text(), replaced_ref::function(table))
    })
}

fn varies(workspace: &Workspace, test: &'static Node) -> bool {
    let layers = workspace.test_layers(test);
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
