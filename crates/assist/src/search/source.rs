//! Where an index gets its files: a working tree, or a commit.

use crate::secrets;
use bstr::{BString, ByteSlice};
use docent_diff::text;
use docent_error::{LogError, Result};
use docent_git::Git;
use docent_system::file_stamp::FileStamp;
use docent_system::{config, input};
use encoding_rs::Encoding;
use std::fs::Metadata;

/// Bigger files are data or bundles, and would slow every query.
const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct Source {
    pub git: Git,
    pub branch: Option<String>,
    pub commit: Option<String>,
    /// The files are those on disk, and not the commit's.
    pub is_on_disk: bool,
    /// For files that declare none.
    pub encoding: &'static Encoding,
}

pub struct Entry {
    pub path: BString,
    /// While this stays the same, so does the content. Empty if that cannot be told.
    pub stamp: String,
}

impl Source {
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let repo = &self.git.repo;
        if let Some(commit) = self.commit.as_ref().filter(|_| !self.is_on_disk) {
            let blobs = repo.list_blobs(commit)?.into_iter().filter(|(.., size)| *size <= MAX_FILE_BYTES);
            return Ok(blobs.map(|(path, stamp, _)| Entry { path, stamp }).collect());
        }
        let entry = |path: BString| {
            // A link is not followed: it could lead out of the project, or to a secret.
            let found = repo.root.join(path.to_path_lossy()).symlink_metadata().ok()?;
            (found.is_file() && found.len() <= MAX_FILE_BYTES).then(|| Entry { path, stamp: stamp(&found) })
        };
        Ok(repo.list_files(!self.git.hides_untracked()?)?.into_iter().filter_map(entry).collect())
    }

    /// `None` for a file that is binary, secret or cannot be read.
    pub fn text(&self, entry: &Entry) -> Result<Option<String>> {
        let bytes = if self.is_on_disk {
            input::read_file(&self.git.repo.root.join(entry.path.to_path_lossy())).or_debug("reading a file to index")
        } else {
            Some(self.git.load_blob(&entry.stamp)?)
        };
        let Some(bytes) =
            bytes.filter(|bytes| !text::looks_binary(bytes) && secrets::reason_for_content(bytes).is_none())
        else {
            return Ok(None);
        };
        if secrets::reason_for_path(&entry.path, self.is_on_disk.then_some(&self.git))?.is_some() {
            return Ok(None);
        }
        let mut encoding = self.encoding;
        if self.is_on_disk && !bytes.is_ascii() {
            let attributes = self.git.load_attributes(&entry.path)?;
            if let Some(label) = attributes.working_tree_encoding.or(attributes.encoding) {
                encoding = config::encoding(&label).or_debug("reading a file's encoding").unwrap_or(encoding);
            }
        }
        Ok(Some(encoding.decode(&bytes).0.into()))
    }
}

/// Empty for a file that is so new that it must be read again next time.
fn stamp(file: &Metadata) -> String {
    let stamp = FileStamp::of(Some(file));
    if stamp.is_racy { String::new() } else { format!("{:x}", stamp.value) }
}
