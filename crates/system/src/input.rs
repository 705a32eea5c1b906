//! Reads files and JSON that come from outside, within limits.

use docent_error::{Error, ErrorKind, Result};
use std::io::Read;
use std::path::Path;

pub const MAX_FILE_BYTES: u64 = 128 << 20;

/// A limit on bytes is not enough for JSON, because a parsed value takes up to forty times the memory of its text.
const MAX_JSON_VALUES: usize = 500_000;

pub fn too_large() -> Error {
    Error::new(ErrorKind::TooLarge, "over the limit of 128 MiB for one file, so it is not shown")
}

/// Reads a regular file, and refuses anything that could block or never end.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |error: std::io::Error| match error.kind() {
        std::io::ErrorKind::NotFound => Error::not_found("no such file"),
        _ => Error::invalid(format!("cannot be read: {error}")),
    };
    let metadata = std::fs::metadata(path).map_err(unreadable)?;
    if metadata.is_dir() {
        return Err(Error::invalid("is a folder, not a file"));
    }
    if !metadata.is_file() {
        return Err(Error::invalid("is not a regular file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    let file = std::fs::File::open(path).map_err(unreadable)?;
    // The file may have grown since its size was read.
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > MAX_FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// Decodes a file that was written for docent itself: a walk, notes, the configuration.
pub fn decode_input(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>> {
    let (text, encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    if has_errors {
        return Err(Error::invalid(format!("the text is not valid {}", encoding.name())).hint("Save it as UTF-8."));
    }
    Ok(text)
}

pub fn parse_json<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let text = decode_input(bytes)?;
    if count_commas(&text) >= MAX_JSON_VALUES {
        return Err(Error::new(ErrorKind::TooLarge, "JSON may hold at most 500,000 values"));
    }
    let value: serde_json::Value =
        serde_json::from_str(&text).map_err(|error| Error::invalid(format!("invalid JSON: {error}")))?;
    serde_path_to_error::deserialize(value).map_err(Error::invalid)
}

/// Counts the commas outside strings, which estimates the number of values without parsing them.
fn count_commas(json: &str) -> usize {
    let mut count = 0;
    let mut is_in_string = false;
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => {
                bytes.next();
            }
            b'"' => is_in_string = !is_in_string,
            b',' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}
