//! The commands that `docent run` has recorded.

use super::{Durability, RunRecord, Store, from_json, to_json};
use docent_error::Result;
use docent_protocol::ReviewId;

/// Only the latest run of each command is kept. Of those, all that failed are kept, and this many that passed.
const KEPT_PASSES: u32 = 8;

impl Store {
    /// Latest first.
    pub fn runs(&self, review: &ReviewId) -> Result<Vec<RunRecord>> {
        self.read(|connection| {
            let mut query =
                connection.prepare_cached("SELECT record FROM runs WHERE review = ? ORDER BY rowid DESC")?;
            query.query_map([review.as_str()], |row| from_json(row, 0))?.collect()
        })
    }

    pub fn add_run(&self, review: &ReviewId, run: &RunRecord) -> Result<()> {
        let key = run_key(run);
        self.write(Durability::Crash, |transaction| {
            transaction
                .execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", [review.as_str(), &key, &to_json(run)?])?;
            let older = "SELECT rowid FROM runs WHERE review = ?1 AND record ->> '$.exit_code' = 0
                         ORDER BY rowid DESC LIMIT -1 OFFSET ?2";
            transaction
                .execute(&format!("DELETE FROM runs WHERE rowid IN ({older})"), (review.as_str(), KEPT_PASSES))?;
            Ok(())
        })
    }
}

/// A run replaces an earlier one with the same command and folder. Neither can hold a NUL, so that separates them.
fn run_key(run: &RunRecord) -> String {
    if run.folder.is_empty() { run.command.clone() } else { format!("{}\0{}", run.folder, run.command) }
}
