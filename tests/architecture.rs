//! The layers of `src/`, and the registration of rules.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use dbt_rely_fix::model::Rule;
use dbt_rely_fix::rules::RULES;
use regex::regex;

/// A module may import only from those before it.
const LAYERS: &str = "text memo caught interrupt verbose progress model databricks dbt outside generated keys coverage \
                      load analysis rules baseline fix scan warehouse report cli";

/// The code of each file without its comments and unit tests, by module path such as `dbt::jinja`.
struct Source(BTreeMap<String, String>);

impl Source {
    fn read() -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let mut modules = BTreeMap::new();
        for file in glob::glob(&format!("{}/**/*.rs", glob::Pattern::escape(root.to_str().unwrap()))).unwrap()
        {
            let file = file.unwrap();
            let path = file.strip_prefix(&root).unwrap().with_extension("");
            let parts: Vec<_> =
                path.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod").collect();
            let text = fs::read_to_string(&file).unwrap();
            let lines = text.lines().take_while(|line| !line.ends_with("mod tests {"));
            let code: Vec<_> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
            modules.insert(parts.join("::"), code.join("\n"));
        }
        modules.retain(|name, _| !matches!(name.as_str(), "lib" | "main"));
        Self(modules)
    }

    /// The modules whose items `module` uses. A `pub use` is no use: it only leads to the item's own file.
    fn imports(&self, module: &str) -> BTreeSet<String> {
        let code = regex!(r"(?m-u)^pub use [\w\s:{},*]*;").replace_all(&self.0[module], "");
        let targets = paths(&code).into_iter().filter_map(|path| self.resolve(module, &path));
        targets.filter(|target| target != module).collect()
    }

    /// The module that defines what `path` names in `from`. None for another crate's item or a local name.
    fn resolve(&self, from: &str, path: &str) -> Option<String> {
        let mut module = from.to_owned();
        for (at, name) in path.split("::").enumerate() {
            let child = format!("{module}::{name}").trim_start_matches(':').to_owned();
            match name {
                "crate" => module.clear(),
                "super" => module.truncate(module.rfind("::").unwrap_or(0)),
                "self" => {}
                _ if self.0.contains_key(&child) => module = child,
                _ if at == 0 => return None,
                _ => {
                    let exports = self.0.get(&module)?.split("pub use ").skip(1);
                    let mut exported = exports.flat_map(|rest| paths(rest.split(';').next().unwrap()));
                    let origin = exported.find(|path| path.rsplit("::").next() == Some(name));
                    return origin.map_or(Some(module.clone()), |origin| self.resolve(&module, &origin));
                }
            }
        }
        Some(module)
    }

    fn graph(&self) -> BTreeMap<&str, BTreeSet<String>> {
        self.0.keys().map(|module| (module.as_str(), self.imports(module))).collect()
    }

    /// Imports from a later layer, and modules that are in no layer.
    fn against_layers(&self) -> Vec<String> {
        let layer =
            |module: &str| LAYERS.split(' ').position(|layer| module.split("::").next() == Some(layer));
        let mut wrong = Vec::new();
        for (module, imports) in self.graph() {
            let Some(own) = layer(module) else {
                wrong.push(format!("{module} is not in LAYERS"));
                continue;
            };
            let later = imports.iter().filter(|import| layer(import) > Some(own));
            wrong.extend(later.map(|import| format!("{module} imports {import}")));
        }
        wrong
    }

    /// The imports that lie on a circle, or between two.
    fn circles(&self) -> Vec<String> {
        let graph = self.graph();
        let pairs =
            graph.iter().flat_map(|(from, imports)| imports.iter().map(move |to| (*from, to.as_str())));
        let mut edges: Vec<_> = pairs.collect();
        loop {
            let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = edges.iter().copied().unzip();
            let before = edges.len();
            edges.retain(|(from, to)| imported.contains(from) && importers.contains(to));
            if edges.len() == before {
                return edges.iter().map(|(from, to)| format!("{from} imports {to}")).collect();
            }
        }
    }
}

/// Every path in the code, with `a::{b, c}` spelled out.
fn paths(code: &str) -> Vec<String> {
    let (mut open, mut found) = (Vec::new(), Vec::new());
    for token in regex!(r"(?-u)(?:\w+::)+\{|\w+(?:::\w+)*|\}").find_iter(code).map(|token| token.as_str()) {
        match token.strip_suffix('{') {
            Some(prefix) => open.push(prefix),
            None if token == "}" => _ = open.pop(),
            None if token.contains("::") || !open.is_empty() => found.push(open.concat() + token),
            None => {}
        }
    }
    found
}

#[test]
fn imports_follow_the_layers() {
    assert_eq!(Source::read().against_layers(), [""; 0]);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(Source::read().circles(), [""; 0]);
}

#[test]
fn a_wrong_import_is_noticed() {
    let modules = [
        ("keys", "mod a; mod b;\npub use a::A;"),
        ("keys::a", "use crate::{text, rules::{self, Check}};"),
        ("keys::b", "use super::A;"),
        ("rules", "fn f() { crate::keys::b::g() }"),
        ("stray", ""),
        ("text", ""),
    ];
    let source = Source(modules.map(|(name, code)| (name.to_owned(), code.to_owned())).into());
    assert_eq!(source.against_layers(), ["keys::a imports rules", "stray is not in LAYERS"]);
    assert_eq!(
        source.circles(),
        ["keys::a imports rules", "keys::b imports keys::a", "rules imports keys::b"]
    );
}

#[test]
fn each_rule_has_a_file_a_registration_and_a_section() {
    let source = Source::read();
    let files = source.0.keys().filter_map(|module| module.strip_prefix("rules::"));
    let files: BTreeSet<_> = files.map(|file| file.replace('_', "-")).collect();
    let registered: BTreeSet<_> = RULES.iter().map(|(rule, _)| rule.to_string()).collect();
    let documented: BTreeSet<_> = Rule::of_check().iter().map(Rule::to_string).collect();
    assert_eq!(files, registered, "the files in src/rules/, and RULES in src/rules/mod.rs");
    assert_eq!(registered, documented, "RULES in src/rules/mod.rs, and the sections of docs/rules.md");
}

#[test]
fn every_rule_that_the_source_names_has_a_section() {
    let (source, named) = (Source::read(), regex!(r#"= (?:Rule|Self)\("(.*)"\)"#));
    for found in source.0.values().flat_map(|code| named.captures_iter(code)) {
        assert!(
            Rule::all().iter().any(|rule| rule.name() == &found[1]),
            "{} is not in docs/rules.md",
            &found[1]
        );
    }
}
