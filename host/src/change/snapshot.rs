//! What a working tree held at one moment: a commit, and the files that differed from it.

use super::disk::{disk_bytes, disk_mode, disk_stamp};
use crate::error::Result;
use crate::git::{Comparison, Git, Query};
use crate::text;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

/// A bigger file is remembered only by its hash, like a binary one.
const MAX_KEPT_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// Unset if there was none yet.
    pub commit: Option<String>,
    /// `None` for a file of the commit that was gone.
    pub files: BTreeMap<String, Option<Version>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub hash: String,
    /// The store has its bytes.
    pub kept: bool,
    /// While the file on disk has this stamp, it need not be read to know that it is the same.
    pub stamp: u64,
    /// As git would write it, where that is known.
    #[serde(default)]
    pub mode: Option<u32>,
}

/// Bytes for the store, by hash.
pub type Contents = Vec<(String, Vec<u8>)>;

impl Version {
    /// The bytes go into `contents`, if that is given and they are worth keeping.
    pub fn of(bytes: Vec<u8>, stamp: u64, contents: Option<&mut Contents>) -> Self {
        let hash = text::hash(&bytes);
        let contents = contents.filter(|_| bytes.len() <= MAX_KEPT_BYTES && !text::looks_binary(&bytes));
        Version {
            kept: contents.map(|contents| contents.push((hash.clone(), bytes))).is_some(),
            hash,
            stamp,
            mode: None,
        }
    }

    /// `None` if the file is gone.
    pub fn on_disk(path: &Path, contents: Option<&mut Contents>) -> Option<Self> {
        let stamp = disk_stamp(path).0;
        match disk_bytes(path) {
            Ok(bytes) => Some(Version { mode: disk_mode(path), ..Version::of(bytes, stamp, contents) }),
            Err(error) if error.kind == crate::ErrorKind::NotFound => None,
            // What cannot be read counts as the same for as long as its stamp is.
            Err(_) => Some(Version { hash: String::new(), kept: false, stamp, mode: None }),
        }
    }
}

impl Snapshot {
    /// `version` is asked about each file that differs from HEAD, and may leave it out. One that is
    /// left out, as a name that is not UTF-8 must be, later shows as changed since the commit.
    pub fn take(git: &Arc<Git>, mut version: impl FnMut(&str, &Path) -> Option<Option<Version>>) -> Result<Self> {
        let (commit, entries) = (git.find("HEAD")?, Comparison::new(git, &Query::uncommitted())?.list()?);
        let paths = entries.iter().flat_map(|entry| entry.paths()).filter_map(|path| path.to_str().ok());
        let files = paths.filter_map(|path| Some((path.to_owned(), version(path, &git.repo.root.join(path))?)));
        Ok(Snapshot { commit, files: files.collect() })
    }

    pub fn stored_contents(&self) -> impl Iterator<Item = &str> {
        self.files.values().flatten().filter(|version| version.kept).map(|version| version.hash.as_str())
    }
}
