//! A project can replace `ref` or `source`, for example to read a sample of each table in CI.

use super::jinja::Namespace;
use super::jinja::tags::{Tag, replace, tags};
use super::manifest::{Macro, Node};

/// The function that names `table`.
pub fn function(table: &Node) -> &'static str {
    if table.is_source() { "source" } else { "ref" }
}

/// May a node of `package` get fewer than all of the table's rows from `ref` or `source`?
pub fn may_sample(namespace: &Namespace, table: &Node, package: &str) -> bool {
    let function = function(table);
    namespace.bare(function, package).is_some_and(|found| {
        let called = namespace.reachable(&found.macro_sql.text(), package);
        !namespace.manifest.is_internal(&found.package_name)
            && called.into_iter().chain([found]).any(may_write_sql)
    })
}

/// A macro that only renames a table has no text of its own, and no string with a space or a parenthesis.
fn may_write_sql(found: &Macro) -> bool {
    let code = found.macro_sql.text();
    let is_message =
        |tag: &Tag| ["log", "print", "warn", "raise_compiler_error"].iter().any(|name| tag.calls(name));
    let mut strings = tags(&code).filter(|tag| !is_message(tag)).flat_map(|tag| tag.strings());
    let own_text = replace(&code, |_| String::new());
    own_text.lines().any(|line| !line.trim().is_empty() && !line.trim().starts_with("--"))
        || strings.any(|text| text.contains(|c: char| c.is_whitespace() || c == '('))
}
