//! What a working tree held at one moment: a commit, and the files that differed from it.

use super::file::disk_bytes;
use super::list::disk_stamp;
use crate::error::Result;
use crate::git::{Base, Comparison, Git, Query, Tip};
use crate::text;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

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
}

/// A snapshot, with what the store needs in order to show it again.
pub struct Taken {
    pub snapshot: Snapshot,
    /// By hash. Empty unless they were asked for.
    pub contents: Vec<(String, Vec<u8>)>,
    pub last_edit: Option<SystemTime>,
}

impl Snapshot {
    /// Of the working tree, the index or the last commit, as `tip` says.
    pub fn take(git: &Arc<Git>, tip: &Tip, with_contents: bool) -> Result<Taken> {
        let modified = |path: &std::path::Path| path.symlink_metadata().and_then(|found| found.modified()).ok();
        let snapshot = Snapshot { commit: git.find("HEAD")?, files: BTreeMap::new() };
        let mut taken =
            Taken { snapshot, contents: Vec::new(), last_edit: modified(&git.repo.git_dir.join("logs/HEAD")) };
        let tip = match tip {
            Tip::Revision(_) => return Ok(taken),
            Tip::WorkingTree { .. } => Tip::WorkingTree { untracked: true },
            Tip::Index => Tip::Index,
        };
        let comparison = Comparison::new(git, &Query { base: Base::Head, tip, pathspecs: Vec::new() })?;
        for path in comparison.list()?.iter().flat_map(|entry| entry.paths()) {
            let disk = git.repo.root.join(path.to_path_lossy());
            let (stamp, bytes) = match comparison.reads_working_tree() {
                true => (disk_stamp(&disk).0, disk_bytes(&disk)),
                false => (0, git.blob(&format!(":0:{path}"))),
            };
            taken.last_edit = taken.last_edit.max(modified(&disk));
            let version = match bytes {
                Ok(bytes) => {
                    let kept = with_contents && bytes.len() <= MAX_KEPT_BYTES && !text::looks_binary(&bytes);
                    let hash = text::hash(&bytes);
                    taken.contents.extend(kept.then(|| (hash.clone(), bytes)));
                    Some(Version { hash, kept, stamp })
                }
                Err(error) if error.kind == crate::ErrorKind::NotFound => None,
                // What cannot be read counts as the same for as long as its stamp is.
                Err(_) => Some(Version { hash: String::new(), kept: false, stamp }),
            };
            taken.snapshot.files.insert(path.to_string(), version);
        }
        Ok(taken)
    }

    pub fn stored_contents(&self) -> impl Iterator<Item = &str> {
        self.files.values().flatten().filter(|version| version.kept).map(|version| version.hash.as_str())
    }
}
