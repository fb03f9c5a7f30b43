use super::{Finding, Remedy, Rule, Severity};
use crate::analysis::Analysis;
use crate::generated::{FORMAT, Stamp, macros};
use crate::project::{File, Role};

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
            format if format > FORMAT => ("is from a newer release", "upgrade dbt-rely-fix", Remedy::Person),
            _ if stamp.is_intact() => {
                ("is from an older release", "run `dbt-rely-fix apply` to upgrade it", Remedy::Apply)
            }
            _ => ("was edited", "delete the file and run `dbt-rely-fix apply`", Remedy::Person),
        };
        let defined =
            analysis.workspace.manifest.macros.iter().find(|found| found.path == file.name.as_str());
        Some(Finding {
            rule: Rule::OutdatedMacros,
            severity: Severity::Error,
            node: defined.map_or("", |found| found.id.0),
            subject: file.name.clone(),
            location: file.at(0..file.text.len() - stamp.body.len()),
            message: format!("the generated file `{}` {what}", file.name),
            label: "",
            notes: Vec::new(),
            help: help.to_owned(),
            remedy,
        })
    };
    generated.filter_map(finding).collect()
}
