//! The `sessions` table.

use super::{Durability, Phase, Progress, Store, Subject, from_json_unless_damaged, to_json};
use docent_error::{LogError, Result};
use docent_protocol::SessionId;
use rusqlite::Transaction;

impl Store {
    /// Every session with its id, oldest first. One whose subject is damaged is left out, and one whose progress is
    /// damaged counts as closed.
    pub fn sessions(&self) -> Result<Vec<(SessionId, Subject, Progress)>> {
        self.read(|connection| {
            let mut query = connection.prepare("SELECT id, subject, progress FROM sessions ORDER BY rowid")?;
            let mut rows = query.query([])?;
            let mut sessions = Vec::new();
            while let Some(row) = rows.next()? {
                let Some(id) = row.get::<_, String>(0).map(SessionId::from).or_debug("reading a session's id") else {
                    continue;
                };
                let Some(subject) = from_json_unless_damaged(row, 1) else { continue };
                let progress = from_json_unless_damaged(row, 2)
                    .unwrap_or_else(|| Progress { phase: Phase::Closed, ..Progress::default() });
                sessions.push((id, subject, progress));
            }
            Ok(sessions)
        })
    }

    pub fn save_session(&self, id: &SessionId, subject: &Subject, progress: &Progress) -> Result<()> {
        let sql = "INSERT INTO sessions VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET subject = ?2, progress = ?3";
        self.write(Durability::Crash, |transaction| {
            transaction.execute(sql, [id.as_str(), &to_json(subject)?, &to_json(progress)?])?;
            Ok(())
        })
    }

    pub fn save_progress(&self, id: &SessionId, progress: &Progress) -> Result<()> {
        self.write(Durability::Crash, |transaction| write_progress(transaction, id, progress))
    }
}

pub(super) fn write_progress(transaction: &Transaction, id: &SessionId, progress: &Progress) -> rusqlite::Result<()> {
    transaction
        .prepare_cached("UPDATE sessions SET progress = ? WHERE id = ?")?
        .execute([&to_json(progress)?, id.as_str()])?;
    Ok(())
}
