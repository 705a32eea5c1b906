//! The `comments` table, and its cache.

use super::{Batch, CommentRecord, Store, from_json_unless_damaged, to_json};
use docent_error::Result;
use docent_protocol::{CommentId, ReviewId};
use rusqlite::{Row, Transaction};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// A review's comments, oldest first.
pub type Comments = Arc<Vec<Arc<CommentRecord>>>;

/// The comments of each review that has been read. Only the daemon writes comments, so the cache never goes stale.
#[derive(Default)]
pub(super) struct CommentCache {
    reviews: HashMap<ReviewId, Comments>,
}

impl Store {
    pub fn comments(&self, review: &ReviewId) -> Result<Comments> {
        let mut cache = self.comment_cache.lock();
        if let Some(comments) = cache.reviews.get(review) {
            return Ok(comments.clone());
        }
        let read_comment = |row: &Row| {
            let comment = match from_json_unless_damaged(row, 0) {
                Some(comment) => comment,
                None => CommentRecord::damaged(row.get::<_, String>(1)?.into(), review, row.get_ref(2)?.as_bytes()?),
            };
            Ok(Arc::new(comment))
        };
        let comments: Comments = Arc::new(self.read(|connection| {
            let sql = "SELECT record, id, CAST(record AS BLOB) FROM comments WHERE review = ? ORDER BY rowid";
            connection.prepare_cached(sql)?.query_map([review.as_str()], read_comment)?.collect()
        })?);
        cache.reviews.insert(review.clone(), comments.clone());
        Ok(comments)
    }

    pub fn has_comment(&self, id: &CommentId) -> Result<bool> {
        self.read(|connection| connection.prepare_cached("SELECT 1 FROM comments WHERE id = ?")?.exists([id.as_str()]))
    }
}

impl CommentCache {
    /// Applies a batch that has been committed. As in the table, an edited comment keeps its place and a new one goes
    /// last.
    pub(super) fn update(&mut self, batch: &Batch) {
        let removed: HashSet<_> = batch.remove.iter().map(|comment| &comment.id).collect();
        let mut changed_reviews: HashSet<_> = batch.put.iter().map(|comment| &comment.review).collect();
        changed_reviews.extend(batch.remove.iter().map(|comment| &comment.review));
        for review in changed_reviews {
            let Some(comments) = self.reviews.get_mut(review) else { continue };
            let written = || batch.put.iter().filter(|comment| comment.review == *review);
            let mut unplaced: HashMap<_, _> =
                written().map(|comment| (&comment.id, Arc::new(comment.clone()))).collect();
            let mut updated = Vec::with_capacity(comments.len());
            for comment in comments.iter().filter(|comment| !removed.contains(&comment.id)) {
                updated.push(unplaced.remove(&comment.id).unwrap_or_else(|| comment.clone()));
            }
            updated.extend(written().filter_map(|comment| unplaced.remove(&comment.id)));
            *comments = Arc::new(updated);
        }
    }
}

pub(super) fn write(transaction: &Transaction, batch: &Batch) -> rusqlite::Result<()> {
    for comment in &batch.remove {
        transaction.prepare_cached("DELETE FROM comments WHERE id = ?")?.execute([comment.id.as_str()])?;
    }
    for comment in &batch.put {
        let sql = "INSERT INTO comments VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET record = ?3";
        transaction.prepare_cached(sql)?.execute([comment.id.as_str(), &comment.review, &to_json(comment)?])?;
    }
    Ok(())
}
