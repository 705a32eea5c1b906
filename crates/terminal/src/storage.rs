//! Keeps the viewer's drafts and unsent operations, one file for each, so that they outlast a kill.

use docent_error::{Context, LogError, Result};
use docent_system::home::Home;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use tempfile::NamedTempFile;

const SUFFIX: &str = ".json";

/// Several terminals can share it. Each value is replaced whole, so none ever reads half of one.
pub struct Storage {
    home: Home,
    folder: PathBuf,
}

impl Storage {
    pub fn new(home: &Home) -> Self {
        Storage { home: home.clone(), folder: home.data.join("terminal") }
    }

    pub fn load(&self) -> Vec<(String, String)> {
        let files = std::fs::read_dir(&self.folder).or_debug("listing the terminal's drafts");
        let read = |file: std::fs::DirEntry| {
            let name = file.file_name();
            let key = percent_decode_str(name.to_str()?.strip_suffix(SUFFIX)?).decode_utf8_lossy().into_owned();
            Some((key, std::fs::read_to_string(file.path()).or_warn("reading a draft")?))
        };
        files.into_iter().flatten().flatten().filter_map(read).collect()
    }

    /// Stores a value, or with `None` removes it.
    pub fn store(&self, key: &str, value: Option<&str>) -> Result<()> {
        let path = self.folder.join(format!("{}{SUFFIX}", utf8_percent_encode(key, NON_ALPHANUMERIC)));
        let Some(value) = value else {
            return match std::fs::remove_file(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                result => result.context(path.display()),
            };
        };
        self.temporary_file(".new", value)?.persist(&path).context(path.display())?;
        Ok(())
    }

    /// Only this user can read it.
    pub fn temporary_file(&self, suffix: &str, content: &str) -> Result<NamedTempFile> {
        self.home.private_folder(&self.folder)?;
        let mut file = NamedTempFile::with_suffix_in(suffix, &self.folder).context(self.folder.display())?;
        file.write_all(content.as_bytes()).context(self.folder.display())?;
        Ok(file)
    }
}

#[test]
fn what_is_stored_is_loaded_by_the_next_window_until_it_is_removed() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::at(folder.path());
    let storage = Storage::new(&home);
    storage.store("draft/../一", Some("first")).unwrap();
    storage.store("draft/../一", Some("second")).unwrap();
    let _being_edited = storage.temporary_file(".md", "not a value").unwrap();
    assert_eq!(Storage::new(&home).load(), [("draft/../一".to_owned(), "second".to_owned())]);
    storage.store("draft/../一", None).unwrap();
    assert_eq!(storage.load(), []);
}
