use crate::analysis::Analysis;
use crate::generated::{FORMAT, Stamp, macros};
use crate::model::{File, Finding, Remedy, Role, Rule};

pub const RULE: Rule = Rule("outdated-macros");

pub fn check(analysis: &Analysis) -> Vec<Finding> {
    let Some(project) = analysis.workspace.project else { return Vec::new() };
    let generated = project
        .root
        .files
        .values()
        .filter(|file| file.role == Role::Macros)
        .filter_map(|file| Some((*file, Stamp::read(file.text)?)));
    let finding = |(file, stamp): (&'static File, Stamp)| {
        let is_current = macros::FILES.iter().any(|(_, shipped)| stamp.is_of(shipped));
        let (what, help, remedy) = match stamp.format {
            _ if is_current => return None,
            format if format > FORMAT => ("is from a newer release", "upgrade dbt-rely-fix", Remedy::Manual),
            _ if stamp.is_intact() => {
                ("is from an older release", "run `dbt-rely-fix apply` to upgrade it", Remedy::Apply)
            }
            _ => ("was edited", "delete the file and run `dbt-rely-fix apply`", Remedy::Manual),
        };
        let defined =
            analysis.workspace.manifest.macros.iter().find(|found| found.path == file.name.as_str());
        let location = file.at(0..file.text.len() - stamp.body.len());
        let finding =
            Finding::new(RULE, location, format!("the generated file `{}` {what}", file.name), help);
        let node = defined.map_or("", |found| found.id.0);
        Some(Finding { node, subject: file.name.clone(), remedy, ..finding })
    };
    generated.filter_map(finding).collect()
}
