//! A file in a working tree, as git would see it.

use docent_diff::patch::LINK;
use docent_diff::version::REGULAR_FILE;
use docent_error::Result;
use docent_system::file_stamp::FileStamp;
use docent_system::input;
use std::fs::Metadata;
use std::path::Path;

/// Git's mode for a file that can be run.
pub const EXECUTABLE: u32 = 0o100755;

/// What can be told of a file without reading it.
pub(super) struct DiskState {
    pub stamp: FileStamp,
    /// Both are unset if there is no file.
    pub size: Option<u64>,
    pub mode: Option<u32>,
}

impl DiskState {
    pub fn of(path: &Path) -> Self {
        let metadata = path.symlink_metadata().ok();
        let metadata = metadata.as_ref();
        DiskState { stamp: FileStamp::of(metadata), size: metadata.map(Metadata::len), mode: metadata.map(git_mode) }
    }
}

/// A link is its target's name, as it would be in git.
pub(super) fn disk_bytes(path: &Path) -> Result<Vec<u8>> {
    match std::fs::read_link(path) {
        Ok(target) => Ok(target.into_os_string().into_encoded_bytes()),
        Err(_) => input::read_file(path),
    }
}

/// `None` if there is no file.
pub(super) fn disk_mode(path: &Path) -> Option<u32> {
    DiskState::of(path).mode
}

fn git_mode(metadata: &Metadata) -> u32 {
    #[cfg(unix)]
    if metadata.is_file() && std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0 {
        return EXECUTABLE;
    }
    if metadata.is_symlink() { LINK } else { REGULAR_FILE }
}
