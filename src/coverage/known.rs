//! The generic tests of dbt and of well-known packages, known by their macro and arguments.

use super::overrides::{self, Override};
use crate::dbt::manifest::{Fields, Json, Macro};

pub enum Known {
    /// Its result does not depend on duplicates, or RELY is not known to affect its SQL.
    Unrelated,
    /// Counts rows per group, or distinct values.
    Groups,
    /// Counts with a window.
    Window,
    /// A GROUP BY behind `adapter.dispatch`.
    Dispatched(&'static Override),
}

pub fn known(test: &Macro) -> Option<Known> {
    let (package, name) = (test.package_name.0, test.name.strip_prefix("test_")?);
    if let Some(found) =
        overrides::ALL.into_iter().find(|found| (found.package, found.test) == (package, name))
    {
        return Some(Known::Dispatched(found));
    }
    Some(match (package, name) {
        ("dbt", "not_null" | "accepted_values")
        | (
            "dbt_expectations",
            "expect_column_distinct_values_to_be_in_set"
            | "expect_column_distinct_values_to_contain_set"
            | "expect_column_distinct_values_to_equal_set"
            | "expect_column_values_to_have_consistent_casing"
            | "expect_select_column_values_to_be_unique_within_record",
        ) => Known::Unrelated,
        ("dbt_utils", "cardinality_equality" | "not_constant")
        | (
            "dbt_expectations",
            "expect_compound_columns_to_be_unique"
            | "expect_column_values_to_be_unique"
            | "expect_column_distinct_count_to_equal"
            | "expect_column_distinct_count_to_be_greater_than"
            | "expect_column_distinct_count_to_be_less_than"
            | "expect_column_distinct_count_to_equal_other_table"
            | "expect_column_unique_value_count_to_be_between"
            | "expect_column_proportion_of_unique_values_to_be_between"
            | "expect_column_most_common_value_to_be_in_set",
        ) => Known::Groups,
        ("elementary", "expect_column_values_to_be_unique_with_context")
            if test.macro_sql.0.contains("over (partition by") =>
        {
            Known::Window
        }
        _ => return None,
    })
}

/// The SQL expressions that a known test counts by.
pub fn counted_by(arguments: &Fields) -> Vec<String> {
    let texts =
        |names: &[&str]| names.iter().map(|name| arguments.get(name)).fold(Json::default(), Json::or).items();
    let columns = texts(&["combination_of_columns", "column_list", "column_names", "column_name"]);
    let quote = if arguments.get("quote_columns").is_true() { "`" } else { "" };
    let columns = columns.into_iter().map(|column| format!("{quote}{}{quote}", column.text()));
    let groups = texts(&["group_by", "group_by_columns"]).into_iter();
    columns.chain(groups.map(|column| column.text().into_owned())).collect()
}
