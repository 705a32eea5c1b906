//! A file in a working tree, as git would see it.

use crate::error::{Error, Result};
use crate::patch::LINK;
use crate::text;
use std::hash::{Hash, Hasher};
use std::path::Path;
use xxhash_rust::xxh3::Xxh3;

/// A link is its target's name, as it would be in git.
pub(super) fn disk_bytes(path: &Path) -> Result<Vec<u8>> {
    match std::fs::read_link(path) {
        Ok(target) => Ok(target.into_os_string().into_encoded_bytes()),
        Err(_) if path.is_dir() => Err(Error::invalid("a repository of its own, so its files are not shown")),
        Err(_) => text::read_file(path),
    }
}

pub(super) fn disk_mode(path: &Path) -> Option<u32> {
    let metadata = path.symlink_metadata().ok()?;
    #[cfg(unix)]
    if metadata.is_file() && std::os::unix::fs::MetadataExt::mode(&metadata) & 0o100 != 0 {
        return Some(0o100755);
    }
    Some(if metadata.is_symlink() { LINK } else { 0o100644 })
}

/// A number that differs whenever the file may, and its size if it exists.
pub(super) fn disk_stamp(path: &Path) -> (u64, Option<u64>) {
    let (metadata, mut stamp) = (path.symlink_metadata().ok(), Xxh3::new());
    metadata.as_ref().map(|metadata| (metadata.len(), metadata.modified().ok(), identity(metadata))).hash(&mut stamp);
    (stamp.finish(), metadata.map(|metadata| metadata.len()))
}

/// What changes even when a tool puts a file's date back.
#[cfg(unix)]
pub fn identity(metadata: &std::fs::Metadata) -> impl Hash + use<> {
    use std::os::unix::fs::MetadataExt;
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

#[cfg(not(unix))]
pub fn identity(metadata: &std::fs::Metadata) -> impl Hash + use<> {
    metadata.created().ok()
}
