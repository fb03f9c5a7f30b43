//! Where the code that stays after `remove` calls a macro of ours.

use regex::{Match, regex};
use rustc_hash::FxHashSet;

use crate::dbt::jinja::tags::{self, Kind, tags};
use crate::dbt::project::Package;
use crate::model::{File, Role};

pub struct Call {
    pub name: String,
    /// `path:line`. None where the whole file is reported for another reason.
    pub place: Option<String>,
}

/// The words that may name a macro of ours.
pub fn names(text: &str) -> impl Iterator<Item = Match<'_>> {
    regex!(r"(?-u)\b(?:rely_fix_|databricks__test_)\w+").find_iter(text)
}

/// The calls in `text`, which is what `file` will hold. A name in a comment or in prose is no call.
pub fn in_file(file: &File, text: &str) -> impl Iterator<Item = Call> + use<> {
    let has_hash_comments = file.role == Role::Yaml || file.name.ends_with(".py");
    let tags: Vec<_> = if names(text).next().is_some() { tags(text).collect() } else { Vec::new() };
    let is_call = |name: &Match| {
        let line = text[..name.start()].rsplit(['\n', '\r']).next().unwrap_or_default();
        match tags.iter().find(|tag| tag.span.contains(&name.start())) {
            _ if has_hash_comments && line.trim_start().starts_with('#') => false,
            Some(tag) => tag.kind != Kind::Comment,
            None => text[name.end()..].trim_start().starts_with('('),
        }
    };
    let call = |name: Match| {
        let line = text[..name.start()].matches('\n').count() + 1;
        Call { name: name.as_str().to_owned(), place: Some(format!("{}:{line}", file.shown)) }
    };
    names(text).filter(is_call).map(call).collect::<Vec<_>>().into_iter()
}

/// A package's nodes see the root project's macros, unless the package has its own.
pub fn out_of_package(package: &Package) -> Vec<Call> {
    let mut files: Vec<_> = package.files.values().copied().chain([package.project_file]).collect();
    files.sort_by_key(|file| &file.name);
    let macro_files = files.iter().filter(|file| file.role == Role::Macros);
    let own: FxHashSet<_> =
        macro_files.flat_map(|file| tags::blocks(file.text)).map(|block| block.name).collect();
    files.iter().flat_map(|file| in_file(file, file.text)).filter(|call| !own.contains(&*call.name)).collect()
}
