//! Windows of the manifest's text. The file is never mapped: dbt rewrites it in place, which would kill the process.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{LazyLock, Mutex, PoisonError};

use anyhow::{Result, bail};
use regex::{Captures, Regex};

use crate::dbt::manifest::cursor::{Cursor, Fault, Walked};

pub struct Source<R> {
    input: Mutex<R>,
    pub size: usize,
}

impl<R: Read + Seek> Source<R> {
    pub fn new(mut input: R) -> io::Result<Self> {
        Ok(Self { size: input.seek(SeekFrom::End(0))? as usize, input: Mutex::new(input) })
    }

    /// The whole characters among these bytes, up to the first byte that is not UTF-8.
    pub fn window<'a>(&self, start: usize, length: usize, buffer: &'a mut Vec<u8>) -> io::Result<Cursor<'a>> {
        self.read(start, length, buffer)?;
        let cut = buffer.iter().take(3).take_while(|byte| matches!(byte, 0x80..0xc0)).count();
        Ok(Cursor::new(valid_start(&buffer[cut..]), start + cut))
    }

    /// Walks from `start`, in a window of at least `length` bytes that grows until it is long enough.
    pub fn walk<T>(
        &self,
        start: usize,
        mut length: usize,
        walk: impl Fn(&mut Cursor) -> Walked<T>,
    ) -> Result<T> {
        let mut buffer = Vec::new();
        loop {
            self.read(start, length, &mut buffer)?;
            let valid = valid_start(&buffer);
            // Half a number or word would read as a wrong one.
            let text = valid.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "+-.".contains(c));
            let walked = match walk(&mut Cursor::new(text, start)) {
                Err(Fault::Invalid(_)) => walk(&mut Cursor::new(&with_finite_numbers(text), start)),
                walked => walked,
            };
            match walked {
                Ok(found) => return Ok(found),
                Err(Fault::Invalid(cause)) => bail!(cause),
                // Three bytes may be the start of a character.
                Err(Fault::Short) if buffer.len() > valid.len() + 3 => bail!("it is not UTF-8 text"),
                Err(Fault::Short) if start + length >= self.size => bail!("it ends too early"),
                Err(Fault::Short) => length *= 4,
            }
        }
    }

    pub fn is_blank_from(&self, start: usize) -> io::Result<bool> {
        let mut rest = Vec::new();
        self.read(start, self.size, &mut rest).map(|()| rest.trim_ascii().is_empty())
    }

    fn read(&self, start: usize, length: usize, buffer: &mut Vec<u8>) -> io::Result<()> {
        buffer.resize(length.min(self.size - start), 0);
        let mut input = self.input.lock().unwrap_or_else(PoisonError::into_inner);
        input.seek(SeekFrom::Start(start as u64))?;
        input.read_exact(buffer)
    }
}

fn valid_start(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap_or_else(|fault| valid_start(&bytes[..fault.valid_up_to()]))
}

/// dbt writes YAML's `.inf` and `.nan` as Python does, which is not JSON. No verdict depends on their value.
fn with_finite_numbers(text: &str) -> String {
    static PIECE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"("(?:[^"\\]|\\.)*")|Infinity|NaN"#).expect("the pattern is valid"));
    let finite = |found: &Captures| match found.get(1) {
        Some(string) => string.as_str().to_owned(),
        None => format!("{:1$}", "0", found[0].len()),
    };
    PIECE.replace_all(text, finite).into_owned()
}
