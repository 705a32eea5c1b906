//! An index's SQLite file, and how it is brought up to date. Each distinct content is stored once,
//! with its names in an FTS5 table. One transaction makes each update, so readers see the old index
//! until the new one is whole.

use super::source::{Entry, Source};
use super::words;
use docent_error::{Context, Result};
use docent_protocol::AssistProgress;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

/// Part of each index's file name. A change to the tables or to `words` needs a new one.
pub const FORMAT: u32 = 1;
/// What an error from SQLite is said to be about.
pub const ERROR_CONTEXT: &str = "the index";
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS built (branch TEXT, commit_id TEXT, files INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT NOT NULL, hash TEXT) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS files_by_hash ON files (hash);
    CREATE TABLE IF NOT EXISTS blobs (id INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, text BLOB NOT NULL);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
        defined, defined_parts, names, parts, content = '', contentless_delete = 1, detail = column, tokenize = ascii
    );";

/// What the index held after its last successful update.
#[derive(Default)]
pub struct Built {
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub files: u32,
}

/// A file as the index has it.
struct IndexedFile {
    stamp: String,
    /// The hash of its text. Unset if the file is left out of searches.
    hash: Option<String>,
}

/// How a source may differ from its index.
struct Difference {
    /// The files that may have changed, each with the hash that the index has for it.
    suspects: Vec<(Entry, Option<String>)>,
    /// The files that the index has and the source no longer has.
    gone: HashMap<Vec<u8>, IndexedFile>,
}

/// `None` until an update has succeeded.
pub fn load_build_info(connection: &Connection) -> Result<Option<Built>> {
    let read = |row: &rusqlite::Row| Ok(Built { branch: row.get(0)?, commit: row.get(1)?, files: row.get(2)? });
    if !connection.table_exists(None, "built").context(ERROR_CONTEXT)? {
        return Ok(None);
    }
    connection.query_row("SELECT branch, commit_id, files FROM built", [], read).optional().context(ERROR_CONTEXT)
}

/// Whether the index has the same searchable text as the source. It reads every file whose stamp has changed.
pub fn is_current(connection: &Connection, source: &Source) -> Result<bool> {
    let Difference { suspects, gone } = load_difference(connection, source)?;
    for (entry, hash) in suspects {
        if source.text(&entry)?.map(|text| docent_diff::text::hash(text.as_bytes())) != hash {
            return Ok(false);
        }
    }
    Ok(gone.values().all(|known| known.hash.is_none()))
}

/// Brings the index up to date, or with `afresh` builds it anew. Returns how many contents it had to index.
pub fn update(
    connection: &mut Connection,
    source: &Source,
    afresh: bool,
    progress: &dyn Fn(AssistProgress),
) -> Result<usize> {
    // Deleted text is overwritten, since a file may have left the index for being a secret.
    let settings = "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON";
    connection.execute_batch(settings).context(ERROR_CONTEXT)?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate).context(ERROR_CONTEXT)?;
    transaction.execute_batch(TABLES).context(ERROR_CONTEXT)?;
    if afresh {
        let clear = "DELETE FROM files; DELETE FROM blobs; INSERT INTO words (words) VALUES ('delete-all')";
        transaction.execute_batch(clear).context(ERROR_CONTEXT)?;
    }
    let Difference { suspects, gone } = load_difference(&transaction, source)?;
    let mut indexed = 0;
    let mut last_report = Instant::now();
    for (done, (entry, _)) in suspects.iter().enumerate() {
        if last_report.elapsed() > PROGRESS_INTERVAL {
            progress(AssistProgress::Indexing { done, files: suspects.len() });
            last_report = Instant::now();
        }
        let is_new_content = index_file(&transaction, entry, source.text(entry)?).context(ERROR_CONTEXT)?;
        if is_new_content {
            indexed += 1;
        }
    }
    let is_same_commit = |built: Built| built.branch == source.branch && built.commit == source.commit;
    if suspects.is_empty() && gone.is_empty() && !afresh && load_build_info(&transaction)?.is_some_and(is_same_commit) {
        return Ok(0);
    }
    for path in gone.keys() {
        transaction.execute("DELETE FROM files WHERE path = ?", [path]).context(ERROR_CONTEXT)?;
    }
    let old_hashes = suspects.iter().map(|(_, hash)| hash).chain(gone.values().map(|known| &known.hash));
    for hash in old_hashes.flatten() {
        drop_if_unused(&transaction, hash).context(ERROR_CONTEXT)?;
    }
    transaction.execute("DELETE FROM built", []).context(ERROR_CONTEXT)?;
    let record_build = "INSERT INTO built SELECT ?, ?, count(hash) FROM files";
    transaction.execute(record_build, params![source.branch, source.commit]).context(ERROR_CONTEXT)?;
    transaction.commit().context(ERROR_CONTEXT)?;
    Ok(indexed)
}

fn load_difference(connection: &Connection, source: &Source) -> Result<Difference> {
    // Each file that the source still has is taken out, which leaves those that are gone.
    let mut gone = load_indexed_files(connection).context(ERROR_CONTEXT)?;
    let mut suspects = Vec::new();
    let mut unchanged = Vec::new();
    for entry in source.entries()? {
        match gone.remove(entry.path.as_slice()) {
            Some(known) if !entry.stamp.is_empty() && known.stamp == entry.stamp => unchanged.push((entry, known.hash)),
            Some(known) => suspects.push((entry, known.hash)),
            None => suspects.push((entry, None)),
        }
    }
    // Attributes decide which files are secret and how the others are decoded, so a change to them affects all files.
    let mut changed_paths = suspects.iter().map(|(entry, _)| &*entry.path).chain(gone.keys());
    if changed_paths.any(|path| path.ends_with(b".gitattributes")) {
        suspects.append(&mut unchanged);
    }
    Ok(Difference { suspects, gone })
}

fn load_indexed_files(connection: &Connection) -> rusqlite::Result<HashMap<Vec<u8>, IndexedFile>> {
    let mut statement = connection.prepare("SELECT path, stamp, hash FROM files")?;
    let rows =
        statement.query_map([], |row| Ok((row.get(0)?, IndexedFile { stamp: row.get(1)?, hash: row.get(2)? })))?;
    rows.collect()
}

/// Returns whether its content was new to the index.
fn index_file(transaction: &Transaction, entry: &Entry, text: Option<String>) -> rusqlite::Result<bool> {
    let hash = text.as_ref().map(|text| docent_diff::text::hash(text.as_bytes()));
    let file = params![entry.path.as_slice(), entry.stamp, hash];
    transaction.prepare_cached("INSERT OR REPLACE INTO files VALUES (?, ?, ?)")?.execute(file)?;
    let Some(text) = text else { return Ok(false) };
    if transaction.prepare_cached("SELECT 1 FROM blobs WHERE hash = ?")?.exists([&hash])? {
        return Ok(false);
    }
    let blob = params![hash, lz4_flex::block::compress_prepend_size(text.as_bytes())];
    let id = transaction.prepare_cached("INSERT INTO blobs (hash, text) VALUES (?, ?)")?.insert(blob)?;
    let [defined, defined_parts] = to_columns(text.lines().filter_map(words::defined));
    let [names, parts] = to_columns(words::names(&text));
    let insert = "INSERT INTO words (rowid, defined, defined_parts, names, parts) VALUES (?, ?, ?, ?, ?)";
    transaction.prepare_cached(insert)?.execute(params![id, defined, defined_parts, names, parts])?;
    Ok(true)
}

/// The text of two FTS5 columns: the whole names without their underscores, and the names' parts. FTS5 folds the case.
fn to_columns<'a>(names: impl Iterator<Item = &'a str>) -> [String; 2] {
    let mut whole = String::new();
    let mut parts = String::new();
    for name in names.collect::<HashSet<_>>() {
        whole.extend(name.split('_'));
        whole.push(' ');
        for part in words::parts(name) {
            parts.push_str(part);
            parts.push(' ');
        }
    }
    [whole, parts]
}

fn drop_if_unused(transaction: &Transaction, hash: &str) -> rusqlite::Result<()> {
    let delete = "DELETE FROM blobs WHERE hash = ?1 AND NOT EXISTS (SELECT 1 FROM files WHERE hash = ?1) RETURNING id";
    let id: Option<i64> = transaction.prepare_cached(delete)?.query_row([hash], |row| row.get(0)).optional()?;
    if let Some(id) = id {
        transaction.prepare_cached("DELETE FROM words WHERE rowid = ?")?.execute([id])?;
    }
    Ok(())
}
