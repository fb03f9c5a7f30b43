//! Keys that hooks and `on-run-start` or `on-run-end` add, under any target or variable.

use std::borrow::Cow;

use super::found::Keys;
use super::reach::Reach;
use super::scanner::Scanner;
use super::settings::META_KEY;
use super::variants::Variants;
use super::words;
use crate::databricks::ddl;
use crate::dbt::jinja::config_call::without_configs;
use crate::dbt::jinja::is_template;
use crate::dbt::jinja::literal;
use crate::dbt::jinja::tags::{Token, tags};
use crate::dbt::manifest::{Node, Phase};
use crate::dbt::project::compare::same_text;
use crate::generated::{Hook, PREFIX};
use crate::model::{Location, Origin};

impl Scanner<'_> {
    pub fn find_in_hooks(&self, node: &'static Node, found: &mut Keys) {
        let mut hooks = match node.resource_type.0 {
            "operation" => vec![node.raw_code.text()],
            _ if node.is_relation() => Phase::BOTH.iter().flat_map(|phase| node.hooks(*phase)).collect(),
            _ => return,
        };
        // Where dbt renders a hook while it parses, the manifest holds it for one target only.
        for hook in self.written_in_yaml(node).into_iter().chain(self.chosen_in_code(node, found)) {
            if !hooks.contains(&hook) {
                hooks.push(hook);
            }
        }
        for hook in hooks.iter().filter(|hook| Hook::parse(hook).is_none()) {
            self.scan(hook, hook, node, Origin::Hook, &|| self.location(hook, node), found);
        }
    }

    fn written_in_yaml(&self, node: &Node) -> Vec<Cow<'static, str>> {
        if !node.is_relation() || self.workspace.entry(node).is_none() {
            return Vec::new();
        }
        let layers = self.workspace.layers(node);
        let hooks = layers.all_hooks();
        hooks.filter(|hook| !hook.is_verbatim && is_template(hook.sql)).map(|hook| hook.sql.into()).collect()
    }

    /// The hooks that the node's `config()` calls can choose.
    fn chosen_in_code(&self, node: &'static Node, found: &mut Keys) -> Vec<Cow<'static, str>> {
        let workspace = self.workspace;
        if !node.is_relation()
            || !(self.leads.are_in_code_of(node) || node.has_rely_letters())
            || !Phase::BOTH.iter().any(|phase| workspace.computes(node, phase.underscored()))
        {
            return Vec::new();
        }
        let code = node.raw_code.text();
        let reach = self.cache.of(&code, node);
        if !reach.may_add_key() {
            return Vec::new();
        }
        let variants = Variants::of(&code, node, &reach, workspace.renderer);
        let is_open = variants.has_open_inputs(&reach);
        let Variants { renderings, is_complete } = variants;
        let mut cause = (!is_complete).then(|| "it depends on too many variables".to_owned());
        let mut hooks = Vec::new();
        for (assumptions, rendered) in renderings {
            if assumptions.is_empty() && rendered.hooks.is_empty() {
                cause = cause.or(rendered.failure.map(|failure| format!("it cannot be rendered: {failure}")));
            }
            let is_guessed = |hook: &String| {
                ddl::rely_statements(hook).iter().any(|sent| self.is_guessed(sent, &assumptions, node))
            };
            hooks.extend(rendered.hooks.into_iter().filter(|hook| !is_guessed(hook)).map(Cow::Owned));
        }
        let in_configs = |reach: &Reach| reach.words(true).count();
        let says_rely = in_configs(&reach) > in_configs(&self.cache.of(&without_configs(&code), node));
        let is_chosen = |hook: &Cow<str>| self.cache.of(hook, node).says_rely();
        if is_open && !hooks.iter().any(is_chosen) && !workspace.computes(node, "meta") {
            cause.get_or_insert("only under a condition that cannot be worked out".to_owned());
        }
        let mut result = Keys::default();
        if let Some(cause) = cause.filter(|_| says_rely) {
            result = self.unresolved("config()", node, Origin::Hook, self.location("config()", node), &cause);
        }
        found.account_for(reach.sources.iter().map(String::as_str), result);
        hooks
    }

    fn location(&self, hook: &str, node: &Node) -> Location {
        let workspace = self.workspace;
        let layers = workspace.layers(node);
        let in_yaml = layers.all_hooks().map(|hook| (hook.sql, hook.location));
        let package = workspace.package(node);
        let on_run = package.into_iter().filter(|_| !node.is_relation()).flat_map(|package| {
            let hooks = package.on_run_hooks();
            hooks.map(|hook| (hook.text(), package.project_file.at(hook.resolved().span.clone())))
        });
        let written = on_run
            .chain(in_yaml)
            .filter(|(sql, _)| same_text(sql, hook))
            .min_by_key(|(sql, _)| sql.trim() != hook.trim());
        let in_code = || {
            let code = workspace.code_location(node);
            let text = &code.file.text[code.span.clone()];
            let theirs =
                || tags(text).filter(|tag| !tag.body.contains(PREFIX) || tag.body.contains(META_KEY));
            // The string that is the hook, else the longest that is a part of it, else the call that sets hooks.
            let strings = theirs().flat_map(|tag| tag.tokens()).filter_map(|token| match token {
                Token::String(written) => {
                    Some((literal::unquote(written)?, text.substr_range(written)?.into()))
                }
                _ => None,
            });
            let parts = strings.filter(|(part, _)| part.len() > 8 && hook.contains(part.as_str()));
            let part =
                parts.max_by_key(|(part, _)| (words::may_be_option(part), part.len())).map(|(_, span)| span);
            let calls = theirs().filter(|tag| tag.body.contains("hook"));
            let call =
                || calls.min_by_key(|tag| !words::may_be_option(&text[tag.span.clone()])).map(|tag| tag.span);
            let span = part.or_else(call)?;
            Some(code.file.at(code.span.start + span.start..code.span.start + span.end))
        };
        let exact = written.clone().filter(|(sql, _)| sql.trim() == hook.trim()).map(|found| found.1);
        let found = exact.or_else(in_code).or(written.map(|found| found.1));
        let found = found.unwrap_or_else(|| workspace.location(node));
        let text = &found.file.text[found.span.clone()];
        // Without its quotes, a hook in YAML or in a string reads as the template that it is.
        let skipped = usize::from(text.starts_with(['\'', '"']));
        let word = words::in_template(&text[skipped..]).into_iter().find(|word| word.harmless.is_none());
        let start = found.span.start + skipped;
        word.map_or(found.clone(), |word| found.file.at(start + word.span.start..start + word.span.end))
    }
}
