//! Whether a Python model's code may add a RELY key. It cannot be rendered, so the words in it decide.

use regex::regex;

use super::hints::{TemplateHints, may_hold_key};
use super::hook_data::{self, holds_rely_ddl};
use crate::dbt::manifest::{Node, Phase};

pub fn may_add_key(node: &Node) -> bool {
    let comment_or_docstring =
        regex!(r#"(?m:(^[ \t]*#|[ \t]# ).*)|(\A|:[ \t\r]*\n)\s*(?s:""".*?"""|'''.*?''')"#);
    if !may_hold_key(node.raw_code.0) {
        return false;
    }
    let code = comment_or_docstring.replace_all(&node.raw_code.text(), "").into_owned();
    // The hooks in `dbt.config()` are scanned on their own.
    let hooks = Phase::BOTH.into_iter().flat_map(|phase| node.hooks(phase));
    let code = hooks.fold(code, |code, hook| code.replacen(&*hook, "", 1));
    let has_rely_config = || {
        let is_named =
            |field: &str| code.contains(&format!("'{field}'")) || code.contains(&format!("\"{field}\""));
        hook_data::of(node).iter().any(|(field, value)| is_named(field) && holds_rely_ddl(value))
    };
    let hints = TemplateHints::inside_quotes(&code);
    hints.has_key_ddl() && (hints.has_rely_option || has_rely_config())
}
