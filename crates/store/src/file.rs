//! The store's file, and the connection to it.

use docent_error::{Error, LogError, Result};
use docent_system::home::{Home, is_on_network};
use rusqlite::backup::Progress;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, MAIN_DB};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The suffixes of the two files that hold data: the database itself, and its write-ahead log.
const DATA_SUFFIXES: [&str; 2] = ["", "-wal"];

pub(super) struct StoreFile {
    pub connection: Connection,
    /// For each of [`DATA_SUFFIXES`], the inode of the file that the connection has open.
    inodes: [Option<u64>; 2],
}

impl StoreFile {
    pub fn open(home: &Home) -> Result<Self> {
        let path = home.store();
        // Closing any other handle on the file would drop SQLite's locks, so make it only if it is missing.
        if !path.exists() {
            // A log with no database belongs to one that was deleted. A daemon may still be writing to it.
            remove_write_ahead_log(&path);
            home.private_file(&path)?;
        }
        let connection = connect(&path, is_on_network(&home.data)).map_err(|error| store_error(&path, error))?;
        Ok(StoreFile { connection, inodes: DATA_SUFFIXES.map(|suffix| inode(&with_suffix(&path, suffix))) })
    }

    /// Whether the open files are still the ones at `path`, so that what is written now can be found again.
    pub fn is_at(&self, path: &Path) -> bool {
        let mut files = DATA_SUFFIXES.into_iter().zip(self.inodes);
        files.all(|(suffix, ours)| ours.is_none() || ours == inode(&with_suffix(path, suffix)))
    }

    /// Writes the store out again from the files that are still open. Another file that has taken its name is not
    /// overwritten, but renamed.
    pub fn restore_file(&mut self, home: &Home) -> Result<()> {
        let path = home.store();
        let draft = with_suffix(&path, ".new");
        home.private_file(&draft)?.set_len(0).map_err(|error| store_error(&draft, error))?;
        self.connection.backup(MAIN_DB, &draft, None::<fn(Progress)>).map_err(|error| store_error(&path, error))?;
        let aside = format!(".found-{}", docent_system::random_id(3));
        for (suffix, ours) in DATA_SUFFIXES.into_iter().zip(self.inodes) {
            let found = with_suffix(&path, suffix);
            if inode(&found).is_some_and(|theirs| Some(theirs) != ours) {
                fs::rename(&found, with_suffix(&path, &format!("{aside}{suffix}")))
                    .map_err(|error| store_error(&found, error))?;
            }
        }
        remove_write_ahead_log(&path);
        fs::rename(&draft, &path).map_err(|error| store_error(&path, error))?;
        *self = StoreFile::open(home)?;
        Ok(())
    }
}

pub(super) fn connect(path: &Path, is_on_network: bool) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    // This keeps the log's files on disk after closing. A database on a read-only disk cannot be opened without them.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // This fails on a store that is read-only or in use, which then keeps the journal mode that it has.
    choose_journal(&connection, is_on_network).or_debug("setting the store's journal mode");
    // On macOS a plain fsync leaves the bytes in the drive's cache. Reading `schema_version` makes SQLite open the
    // log, so that the caller can note its inode.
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

pub(super) fn store_error(path: &Path, source: impl std::error::Error + Send + Sync + 'static) -> Error {
    let error = Error::failed(format!("the store {}: {source}", path.display()))
        .hint("Check its disk and permissions. If it is damaged, stop the daemon and move it aside to start afresh.");
    Error { source: Some(Arc::new(source)), ..error }
}

fn remove_write_ahead_log(path: &Path) {
    for suffix in ["-wal", "-shm"] {
        match fs::remove_file(with_suffix(path, suffix)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            result => {
                result.or_warn("removing an old log of the store");
            }
        }
    }
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Identifies the file at `path`, since no other file can get the inode of one that is open. Windows has no inodes,
/// but does not let an open file be replaced, so there it is enough that the file exists.
fn inode(path: &Path) -> Option<u64> {
    let metadata = path.metadata().ok()?;
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::ino(&metadata));
    #[cfg(not(unix))]
    return metadata.is_file().then_some(0);
}
