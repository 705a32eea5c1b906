//! The approvals and rounds of a format 1 store, until `ledger::upgrade` has converted them.
//!
//! Format 1 had one review for each working tree, whose id was the tree's root.

use super::{Store, from_json};
use crate::Snapshot;
use docent_error::Result;
use docent_protocol::{Change, ReviewId, Sides};
use rusqlite::{OptionalExtension, Transaction};
use serde::Deserialize;
use std::collections::HashMap;

pub struct Format1Review {
    /// By path, oldest first.
    pub approvals: HashMap<String, Vec<Format1Approval>>,
    pub round: Option<Format1Round>,
}

/// Changes that the person approved in one version of one file.
#[derive(Deserialize)]
pub struct Format1Approval {
    /// The hashes of the texts that `changes` counts in.
    pub contents: Sides<Option<String>>,
    pub changes: Vec<Change>,
    /// What else was approved: a mode, a new name, or binary content.
    pub identity: Option<String>,
}

#[derive(Deserialize)]
pub struct Format1Round {
    pub finished_at: String,
    pub snapshot: Snapshot,
}

impl Store {
    /// `None` if the review has nothing left to convert.
    pub fn format_1_review(&self, review: &ReviewId) -> Result<Option<Format1Review>> {
        self.read(|connection| {
            let mut query = connection.prepare_cached("SELECT path, record FROM approvals WHERE review = ?")?;
            let rows = query.query_map([review.as_str()], |row| Ok((row.get(0)?, from_json(row, 1)?)))?;
            let approvals: HashMap<_, _> = rows.collect::<rusqlite::Result<_>>()?;
            let mut query = connection.prepare_cached("SELECT record FROM rounds WHERE review = ?")?;
            let round = query.query_row([review.as_str()], |row| from_json(row, 0)).optional()?;
            if round.is_none() && approvals.is_empty() {
                return Ok(None);
            }
            Ok(Some(Format1Review { approvals, round }))
        })
    }
}

pub(super) fn remove(transaction: &Transaction, review: &ReviewId) -> rusqlite::Result<()> {
    transaction.execute("DELETE FROM approvals WHERE review = ?", [review.as_str()])?;
    transaction.execute("DELETE FROM rounds WHERE review = ?", [review.as_str()])?;
    Ok(())
}

/// The hashes of the contents that the unconverted records refer to.
pub(super) fn needed_contents(transaction: &Transaction) -> rusqlite::Result<Vec<String>> {
    let sql = "SELECT value FROM approvals, json_tree(record) WHERE key IN ('old', 'new') AND type = 'text'
               UNION SELECT value FROM rounds, json_tree(record) WHERE key = 'hash' AND type = 'text'";
    transaction.prepare(sql)?.query_map([], |row| row.get(0))?.collect()
}
