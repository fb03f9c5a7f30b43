//! What a template can render to under other targets and variables, found by trying values.

use std::collections::{BTreeSet, VecDeque};

use minijinja::Value;

use super::reach::Reach;
use super::reach_cache::ReachCache;
use crate::dbt::jinja::{Assumptions, BRANCH, Rendered, Renderer, WAREHOUSE};
use crate::dbt::manifest::Node;

/// How many combinations of inputs one template is rendered under.
const RENDER_LIMIT: usize = 400;
/// How many instructions all of those may take.
const FUEL_LIMIT: u64 = 1_000_000;

/// Tried for each variable, since the command line can give a key its option.
const GUESSED_OPTION: &str = "RELY";

/// Is there a RELY in this rendering that no file says?
pub fn guesses_option(assumptions: &Assumptions) -> bool {
    assumptions.values().any(|guess| guess.as_str() == Some(GUESSED_OPTION))
}

pub struct Variants {
    /// The first assumes nothing.
    pub renderings: Vec<(Assumptions, Rendered)>,
    /// False if there were too many to try.
    pub is_complete: bool,
}

impl Variants {
    pub fn of(template: &str, node: &'static Node, reach: &Reach, renderer: &'static Renderer) -> Self {
        let guesses = [true.into(), false.into(), GUESSED_OPTION.into()].into_iter();
        let guesses: Vec<Value> = guesses.chain(reach.compared.iter().map(Value::from)).collect();
        let mut variants = Self { renderings: Vec::new(), is_complete: true };
        let (mut pending, mut tried) = (VecDeque::from([Assumptions::new()]), BTreeSet::new());
        let mut fuel_used = 0;
        while let Some(assumptions) = pending.pop_front() {
            if fuel_used > FUEL_LIMIT {
                return Self { is_complete: false, ..variants };
            }
            let rendered = renderer.template(template, node, &assumptions);
            fuel_used += rendered.fuel_used;
            // Values are guessed or branches forced, never both, which would multiply the renderings.
            let is_open = |input: &&String| {
                !assumptions.contains_key(*input)
                    && assumptions.keys().all(|other| other.starts_with(BRANCH) == input.starts_with(BRANCH))
            };
            for input in rendered.inputs.iter().filter(is_open) {
                let count = match input.as_str() {
                    WAREHOUSE | "is_incremental" => 1,
                    _ if input.starts_with(BRANCH) => 2,
                    // Only conditions read it, and both of their branches are taken anyway.
                    _ if input.starts_with("target.") && !reach.has_open_values && !reach.may_add_key() => 0,
                    _ => guesses.len(),
                };
                for guess in &guesses[..count] {
                    let mut more = assumptions.clone();
                    more.insert(input.clone(), guess.clone());
                    if tried.len() >= RENDER_LIMIT {
                        variants.is_complete = false;
                    } else if tried.insert(more.clone()) {
                        pending.push_back(more);
                    }
                }
            }
            variants.renderings.push((assumptions, rendered));
        }
        variants
    }

    /// Was an input read whose values were not all tried? `schema` counts only if a condition compares it.
    pub fn has_open_inputs(&self, reach: &Reach) -> bool {
        let mut inputs = self.renderings.iter().flat_map(|(_, rendered)| &rendered.inputs);
        reach.has_open_values
            || inputs.any(|input| match input.as_str() {
                "schema" | "database" => !reach.compared.is_empty(),
                other => other == WAREHOUSE,
            })
    }
}

/// All the SQL that a hook can send under any target or variable. None if that cannot be worked out.
pub fn scripts_sent(
    hook: &str,
    node: &'static Node,
    cache: &ReachCache,
    renderer: &'static Renderer,
) -> Option<Vec<String>> {
    let variants = Variants::of(hook, node, &cache.of(hook, node), renderer);
    let scripts = variants.renderings.into_iter().map(|(_, rendered)| {
        (rendered.failure.is_none() || rendered.has_raised)
            .then(|| rendered.statements.into_iter().chain([rendered.text]))
    });
    let scripts = scripts.collect::<Option<Vec<_>>>().filter(|_| variants.is_complete)?;
    Some(scripts.into_iter().flatten().collect())
}
