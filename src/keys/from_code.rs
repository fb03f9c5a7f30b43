//! Keys that a node adds without a hook: by its own statements, its `sql_header` or its materialization.

use std::borrow::Cow;

use super::found::Keys;
use super::from_macros::RelyMacros;
use super::hints::TemplateHints;
use super::python;
use super::scanner::Scanner;
use crate::dbt::jinja::config_call::{Setting, setting, without_configs};
use crate::dbt::jinja::is_template;
use crate::dbt::manifest::Node;
use crate::model::{Location, Origin};
use crate::text::has_rely_letters;

const HEADER: &str = "sql_header";

impl Scanner<'_> {
    pub fn find_in_code(&self, node: &'static Node, macros: &RelyMacros, found: &mut Keys) {
        if !matches!(node.resource_type.0, "model" | "snapshot") {
            return;
        }
        let in_file = || sending_line(self.workspace.code_location(node), macros);
        if let Some(materialization) = macros.packaged_materialization(node) {
            let (code, location) = (materialization.macro_sql.text(), self.workspace.location(node));
            let cause = format!("`{}` cannot be worked out", materialization.id);
            found.unresolved.push(self.unresolved(&code, node, Origin::Code, location, &cause));
        }
        if node.language == "python" {
            if python::may_add_key(node) {
                let code = node.raw_code.text();
                found.unresolved.push(self.unresolved(&code, node, Origin::Code, in_file(), "it is Python"));
            }
            return;
        }
        let code = self.sending_code(node, macros);
        let header = self.header(node).filter(|_| !code.as_ref().is_some_and(|code| code.contains(HEADER)));
        for (template, location) in header.into_iter().chain(code.map(|code| (code, None))) {
            self.scan(&template, node, Origin::Code, location.unwrap_or_else(in_file), found);
        }
    }

    /// The node's code, if a statement of its own may add a key. Its hooks are scanned on their own.
    fn sending_code(&self, node: &Node, macros: &RelyMacros) -> Option<Cow<'static, str>> {
        let may_add_key = |code: &str| {
            let reads_node = || ["meta", "config."].iter().any(|name| code.contains(name));
            macros.may_give_key(code) || (reads_node() && has_rely_letters(node.json.0))
        };
        let code = may_add_key(node.raw_code.0).then(|| node.raw_code.text())?;
        let has_computed_header = code.contains(HEADER) && setting(&code, HEADER) == Setting::Computed;
        let own = if has_computed_header { code.to_string() } else { without_configs(&code) };
        let hints = may_add_key(&own).then(|| self.hint_cache.of(&own, node))?;
        (hints.sends_statements && hints.has_key_ddl()).then_some(code)
    }

    /// The header, if it may add a key. The manifest holds it for one target only, so the YAML comes first.
    fn header(&self, node: &Node) -> Option<(Cow<'static, str>, Option<Location>)> {
        if !node.has_text_config(HEADER) && !node.unrendered_config.0.contains(HEADER) {
            return None;
        }
        let layers = self.workspace.layers(node);
        let written = layers.get(HEADER);
        let location = written.map(|(value, layer)| layer.file.at(value.resolved().span.clone()).at_rely());
        let template = written.map(|(value, _)| value.text()).filter(|text| is_template(text));
        let mut headers = template.map(Cow::Borrowed).into_iter().chain([node.config(HEADER).text()]);
        Some((headers.find(|header| self.hint_cache.may_add_key(header, node))?, location))
    }
}

/// The first line that has the option, else the first that may lead to a key.
fn sending_line(code: Location, macros: &RelyMacros) -> Location {
    let lines = || {
        code.file.text[code.span.clone()].split_inclusive('\n').scan(code.span.start, |end, line| {
            *end += line.len();
            Some((line, *end - line.len()..*end))
        })
    };
    let found = (lines().find(|(line, _)| TemplateHints::inside_quotes(line).has_rely_option))
        .or_else(|| lines().find(|(line, _)| macros.may_give_key(line)));
    found.map_or(code.clone(), |(_, span)| code.file.at(span).at_rely())
}
