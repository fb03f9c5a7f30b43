//! Gives the scratch project the user's checks, and lets dbt dispatch among them as it does in their project.
//!
//! Their other macros stay behind, since a materialization or a naming rule could touch other tables.

use std::collections::BTreeMap;

use serde_json::json;

use crate::coverage::overrides;
use crate::dbt::manifest::Macro;
use crate::dbt::project::{PROJECT_FILE, Project};
use crate::dbt::workspace::Workspace;
use crate::generated::PREFIX;
use crate::generated::test::ORPHANS;
use crate::warehouse::scratch::{Scratch, settings_of};

/// The scratch project has its own.
const RESERVED: [&str; 3] = ["run_query", "create_schema", "databricks__create_schema"];

pub fn copy(project: &Project, workspace: &Workspace, scratch: &mut Scratch) {
    let Workspace { manifest, namespace, .. } = workspace;
    let root = project.root.name.as_str();
    let folder =
        |package: &str| if package == root { String::new() } else { format!("dbt_packages/{package}/") };
    let macros = manifest.macros.iter().copied();
    let checks = macros.filter(|found| !manifest.is_internal(&found.package_name) && is_check(found));
    let needed = checks.flat_map(|check| {
        let code = check.macro_sql.text();
        let callees = [root, &check.package_name].map(|from| namespace.reachable(&code, from));
        callees.into_iter().flatten().chain([check])
    });
    for found in needed.map(|found| (found.id.0, found)).collect::<BTreeMap<_, _>>().into_values() {
        if found.package_name != root || !RESERVED.contains(&found.name.0) {
            scratch
                .add(&format!("{}macros/copied.sql", folder(&found.package_name)), &found.macro_sql.text());
        }
    }
    let mut packages = Vec::new();
    for package in project.packages.iter().filter(|package| package.name != root) {
        scratch.add(&(folder(&package.name) + PROJECT_FILE), &settings_of(package, &["vars"]).to_string());
        packages.push(json!({"local": folder(&package.name)}));
    }
    // dbt 1.12 refuses an installed package that is not listed.
    scratch.add("packages.yml", &json!({"packages": packages}).to_string());
    if let Some(dispatch) = settings_of(&project.root, &["dispatch"]).get("dispatch") {
        scratch.settings["dispatch"] = dispatch.clone();
    }
    // `audit` runs the orphan test, so it is tried even where `apply` has not written it.
    scratch.add_shipped(&[ORPHANS], |name| namespace.qualified(root, name).is_none());
}

/// Ours, or any implementation of a uniqueness test.
fn is_check(found: &Macro) -> bool {
    let test = found.name.rsplit("__").next().and_then(|name| name.strip_prefix("test_"));
    found.name.starts_with(PREFIX) || overrides::ALL.iter().any(|known| Some(known.test) == test)
}
