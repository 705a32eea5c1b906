//! A file in a working tree, as git would see it.

use docent_diff::patch::LINK;
use docent_diff::version::REGULAR_FILE;
use docent_error::Result;
use docent_system::input;
use std::fs::Metadata;
use std::hash::{Hash, Hasher};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use xxhash_rust::xxh3::Xxh3;

/// The longest tick of a kernel's clock for file times, and of a file system that keeps only seconds.
const FINE_TICK: Duration = Duration::from_millis(10);
const COARSE_TICK: Duration = Duration::from_secs(2);

/// A link is its target's name, as it would be in git.
pub(super) fn disk_bytes(path: &Path) -> Result<Vec<u8>> {
    match std::fs::read_link(path) {
        Ok(target) => Ok(target.into_os_string().into_encoded_bytes()),
        Err(_) => input::read_file(path),
    }
}

pub(super) fn disk_mode(path: &Path) -> Option<u32> {
    path.symlink_metadata().ok().as_ref().map(git_mode)
}

fn git_mode(metadata: &Metadata) -> u32 {
    #[cfg(unix)]
    if metadata.is_file() && std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0 {
        return 0o100755;
    }
    if metadata.is_symlink() { LINK } else { REGULAR_FILE }
}

/// What can be told of a file without reading it.
pub(super) struct DiskState {
    /// Differs whenever the file may.
    pub stamp: u64,
    /// Both are unset if there is no file.
    pub size: Option<u64>,
    pub mode: Option<u32>,
    /// It was written within one tick of the file system's clock, so a second write could leave the same stamp.
    pub is_racy: bool,
}

impl DiskState {
    pub fn of(path: &Path) -> Self {
        let (metadata, mut stamp) = (path.symlink_metadata().ok(), Xxh3::new());
        let modified = metadata.as_ref().and_then(|metadata| metadata.modified().ok());
        metadata.as_ref().map(|metadata| (metadata.len(), modified, identity(metadata))).hash(&mut stamp);
        let is_within_a_tick = |modified: SystemTime| {
            let counts_seconds = modified.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
            modified.elapsed().is_ok_and(|age| age < if counts_seconds { COARSE_TICK } else { FINE_TICK })
        };
        DiskState {
            stamp: stamp.finish(),
            size: metadata.as_ref().map(Metadata::len),
            mode: metadata.as_ref().map(git_mode),
            is_racy: modified.is_some_and(is_within_a_tick),
        }
    }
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
