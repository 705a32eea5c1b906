//! The store's file, and the connection to it.

use docent_error::{Error, Result};
use docent_system::home::{Home, is_on_network};
use rusqlite::backup::Progress;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, MAIN_DB};
use std::fs;
use std::path::{Path, PathBuf};

/// What SQLite adds to a database's name for the two files that hold data.
const DATA_SUFFIXES: [&str; 2] = ["", "-wal"];

pub(super) struct StoreFile {
    pub connection: Connection,
    /// For each of [`DATA_SUFFIXES`], the file that the connection has open.
    file_numbers: [Option<u64>; 2],
}

impl StoreFile {
    pub fn open(home: &Home) -> Result<Self> {
        let path = home.store();
        // Closing any other handle on the file would drop SQLite's locks, so make it only if it is missing.
        if !path.exists() {
            // A daemon may still be using the log of a database that has been deleted.
            remove_log(&path);
            home.private_file(&path)?;
        }
        let connection = connect(&path, is_on_network(&home.data)).map_err(|error| failure(&path, error))?;
        Ok(StoreFile { connection, file_numbers: DATA_SUFFIXES.map(|suffix| file_number(&with_suffix(&path, suffix))) })
    }

    /// Whether what is written now could be found again by the store's name.
    pub fn is_at(&self, path: &Path) -> bool {
        let mut files = DATA_SUFFIXES.into_iter().zip(self.file_numbers);
        files.all(|(suffix, ours)| ours.is_none() || ours == file_number(&with_suffix(path, suffix)))
    }

    /// Writes the store out again from the files that are still open. Whatever has taken its name is kept beside it.
    pub fn put_back(&mut self, home: &Home) -> Result<()> {
        let path = home.store();
        let draft = with_suffix(&path, ".new");
        home.private_file(&draft)?.set_len(0).map_err(|error| failure(&draft, error))?;
        self.connection.backup(MAIN_DB, &draft, None::<fn(Progress)>).map_err(|error| failure(&path, error))?;
        let aside = format!(".found-{}", docent_system::random_id(3));
        for (suffix, ours) in DATA_SUFFIXES.into_iter().zip(self.file_numbers) {
            let found = with_suffix(&path, suffix);
            if file_number(&found).is_some_and(|theirs| Some(theirs) != ours) {
                fs::rename(&found, with_suffix(&path, &format!("{aside}{suffix}")))
                    .map_err(|error| failure(&found, error))?;
            }
        }
        remove_log(&path);
        fs::rename(&draft, &path).map_err(|error| failure(&path, error))?;
        *self = StoreFile::open(home)?;
        Ok(())
    }
}

pub(super) fn connect(path: &Path, is_on_network: bool) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    // The log's files then stay, and without them a database on a read-only disk cannot be opened.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // A store that is read-only or in use keeps the journal that it has.
    let _ = choose_journal(&connection, is_on_network);
    // On macOS a plain fsync leaves the bytes in the drive's cache. The query opens the log.
    connection.execute_batch("PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON; PRAGMA schema_version")?;
    Ok(connection)
}

/// A write-ahead log makes a commit one write to the disk. It needs shared memory, which a network drive lacks.
pub fn choose_journal(connection: &Connection, is_on_network: bool) -> rusqlite::Result<()> {
    if !is_on_network {
        return connection.pragma_update(None, "journal_mode", "WAL");
    }
    // With the file to itself, SQLite can read an existing log without shared memory.
    connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    let chosen = connection.pragma_update(None, "journal_mode", "DELETE");
    connection.pragma_update(None, "locking_mode", "NORMAL")?;
    chosen
}

pub(super) fn failure(path: &Path, error: impl std::fmt::Display) -> Error {
    Error::failed(format!("the store {}: {error}", path.display()))
        .hint("Check its disk and permissions. If it is damaged, stop the daemon and move it aside to start afresh.")
}

fn remove_log(path: &Path) {
    for suffix in ["-wal", "-shm"] {
        let _ = fs::remove_file(with_suffix(path, suffix));
    }
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// No other file gets the number of one that is open. Where files have none, an open one cannot be replaced.
fn file_number(path: &Path) -> Option<u64> {
    let metadata = path.metadata().ok()?;
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::ino(&metadata));
    #[cfg(not(unix))]
    return metadata.is_file().then_some(0);
}
