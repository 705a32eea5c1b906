//! The lists that a window keeps a copy of: files, comments and approvals. Each is sent whole once,
//! and after that only what differs.

use super::OPENING_ROWS;
use crate::change::Changeset;
use docent_protocol::{Approved, Comment, FileEntry, FileId, Focus, ToViewer};
use std::collections::HashMap;
use std::sync::{Arc, Weak};

#[derive(Default)]
pub struct SentFiles {
    /// Unset while the window has only the first files.
    changeset: Option<Arc<Changeset>>,
    revisions: HashMap<FileId, u64>,
    /// The count of updates to all files when these were last gone through.
    file_updates: u64,
}

#[derive(Default)]
pub struct SentComments(Option<Arc<Vec<Comment>>>);

#[derive(Default)]
pub struct SentApprovals {
    by_file: Option<HashMap<FileId, Arc<Approved>>>,
    /// What they were worked out from.
    changeset: Weak<Changeset>,
    file_updates: u64,
    store_revision: u64,
}

impl SentFiles {
    pub fn changeset(&self) -> Option<&Arc<Changeset>> {
        self.changeset.as_ref()
    }

    /// With `opening_at`, only the files up to the first screen are listed, and the rest follow.
    pub fn update(
        &mut self,
        changeset: &Arc<Changeset>,
        file_updates: u64,
        opening_at: Option<&Focus>,
    ) -> Option<ToViewer> {
        let is_same_changeset = self.changeset.as_ref().is_some_and(|sent| Arc::ptr_eq(sent, changeset));
        if is_same_changeset && self.file_updates == file_updates {
            return None;
        }
        self.file_updates = file_updates;
        if let Some(changed) = self.changed_in_place(changeset) {
            self.revisions.extend(changed.iter().map(|entry| (entry.id, entry.revision)));
            self.changeset = Some(changeset.clone());
            return if changed.is_empty() { None } else { Some(ToViewer::FilesChanged(changed)) };
        }
        let total = changeset.files.len();
        let count = match opening_at {
            Some(focus) if changeset.steps.is_empty() => {
                focus.file.and_then(|file| changeset.position(file)).unwrap_or(0) + OPENING_ROWS
            }
            _ => total,
        };
        let files: Vec<_> = changeset.files.iter().take(count).map(|file| file.entry()).collect();
        self.revisions = files.iter().map(|entry| (entry.id, entry.revision)).collect();
        self.changeset = (files.len() == total).then(|| changeset.clone());
        Some(ToViewer::Files { files, total })
    }

    /// The entries that differ from those sent, or `None` if the window needs the whole list again.
    fn changed_in_place(&self, changeset: &Changeset) -> Option<Vec<FileEntry>> {
        let sent = self.changeset.as_ref()?;
        if !sent.files.iter().map(|file| file.id).eq(changeset.files.iter().map(|file| file.id)) {
            return None;
        }
        let mut changed = Vec::new();
        for (before, file) in sent.files.iter().zip(&changeset.files) {
            if self.revisions.get(&file.id) == Some(&file.revision()) {
                continue;
            }
            // A file that had been dropped has no place in the window's list to come back to.
            if before.is_dropped() && !Arc::ptr_eq(before, file) {
                return None;
            }
            changed.push(file.entry());
        }
        Some(changed)
    }
}

impl SentComments {
    pub fn update(&mut self, comments: Arc<Vec<Comment>>) -> Option<ToViewer> {
        let Some(before) = self.0.replace(comments.clone()) else {
            return Some(ToViewer::Comments { complete: true, changed: comments.to_vec(), removed: Vec::new() });
        };
        if Arc::ptr_eq(&before, &comments) {
            return None;
        }
        let mut gone: HashMap<_, _> = before.iter().map(|comment| (&comment.id, comment)).collect();
        let mut changed = Vec::new();
        for comment in comments.iter() {
            if gone.remove(&comment.id) != Some(comment) {
                changed.push(comment.clone());
            }
        }
        if changed.is_empty() && gone.is_empty() {
            return None;
        }
        Some(ToViewer::Comments { complete: false, changed, removed: gone.into_keys().cloned().collect() })
    }
}

impl SentApprovals {
    /// Returns whether they differ from the last, so that the approvals must be worked out again.
    pub fn note_inputs(&mut self, changeset: &Arc<Changeset>, file_updates: u64, store_revision: u64) -> bool {
        let is_same = self.changeset.as_ptr() == Arc::as_ptr(changeset)
            && self.file_updates == file_updates
            && self.store_revision == store_revision;
        self.changeset = Arc::downgrade(changeset);
        self.file_updates = file_updates;
        self.store_revision = store_revision;
        !is_same
    }

    pub fn update(&mut self, approvals: Vec<Arc<Approved>>) -> Option<ToViewer> {
        let now = approvals.iter().map(|approved| (approved.file, approved.clone())).collect();
        let before = self.by_file.replace(now);
        let complete = before.is_none();
        let mut gone = before.unwrap_or_default();
        let mut changed = Vec::new();
        for approved in approvals {
            if gone.remove(&approved.file).as_ref() != Some(&approved) {
                changed.push(Arc::unwrap_or_clone(approved));
            }
        }
        if !complete && changed.is_empty() && gone.is_empty() {
            return None;
        }
        Some(ToViewer::Approvals { complete, changed, removed: gone.into_keys().collect() })
    }
}
