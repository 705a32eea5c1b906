//! Keeps the bulk of a big change out of memory, in a file that has no name.

use docent_error::{Context, Result};
use parking_lot::Mutex;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Up to this much stays in memory.
const KEPT_BYTES: usize = 256 << 10;

/// For one pass over a change. Its file goes when the last thing in it does.
pub struct Shelf {
    folder: PathBuf,
    offered: usize,
    file: Option<Arc<Mutex<std::fs::File>>>,
}

pub struct Shelved {
    file: Arc<Mutex<std::fs::File>>,
    start: u64,
    length: usize,
}

impl Shelf {
    /// Not the system's temporary folder, which is often memory itself.
    pub fn new(folder: &Path) -> Self {
        Shelf { folder: folder.into(), offered: 0, file: None }
    }

    /// Takes the bytes, unless there have been few so far or there is no room for them.
    pub fn put(&mut self, bytes: &mut Vec<u8>) -> Option<Shelved> {
        self.offered += bytes.len();
        if self.offered <= KEPT_BYTES {
            return None;
        }
        let file =
            self.file.clone().or_else(|| Some(Arc::new(Mutex::new(tempfile::tempfile_in(&self.folder).ok()?))))?;
        let mut open = self.file.insert(file.clone()).lock();
        let start = open.seek(SeekFrom::End(0)).ok()?;
        open.write_all(bytes).ok()?;
        Some(Shelved { file, start, length: std::mem::take(bytes).len() })
    }
}

impl Shelved {
    pub fn read(&self) -> Result<Vec<u8>> {
        let (mut file, mut bytes) = (self.file.lock(), vec![0; self.length]);
        file.seek(SeekFrom::Start(self.start)).and_then(|_| file.read_exact(&mut bytes)).context("a temporary file")?;
        Ok(bytes)
    }
}
