//! Compares the tests under a node in the YAML with its tests in the manifest.

use super::comparison::{Compared, Comparison, require};
use crate::dbt::manifest::Node;
use crate::dbt::project::config::Layers;
use crate::dbt::project::{Entry, TestEntry};
use crate::model::File;

impl Comparison<'_> {
    /// Of each test's configs, only those in `configs` are compared.
    pub fn tests(
        &self,
        node: &'static Node,
        entry: Option<Entry>,
        configs: &[&str],
        file: &'static File,
    ) -> Compared {
        let mut written: Vec<_> = entry.iter().flat_map(TestEntry::all).collect();
        written.retain(|test| can_matter(test.name));
        let is_on_node = |test: &&'static Node| {
            test.is_generic_test()
                && can_matter(&test.test_metadata.get("name").text())
                && self.workspace.subject(test) == Some(node)
                // Tests in another file come from an entry that dbt does not apply to the node.
                && (entry.is_some() || self.project.file_of(test).is_none_or(|file| !file.text.contains(node.name.0)))
        };
        let disabled = self.disabled_tests.get(node.id.0).into_iter().flatten().copied();
        let mut is_used = vec![false; written.len()];
        for test in self.workspace.manifest.children(node).chain(disabled).filter(is_on_node) {
            let mut outcome = require(false, file, "tests");
            for (index, written) in written.iter().enumerate().filter(|(_, written)| written.describes(test))
            {
                let same = self.test_configs(test, written, configs, file);
                is_used[index] |= same.is_ok();
                outcome = outcome.or(same);
            }
            outcome?;
        }
        require(is_used.into_iter().all(|is_used| is_used), file, "tests")
    }

    fn test_configs(
        &self,
        test: &'static Node,
        written: &TestEntry,
        configs: &[&str],
        file: &'static File,
    ) -> Compared {
        let layers = Layers::around(self.project, test, written.layers());
        self.configs(test, &layers, configs).map_err(|(set_in, _)| {
            // A config that is gone was in the project file only if that configures tests at all.
            let is_set =
                !std::ptr::eq(set_in, self.project.root.project_file) || set_in.text.contains("tests:");
            (if is_set { set_in } else { file }, "test configs".to_owned())
        })
    }
}

fn can_matter(name: &str) -> bool {
    !matches!(name.trim_start_matches("dbt."), "not_null" | "accepted_values")
}
