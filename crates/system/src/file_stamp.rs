//! Tells whether a file may have changed, without reading it.

use std::fs::Metadata;
use std::hash::{Hash, Hasher};
use std::time::{Duration, UNIX_EPOCH};
use xxhash_rust::xxh3::Xxh3;

/// The longest tick of a kernel's clock for file times, and of a file system that keeps only seconds.
const FINE_TICK: Duration = Duration::from_millis(10);
const COARSE_TICK: Duration = Duration::from_secs(2);

pub struct FileStamp {
    /// Differs whenever the file may. The store keeps these, so the way that it is worked out must not change.
    pub value: u64,
    /// The file was written within one tick of its file system's clock, so a second write could leave the same value.
    pub is_racy: bool,
}

impl FileStamp {
    /// `metadata` is `None` for a file that does not exist.
    pub fn of(metadata: Option<&Metadata>) -> Self {
        let modified = metadata.and_then(|metadata| metadata.modified().ok());
        let mut hasher = Xxh3::new();
        metadata.map(|metadata| (metadata.len(), modified, identity(metadata))).hash(&mut hasher);
        let is_racy = modified.is_some_and(|modified| {
            let counts_seconds = modified.duration_since(UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
            let tick = if counts_seconds { COARSE_TICK } else { FINE_TICK };
            modified.elapsed().is_ok_and(|age| age < tick)
        });
        FileStamp { value: hasher.finish(), is_racy }
    }
}

/// What changes even when a tool puts a file's date back.
#[cfg(unix)]
fn identity(metadata: &Metadata) -> impl Hash + use<> {
    use std::os::unix::fs::MetadataExt;
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

#[cfg(not(unix))]
fn identity(metadata: &Metadata) -> impl Hash + use<> {
    metadata.created().ok()
}
