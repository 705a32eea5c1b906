//! Versions of a file, and how one is derived from another: by approving rows, or by carrying it to a new base.
//! Everything here is a pure function of bytes.

mod merge;
mod staged;
#[cfg(test)]
mod tests;
mod weave;

pub use merge::{CONFLICT_MARK, OnConflict, is_between, merge};
pub use staged::{omitted_hunks, still_has};
pub use weave::{Texts, Weave};

use crate::patch::changes_between;
use bstr::ByteSlice;
use docent_protocol::{Change, LineRange};
use imara_diff::Algorithm;
use serde::{Deserialize, Serialize};
use sha1::Digest;

pub const REGULAR_FILE: u32 = 0o100644;

/// A file as git would store it. `None` in its place means that there is no such file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Version {
    pub path: String,
    /// Git's id for the bytes. The store keeps the bytes of a text under it.
    pub id: String,
    /// Git's mode, which also tells a file from a link and a submodule.
    pub mode: u32,
}

/// The lines of a text, each with its ending.
pub type ByteLines<'a> = Vec<&'a [u8]>;

pub fn split_lines(bytes: &[u8]) -> ByteLines<'_> {
    bytes.lines_with_terminator().collect()
}

fn diff_lines(old: &[&[u8]], new: &[&[u8]]) -> Vec<Change> {
    changes_between(old.iter().copied(), new.iter().copied(), Algorithm::Myers)
}

/// The hash that a repository names its objects with.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ObjectFormat {
    #[default]
    Sha1,
    Sha256,
}

impl ObjectFormat {
    pub fn of_id(id: &str) -> Self {
        if id.len() == 64 { ObjectFormat::Sha256 } else { ObjectFormat::Sha1 }
    }

    /// The id that git gives to these bytes.
    pub fn blob_id(self, bytes: &[u8]) -> String {
        let header = format!("blob {}\0", bytes.len());
        match self {
            ObjectFormat::Sha1 => {
                format!("{:x}", sha1::Sha1::new().chain_update(header).chain_update(bytes).finalize())
            }
            ObjectFormat::Sha256 => {
                format!("{:x}", sha2::Sha256::new().chain_update(header).chain_update(bytes).finalize())
            }
        }
    }
}

fn slice<'a, 'b>(lines: &'a [&'b [u8]], range: &LineRange) -> &'a [&'b [u8]] {
    &lines[range.indexes()]
}

/// Appends a line. Only the last line of a text may lack its ending, so the line before gets one if it has none.
fn push_line(bytes: &mut Vec<u8>, line: &[u8]) {
    if bytes.last().is_some_and(|last| *last != b'\n') {
        bytes.push(b'\n');
    }
    bytes.extend_from_slice(line);
}
