//! Scratch copies of the sample and the awkward project, and the built binary to run on them.

// Each test crate uses its own part of this.
#![allow(dead_code)]

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

pub const MANIFEST: &str = "target/manifest.json";

pub struct Project {
    /// A git repository.
    pub repository: TempDir,
    pub folder: PathBuf,
}

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn repo_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The binary, with nothing from the caller's environment that would steer it.
pub fn binary() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dbt-rely-fix"));
    let of_dbt =
        env::vars_os().map(|(name, _)| name).filter(|name| name.to_string_lossy().starts_with("DBT_"));
    for name in of_dbt.chain(["CLICOLOR_FORCE", "CLICOLOR", "NO_COLOR", "PRE_COMMIT"].map(Into::into)) {
        command.env_remove(name);
    }
    // With no dbt, a stale manifest stays stale.
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path)
        .filter(|folder| !folder.join("dbt").exists() && !folder.join("dbt.exe").exists());
    command.env("PATH", env::join_paths(folders).unwrap());
    command
}

pub fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let status = output.status.code().unwrap_or_else(|| panic!("the process was killed: {output:?}"));
    Run { status, stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Run {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{:.2000}", self.stderr, self.stdout);
        self
    }

    /// The command did its work. All that it may have left is the awkward project's invalid DDL.
    #[track_caller]
    pub fn works(self) -> Self {
        let errors: Vec<_> = self.stderr.lines().filter(|line| line.starts_with("error")).collect();
        assert!(errors.iter().all(|line| line.starts_with("error[inert-rely]")), "{}", self.stderr);
        let status = i32::from(!errors.is_empty());
        self.exits(status)
    }

    /// The command could not run, and its error holds each of `words`.
    #[track_caller]
    pub fn refuses(self, words: &[&str]) {
        let Self { stdout, stderr, .. } = self.exits(2);
        assert_eq!(stdout, "");
        assert!(words.iter().all(|word| stderr.contains(word)), "{words:?} not in: {stderr}");
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl Project {
    pub fn sample() -> Self {
        Self::sample_in("")
    }

    /// The sample in a subfolder of its repository.
    pub fn sample_in(subfolder: &str) -> Self {
        Self::copy("sample_project", subfolder)
    }

    /// With its package installed, and the manifest of a dbt version.
    pub fn awkward(dbt: &str) -> Self {
        let project = Self::copy("tests/fixtures/awkward", "");
        copy_tree(&project.path("local_packages"), &project.path("dbt_packages"));
        let manifest = fs::read(repo_path(&format!("tests/fixtures/manifests/awkward-{dbt}.json")));
        project.write(MANIFEST, manifest.unwrap());
        project
    }

    fn copy(source: &str, subfolder: &str) -> Self {
        let repository = TempDir::new().unwrap();
        let project = Self { folder: repository.path().join(subfolder), repository };
        copy_tree(&repo_path(source), &project.folder);
        project.git(&["init", "--quiet"]);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Replaces the first `old`, which must be there.
    #[track_caller]
    pub fn replace(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{old} is not in {name}");
        self.write(name, text.replacen(old, new, 1));
    }

    pub fn edit_manifest(&self, edit: impl FnOnce(&mut Value)) {
        let mut manifest = serde_json::from_str(&self.read(MANIFEST)).unwrap();
        edit(&mut manifest);
        self.write(MANIFEST, manifest.to_string());
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = binary();
        command.args(arguments).current_dir(&self.folder);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        run(&mut self.command(arguments))
    }

    /// Runs git at the repository root.
    pub fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "core.autocrlf=false"]).args(arguments).current_dir(self.repository.path());
        run(&mut git).exits(0).stdout
    }

    /// The bytes of every file in the repository, by path.
    pub fn tree(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let root = self.repository.path();
        let read = |path: PathBuf| {
            (path.strip_prefix(root).unwrap().to_owned(), fs::read(&path).unwrap_or_default())
        };
        files(root).into_iter().map(read).collect()
    }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries =
        fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".git");
    entries
        .flat_map(
            |entry| {
                if entry.file_type().unwrap().is_dir() { files(&entry.path()) } else { vec![entry.path()] }
            },
        )
        .collect()
}

fn copy_tree(from: &Path, to: &Path) {
    for file in files(from) {
        let copy = to.join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(file, copy).unwrap();
    }
}
