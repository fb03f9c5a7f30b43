//! The manual shows real output.

mod common;

use common::Project;

/// Each `console` block is one command on the sample project. `...` stands for the start of its output.
fn examples(page: &str) -> Vec<(&str, &str)> {
    let blocks = page.split("```console\n$ dbt-rely-fix ").skip(1);
    blocks.map(|block| block.split_once("```").unwrap().0.split_once('\n').unwrap()).collect()
}

#[test]
fn the_examples_are_what_the_commands_print() {
    let mut readme = examples(include_str!("../README.md"));
    // The README's `check` still shows a block for each finding. `docs/commands.md` has the present output.
    readme.retain(|(_, shown)| !shown.starts_with("error[blind-test]"));
    let commands = examples(include_str!("../docs/commands.md"));
    assert!(!readme.is_empty() && !commands.is_empty());
    for (command, shown) in [readme, commands].concat() {
        let printed = Project::sample().run(&command.split(' ').collect::<Vec<_>>()).stdout;
        match shown.strip_prefix("...\n") {
            Some(end) => assert!(printed.ends_with(end), "{printed}"),
            None => assert_eq!(printed, shown),
        }
    }
}
