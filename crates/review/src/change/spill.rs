//! Keeps the bulk of a big change out of memory, in a file that has no name.

use docent_error::{Context, LogError, Result};
use parking_lot::Mutex;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Up to this much stays in memory.
const KEPT_BYTES: usize = 256 << 10;

/// For one pass over a change. The file on disk goes when the last thing in it does.
pub struct SpillFile {
    folder: PathBuf,
    offered_bytes: usize,
    file: Option<Arc<Mutex<File>>>,
}

/// Bytes that are in a [`SpillFile`].
pub struct Spilled {
    file: Arc<Mutex<File>>,
    start: u64,
    length: usize,
}

impl SpillFile {
    /// `folder` should not be the system's temporary one, which is often memory itself.
    pub fn new(folder: &Path) -> Self {
        SpillFile { folder: folder.into(), offered_bytes: 0, file: None }
    }

    /// Takes the bytes, unless there have been few so far or there is no room for them.
    pub fn take(&mut self, bytes: &mut Vec<u8>) -> Option<Spilled> {
        self.offered_bytes += bytes.len();
        if self.offered_bytes <= KEPT_BYTES {
            return None;
        }
        let spilled = self.append(bytes).or_debug("moving a patch out of memory")?;
        *bytes = Vec::new();
        Some(spilled)
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<Spilled> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(Arc::new(Mutex::new(tempfile::tempfile_in(&self.folder)?))),
        };
        let mut open = file.lock();
        let start = open.seek(SeekFrom::End(0))?;
        open.write_all(bytes)?;
        Ok(Spilled { file: file.clone(), start, length: bytes.len() })
    }
}

impl Spilled {
    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.length];
        let mut file = self.file.lock();
        file.seek(SeekFrom::Start(self.start)).and_then(|_| file.read_exact(&mut bytes)).context("a temporary file")?;
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_bytes_stay_in_memory_and_later_ones_come_back_whole() {
        let folder = tempfile::tempdir().unwrap();
        let mut spill = SpillFile::new(folder.path());
        let (mut first, mut second, mut third) = (vec![1; KEPT_BYTES], vec![2; 10], vec![3; 20]);
        assert!(spill.take(&mut first).is_none());
        let spilled = [spill.take(&mut second).unwrap(), spill.take(&mut third).unwrap()];
        drop(spill);
        assert_eq!([first.len(), second.len(), third.len()], [KEPT_BYTES, 0, 0]);
        assert_eq!(spilled.map(|spilled| spilled.read().unwrap()), [vec![2; 10], vec![3; 20]]);
    }
}
