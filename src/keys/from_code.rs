//! Keys that a node adds without a hook: by its own statements, its `sql_header` or its materialization.

use std::borrow::Cow;

use super::found::Keys;
use super::from_macros::RelyMacros;
use super::reach::Reach;
use super::scanner::Scanner;
use super::values::{self, Written, strings};
use super::words;
use crate::dbt::jinja::config_call::{Setting, setting, without_configs};
use crate::dbt::jinja::is_template;
use crate::dbt::manifest::{Node, Phase};
use crate::model::{Location, Origin};

const HEADER: &str = "sql_header";

impl Scanner<'_> {
    pub fn find_in_code(&self, node: &'static Node, macros: &RelyMacros, found: &mut Keys) {
        if matches!(node.resource_type.0, "seed" | "source" | "operation") {
            return;
        }
        if let Some(materialization) = macros.packaged_materialization(node) {
            let (code, location) = (materialization.macro_sql.text(), self.workspace.location(node));
            let cause = format!("`{}` cannot be worked out", materialization.id);
            let sources = &self.cache.of(&code, node).sources;
            let sources = sources.iter().map(String::as_str).chain([materialization.id.0]);
            found.account_for(sources, self.unresolved(&code, node, Origin::Code, location, &cause));
        }
        let header = self.header(node);
        let code = macros.leads.are_in_code_of(node).then(|| node.raw_code.text());
        let reads_values = || node.raw_code.0.contains("meta") && self.workspace.entry(node).is_some();
        let code = code.or_else(|| reads_values().then(|| node.raw_code.text()));
        let in_file = || sending_line(self.workspace.code_location(node), node, macros);
        let mut has_header = false;
        match code {
            Some(code) if node.language == "python" => self.find_in_python(&code, node, &in_file, found),
            // dbt sends the statements of an analysis while it compiles, but never its text.
            Some(code) if node.resource_type == "analysis" => {
                let template = format!("{{% set _ %}}{code}{{% endset %}}");
                if ["run_query", "statement", "execute"].iter().any(|sender| code.contains(sender)) {
                    self.scan(&template, &template, node, Origin::Code, &in_file, found);
                }
            }
            Some(code) => {
                // Its hooks are scanned on their own.
                let is_computed = code.contains(HEADER) && setting(&code, HEADER) == Setting::Computed;
                let own = if is_computed { code.to_string() } else { without_configs(&code) };
                has_header = own.contains(HEADER);
                self.scan(&code, &own, node, Origin::Code, &in_file, found);
            }
            None => {}
        }
        if let Some((header, location)) = header.filter(|_| !has_header) {
            let location = || location.clone().unwrap_or_else(in_file);
            self.scan(&header, &header, node, Origin::Code, &location, found);
        }
    }

    /// Python cannot be rendered, so each RELY that it may send is unresolved.
    fn find_in_python(
        &self,
        code: &str,
        node: &'static Node,
        location: &dyn Fn() -> Location,
        found: &mut Keys,
    ) {
        // The hooks in `dbt.config()` are scanned on their own.
        let hooks = Phase::BOTH.into_iter().flat_map(|phase| node.hooks(phase));
        let mut reach =
            Reach::of_python(&hooks.fold(code.to_owned(), |code, hook| code.replacen(&*hook, "", 1)));
        let written = Written::all(self.workspace, node);
        let written = written
            .iter()
            .flat_map(|found| strings(&found.value).into_iter().map(|text| (found.field, text.into())));
        for (field, text) in values::saying_rely(node).into_iter().chain(written) {
            if reach.fields.contains(field) {
                reach.add_value(field, &self.cache.in_package(&text, node.package_name.0));
            }
        }
        let mut of_code = Keys::default();
        if reach.words(false).next().is_some() {
            of_code = self.unresolved(code, node, Origin::Code, location(), "it is Python");
        }
        found.account_for(reach.sources.iter().map(String::as_str).chain([node.id.0]), of_code);
    }

    /// The manifest holds the header for one target only, so the YAML comes first.
    fn header(&self, node: &Node) -> Option<(Cow<'static, str>, Option<Location>)> {
        let is_written = node.unrendered_config.0.contains(HEADER) || self.workspace.entry(node).is_some();
        if !node.has_text_config(HEADER) && !is_written {
            return None;
        }
        let layers = self.workspace.layers(node);
        let written = layers.get(HEADER);
        let location = written.map(|(value, layer)| layer.file.at(value.resolved().span.clone()).at_rely());
        let template = written.map(|(value, _)| value.text()).filter(|text| is_template(text));
        let mut headers = template.map(Cow::Borrowed).into_iter().chain([node.config(HEADER).text()]);
        Some((headers.find(|header| self.cache.may_add_key(header, node))?, location))
    }
}

/// The first RELY that may be sent, else the first line that may lead to a key.
fn sending_line(code: Location, node: &Node, macros: &RelyMacros) -> Location {
    let text = &code.file.text[code.span.clone()];
    let word =
        words::in_code(text, node.language == "python").into_iter().find(|word| word.harmless.is_none());
    let line =
        || text.lines().find(|line| macros.leads.are_in(line)).and_then(|line| text.substr_range(line));
    let span = word.map(|word| word.span).or_else(|| line().map(Into::into));
    span.map_or(code.clone(), |span| code.file.at(code.span.start + span.start..code.span.start + span.end))
}
