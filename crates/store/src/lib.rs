//! Everything that must outlive the daemon, in one SQLite file.

mod file;
mod format_1;
mod input;
mod records;
mod reviews;
mod runs;
mod snapshot;
#[cfg(test)]
mod tests;

pub use file::choose_journal;
pub use format_1::{Format1Approval, Format1Review};
pub use input::{Content, Input, Pair, Walk, WalkFile, WalkStep};
pub use records::*;
pub use reviews::*;
pub use snapshot::{DiskVersion, Snapshot};

use docent_diff::text::Text;
use docent_error::{Error, Result};
use docent_system::home::Home;
use file::{StoreFile, failure};
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::{HashMap, HashSet};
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

/// The rows of `approvals` and `rounds` become rows of `files` when their review is next opened,
/// since that takes its repository.
const FORMAT_2: &str = "
    CREATE TABLE trees (id TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE files (review TEXT NOT NULL, path TEXT NOT NULL, record TEXT NOT NULL, PRIMARY KEY (review, path));
    CREATE TABLE last_rounds (review TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE checkpoints (id TEXT PRIMARY KEY, record TEXT NOT NULL);
";

/// A review's comments, oldest first.
pub type Comments = Arc<Vec<Arc<CommentRecord>>>;

pub struct Store {
    path: PathBuf,
    file: Mutex<StoreFile>,
    /// The reviews that have been read. Only the daemon writes comments, so these stay true.
    reviews: Mutex<HashMap<String, Comments>>,
    files: Mutex<reviews::FileCache>,
    revision: AtomicU64,
}

/// Changes that reach the disk together or not at all.
#[derive(Default)]
pub struct Batch {
    /// The id of the window's operation, so that it is never applied twice.
    pub operation: Option<String>,
    pub texts: Vec<Arc<Text>>,
    pub put: Vec<CommentRecord>,
    pub remove: Vec<Arc<CommentRecord>>,
    pub progress: Option<(String, Progress)>,
    pub contents: PackedContents,
    /// A review, a path, and that file's record. An empty record is removed.
    pub files: Vec<(String, String, FileRecord)>,
    pub round: Option<(String, Round)>,
    pub checkpoint: Option<(String, Checkpoint)>,
    /// A review whose records of format 1 this batch replaces.
    pub converted: Option<String>,
}

/// Bytes for the store, by id. They are compressed as they are added, since a round can hold a whole large change.
#[derive(Default)]
pub struct PackedContents(HashMap<String, Vec<u8>>);

impl PackedContents {
    pub fn has(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    pub fn add(&mut self, id: &str, bytes: &[u8]) {
        self.0.insert(id.into(), lz4_flex::block::compress_prepend_size(bytes));
    }

    pub fn get(&self, id: &str) -> Option<Vec<u8>> {
        lz4_flex::block::decompress_size_prepended(self.0.get(id)?).ok()
    }
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.operation.is_none() && self.put.is_empty() && self.remove.is_empty() && self.files.is_empty()
    }
}

impl Store {
    pub fn open(home: &Home) -> Result<Self> {
        let store = Store {
            path: home.store(),
            file: Mutex::new(StoreFile::open(home)?),
            reviews: Mutex::default(),
            files: Mutex::default(),
            revision: AtomicU64::new(0),
        };
        let version = |connection: &Connection| {
            connection
                .pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0).map(|version| version as usize))
        };
        let found = store.read(version)?;
        if found > MIGRATIONS.len() {
            let message = format!(
                "{} was written by a newer docent (format {found}; this one reads up to {})",
                store.path.display(),
                MIGRATIONS.len()
            );
            return Err(Error::failed(message).hint("Upgrade docent. Nothing was changed."));
        }
        if found < MIGRATIONS.len() {
            store.write(true, |transaction| {
                MIGRATIONS
                    .iter()
                    .skip(version(transaction)?)
                    .try_for_each(|migration| transaction.execute_batch(migration))?;
                transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)
            })?;
        }
        Ok(store)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// False once its file has been deleted, moved or replaced. It takes no write until it is put back.
    pub fn is_in_place(&self) -> bool {
        self.file.lock().is_at(&self.path)
    }

    pub fn put_back(&self, home: &Home) -> Result<()> {
        let mut file = self.file.lock();
        if file.is_at(&self.path) { Ok(()) } else { file.put_back(home) }
    }

    /// A session whose subject is damaged is left out, and one whose progress is damaged counts as closed.
    pub fn sessions(&self) -> Result<Vec<(String, Subject, Progress)>> {
        self.read(|connection| {
            let mut query = connection.prepare("SELECT id, subject, progress FROM sessions ORDER BY rowid")?;
            let session = |row: &rusqlite::Row| {
                let closed = || Progress { phase: Phase::Closed, ..Progress::default() };
                Some((row.get(0).ok()?, from_json(row, 1).ok()?, from_json(row, 2).unwrap_or_else(|_| closed())))
            };
            query.query_map([], |row| Ok(session(row)))?.filter_map(rusqlite::Result::transpose).collect()
        })
    }

    pub fn save_session(&self, id: &str, subject: &Subject, progress: &Progress) -> Result<()> {
        let sql = "INSERT INTO sessions VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET subject = ?2, progress = ?3";
        self.write(false, |transaction| {
            transaction.execute(sql, [id, &to_json(subject)?, &to_json(progress)?]).map(drop)
        })
    }

    pub fn save_progress(&self, id: &str, progress: &Progress) -> Result<()> {
        self.write(false, |transaction| put_progress(transaction, id, progress))
    }

    /// Grows with every change to a comment, an approval, a round or a run.
    pub fn revision(&self) -> u64 {
        self.revision.load(SeqCst)
    }

    pub fn comments(&self, review: &str) -> Result<Comments> {
        let mut reviews = self.reviews.lock();
        if let Some(comments) = reviews.get(review) {
            return Ok(comments.clone());
        }
        let comments: Comments = Arc::new(self.read(|connection| {
            let sql = "SELECT record, id, CAST(record AS BLOB) FROM comments WHERE review = ? ORDER BY rowid";
            let comment = |row: &rusqlite::Row| match from_json(row, 0) {
                Ok(comment) => Ok(Arc::new(comment)),
                Err(_) => Ok(Arc::new(CommentRecord::damaged(row.get(1)?, review, row.get_ref(2)?.as_bytes()?))),
            };
            connection.prepare_cached(sql)?.query_map([review], comment)?.collect()
        })?);
        Ok(reviews.entry(review.into()).or_insert(comments).clone())
    }

    pub fn has_comment(&self, id: &str) -> Result<bool> {
        self.read(|connection| connection.prepare_cached("SELECT 1 FROM comments WHERE id = ?")?.exists([id]))
    }

    pub fn has_applied(&self, operation: &str) -> Result<bool> {
        self.read(|connection| connection.prepare_cached("SELECT 1 FROM operations WHERE id = ?")?.exists([operation]))
    }

    /// Returns once the changes are safe from a crash or a power cut.
    pub fn commit(&self, batch: Batch) -> Result<()> {
        let (mut reviews, mut files) = (self.reviews.lock(), self.files.lock());
        self.write(true, |transaction| {
            for (id, packed) in &batch.contents.0 {
                transaction
                    .prepare_cached("INSERT OR IGNORE INTO contents VALUES (?, ?)")?
                    .execute(params![id, packed])?;
            }
            reviews::write(transaction, &batch)?;
            if let Some(review) = &batch.converted {
                format_1::remove(transaction, review)?;
            }
            batch
                .operation
                .iter()
                .try_for_each(|id| transaction.execute("INSERT INTO operations VALUES (?)", [id]).map(drop))?;
            batch.texts.iter().try_for_each(|text| put_content(transaction, &text.hash, text.content.as_bytes()))?;
            batch.progress.iter().try_for_each(|(id, progress)| put_progress(transaction, id, progress))?;
            for comment in &batch.remove {
                transaction.prepare_cached("DELETE FROM comments WHERE id = ?")?.execute([&comment.id])?;
            }
            for comment in &batch.put {
                let mut put = transaction
                    .prepare_cached("INSERT INTO comments VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET record = ?3")?;
                put.execute([&comment.id, &comment.review, &to_json(comment)?])?;
            }
            Ok(())
        })?;
        files.update(&batch.files);
        let removed: HashSet<_> = batch.remove.iter().map(|comment| &comment.id).collect();
        let touched: HashSet<_> = batch
            .put
            .iter()
            .chain(batch.remove.iter().map(|comment| &**comment))
            .map(|comment| &comment.review)
            .collect();
        for (review, comments) in reviews.iter_mut().filter(|(review, _)| touched.contains(review)) {
            let own = || batch.put.iter().filter(|comment| comment.review == *review);
            let mut fresh: HashMap<_, _> = own().map(|comment| (&comment.id, Arc::new(comment.clone()))).collect();
            let kept = comments.iter().filter(|comment| !removed.contains(&comment.id));
            let mut updated: Vec<_> =
                kept.map(|comment| fresh.remove(&comment.id).unwrap_or_else(|| comment.clone())).collect();
            updated.extend(own().filter_map(|comment| fresh.remove(&comment.id)));
            *comments = Arc::new(updated);
        }
        self.revision.fetch_add(1, SeqCst);
        Ok(())
    }

    /// Keeps bytes under their hash, which it returns.
    pub fn put_content(&self, bytes: &[u8]) -> Result<String> {
        let hash = docent_diff::text::hash(bytes);
        self.write(false, |transaction| put_content(transaction, &hash, bytes))?;
        Ok(hash)
    }

    pub fn has_content(&self, id: &str) -> Result<bool> {
        self.read(|connection| connection.prepare_cached("SELECT 1 FROM contents WHERE hash = ?")?.exists([id]))
    }

    pub fn find_content(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let packed: Option<Vec<u8>> = self.read(|connection| {
            let mut query = connection.prepare_cached("SELECT lz4 FROM contents WHERE hash = ?")?;
            query.query_row([id], |row| row.get(0)).optional()
        })?;
        let unpacked = packed.map(|packed| lz4_flex::block::decompress_size_prepended(&packed));
        unpacked.transpose().map_err(|error| failure(&self.path, error))
    }

    pub fn content(&self, hash: &str) -> Result<Vec<u8>> {
        self.find_content(hash)?.ok_or_else(|| Error::not_found(format!("the store has no content {hash}")))
    }

    pub fn text(&self, hash: &str, path: &str) -> Result<Text> {
        Ok(Text::new(path, String::from_utf8(self.content(hash)?).map_err(|error| failure(&self.path, error))?))
    }

    /// Forgets sessions that are over and have no comments, and the contents that nothing needs.
    /// Call it only before serving, when no content can be waiting for its session.
    pub fn tidy(&self, is_over: impl Fn(&Progress) -> bool) -> Result<()> {
        let sessions = self.sessions()?;
        self.write(false, |transaction| {
            let column = |sql: &str| -> rusqlite::Result<HashSet<Option<String>>> {
                transaction.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
            };
            // There is no telling which contents a damaged session needs.
            if column("SELECT id FROM sessions")?.len() > sessions.len() {
                eprintln!(
                    "docent: the store has a session that cannot be read. It is left out, and nothing is tidied."
                );
                return Ok(());
            }
            let commented = column(
                "SELECT record ->> '$.session' FROM comments UNION SELECT record ->> '$.step.walk' FROM comments",
            )?;
            let mut needed = column(
                "SELECT record ->> '$.anchor.content' FROM comments
                 UNION SELECT record ->> '$.reopened.content' FROM comments
                 UNION SELECT fix.value ->> '$.content' FROM comments, json_each(record, '$.fixes') AS fix",
            )?;
            needed.extend(reviews::tidy(transaction)?.into_iter().map(Some));
            needed.extend(format_1::needed_contents(transaction)?.into_iter().map(Some));
            for (id, subject, progress) in &sessions {
                if is_over(progress) && !commented.contains(&Some(id.clone())) {
                    transaction.execute("DELETE FROM sessions WHERE id = ?", [id])?;
                } else {
                    needed.extend(subject.input.stored_contents().into_iter().map(|hash| Some(hash.into())));
                }
            }
            column("SELECT hash FROM contents")?
                .difference(&needed)
                .try_for_each(|hash| transaction.execute("DELETE FROM contents WHERE hash = ?", [hash]).map(drop))
        })
    }

    /// Leaves everything in the one file, for whoever copies it.
    pub fn checkpoint(&self) {
        let _ = self.read(|connection| connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())));
    }

    fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        query(&self.file.lock().connection).map_err(|error| failure(&self.path, error))
    }

    /// Any write survives our own death. A `durable` one, and all before it, survives a power cut too.
    fn write(&self, durable: bool, change: impl FnOnce(&Transaction) -> rusqlite::Result<()>) -> Result<()> {
        if !self.is_in_place() {
            return Err(Error::failed(format!("the store {} has been deleted or replaced", self.path.display())));
        }
        self.read(|connection| {
            connection.pragma_update(None, "synchronous", if durable { "FULL" } else { "NORMAL" })?;
            let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
            change(&transaction)?;
            transaction.commit()
        })
    }
}

fn put_progress(transaction: &Transaction, id: &str, progress: &Progress) -> rusqlite::Result<()> {
    transaction
        .prepare_cached("UPDATE sessions SET progress = ? WHERE id = ?")?
        .execute([&to_json(progress)?, id])
        .map(drop)
}

fn put_content(transaction: &Transaction, hash: &str, bytes: &[u8]) -> rusqlite::Result<()> {
    if !transaction.prepare_cached("SELECT 1 FROM contents WHERE hash = ?")?.exists([hash])? {
        transaction.execute(
            "INSERT INTO contents VALUES (?, ?)",
            params![hash, lz4_flex::block::compress_prepend_size(bytes)],
        )?;
    }
    Ok(())
}

fn to_json(value: &impl Serialize) -> rusqlite::Result<String> {
    serde_json::to_string(value).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
}

fn from_json<T: DeserializeOwned>(row: &rusqlite::Row, column: usize) -> rusqlite::Result<T> {
    let damaged = |error: serde_json::Error| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, error.into())
    };
    serde_json::from_str(row.get_ref(column)?.as_str()?).map_err(damaged)
}
