//! The README shows real output.

mod common;

use common::Project;

/// Each `console` block is one command on the sample project. `...` stands for the start of its output.
#[test]
fn the_examples_are_what_the_commands_print() {
    let blocks: Vec<_> = include_str!("../README.md").split("```console\n$ dbt-rely-fix ").skip(1).collect();
    assert_eq!(blocks.len(), 2);
    for block in blocks {
        let (command, shown) = block.split_once("```").unwrap().0.split_once('\n').unwrap();
        let printed = Project::sample().run(&command.split(' ').collect::<Vec<_>>()).stdout;
        match shown.strip_prefix("...\n") {
            Some(end) => assert!(printed.ends_with(end), "{printed}"),
            None => assert_eq!(printed, shown),
        }
    }
}
