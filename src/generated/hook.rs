//! Our two hooks: `{{ rely_fix_guard([['id']]) }}` before the write, and the table check after it.

use super::names::PREFIX;
use super::note::Note;
use crate::dbt::jinja::literal::{self, Call};
use crate::dbt::manifest::{Node, Phase};
use crate::text::same_names;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hook {
    pub phase: Phase,
    pub keys: Vec<Vec<String>>,
    /// Set where the hook also reaches other nodes, on which it does nothing.
    pub node: Option<String>,
}

impl Hook {
    pub fn macro_name(phase: Phase) -> &'static str {
        match phase {
            Phase::Pre => "rely_fix_guard",
            Phase::Post => "rely_fix_check_table",
        }
    }

    /// None unless the text is one call of a hook of ours and nothing else but its [`Note`].
    pub fn parse(text: &str) -> Option<Self> {
        let expression = Note::split(text).0.trim().strip_prefix("{{")?.strip_suffix("}}")?.trim();
        let call = expression.starts_with(PREFIX).then(|| Call::parse(expression))??;
        let phase = Phase::BOTH.into_iter().find(|phase| Self::macro_name(*phase) == call.name)?;
        let mut positional = call.positional.into_iter();
        let keys = serde_json::from_value(positional.next()?).ok()?;
        let node = positional.next().or_else(|| call.named.get("node").cloned());
        Some(Self { phase, keys, node: node.map(serde_json::from_value).transpose().ok()? })
    }

    /// Did the node have our hook of this phase when dbt parsed it?
    pub fn is_on(node: &Node, phase: Phase) -> bool {
        node.hooks(phase).iter().any(|sql| sql.contains(Self::macro_name(phase)))
    }

    pub fn applies_to(&self, node: &Node) -> bool {
        self.node.as_ref().is_none_or(|id| node.id == id.as_str())
    }

    pub fn checks(&self, columns: &[String]) -> bool {
        self.keys.iter().any(|key| same_names(key, columns))
    }

    pub fn has_keys_of(&self, other: &Self) -> bool {
        self.phase == other.phase
            && self.keys.len() == other.keys.len()
            && other.keys.iter().all(|key| self.checks(key))
    }
}

impl std::fmt::Display for Hook {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let keys: Vec<_> = self.keys.iter().map(|key| literal::list(key)).collect();
        let node = self.node.as_ref().map(|id| format!(", node={}", literal::string(id))).unwrap_or_default();
        write!(f, "{{{{ {}([{}]{node}) }}}}", Self::macro_name(self.phase), keys.join(", "))
    }
}
