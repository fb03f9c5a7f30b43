//! The keys that the rest of the repository puts on this project's sources.

use crate::dbt::workspace::Workspace;
use crate::keys::Keys;

pub fn add_source_keys(_workspace: &Workspace, _keys: &mut Keys) {}
