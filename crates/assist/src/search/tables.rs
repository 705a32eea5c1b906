//! An index's SQLite file, and how it is brought up to date. Each distinct content is stored once,
//! with its names in an FTS5 table. One transaction makes each update, so readers see the old index
//! until the new one is whole.

use super::source::{Entry, Source};
use super::words;
use docent_error::{Context, Result};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

/// Part of each index's file name. A change to the tables or to `words` needs a new one.
pub const FORMAT: u32 = 1;
pub const FAULT: &str = "the index";
const PROGRESS: Duration = Duration::from_millis(250);

const TABLES: &str = "
    CREATE TABLE IF NOT EXISTS built (branch TEXT, commit_id TEXT, files INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp TEXT NOT NULL, hash TEXT) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS files_by_hash ON files (hash);
    CREATE TABLE IF NOT EXISTS blobs (id INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, text BLOB NOT NULL);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (
        defined, defined_parts, names, parts, content = '', contentless_delete = 1, detail = column, tokenize = ascii
    );";

/// What the last good update left.
#[derive(Default)]
pub struct Built {
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub files: u32,
}

/// A file as the index has it.
struct Known {
    stamp: String,
    /// Unset if it is not searched.
    hash: Option<String>,
}

/// How a source may differ from its index.
struct Difference {
    /// With the hash that each had.
    suspects: Vec<(Entry, Option<String>)>,
    gone: HashMap<Vec<u8>, Known>,
}

/// `None` until an update has succeeded.
pub fn built(connection: &Connection) -> Result<Option<Built>> {
    let read = |row: &rusqlite::Row| Ok(Built { branch: row.get(0)?, commit: row.get(1)?, files: row.get(2)? });
    if !connection.table_exists(None, "built").context(FAULT)? {
        return Ok(None);
    }
    connection.query_row("SELECT branch, commit_id, files FROM built", [], read).optional().context(FAULT)
}

pub fn is_current(connection: &Connection, source: &Source) -> Result<bool> {
    let Difference { suspects, gone } = difference(connection, source)?;
    for (entry, hash) in suspects {
        if source.text(&entry)?.map(|text| docent_diff::text::hash(text.as_bytes())) != hash {
            return Ok(false);
        }
    }
    Ok(gone.values().all(|known| known.hash.is_none()))
}

/// Returns how many contents it had to index.
pub fn update(connection: &mut Connection, source: &Source, afresh: bool, progress: &dyn Fn(String)) -> Result<usize> {
    // Deleted text is overwritten, since a file may have left the index for being a secret.
    let settings = "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON";
    connection.execute_batch(settings).context(FAULT)?;
    let change = connection.transaction_with_behavior(TransactionBehavior::Immediate).context(FAULT)?;
    change.execute_batch(TABLES).context(FAULT)?;
    if afresh {
        let clear = "DELETE FROM files; DELETE FROM blobs; INSERT INTO words (words) VALUES ('delete-all')";
        change.execute_batch(clear).context(FAULT)?;
    }
    let Difference { suspects, gone } = difference(&change, source)?;
    let (mut indexed, mut told) = (0, Instant::now());
    for (nth, (entry, _)) in suspects.iter().enumerate() {
        if told.elapsed() > PROGRESS {
            progress(format!("Indexing: {nth} of {} files", suspects.len()));
            told = Instant::now();
        }
        indexed += usize::from(put(&change, entry, source.text(entry)?).context(FAULT)?);
    }
    let is_same = |built: Built| (&built.branch, &built.commit) == (&source.branch, &source.commit);
    if suspects.is_empty() && gone.is_empty() && !afresh && built(&change)?.is_some_and(is_same) {
        return Ok(0);
    }
    let replaced = suspects.iter().map(|(_, hash)| hash).chain(gone.values().map(|known| &known.hash)).flatten();
    let finish = || {
        gone.keys().try_for_each(|path| change.execute("DELETE FROM files WHERE path = ?", [path]).map(drop))?;
        replaced.into_iter().try_for_each(|hash| drop_if_unused(&change, hash))?;
        change.execute("DELETE FROM built", [])?;
        change.execute("INSERT INTO built SELECT ?, ?, count(hash) FROM files", params![source.branch, source.commit])
    };
    finish().and_then(|_| change.commit()).context(FAULT)?;
    Ok(indexed)
}

fn difference(connection: &Connection, source: &Source) -> Result<Difference> {
    let read = || {
        let mut statement = connection.prepare("SELECT path, stamp, hash FROM files")?;
        let rows = statement.query_map([], |row| Ok((row.get(0)?, Known { stamp: row.get(1)?, hash: row.get(2)? })))?;
        rows.collect::<rusqlite::Result<HashMap<Vec<u8>, _>>>()
    };
    let (mut gone, mut suspects, mut trusted) = (read().context(FAULT)?, Vec::new(), Vec::new());
    for entry in source.entries()? {
        let known = gone.remove(entry.path.as_slice());
        let is_same = !entry.stamp.is_empty() && known.as_ref().is_some_and(|known| known.stamp == entry.stamp);
        (if is_same { &mut trusted } else { &mut suspects }).push((entry, known.and_then(|known| known.hash)));
    }
    // Attributes say which files are secret, and how the others read.
    if suspects.iter().map(|(entry, _)| &*entry.path).chain(gone.keys()).any(|path| path.ends_with(b".gitattributes")) {
        suspects.append(&mut trusted);
    }
    Ok(Difference { suspects, gone })
}

/// Returns whether its content was new to the index.
fn put(change: &Transaction, entry: &Entry, text: Option<String>) -> rusqlite::Result<bool> {
    let hash = text.as_ref().map(|text| docent_diff::text::hash(text.as_bytes()));
    let file = params![entry.path.as_slice(), entry.stamp, hash];
    change.prepare_cached("INSERT OR REPLACE INTO files VALUES (?, ?, ?)")?.execute(file)?;
    let Some(text) = text else { return Ok(false) };
    if change.prepare_cached("SELECT 1 FROM blobs WHERE hash = ?")?.exists([&hash])? {
        return Ok(false);
    }
    let blob = params![hash, lz4_flex::block::compress_prepend_size(text.as_bytes())];
    let id = change.prepare_cached("INSERT INTO blobs (hash, text) VALUES (?, ?)")?.insert(blob)?;
    let [defined, defined_parts] = columns(text.lines().filter_map(words::defined));
    let [names, parts] = columns(words::names(&text));
    let insert = "INSERT INTO words (rowid, defined, defined_parts, names, parts) VALUES (?, ?, ?, ?, ?)";
    change.prepare_cached(insert)?.execute(params![id, defined, defined_parts, names, parts])?;
    Ok(true)
}

/// Whole names, and their parts. FTS5 folds the case.
fn columns<'a>(names: impl Iterator<Item = &'a str>) -> [String; 2] {
    let (mut whole, mut parts) = (String::new(), String::new());
    for name in names.collect::<HashSet<_>>() {
        whole.extend(name.split('_').chain([" "]));
        parts.extend(words::parts(name).flat_map(|part| [part, " "]));
    }
    [whole, parts]
}

fn drop_if_unused(change: &Transaction, hash: &str) -> rusqlite::Result<()> {
    let delete = "DELETE FROM blobs WHERE hash = ?1 AND NOT EXISTS (SELECT 1 FROM files WHERE hash = ?1) RETURNING id";
    let id: Option<i64> = change.prepare_cached(delete)?.query_row([hash], |row| row.get(0)).optional()?;
    id.map(|id| change.prepare_cached("DELETE FROM words WHERE rowid = ?")?.execute([id])).transpose().map(drop)
}
