//! The deletions that take our hooks out again, with the keys that held nothing else.

use std::ops::Range;

use granit_parser::StructureStyle;
use rustc_hash::FxHashSet;

use super::splice::{Splice, dash_before, ends_in_block_scalar, line_end, line_start};
use crate::dbt::project::yaml::{Kind, Yaml};

struct Remover<'a> {
    text: &'a str,
    starts: FxHashSet<usize>,
    deletions: Vec<Range<usize>>,
    removed: Vec<String>,
}

/// The deletions, and the hooks that they remove. A hook behind an anchor stays.
pub fn splices(text: &str, root: &Yaml, starts: &[usize]) -> (Vec<Splice>, Vec<String>) {
    let starts = starts.iter().copied().collect();
    let mut remover = Remover { text, starts, deletions: Vec::new(), removed: Vec::new() };
    remover.prune(root);
    (remover.deletions.into_iter().map(|range| (range, String::new())).collect(), remover.removed)
}

impl Remover<'_> {
    /// Returns whether nothing is left of `yaml`, so that its parent must drop it.
    fn prune(&mut self, yaml: &Yaml) -> bool {
        let (children, style): (Vec<(usize, &Yaml)>, _) = match &yaml.kind {
            Kind::Scalar(hook, _) if !yaml.span.is_empty() && self.starts.contains(&yaml.span.start) => {
                self.removed.push(hook.to_string());
                return true;
            }
            Kind::List(items, style) => (items.iter().map(|item| (item.span.start, item)).collect(), *style),
            Kind::Map(pairs, style) => {
                (pairs.iter().map(|(key, value)| (key.span.start, value)).collect(), *style)
            }
            _ => return false,
        };
        // `apply` adds `[...]` or `{...}` only inside other brackets, so the outermost pair stays.
        let is_users_brackets =
            |child| style == StructureStyle::Block && has_style(child, StructureStyle::Flow);
        let gone: Vec<_> =
            children.iter().map(|(_, child)| self.prune(child) && !is_users_brackets(child)).collect();
        for (index, &(start, child)) in children.iter().enumerate().filter(|(index, _)| gone[*index]) {
            if style == StructureStyle::Flow {
                // An item takes the comma before it, unless only deleted items come before it.
                self.deletions.push(match (gone[..index].contains(&false), children.get(index + 1)) {
                    (true, _) => {
                        self.text[..start].trim_end().strip_suffix(',').map_or(start, str::len)
                            ..child.span.end
                    }
                    (false, next) => start..next.map_or(child.span.end, |next| next.0),
                });
            } else {
                let start = if yaml.is_list() { dash_before(self.text, start) } else { start };
                // A block's own lines are gone already, and comments between them stay.
                let end = if has_style(child, StructureStyle::Block) {
                    self.text[start..].find(':').map_or(start, |colon| start + colon + 1)
                } else {
                    child.span.end
                };
                self.erase(
                    start..end,
                    index > 0 && !yaml.is_list() && ends_in_block_scalar(children[index - 1].1),
                );
            }
        }
        !gone.is_empty() && !gone.contains(&false)
    }

    /// Deletes the range, and its line if nothing else stands there. A block scalar above keeps its last line break.
    fn erase(&mut self, range: Range<usize>, follows_block_scalar: bool) {
        let (start, end) = (line_start(self.text, range.start), line_end(self.text, range.end));
        let is_alone =
            self.text[start..range.start].trim().is_empty() && self.text[range.end..end].trim().is_empty();
        let ending = ["\r\n", "\n", "\r"].into_iter().find(|ending| self.text[..start].ends_with(ending));
        let is_last = || !self.text[end..].contains(':') && !self.text.ends_with(['\n', '\r']);
        let ending = ending.filter(|_| !(follows_block_scalar && is_last())).map_or(0, str::len);
        self.deletions.push(if is_alone { start - ending..end } else { range });
    }
}

fn has_style(yaml: &Yaml, wanted: StructureStyle) -> bool {
    matches!(yaml.kind, Kind::List(_, style) | Kind::Map(_, style) if style == wanted)
}
