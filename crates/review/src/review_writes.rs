//! Puts the writes to each review in order, without holding a lock while they are worked out.
//!
//! Working out a change can take git's time: a finish reads every file. So a writer notes when it
//! began to read, and its batch is refused if someone else has written to one of its reviews since.

use docent_error::Result;
use docent_protocol::ReviewId;
use docent_store::{Batch, Store};
use docent_system::keyed_lock::KeyedLock;
use parking_lot::Mutex;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

pub struct ReviewWrites {
    store: Arc<Store>,
    committing: KeyedLock<ReviewId>,
    log: Mutex<WriteLog>,
}

#[derive(Default)]
struct WriteLog {
    latest: ReadMark,
    last_write_by_review: HashMap<ReviewId, ReadMark>,
}

/// How many batches had been committed at some moment.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct ReadMark(u64);

#[derive(Debug, PartialEq)]
enum Commit {
    Stored,
    /// Nothing was stored, since what the batch was worked out from has changed.
    Outdated,
}

impl ReviewWrites {
    pub fn new(store: Arc<Store>) -> Self {
        ReviewWrites { store, committing: KeyedLock::default(), log: Mutex::default() }
    }

    /// Has `prepare` fill a batch, and stores that. `prepare` returns its result, and the reviews that it read.
    ///
    /// No lock of this type's is held while it runs, so it may run git. If a review that it reads or writes is written
    /// to meanwhile, the batch is thrown away and `prepare` is called again. Whatever else it does must bear repeating.
    pub fn transact<T>(&self, mut prepare: impl FnMut(&mut Batch) -> Result<(T, Vec<ReviewId>)>) -> Result<T> {
        loop {
            let began = self.begin();
            let mut batch = Batch::default();
            let (outcome, read) = prepare(&mut batch)?;
            if batch.is_empty() || self.commit(began, read, batch)? == Commit::Stored {
                return Ok(outcome);
            }
        }
    }

    /// A [transaction](Self::transact) with no result, which reads one review.
    pub fn update(&self, review: &ReviewId, mut prepare: impl FnMut(&mut Batch) -> Result<()>) -> Result<()> {
        self.transact(|batch| Ok((prepare(batch)?, vec![review.clone()])))
    }

    fn begin(&self) -> ReadMark {
        self.log.lock().latest
    }

    fn commit(&self, began: ReadMark, read: Vec<ReviewId>, batch: Batch) -> Result<Commit> {
        let written = written_reviews(&batch);
        let involved: BTreeSet<_> = written.iter().cloned().chain(read).collect();
        let involved: Vec<_> = involved.into_iter().collect();
        let _committing = self.committing.lock(involved.clone());
        if self.log.lock().has_write_since(began, &involved) {
            return Ok(Commit::Outdated);
        }
        self.store.commit(batch)?;
        self.log.lock().note_write(written);
        Ok(Commit::Stored)
    }
}

impl WriteLog {
    fn has_write_since(&self, mark: ReadMark, reviews: &[ReviewId]) -> bool {
        reviews.iter().filter_map(|review| self.last_write_by_review.get(review)).any(|write| *write > mark)
    }

    fn note_write(&mut self, reviews: BTreeSet<ReviewId>) {
        self.latest.0 += 1;
        for review in reviews {
            self.last_write_by_review.insert(review, self.latest);
        }
    }
}

fn written_reviews(batch: &Batch) -> BTreeSet<ReviewId> {
    let put = batch.put.iter().map(|comment| &comment.review);
    let removed = batch.remove.iter().map(|comment| &comment.review);
    let read_files = batch.files.iter().map(|(review, ..)| review);
    let round = batch.round.iter().map(|(review, _)| review);
    put.chain(removed).chain(read_files).chain(round).chain(&batch.converted).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use docent_store::CommentRecord;
    use docent_system::home::Home;

    fn comment_in(review: &str, id: &str) -> Batch {
        let record = CommentRecord { id: id.into(), review: review.into(), ..CommentRecord::default() };
        Batch { put: vec![record], ..Batch::default() }
    }

    #[test]
    fn a_batch_is_refused_only_after_a_write_to_a_review_that_it_reads_or_writes() {
        let folder = tempfile::tempdir().unwrap();
        let store = Arc::new(Store::open(&Home::at(folder.path())).unwrap());
        let writes = ReviewWrites::new(store.clone());
        let began = writes.begin();
        assert_eq!(writes.commit(began, vec![], comment_in("a", "1")), Ok(Commit::Stored));

        assert_eq!(writes.commit(began, vec![], comment_in("a", "2")), Ok(Commit::Outdated));
        assert_eq!(writes.commit(began, vec!["a".into()], comment_in("b", "3")), Ok(Commit::Outdated));
        assert_eq!(writes.commit(began, vec![], comment_in("b", "4")), Ok(Commit::Stored));
        let began = writes.begin();
        assert_eq!(writes.commit(began, vec!["a".into()], comment_in("c", "6")), Ok(Commit::Stored));
        assert_eq!(writes.commit(began, vec![], comment_in("a", "5")), Ok(Commit::Stored));

        let ids = |review: &str| {
            store.comments(&review.into()).unwrap().iter().map(|record| record.id.to_string()).collect::<Vec<_>>()
        };
        assert_eq!([ids("a"), ids("b")].concat(), ["1", "5", "4"]);
    }
}
