//! The `contents` table: texts and patches, compressed, each under a hash of its bytes.

use super::file::store_error;
use super::{Durability, Store};
use docent_diff::text::Text;
use docent_error::{Error, LogError, Result};
use lz4_flex::block::{compress_prepend_size, decompress_size_prepended};
use rusqlite::{Connection, OptionalExtension, Transaction, params};
use std::collections::HashMap;

/// Contents that are waiting to be stored, by id. They are compressed as they are added, since a round can hold the
/// whole of a large change.
#[derive(Default)]
pub struct PackedContents(HashMap<String, Vec<u8>>);

impl PackedContents {
    pub fn has(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    pub fn add(&mut self, id: &str, bytes: &[u8]) {
        self.0.insert(id.into(), compress_prepend_size(bytes));
    }

    pub fn get(&self, id: &str) -> Option<Vec<u8>> {
        decompress_size_prepended(self.0.get(id)?).or_warn("decompressing a content in memory")
    }

    pub(super) fn write(&self, transaction: &Transaction) -> rusqlite::Result<()> {
        for (id, packed) in &self.0 {
            transaction.prepare_cached("INSERT OR IGNORE INTO contents VALUES (?, ?)")?.execute(params![id, packed])?;
        }
        Ok(())
    }
}

impl Store {
    /// Stores bytes under their hash, and returns that hash.
    pub fn put_content(&self, bytes: &[u8]) -> Result<String> {
        let hash = docent_diff::text::hash(bytes);
        self.write(Durability::Crash, |transaction| write(transaction, &hash, bytes))?;
        Ok(hash)
    }

    pub fn has_content(&self, id: &str) -> Result<bool> {
        self.read(|connection| exists(connection, id))
    }

    pub fn find_content(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let packed: Option<Vec<u8>> = self.read(|connection| {
            let mut query = connection.prepare_cached("SELECT lz4 FROM contents WHERE hash = ?")?;
            query.query_row([id], |row| row.get(0)).optional()
        })?;
        let Some(packed) = packed else { return Ok(None) };
        decompress_size_prepended(&packed).map(Some).map_err(|error| store_error(&self.path, error))
    }

    pub fn load_content(&self, hash: &str) -> Result<Vec<u8>> {
        self.find_content(hash)?.ok_or_else(|| Error::not_found(format!("the store has no content {hash}")))
    }

    pub fn load_text(&self, hash: &str, path: &str) -> Result<Text> {
        let content = String::from_utf8(self.load_content(hash)?).map_err(|error| store_error(&self.path, error))?;
        Ok(Text::new(path, content))
    }
}

pub(super) fn write(transaction: &Transaction, hash: &str, bytes: &[u8]) -> rusqlite::Result<()> {
    // Looking first saves compressing bytes that are already stored.
    if !exists(transaction, hash)? {
        transaction.execute("INSERT INTO contents VALUES (?, ?)", params![hash, compress_prepend_size(bytes)])?;
    }
    Ok(())
}

fn exists(connection: &Connection, hash: &str) -> rusqlite::Result<bool> {
    connection.prepare_cached("SELECT 1 FROM contents WHERE hash = ?")?.exists([hash])
}
