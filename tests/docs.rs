//! The manual says what the binary does, and its links lead somewhere. `tests/e2e/test_docs.py` runs the examples
//! that need dbt.

mod common;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use common::{Project, binary, repo_path, run};
use regex::{Captures, regex};

/// The pages whose `console` blocks each show one command on the sample project.
const WITH_OUTPUT: [&str; 2] = ["docs/getting-started.md", "docs/commands.md"];

fn read(page: impl AsRef<Path>) -> String {
    fs::read_to_string(repo_path("").join(page)).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let in_docs = fs::read_dir(repo_path("docs")).unwrap().map(|entry| entry.unwrap().path());
    let others = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "tests/lab/README.md"].map(repo_path);
    in_docs.filter(|path| path.extension().is_some_and(|ending| ending == "md")).chain(others).collect()
}

fn without_code_blocks(text: &str) -> String {
    regex!(r"(?ms)^ *````.*?^ *````|^ *```.*?^ *```").replace_all(text, "").into_owned()
}

/// As GitHub makes them from the headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: Captures| regex!(r"[^\w -]").replace_all(&heading[1], "").to_lowercase();
    let text = without_code_blocks(&read(page));
    regex!(r"(?m)^#+ (.*)").captures_iter(&text).map(|heading| anchor(heading).replace(' ', "-")).collect()
}

fn flags(text: &str) -> BTreeSet<String> {
    regex!(r"--[a-z][a-z-]*").find_iter(text).map(|flag| flag.as_str().to_owned()).collect()
}

fn help(arguments: &[&str]) -> String {
    run(binary().args(arguments).arg("--help")).exits(0).stdout
}

/// The flags that `--help` lists, without those that its descriptions mention.
fn flags_of(command: &str) -> BTreeSet<String> {
    let help = help(&[command]);
    let listed = regex!(r"(?m)^  (?:-\w,|   ) --\S+").find_iter(&help);
    listed.flat_map(|line| flags(line.as_str())).filter(|flag| flag != "--help").collect()
}

/// The cells of each row below the header, in the first table after `heading`.
fn table<'a>(page: &'a str, heading: &str) -> Vec<Vec<&'a str>> {
    let lines = page.split_once(heading).unwrap().1.lines().skip_while(|line| !line.starts_with('|'));
    lines.take_while(|line| line.starts_with('|')).skip(2).map(|row| row.split(" |").collect()).collect()
}

#[test]
fn the_examples_are_what_the_commands_print() {
    let block = regex!(r"(?s)```console\n\$ dbt-rely-fix ([^\n]*)\n.*?```");
    for page in WITH_OUTPUT {
        let shown = read(page);
        assert!(block.is_match(&shown), "{page} has no example");
        let printed = block.replace_all(&shown, |found: &Captures| {
            let done = Project::sample().run(&found[1].split(' ').collect::<Vec<_>>());
            assert!(done.status < 2, "{done:?}");
            format!("```console\n$ dbt-rely-fix {}\n{}```", &found[1], done.stdout)
        });
        if env::var_os("UPDATE_DOCS").is_some() {
            fs::write(repo_path(page), &*printed).unwrap();
        } else {
            assert!(printed == shown, "{page} is out of date: run `UPDATE_DOCS=1 cargo test --test docs`");
        }
    }
}

#[test]
fn the_reference_lists_each_command_with_its_flags() {
    let (page, overview) = (read("docs/commands.md"), help(&[]));
    let commands = regex!(r"(?m)^  ([a-z]+) ").captures_iter(&overview).map(|found| found[1].to_owned());
    let commands: BTreeSet<_> = commands.filter(|command| command != "help").collect();
    let (rows, shared) = (table(&page, "# Commands"), table(&page, "## Shared flags"));
    let name = |row: &[&str]| regex!("[a-z]+").find(row[0]).unwrap().as_str().to_owned();
    assert_eq!(rows.iter().map(|row| name(row)).collect::<BTreeSet<_>>(), commands);
    for row in rows {
        let command = name(&row);
        let has_it = |row: &&Vec<&str>| row[2].trim() == "All" || row[2].contains(&format!("`{command}`"));
        let of_shared = shared.iter().filter(has_it).flat_map(|row| flags(row[0]));
        assert_eq!(of_shared.chain(flags(row[2])).collect::<BTreeSet<_>>(), flags_of(&command), "{command}");
    }
}

#[test]
fn the_reference_lists_each_format() {
    let (page, help) = (read("docs/commands.md"), help(&["check"]));
    let offered = &regex!(r"\[possible\s+values:([^\]]*)\]").captures(&help).unwrap()[1];
    let listed = table(&page, "## Formats").into_iter().map(|row| row[0].trim_matches(['|', ' ', '`']));
    assert_eq!(listed.collect::<BTreeSet<_>>(), offered.split(',').map(str::trim).collect());
}

#[test]
fn each_command_line_in_the_manual_has_real_flags() {
    // Up to the end of the code, a comment, a pipe, or the arguments for dbt.
    let command_line = regex!(r"(?m)(?:^ *(?:\$ |- )?|`)dbt-rely-fix ([a-z]+)(.*?)(?: -- | #| \||`|$)");
    for page in pages() {
        for found in command_line.captures_iter(&read(&page)) {
            let is_real = flags(&found[2]).is_subset(&flags_of(&found[1]));
            assert!(is_real, "{}: {}", page.display(), &found[0]);
        }
    }
}

#[test]
fn each_relative_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in pages() {
        for link in regex!(r"\]\(([^):#]*)(?:#([^)]*))?\)").captures_iter(&without_code_blocks(&read(&page)))
        {
            let target = if link[1].is_empty() { page.clone() } else { page.with_file_name(&link[1]) };
            let has_anchor = |anchor: regex::Match| anchors(&target).contains(&anchor.as_str().to_owned());
            if !target.exists() || !link.get(2).is_none_or(has_anchor) {
                broken.push(format!("{}: {}", page.display(), &link[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
