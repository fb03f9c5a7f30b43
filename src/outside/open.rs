//! Reads a file as text, or says why it cannot be.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use super::file::{File, Place, holds_rely};
use super::found::{Problem, ProblemKind};

const SIZE_LIMIT: u64 = 128 << 20;

pub fn read_bytes(path: &Path, bytes: &mut Vec<u8>) -> std::io::Result<usize> {
    bytes.clear();
    std::fs::File::open(path)?.take(SIZE_LIMIT + 1).read_to_end(bytes)
}

/// Also in UTF-16, which is not read but must not pass in silence.
pub fn holds_rely_in_any_encoding(bytes: &[u8]) -> bool {
    match bytes {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            holds_rely(bytes.iter().copied().filter(|byte| *byte != 0).collect::<Vec<_>>())
        }
        _ => holds_rely(bytes),
    }
}

pub fn unreadable(path: &Path, cause: String, file_holds_rely: bool) -> Problem {
    let place = Place::start_of(&Arc::new(File { path: path.to_owned(), text: String::new() }));
    Problem { kind: ProblemKind::Unreadable, place, cause, file_holds_rely }
}

pub fn open(path: &Path) -> Result<Arc<File>, Problem> {
    let mut bytes = Vec::new();
    let size = read_bytes(path, &mut bytes).map_err(|cause| unreadable(path, cause.to_string(), false))?;
    if size as u64 > SIZE_LIMIT {
        return Err(unreadable(path, format!("it is over {} MiB", SIZE_LIMIT >> 20), holds_rely(&bytes)));
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        unreadable(path, "it is not UTF-8 text".to_owned(), holds_rely_in_any_encoding(error.as_bytes()))
    })?;
    Ok(Arc::new(File { path: path.to_owned(), text }))
}
