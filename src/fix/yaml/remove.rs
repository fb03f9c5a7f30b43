//! The deletions that take our hooks out again, with the keys and lists that were added for them.

use std::ops::Range;

use granit_parser::StructureStyle;
use rustc_hash::FxHashSet;

use super::splice::{Splice, dash_before, ends_in_block_scalar, is_hook_key, line_end, line_start};
use crate::dbt::project::yaml::{Kind, Yaml};
use crate::generated::{Hook, Note};

#[derive(Clone, Copy)]
pub enum Hooks<'a> {
    /// Those that start at these places. A hook behind an anchor stays, since other nodes have it too.
    At(&'a FxHashSet<usize>),
    All,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    /// Gives back the bytes from before `apply`. That can change a value if the file was reformatted since.
    Original,
    Present,
}

/// What is left of a value.
#[derive(Clone, Copy)]
enum Left {
    Something,
    /// Its parent drops it. At most so many keys above it may go.
    Nothing {
        keys: usize,
    },
}

struct Remover<'a> {
    text: &'a str,
    vars: &'a Yaml,
    hooks: Hooks<'a>,
    layout: Layout,
    deletions: Vec<Range<usize>>,
    removed: Vec<String>,
}

/// The deletions, and the hooks that they remove.
pub fn splices(text: &str, root: &Yaml, hooks: Hooks, layout: Layout) -> (Vec<Splice>, Vec<String>) {
    let mut remover =
        Remover { text, vars: root.get("vars"), hooks, layout, deletions: Vec::new(), removed: Vec::new() };
    remover.prune(root, None);
    (remover.deletions.into_iter().map(|range| (range, String::new())).collect(), remover.removed)
}

impl Remover<'_> {
    /// `key` is the nearest one above `yaml`.
    fn prune(&mut self, yaml: &Yaml, key: Option<&Yaml>) -> Left {
        match &yaml.kind {
            // The user's code may ask for a variable by name, even one that is named like a hook.
            _ if std::ptr::eq(yaml, self.vars) => Left::Something,
            Kind::Scalar(text, _) if self.is_target(yaml, key) => {
                let (hook, note) = Note::split(text);
                self.removed.push(hook.trim_end().to_owned());
                Left::Nothing { keys: if let Some(Note::Keys(keys)) = note { keys } else { usize::MAX } }
            }
            Kind::List(items, style) => {
                let children: Vec<_> = items.iter().map(|item| (item.span.start, key, item)).collect();
                self.unlist(yaml, key);
                self.prune_children(yaml, &children, *style)
            }
            Kind::Map(pairs, style) => {
                let children = pairs.iter().map(|(key, value)| (key.span.start, Some(key), value));
                self.prune_children(yaml, &Vec::from_iter(children), *style)
            }
            Kind::Shared(target) if matches!(self.hooks, Hooks::All) && target.span == yaml.span => {
                let before = (self.deletions.len(), self.removed.len());
                // An alias needs a value to stand for.
                if let Left::Nothing { .. } = self.prune(target, key) {
                    self.deletions.truncate(before.0);
                    self.removed.truncate(before.1);
                }
                Left::Something
            }
            _ => Left::Something,
        }
    }

    fn is_target(&self, yaml: &Yaml, key: Option<&Yaml>) -> bool {
        let is_chosen = match self.hooks {
            Hooks::At(starts) => starts.contains(&yaml.span.start),
            Hooks::All => {
                key.is_some_and(|key| is_hook_key(key.text())) && Hook::parse(yaml.text()).is_some()
            }
        };
        is_chosen && matches!(yaml.kind, Kind::Scalar(..)) && !yaml.span.is_empty()
    }

    /// Takes the dash or the brackets from the user's one hook, if they came with ours.
    fn unlist(&mut self, list: &Yaml, key: Option<&Yaml>) {
        let (Kind::List(items, style), Some(key), Layout::Original) = (&list.kind, key, self.layout) else {
            return;
        };
        let came_with_list =
            |item: &Yaml| self.is_target(item, Some(key)) && Note::split(item.text()).1 == Some(Note::List);
        let [theirs, ours @ ..] = &items[..] else { return };
        if ours.is_empty() || !ours.iter().all(came_with_list) || self.is_target(theirs, Some(key)) {
            return;
        }
        if *style == StructureStyle::Flow {
            let last = &ours[ours.len() - 1];
            self.deletions.extend([list.span.start..list.span.start + 1, last.span.end..list.span.end]);
        } else if let Some(between) = self.text.get(key.span.end..dash_before(self.text, theirs.span.start))
            && let Some(blanks) = between.trim_start().strip_prefix(':').filter(|rest| rest.trim().is_empty())
        {
            let dash = key.span.end + between.len();
            self.deletions.push(dash - blanks.len()..dash + 1);
        }
    }

    /// Each child comes with its start and its key.
    fn prune_children(
        &mut self,
        yaml: &Yaml,
        children: &[(usize, Option<&Yaml>, &Yaml)],
        style: StructureStyle,
    ) -> Left {
        let mut keys_left = usize::MAX;
        let mut is_gone = |&(_, key, child): &(usize, Option<&Yaml>, &Yaml)| {
            let Left::Nothing { keys } = self.prune(child, key) else { return false };
            let Some(keys) = keys.checked_sub(usize::from(yaml.is_map())) else { return false };
            keys_left = keys_left.min(keys);
            // `apply` adds `[...]` or `{...}` only inside other brackets, so the outermost pair stays.
            style == StructureStyle::Flow || !has_style(child, StructureStyle::Flow)
        };
        let gone: Vec<_> = children.iter().map(&mut is_gone).collect();
        for (index, &(start, _, child)) in children.iter().enumerate().filter(|(index, _)| gone[*index]) {
            if style == StructureStyle::Flow {
                // An item takes the comma before it, unless only deleted items come before it.
                self.deletions.push(match (gone[..index].contains(&false), children.get(index + 1)) {
                    (true, _) => {
                        self.text[..start].trim_end().strip_suffix(',').map_or(start, str::len)
                            ..child.span.end
                    }
                    (false, Some(next)) => start..next.0,
                    (false, None) => {
                        let rest = &self.text[child.span.end..];
                        start..self.text.len() - rest.trim_start().strip_prefix(',').unwrap_or(rest).len()
                    }
                });
            } else {
                let start = if yaml.is_list() { dash_before(self.text, start) } else { start };
                // A block's own lines are gone already, and comments between them stay.
                let end = if has_style(child, StructureStyle::Block) {
                    self.key_end(children[index].1.filter(|_| yaml.is_map()), start)
                } else {
                    self.text[..child.span.end].trim_end().len()
                };
                self.erase(
                    start..end,
                    index > 0 && !yaml.is_list() && ends_in_block_scalar(children[index - 1].2),
                );
            }
        }
        if gone.is_empty() || gone.contains(&false) {
            Left::Something
        } else {
            Left::Nothing { keys: keys_left }
        }
    }

    /// The end of the colon after a key. A quoted key may hold a colon of its own.
    fn key_end(&self, key: Option<&Yaml>, start: usize) -> usize {
        let from = key.map_or(start, |key| key.span.end);
        self.text[from..].find(':').map_or(start, |colon| from + colon + 1)
    }

    /// Deletes the range, and its line if nothing else stands there. A block scalar above keeps its last line break.
    fn erase(&mut self, range: Range<usize>, follows_block_scalar: bool) {
        let (start, end) = (line_start(self.text, range.start), line_end(self.text, range.end));
        let is_alone =
            self.text[start..range.start].trim().is_empty() && self.text[range.end..end].trim().is_empty();
        let ending = ["\r\n", "\n", "\r"].into_iter().find(|ending| self.text[..start].ends_with(ending));
        let is_last = || !self.text[end..].contains(':') && !self.text.ends_with(['\n', '\r']);
        let keeps_break = self.layout == Layout::Present && follows_block_scalar && is_last();
        let ending = ending.filter(|_| !keeps_break).map_or(0, str::len);
        self.deletions.push(if is_alone { start - ending..end } else { range });
    }
}

fn has_style(yaml: &Yaml, wanted: StructureStyle) -> bool {
    matches!(yaml.kind, Kind::List(_, style) | Kind::Map(_, style) if style == wanted)
}
