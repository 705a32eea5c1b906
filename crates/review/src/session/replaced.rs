//! A window can approve or finish on what it showed a moment ago, so files are kept for a while after an edit.

use crate::change::{Changeset, File, Scope};
use docent_protocol::{ContentId, FileId};
use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

/// For a session's two views together.
const KEPT_FILES: usize = 512;

/// A file that a window may have shown, and the review that it was in.
#[derive(Clone)]
pub struct HeldFile {
    pub file: Arc<File>,
    pub scope: Option<Arc<Scope>>,
}

/// By the content that a window would name.
pub type HeldFiles = HashMap<(FileId, ContentId), HeldFile>;

/// Files of a session's earlier changesets, oldest first.
#[derive(Clone, Default)]
pub struct ReplacedFiles(VecDeque<HeldFile>);

impl HeldFile {
    pub fn of(file: &Arc<File>, changeset: &Changeset) -> Self {
        HeldFile { file: file.clone(), scope: changeset.scope_of(file).cloned() }
    }
}

impl ReplacedFiles {
    pub fn between(previous: Option<&Changeset>, next: &Changeset) -> Self {
        let Some(previous) = previous else { return Self::default() };
        // A file that has no content id has not been read, so no window can name it.
        let gone = previous.files.iter().filter(|file| !next.holds(file) && file.content_id().is_some());
        ReplacedFiles(gone.map(|file| HeldFile::of(file, previous)).collect())
    }

    pub fn add(&mut self, later: ReplacedFiles) {
        self.0.extend(later.0);
        let excess = self.0.len().saturating_sub(KEPT_FILES);
        self.0.drain(..excess);
    }

    /// Where two files have the same content, the one in the last changeset is taken.
    pub fn together_with(mut self, current: &[Arc<Changeset>]) -> HeldFiles {
        for changeset in current {
            self.0.extend(changeset.files.iter().map(|file| HeldFile::of(file, changeset)));
        }
        let mut by_content = HeldFiles::new();
        for held in self.0 {
            if let Some(content) = held.file.content_id() {
                by_content.insert((held.file.id, content), held);
            }
        }
        by_content
    }
}
