//! Keys that a node adds without a hook: by its own statements, its `sql_header` or its materialization.

use super::from_hooks::Scanner;
use super::from_macros::RelyMacros;
use super::wording::{Wording, may_hold_key};
use super::{Keys, Origin};
use crate::jinja::tags::{self, Kind, Token};
use crate::manifest::Node;
use crate::project::Location;

pub fn find(scanner: &Scanner, macros: &RelyMacros, node: &'static Node, found: &mut Keys) {
    if !matches!(node.resource_type.0, "model" | "snapshot") {
        return;
    }
    let workspace = scanner.workspace;
    let in_file = || sending_line(workspace.code_location(node, &node.name), macros);
    if let Some(materialization) = macros.packaged_materialization(node) {
        let cause = format!("`{}` cannot be worked out", materialization.id);
        let subject = materialization.macro_sql.text();
        found.unresolved.push(scanner.doubt(&subject, node, Origin::Code, workspace.location(node), &cause));
    }
    if let Some(header) = node.sql_header().filter(|header| scanner.wordings.may_add_key(header, node)) {
        let layers = workspace.layers(node);
        let in_yaml =
            layers.get("sql_header").map(|(value, layer)| layer.file.at(value.resolved().span.clone()));
        scanner.scan(&header, node, Origin::Code, in_yaml.map_or_else(in_file, |at| at.narrowed()), found);
    }
    if !may_hold_key(node.raw_code.0) && !macros.may_be_called_by(node.raw_code.0) {
        return;
    }
    let code = node.raw_code.text();
    if node.language == "python" {
        let wording = Wording::of_lines(&code);
        if wording.has_key_ddl() && wording.has_rely_option {
            found.unresolved.push(scanner.doubt(&code, node, Origin::Code, in_file(), "it is Python"));
        }
        return;
    }
    let code = without_configs(&code);
    if may_hold_key(&code) || macros.may_be_called_by(&code) {
        let wording = scanner.wordings.of(&code, node);
        if wording.sends_statements && wording.has_key_ddl() {
            scanner.scan(&code, node, Origin::Code, in_file(), found);
        }
    }
}

/// The hooks in `config()` are scanned on their own.
fn without_configs(code: &str) -> String {
    tags::replace(code, |tag| {
        let is_config = tag.kind == Kind::Expression
            && tag.tokens().take(2).eq([Token::Name("config"), Token::Symbol('(')]);
        if is_config { "" } else { &code[tag.span.clone()] }.to_owned()
    })
}

/// The first line that has the option, else one that calls a macro which may.
fn sending_line(code: Location, macros: &RelyMacros) -> Location {
    let lines = || {
        code.file.text[code.span.clone()].split_inclusive('\n').scan(code.span.start, |end, line| {
            *end += line.len();
            Some((line, *end - line.len()..*end))
        })
    };
    let found = (lines().find(|(line, _)| Wording::of_lines(line).has_rely_option))
        .or_else(|| lines().find(|(line, _)| macros.may_be_called_by(line)));
    found.map_or(code.clone(), |(_, span)| code.file.at(span).narrowed())
}
