//! Everything that must outlive the daemon, in one SQLite file.
//!
//! The locks are taken in this order: the cache of comments, the cache of file records, and then the file.

mod comments;
mod contents;
mod file;
mod format_1;
mod input;
mod records;
mod reviews;
mod runs;
mod sessions;
mod snapshot;
#[cfg(test)]
mod tests;

pub use comments::Comments;
pub use contents::PackedContents;
pub use file::choose_journal;
pub use format_1::{Format1Approval, Format1Review};
pub use input::{Content, Input, Pair, Walk, WalkFile, WalkStep};
pub use records::*;
pub use reviews::*;
pub use snapshot::{DiskVersion, Snapshot};

use docent_diff::text::Text;
use docent_error::{Error, LogError, Result};
use docent_protocol::{OperationId, ReviewId, SessionId};
use docent_system::home::Home;
use file::{StoreFile, store_error};
use parking_lot::Mutex;
use rusqlite::{Connection, Row, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

/// The format version is the number of these that have been run. Only ever add to the end.
const MIGRATIONS: &[&str] = &[FORMAT_1, FORMAT_2];

const FORMAT_1: &str = "
    CREATE TABLE sessions (id TEXT PRIMARY KEY, subject TEXT NOT NULL, progress TEXT NOT NULL);
    CREATE TABLE comments (id TEXT PRIMARY KEY, review TEXT NOT NULL, record TEXT NOT NULL);
    CREATE INDEX comments_by_review ON comments (review);
    CREATE TABLE contents (hash TEXT PRIMARY KEY, lz4 BLOB NOT NULL);
    CREATE TABLE approvals (review TEXT NOT NULL, path TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (review, path));
    CREATE TABLE rounds (review TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE runs (review TEXT NOT NULL, command TEXT NOT NULL, record TEXT NOT NULL, UNIQUE (review, command));
    CREATE TABLE operations (id TEXT PRIMARY KEY) WITHOUT ROWID;
";

/// The rows of `approvals` and `rounds` are not migrated here, because that needs their repository. They become rows
/// of `files` when their review is next opened.
const FORMAT_2: &str = "
    CREATE TABLE trees (id TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE files (review TEXT NOT NULL, path TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (review, path));
    CREATE TABLE last_rounds (review TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE checkpoints (id TEXT PRIMARY KEY, record TEXT NOT NULL);
";

pub struct Store {
    path: PathBuf,
    file: Mutex<StoreFile>,
    comment_cache: Mutex<comments::CommentCache>,
    file_cache: Mutex<reviews::FileCache>,
    revision: AtomicU64,
}

/// What a write must survive once it has returned.
#[derive(Clone, Copy)]
enum Durability {
    /// A crash of this process. The write may still be in the operating system's cache.
    Crash,
    /// A power cut. This syncs the disk, which also makes every earlier write durable.
    PowerCut,
}

/// Changes that reach the disk together or not at all.
#[derive(Default)]
pub struct Batch {
    /// The id of the window's operation, so that it is never applied twice.
    pub operation: Option<OperationId>,
    pub texts: Vec<Arc<Text>>,
    pub put: Vec<CommentRecord>,
    pub remove: Vec<Arc<CommentRecord>>,
    pub progress: Option<(SessionId, Progress)>,
    pub contents: PackedContents,
    /// A review, a path, and that file's record. An empty record is removed.
    pub files: Vec<(ReviewId, String, FileRecord)>,
    pub round: Option<(ReviewId, Round)>,
    pub checkpoint: Option<(String, Checkpoint)>,
    /// A review whose records of format 1 this batch replaces.
    pub converted: Option<ReviewId>,
}

impl Batch {
    /// Texts and contents do not count, since they are kept only for a record that refers to them.
    pub fn is_empty(&self) -> bool {
        let Batch { operation, put, remove, progress, files, round, checkpoint, converted, texts: _, contents: _ } =
            self;
        operation.is_none()
            && put.is_empty()
            && remove.is_empty()
            && progress.is_none()
            && files.is_empty()
            && round.is_none()
            && checkpoint.is_none()
            && converted.is_none()
    }
}

impl Store {
    pub fn open(home: &Home) -> Result<Self> {
        let store = Store {
            path: home.store(),
            file: Mutex::new(StoreFile::open(home)?),
            comment_cache: Mutex::default(),
            file_cache: Mutex::default(),
            revision: AtomicU64::new(0),
        };
        store.migrate()?;
        Ok(store)
    }

    fn migrate(&self) -> Result<()> {
        let found = self.read(read_format_version)?;
        if found > MIGRATIONS.len() {
            let message = format!(
                "{} was written by a newer docent (format {found}; this one reads up to {})",
                self.path.display(),
                MIGRATIONS.len()
            );
            return Err(Error::failed(message).hint("Upgrade docent. Nothing was changed."));
        }
        if found == MIGRATIONS.len() {
            return Ok(());
        }
        self.write(Durability::PowerCut, |transaction| {
            // The version is read again, because another process may have migrated the store meanwhile.
            for migration in MIGRATIONS.iter().skip(read_format_version(transaction)?) {
                transaction.execute_batch(migration)?;
            }
            transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)
        })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// False once the store's file has been deleted, moved or replaced. Writes then fail until [`Store::restore_file`].
    pub fn is_in_place(&self) -> bool {
        self.file.lock().is_at(&self.path)
    }

    /// Writes the store's file out again, if it is no longer in place.
    pub fn restore_file(&self, home: &Home) -> Result<()> {
        let mut file = self.file.lock();
        if file.is_at(&self.path) { Ok(()) } else { file.restore_file(home) }
    }

    /// Grows with every change to a comment, an approval, a round or a run.
    pub fn revision(&self) -> u64 {
        self.revision.load(SeqCst)
    }

    /// Whether a batch with this operation id has been committed.
    pub fn has_applied(&self, operation: &OperationId) -> Result<bool> {
        self.read(|connection| {
            connection.prepare_cached("SELECT 1 FROM operations WHERE id = ?")?.exists([operation.as_str()])
        })
    }

    /// Returns once the changes are safe from a crash or a power cut.
    pub fn commit(&self, batch: Batch) -> Result<()> {
        let mut comment_cache = self.comment_cache.lock();
        let mut file_cache = self.file_cache.lock();
        self.write(Durability::PowerCut, |transaction| {
            batch.contents.write(transaction)?;
            reviews::write(transaction, &batch)?;
            if let Some(review) = &batch.converted {
                format_1::remove(transaction, review)?;
            }
            if let Some(id) = &batch.operation {
                transaction.execute("INSERT INTO operations VALUES (?)", [id.as_str()])?;
            }
            for text in &batch.texts {
                contents::write(transaction, &text.hash, text.content.as_bytes())?;
            }
            if let Some((id, progress)) = &batch.progress {
                sessions::write_progress(transaction, id, progress)?;
            }
            comments::write(transaction, &batch)
        })?;
        file_cache.update(&batch.files);
        comment_cache.update(&batch);
        self.revision.fetch_add(1, SeqCst);
        Ok(())
    }

    /// Deletes the sessions that are over and have no comments, and the contents that nothing refers to. Call it only
    /// before serving: after that, a content may have been stored ahead of the session that will refer to it.
    pub fn tidy(&self, is_over: impl Fn(&Progress) -> bool) -> Result<()> {
        let sessions = self.sessions()?;
        self.write(Durability::Crash, |transaction| {
            let select = |sql: &str| -> rusqlite::Result<HashSet<Option<String>>> {
                transaction.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
            };
            // There is no telling which contents a damaged session needs.
            if select("SELECT id FROM sessions")?.len() > sessions.len() {
                tracing::warn!("the store has a session that cannot be read. It is left out, and nothing is tidied.");
                return Ok(());
            }
            let commented = select(
                "SELECT record ->> '$.session' FROM comments UNION SELECT record ->> '$.step.walk' FROM comments",
            )?;
            let mut needed = select(
                "SELECT record ->> '$.anchor.content' FROM comments
                 UNION SELECT record ->> '$.reopened.content' FROM comments
                 UNION SELECT fix.value ->> '$.content' FROM comments, json_each(record, '$.fixes') AS fix",
            )?;
            needed.extend(reviews::tidy(transaction)?.into_iter().map(Some));
            needed.extend(format_1::needed_contents(transaction)?.into_iter().map(Some));
            for (id, subject, progress) in &sessions {
                if is_over(progress) && !commented.contains(&Some(id.to_string())) {
                    transaction.execute("DELETE FROM sessions WHERE id = ?", [id.as_str()])?;
                } else {
                    needed.extend(subject.input.stored_contents().into_iter().map(|hash| Some(hash.into())));
                }
            }
            for hash in select("SELECT hash FROM contents")?.difference(&needed) {
                transaction.execute("DELETE FROM contents WHERE hash = ?", [hash])?;
            }
            Ok(())
        })
    }

    /// Moves SQLite's write-ahead log into the main file, so that a copy of that file alone is complete.
    pub fn flush_log(&self) {
        self.read(|connection| connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())))
            .or_warn("emptying the store's write-ahead log");
    }

    fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        query(&self.file.lock().connection).map_err(|error| store_error(&self.path, error))
    }

    /// Runs `change` in one transaction.
    fn write<T>(&self, durability: Durability, change: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T> {
        if !self.is_in_place() {
            return Err(Error::failed(format!("the store {} has been deleted or replaced", self.path.display())));
        }
        let synchronous = match durability {
            Durability::Crash => "NORMAL",
            Durability::PowerCut => "FULL",
        };
        self.read(|connection| {
            connection.pragma_update(None, "synchronous", synchronous)?;
            let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
            let result = change(&transaction)?;
            transaction.commit()?;
            Ok(result)
        })
    }
}

fn read_format_version(connection: &Connection) -> rusqlite::Result<usize> {
    let version: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    Ok(version as usize)
}

fn to_json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn from_json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    let damaged = |error: serde_json::Error| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into())
    };
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(damaged)
}

/// Like [`from_json`], for a caller that goes on without a damaged record.
fn from_json_unless_damaged<T: DeserializeOwned>(row: &Row, column: usize) -> Option<T> {
    let record = from_json(row, column).ok();
    if record.is_none() {
        // The parser's own error is left out, because it can quote the record, which may hold the user's code. The
        // level is low because some tables are read again for every request.
        tracing::debug!(record = std::any::type_name::<T>(), "a record in the store is damaged");
    }
    record
}
