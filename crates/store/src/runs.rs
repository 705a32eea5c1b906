//! The commands that `docent run` has recorded.

use super::{RunRecord, Store, from_json, to_json};
use docent_error::Result;

/// Only the latest of each run is kept: every one that failed, and this many that passed.
const KEPT_PASSES: u32 = 8;

impl Store {
    /// Latest first.
    pub fn runs(&self, review: &str) -> Result<Vec<RunRecord>> {
        self.read(|connection| {
            let mut query =
                connection.prepare_cached("SELECT record FROM runs WHERE review = ? ORDER BY rowid DESC")?;
            query.query_map([review], |row| from_json(row, 0))?.collect()
        })
    }

    pub fn add_run(&self, review: &str, run: &RunRecord) -> Result<()> {
        // A run is known by its command and its folder.
        let key = if run.folder.is_empty() { run.command.clone() } else { to_key(&run.folder, &run.command) };
        self.write(false, |transaction| {
            transaction.execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", [review, &key, &to_json(run)?])?;
            let older = "SELECT rowid FROM runs WHERE review = ?1 AND record ->> '$.exit_code' = 0
                         ORDER BY rowid DESC LIMIT -1 OFFSET ?2";
            transaction.execute(&format!("DELETE FROM runs WHERE rowid IN ({older})"), (review, KEPT_PASSES)).map(drop)
        })
    }
}

/// Neither a folder nor a command can hold a NUL.
fn to_key(folder: &str, command: &str) -> String {
    format!("{folder}\0{command}")
}
