//! A window can approve or finish on what it showed a moment ago, so files are kept for a while after an edit.

use crate::change::{Changeset, File, Scope};
use docent_protocol::{ContentId, FileId};
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

const KEPT_FILES: usize = 256;

/// A file that a window may have shown, and the review that it was in.
pub type HeldFile = (Arc<File>, Option<Arc<Scope>>);

/// Files of a session's earlier changesets, oldest first.
#[derive(Clone, Default)]
pub struct ReplacedFiles(VecDeque<HeldFile>);

impl ReplacedFiles {
    pub fn between(previous: &Changeset, next: &Changeset) -> Self {
        let gone = previous.files.iter().filter(|file| !next.holds(file) && file.content_id().is_some());
        ReplacedFiles(gone.map(|file| (file.clone(), previous.scope_of(file).cloned())).collect())
    }

    pub fn add(&mut self, later: ReplacedFiles) {
        self.0.extend(later.0);
        self.0.drain(..self.0.len().saturating_sub(KEPT_FILES));
    }

    /// These and the current files, by the content that a window would name.
    pub fn with_current(mut self, current: Option<&Changeset>) -> HashMap<(FileId, ContentId), HeldFile> {
        if let Some(current) = current {
            self.0.extend(current.files.iter().map(|file| (file.clone(), current.scope_of(file).cloned())));
        }
        self.0.into_iter().filter_map(|held| Some(((held.0.id, held.0.content_id()?), held))).collect()
    }
}
