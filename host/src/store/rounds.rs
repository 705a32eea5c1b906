//! Approvals, rounds and runs: what a review remembers besides its comments.

use super::{Approval, Round, RunRecord, Store, from_json, to_json};
use crate::error::Result;
use rusqlite::{OptionalExtension, Transaction};
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

/// Only the latest run of each command is kept, and only for this many commands.
const KEPT_RUNS: u32 = 8;

/// By path, oldest first.
pub type Approvals = Arc<HashMap<String, Arc<Vec<Approval>>>>;

impl Store {
    pub fn approvals(&self, review: &str) -> Result<Approvals> {
        let mut known = self.approvals.lock();
        if let Some(approvals) = known.get(review) {
            return Ok(approvals.clone());
        }
        let approvals: Approvals = Arc::new(self.read(|connection| {
            let mut query = connection.prepare_cached("SELECT path, record FROM approvals WHERE review = ?")?;
            query.query_map([review], |row| Ok((row.get(0)?, Arc::new(from_json(row, 1)?))))?.collect()
        })?);
        Ok(known.entry(review.into()).or_insert(approvals).clone())
    }

    pub fn round(&self, review: &str) -> Result<Option<Round>> {
        self.read(|connection| {
            connection
                .prepare_cached("SELECT record FROM rounds WHERE review = ?")?
                .query_row([review], |row| from_json(row, 0))
                .optional()
        })
    }

    /// Latest first.
    pub fn runs(&self, review: &str) -> Result<Vec<RunRecord>> {
        self.read(|connection| {
            let mut query =
                connection.prepare_cached("SELECT record FROM runs WHERE review = ? ORDER BY rowid DESC")?;
            query.query_map([review], |row| from_json(row, 0))?.collect()
        })
    }

    pub fn add_run(&self, review: &str, run: &RunRecord) -> Result<()> {
        self.write(false, |transaction| {
            transaction
                .execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", [review, &run.command, &to_json(run)?])?;
            let older = "SELECT rowid FROM runs WHERE review = ?1 ORDER BY rowid DESC LIMIT -1 OFFSET ?2";
            transaction.execute(&format!("DELETE FROM runs WHERE rowid IN ({older})"), (review, KEPT_RUNS)).map(drop)
        })
    }

    /// For when another process has written to the store.
    pub fn touch(&self) {
        self.revision.fetch_add(1, SeqCst);
    }
}

/// The hashes of the contents that approvals and rounds need.
pub(super) fn needed_contents(transaction: &Transaction) -> rusqlite::Result<Vec<String>> {
    let mut needed = Vec::new();
    for approvals in
        transaction.prepare("SELECT record FROM approvals")?.query_map([], |row| from_json::<Vec<Approval>>(row, 0))?
    {
        needed.extend(
            approvals?.into_iter().flat_map(|approval| [approval.contents.old, approval.contents.new]).flatten(),
        );
    }
    for round in transaction.prepare("SELECT record FROM rounds")?.query_map([], |row| from_json::<Round>(row, 0))? {
        needed.extend(round?.snapshot.stored_contents().map(String::from));
    }
    Ok(needed)
}
