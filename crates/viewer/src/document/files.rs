//! The list of a session's files.

use super::Content;
use crate::tracked::Tracked;
use docent_protocol::{FileEntry, FileId, Sides, Status};
use std::collections::HashMap;

#[derive(Default)]
pub struct FileList {
    entries: Vec<FileEntry>,
    /// The order and names alone. Counts stream in long after these, and what is built on these need not follow them.
    paths: Tracked<Vec<(FileId, String)>>,
    index_by_id: HashMap<FileId, usize>,
    total: usize,
    line_totals: Option<Sides<u32>>,
}

impl FileList {
    pub fn entries(&self) -> &[FileEntry] {
        &self.entries
    }

    pub fn paths(&self) -> &Tracked<Vec<(FileId, String)>> {
        &self.paths
    }

    /// How many files there are, including those that the host has yet to list.
    pub fn total(&self) -> usize {
        self.total
    }

    pub fn is_complete(&self) -> bool {
        self.entries.len() >= self.total
    }

    /// Lines removed and added in all files, once every one has been counted.
    pub fn line_totals(&self) -> Option<Sides<u32>> {
        self.line_totals
    }

    pub fn index_of(&self, file: FileId) -> Option<usize> {
        self.index_by_id.get(&file).copied()
    }

    pub fn get(&self, file: FileId) -> Option<&FileEntry> {
        Some(&self.entries[self.index_of(file)?])
    }

    pub(super) fn replace(&mut self, mut entries: Vec<FileEntry>, total: usize, content: &Content) {
        let listed = entries.len();
        entries.retain(|entry| is_listed(entry, content));
        self.total = total.saturating_sub(listed - entries.len());
        self.index_by_id = entries.iter().enumerate().map(|(index, entry)| (entry.id, index)).collect();
        *self.paths.edit() = entries.iter().map(|entry| (entry.id, entry.path.clone())).collect();
        self.entries = entries;
        self.line_totals = self.sum_lines();
    }

    /// Returns whether any file has changed, as opposed to having been counted for the first time.
    pub(super) fn update(&mut self, changed: Vec<FileEntry>, content: &Content) -> bool {
        let mut has_any_changed = false;
        let mut must_relist = false;
        for entry in changed {
            let Some(index) = self.index_of(entry.id) else { continue };
            let known = &mut self.entries[index];
            has_any_changed |= known.counts.is_some();
            must_relist |=
                !is_listed(&entry, content) || entry.path != known.path || entry.previous_path != known.previous_path;
            *known = entry;
        }
        if must_relist {
            let entries = std::mem::take(&mut self.entries);
            self.replace(entries, self.total, content);
        } else {
            self.line_totals = self.sum_lines();
        }
        has_any_changed || must_relist
    }

    fn sum_lines(&self) -> Option<Sides<u32>> {
        let mut sum = Sides::<u32>::default();
        for entry in &self.entries {
            let counts = entry.counts?;
            sum = Sides::each(|side| sum[side].saturating_add(counts[side]));
        }
        self.is_complete().then_some(sum)
    }
}

/// A change leaves out the files that turn out to have been only touched. A walk may show any file.
fn is_listed(entry: &FileEntry, content: &Content) -> bool {
    match content {
        Content::Walk(_) => true,
        Content::Change => entry.status != Status::Unchanged,
    }
}
