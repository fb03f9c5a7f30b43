//! Embeds every file of `macros/`, so that adding a macro needs no change to the source.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=macros");
    let mut names =
        fs::read_dir("macros")?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.retain(|name| Path::new(name).extension().is_some_and(|extension| extension == "sql"));
    names.sort();
    let entry = |name| {
        format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/macros/\", {name:?}))),")
    };
    let list: String = names.iter().map(entry).collect();
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("macros.rs"), format!("&[{list}]"))
}
