//! What a working tree held when a command was run: a commit, and the files that differed from it.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// Unset if there was none yet.
    pub commit: Option<String>,
    /// `None` for a file of the commit that was gone.
    pub files: BTreeMap<String, Option<DiskVersion>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiskVersion {
    /// The hash of the bytes on disk. Empty if they could not be read.
    pub hash: String,
    /// While the file on disk has this stamp, it need not be read to know that it is the same.
    pub stamp: u64,
    #[serde(default)]
    pub mode: Option<u32>,
}
