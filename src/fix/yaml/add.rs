//! The insertions that add hooks, in the file's own style.

use std::collections::{BTreeMap, BTreeSet};

use granit_parser::StructureStyle;

use super::splice::{Addition, Splice, dash_before, ends_in_block_scalar, line_end, line_start};
use crate::dbt::jinja::literal;
use crate::dbt::manifest::Phase;
use crate::dbt::project::yaml::{Kind, Yaml};
use crate::generated::{Hook, Note};
use crate::text::newline;

/// The additions below one map, as a tree.
#[derive(Default)]
struct Wanted<'a> {
    children: BTreeMap<&'a str, Wanted<'a>>,
    hooks: Hooks<'a>,
    /// The indexes of all additions in this subtree.
    indexes: Vec<usize>,
}

impl Wanted<'_> {
    fn children(&self) -> Vec<(&str, &Self)> {
        self.children.iter().map(|(name, child)| (*name, child)).collect()
    }
}

struct Editor {
    text: &'static str,
    is_project_file: bool,
    newline: &'static str,
    map_indent: usize,
    list_indent: usize,
    splices: Vec<Splice>,
    refused: Vec<usize>,
}

pub fn splices(
    text: &'static str,
    root: &Yaml,
    is_project_file: bool,
    additions: &[Addition],
) -> (Vec<Splice>, Vec<usize>) {
    let mut wanted = Wanted::default();
    for (index, Addition { path, hook }) in additions.iter().enumerate() {
        wanted.indexes.push(index);
        let leaf = path.iter().fold(&mut wanted, |level, step| {
            let child = level.children.entry(step).or_default();
            child.indexes.push(index);
            child
        });
        leaf.hooks.entry(hook.phase).or_default().push(hook);
    }
    let mut editor = Editor {
        text,
        is_project_file,
        newline: newline(text),
        map_indent: 2,
        list_indent: 2,
        splices: Vec::new(),
        refused: Vec::new(),
    };
    editor.map_indent = editor.first_indent(root, false).filter(|indent| *indent > 0).unwrap_or(2);
    editor.list_indent = editor.first_indent(root, true).unwrap_or(editor.map_indent);
    editor.merge(root, &wanted);
    editor.refused.sort_unstable();
    editor.refused.dedup();
    (editor.splices, editor.refused)
}

impl Editor {
    fn column(&self, at: usize) -> usize {
        self.text[line_start(self.text, at)..at].chars().count()
    }

    /// How far the file's first nested block list or block map is indented from its key.
    fn first_indent(&self, yaml: &Yaml, of_list: bool) -> Option<usize> {
        match &yaml.kind {
            Kind::List(items, _) => items.iter().find_map(|item| self.first_indent(item, of_list)),
            Kind::Map(pairs, _) => pairs.iter().find_map(|(key, value)| {
                let start = match &value.kind {
                    Kind::List(items, StructureStyle::Block) if of_list => {
                        Some(dash_before(self.text, items.first()?.span.start))
                    }
                    Kind::Map(pairs, StructureStyle::Block) if !of_list => Some(pairs.first()?.0.span.start),
                    _ => None,
                };
                start
                    .and_then(|start| self.column(start).checked_sub(self.column(key.span.start)))
                    .or_else(|| self.first_indent(value, of_list))
            }),
            _ => None,
        }
    }

    fn insert(&mut self, at: usize, text: String) {
        self.splices.push((at..at, text));
    }

    fn line(&self, indent: usize, text: &str) -> String {
        format!("{}{}{text}", self.newline, " ".repeat(indent))
    }

    /// The end of the last line that `yaml` takes up.
    fn end_of(&self, yaml: &Yaml) -> usize {
        line_end(self.text, self.text[..yaml.span.end].trim_end().len())
    }

    fn after_colon(&self, key: &Yaml) -> Option<usize> {
        let rest = self.text[key.span.end..].trim_start_matches([' ', '\t']).strip_prefix(':')?;
        Some(self.text.len() - rest.len())
    }

    fn hook_key(&self, phase: Phase) -> String {
        if self.is_project_file { format!("+{}", phase.hyphenated()) } else { phase.underscored().to_owned() }
    }

    fn merge(&mut self, yaml: &Yaml, wanted: &Wanted) {
        match &yaml.kind {
            Kind::List(items, _) if wanted.hooks.is_empty() && !self.is_project_file => {
                let by_name: BTreeMap<_, _> =
                    items.iter().map(|item| (item.get("name").text(), item)).collect();
                for (name, child) in &wanted.children {
                    match by_name.get(name) {
                        Some(item) => self.merge(item, child),
                        None => self.refused.extend(&child.indexes),
                    }
                }
            }
            Kind::Map(pairs, style) => self.merge_map(yaml, pairs, *style, wanted),
            _ => self.refused.extend(&wanted.indexes),
        }
    }

    fn merge_map(&mut self, map: &Yaml, pairs: &[(Yaml, Yaml)], style: StructureStyle, wanted: &Wanted) {
        let own: BTreeMap<_, _> = pairs.iter().map(|pair| (pair.0.text(), pair)).collect();
        let is_merged_in = |name: &str| own.contains_key("<<") && map.find(name).is_some();
        let (mut new_children, mut new_hooks) = (Vec::new(), BTreeMap::new());
        for (&name, child) in &wanted.children {
            match own.get(name) {
                Some((key, value)) if value.is_null() => match self.empty_value_end(key, value, style) {
                    Some(end) => {
                        let indent = self.column(key.span.start) + self.map_indent;
                        self.insert(end, self.block_fields(&child.children(), &child.hooks, indent, Some(0)))
                    }
                    None => self.refused.extend(&child.indexes),
                },
                Some((_, value)) => self.merge(value, child),
                None if is_merged_in(name) => self.refused.extend(&child.indexes),
                None => new_children.push((name, child)),
            }
        }
        // The hooks of one map go in together or not at all.
        let before = self.splices.len();
        let is_done = wanted.hooks.iter().all(|(&phase, hooks)| {
            let spelled = |word: &str| {
                let names = map.fields().into_iter().map(|field| field.0);
                names.rev().find(|name| name.trim_start_matches(['+', ' ']) == word)
            };
            match (spelled(phase.underscored()), spelled(phase.hyphenated())) {
                (None, None) => new_hooks.insert(phase, hooks.clone()).is_none(),
                // dbt renders this spelling when it reads the file, where macros are undefined.
                (None, Some(_)) if !self.is_project_file => false,
                (first, second) => first
                    .or(second)
                    .and_then(|name| own.get(name))
                    .and_then(|(key, value)| self.append(key, value, style, hooks))
                    .is_some(),
            }
        });
        if !is_done {
            self.splices.truncate(before);
            new_hooks.clear();
            let below: BTreeSet<_> = wanted.children.values().flat_map(|child| &child.indexes).collect();
            self.refused.extend(wanted.indexes.iter().filter(|index| !below.contains(index)));
        }
        if !new_children.is_empty() || !new_hooks.is_empty() {
            self.add_fields(map, pairs, style, &new_children, &new_hooks);
        }
    }

    /// Where the block under a bare `key:` goes.
    fn empty_value_end(&self, key: &Yaml, value: &Yaml, style: StructureStyle) -> Option<usize> {
        let colon = self.after_colon(key)?;
        let end = line_end(self.text, colon);
        let is_bare = self.text[colon..end].split('#').next()?.trim().is_empty() && value.span.is_empty();
        (is_bare && style == StructureStyle::Block).then_some(end)
    }

    fn add_fields(
        &mut self,
        map: &Yaml,
        pairs: &[(Yaml, Yaml)],
        style: StructureStyle,
        children: &[(&str, &Wanted)],
        hooks: &Hooks,
    ) {
        let (Some((first, _)), Some((last_key, last)), StructureStyle::Block) =
            (pairs.first(), pairs.last(), style)
        else {
            let fields = self.flow_fields(children, hooks, pairs.is_empty().then_some(0));
            return match pairs.last().filter(|(_, value)| !value.span.is_empty()) {
                Some((_, last)) => self.insert(last.span.end, format!(", {fields}")),
                None if let Some((first, _)) = pairs.first() => self.insert(first.span.start, fields + ", "),
                None => self.insert(map.span.start + 1, fields),
            };
        };
        let fields = self.block_fields(children, hooks, self.column(first.span.start), None);
        // Text after a block scalar can change it: by a final line break, or the blank lines that `|+` keeps.
        let before_last = pairs.len().checked_sub(2).filter(|_| ends_in_block_scalar(last));
        let at = match before_last.map(|_| line_start(self.text, last_key.span.start)) {
            Some(start) => start - if self.text[..start].ends_with("\r\n") { 2 } else { 1 },
            None => self.end_of(map),
        };
        self.insert(at, fields);
    }

    /// Adds hooks after those in `value`, which becomes a list if it is not one.
    fn append(&mut self, key: &Yaml, value: &Yaml, style: StructureStyle, hooks: &[&Hook]) -> Option<()> {
        let note = match value.items() {
            [] => Some(Note::Keys(0)),
            _ => (!value.is_list()).then_some(Note::List),
        };
        let hooks = scalars(hooks, note);
        let (joined, indent) = (hooks.join(", "), self.column(key.span.start));
        let items = |editor: &Self, indent| {
            hooks.iter().map(|hook| editor.line(indent, &format!("- {hook}"))).collect::<String>()
        };
        match &value.kind {
            Kind::Shared(_) => return None,
            _ if value.is_null() => {
                self.insert(self.empty_value_end(key, value, style)?, items(self, indent + self.list_indent))
            }
            Kind::List(present, StructureStyle::Flow) => match present.last() {
                Some(last) => self.insert(last.span.end, format!(", {joined}")),
                None => self.insert(value.span.start + 1, joined),
            },
            Kind::List(present, _) => {
                let dash = dash_before(self.text, present.first()?.span.start);
                self.insert(self.end_of(value), items(self, self.column(dash)));
            }
            _ if style == StructureStyle::Flow => {
                self.insert(value.span.start, "[".to_owned());
                self.insert(value.span.end, format!(", {joined}]"));
            }
            // A dash in the key's column leaves all further lines of the old value indented enough.
            _ => {
                let colon = self.after_colon(key)?;
                let is_one_line =
                    !self.text[colon..value.span.end].contains(['\n', '\r']) && !ends_in_block_scalar(value);
                let indent = if is_one_line { indent + self.list_indent } else { indent };
                self.insert(colon, self.line(indent, "-"));
                self.insert(self.end_of(value), items(self, indent));
            }
        }
        Some(())
    }

    /// `added` counts the keys that we have added below an empty one of the user's, if there is one.
    fn block_fields(
        &self,
        children: &[(&str, &Wanted)],
        hooks: &Hooks,
        indent: usize,
        added: Option<usize>,
    ) -> String {
        let added = added.map(|keys| keys + 1);
        let hooks = hooks.iter().map(|(phase, hooks)| {
            let item = |hook| self.line(indent + self.list_indent, &format!("- {hook}"));
            let items: String = scalars(hooks, added.map(Note::Keys)).into_iter().map(item).collect();
            self.line(indent, &format!("{}:", self.hook_key(*phase))) + &items
        });
        let inner = |child: &Wanted| {
            self.block_fields(&child.children(), &child.hooks, indent + self.map_indent, added)
        };
        let children = children
            .iter()
            .map(|(name, child)| self.line(indent, &format!("{}:", key(name))) + &inner(child));
        hooks.chain(children).collect()
    }

    fn flow_fields(&self, children: &[(&str, &Wanted)], hooks: &Hooks, added: Option<usize>) -> String {
        let added = added.map(|keys| keys + 1);
        let hooks = hooks.iter().map(|(phase, hooks)| {
            format!("{}: [{}]", self.hook_key(*phase), scalars(hooks, added.map(Note::Keys)).join(", "))
        });
        let inner = |child: &Wanted| self.flow_fields(&child.children(), &child.hooks, added);
        let children = children.iter().map(|(name, child)| format!("{}: {{{}}}", key(name), inner(child)));
        hooks.chain(children).collect::<Vec<_>>().join(", ")
    }
}

type Hooks<'a> = BTreeMap<Phase, Vec<&'a Hook>>;

/// Each hook as a quoted scalar.
fn scalars(hooks: &[&Hook], note: Option<Note>) -> Vec<String> {
    let note = note.map(|note| note.to_string()).unwrap_or_default();
    hooks.iter().map(|hook| literal::nested(&format!("{hook}{note}"))).collect()
}

/// Quoted unless it can only be read as this text.
fn key(name: &str) -> String {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    let is_keyword = ["true", "false", "yes", "no", "on", "off", "null"].contains(&&*name.to_lowercase());
    if is_word && !is_keyword { name.to_owned() } else { serde_json::Value::from(name).to_string() }
}
