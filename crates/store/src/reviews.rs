//! Working trees and their reviews, and the versions of each file that the person has read.

use super::{Batch, Durability, Store, from_json_unless_damaged, to_json};
use docent_diff::version::{Version, Weave};
use docent_error::Result;
use docent_protocol::ReviewId;
use rusqlite::{OptionalExtension, Transaction};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// One working tree, wherever its folder has been moved to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TreeRecord {
    pub id: String,
    pub root: PathBuf,
    /// Identifies the git folder on its disk, so that the tree is recognised after a rename.
    pub folder_mark: Option<String>,
    /// Identifies the start of the reflog, so that the tree is recognised after a move to another disk.
    pub history_mark: Option<String>,
    /// Goes up each time that new branches are found. It tells which of two branches or reviews came first.
    pub generation: u64,
    /// Each local branch, with the generation in which it was first found.
    pub branches: BTreeMap<String, u64>,
    pub reviews: Vec<ReviewRecord>,
    /// The id of the review that was checked out when the tree was last read.
    pub current: Option<ReviewId>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReviewRecord {
    pub id: ReviewId,
    /// Unset for the review of a detached HEAD.
    pub branch: Option<String>,
    /// The tree's generation when the review began.
    pub began_in: u64,
    /// The tree's generation when the review came to its present branch.
    pub arrived_in: u64,
    /// The branches that the review was on before it followed its work to this one, latest last.
    pub former_branches: Vec<String>,
    /// The ids of earlier reviews of the branch, whose comments are now this one's.
    pub absorbed: Vec<ReviewId>,
    /// What `--base` named: a full ref or a commit id.
    pub chosen_base: Option<String>,
    pub base: Option<BaseRecord>,
    /// Unset until a session has shown the review. Until then, its base is not held back to keep commits in view.
    pub opened_at: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BaseRecord {
    pub baseline: Baseline,
    pub name: String,
    /// The base commit's parent, which stands in for it if it is rewritten and then garbage-collected.
    pub parent: Option<String>,
    /// The commit that HEAD was at when the base was worked out.
    pub head: Option<String>,
    /// The branch tips that HEAD was then compared with.
    pub targets: Vec<String>,
    /// Set while the base is held behind the merge base, so that commits stay in view after they are pushed. The
    /// search for those commits starts at this one.
    pub held_from: Option<String>,
    /// The number of commits in the change.
    pub commits: u32,
}

/// The old side of a review.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// The empty tree if there is no commit yet.
    pub commit: String,
    /// Files whose base version is not the commit's. The commit includes some of the review's own commits when
    /// upstream's came after them, and these versions leave that work out again.
    pub overrides: BTreeMap<String, Option<Version>>,
}

/// What the person has read of one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileRecord {
    pub approved: Track,
    pub seen: Track,
    /// The last few versions that were approved whole. The index may still hold one.
    pub approved_before: Vec<Option<Version>>,
    /// The id that HEAD had for the file when a later version was approved in its place.
    pub superseded: Option<String>,
}

/// A file's readings of one kind: either what was approved, or what was seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Track {
    /// The reading that was made against the review's base.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub main: Option<Reading>,
    /// A reading that was made against some other old side, such as HEAD. As much of it as applies to the review's
    /// base is in `main` too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aside: Option<Reading>,
}

/// A version of a file, with the base that it was read against.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub base: Option<Version>,
    pub version: Option<Version>,
    /// The review's base commit at the time.
    pub base_commit: String,
    /// The id of the file's new side at the time, and exactly which of its lines were approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weave: Option<(Option<String>, Weave)>,
    /// While a listed file has this stamp it is this version, and git need not be asked to hash it.
    pub stamp: Option<u64>,
}

/// The last round that was finished in a review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub finished_at: String,
    /// After a walk, the id of a [`Checkpoint`]. It tells what the walk left out from what was edited afterwards.
    pub checkpoint: Option<String>,
}

/// What a change held at one moment, read or not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub commit: String,
    /// The files that differed from the commit.
    pub files: BTreeMap<String, Option<Version>>,
}

/// A review's records, by path.
pub type FileRecords = Arc<HashMap<String, Arc<FileRecord>>>;

#[derive(Default)]
pub(super) struct FileCache {
    /// SQLite's `data_version` when the cache was filled. It changes when another process writes,
    /// as `docent check` can.
    data_version: i64,
    reviews: HashMap<ReviewId, FileRecords>,
}

impl Baseline {
    pub fn at(commit: impl Into<String>) -> Self {
        Baseline { commit: commit.into(), overrides: BTreeMap::new() }
    }
}

impl ReviewRecord {
    /// The ids that its comments are stored under. New ones go under the first.
    pub fn comment_keys(&self) -> Vec<ReviewId> {
        std::iter::once(&self.id).chain(&self.absorbed).cloned().collect()
    }
}

/// A record here that cannot be read counts as absent, and is replaced when it is next written. That is safe, since it
/// can only make more show as unread.
impl Store {
    pub fn trees(&self) -> Result<Vec<TreeRecord>> {
        self.read(|connection| {
            let mut query = connection.prepare_cached("SELECT record FROM trees ORDER BY rowid DESC")?;
            let trees = query.query_map([], |row| Ok(from_json_unless_damaged(row, 0)))?;
            trees.filter_map(rusqlite::Result::transpose).collect()
        })
    }

    /// Stores `tree` unless someone has changed it since it was read as `before`. Returns whether it did.
    pub fn replace_tree(&self, before: Option<&TreeRecord>, tree: &TreeRecord) -> Result<bool> {
        self.write(Durability::Crash, |transaction| {
            let stored: Option<TreeRecord> = transaction
                .query_row("SELECT record FROM trees WHERE id = ?", [&tree.id], |row| {
                    Ok(from_json_unless_damaged(row, 0))
                })
                .optional()?
                .flatten();
            if stored.as_ref() != before {
                return Ok(false);
            }
            transaction.execute("INSERT OR REPLACE INTO trees VALUES (?, ?)", [&tree.id, &to_json(tree)?])?;
            Ok(true)
        })
    }

    pub fn files(&self, review: &ReviewId) -> Result<FileRecords> {
        let mut cache = self.file_cache.lock();
        let data_version =
            self.read(|connection| connection.pragma_query_value(None, "data_version", |row| row.get(0)))?;
        if cache.data_version != data_version {
            cache.data_version = data_version;
            cache.reviews.clear();
        }
        if let Some(records) = cache.reviews.get(review) {
            return Ok(records.clone());
        }
        let records: FileRecords = Arc::new(self.read(|connection| {
            let mut query = connection.prepare_cached("SELECT path, record FROM files WHERE review = ?")?;
            let read_row = |row: &rusqlite::Row| {
                let record: FileRecord = from_json_unless_damaged(row, 1).unwrap_or_default();
                Ok((row.get(0)?, Arc::new(record)))
            };
            query.query_map([review.as_str()], read_row)?.collect()
        })?);
        cache.reviews.insert(review.clone(), records.clone());
        Ok(records)
    }

    /// Empties the cache of file records, to free its memory.
    pub fn forget_files(&self) {
        self.file_cache.lock().reviews.clear();
    }

    pub fn round(&self, review: &ReviewId) -> Result<Option<Round>> {
        self.find_record("SELECT record FROM last_rounds WHERE review = ?", review)
    }

    pub fn find_checkpoint(&self, id: &str) -> Result<Option<Checkpoint>> {
        self.find_record("SELECT record FROM checkpoints WHERE id = ?", id)
    }

    /// Raises [`Store::revision`]. Call it when another process has written to the store.
    pub fn note_outside_write(&self) {
        self.revision.fetch_add(1, SeqCst);
    }

    fn find_record<T: serde::de::DeserializeOwned>(&self, sql: &str, key: &str) -> Result<Option<T>> {
        let record = |row: &rusqlite::Row| Ok(from_json_unless_damaged(row, 0));
        self.read(|connection| Ok(connection.prepare_cached(sql)?.query_row([key], record).optional()?.flatten()))
    }
}

impl FileCache {
    pub(super) fn update(&mut self, files: &[(ReviewId, String, FileRecord)]) {
        for (review, path, record) in files {
            let Some(records) = self.reviews.get_mut(review).map(Arc::make_mut) else { continue };
            if *record == FileRecord::default() {
                records.remove(path);
            } else {
                records.insert(path.clone(), Arc::new(record.clone()));
            }
        }
    }
}

pub(super) fn write(transaction: &Transaction, batch: &Batch) -> rusqlite::Result<()> {
    for (review, path, record) in &batch.files {
        if *record == FileRecord::default() {
            transaction
                .prepare_cached("DELETE FROM files WHERE review = ? AND path = ?")?
                .execute([review.as_str(), path])?;
        } else {
            let mut put = transaction.prepare_cached("INSERT OR REPLACE INTO files VALUES (?, ?, ?)")?;
            put.execute([review.as_str(), path, &to_json(record)?])?;
        }
    }
    if let Some((review, round)) = &batch.round {
        transaction.execute("INSERT OR REPLACE INTO last_rounds VALUES (?, ?)", [review.as_str(), &to_json(round)?])?;
    }
    if let Some((id, checkpoint)) = &batch.checkpoint {
        transaction.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?)", [id, &to_json(checkpoint)?])?;
    }
    Ok(())
}

/// Deletes the checkpoints that no receipt or round needs. Returns the ids of the contents that the remaining
/// records refer to.
pub(super) fn tidy(transaction: &Transaction) -> rusqlite::Result<Vec<String>> {
    transaction.execute(
        "DELETE FROM checkpoints WHERE id NOT IN (
             SELECT coalesce(record ->> '$.checkpoint', '') FROM comments WHERE record ->> '$.standing' != 'settled'
             UNION SELECT coalesce(record ->> '$.checkpoint', '') FROM last_rounds)",
        [],
    )?;
    let sql = "SELECT value FROM (SELECT record FROM files UNION ALL SELECT record FROM checkpoints
                                  UNION ALL SELECT record FROM trees), json_tree(record)
               WHERE key = 'id' AND type = 'text'";
    transaction.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
}
