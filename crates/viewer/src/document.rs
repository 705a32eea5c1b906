//! What the host has sent about one session, with the operations that it has not yet confirmed laid over that.
//!
//! Nothing here knows where the person is, or how wide the screen is.

mod approvals;
mod checks;
mod code;
mod diffs;
mod files;
mod info;
mod threads;
mod words;

pub use approvals::{Approvals, has_no_lines};
pub use checks::{Check, Checks, Location};
pub use code::{CodeLine, LineShape, RowStart, advance};
pub use diffs::LoadedDiff;
pub use files::FileList;
pub use info::{Content, SessionInfo};
pub use threads::Threads;
pub use words::RUN_LINES;

use crate::tracked::Tracked;
use code::Blocks;
use diffs::Diffs;
use docent_protocol::{
    Change, FileDiff, FileId, Flag, LineNumber, Mark, Operation, Receipt, SessionView, Side, ToViewer,
};
use std::ops::Range;

/// A line of one side of a file, counted from 1.
pub type SideLine = (Side, LineNumber);

pub struct Document {
    pub info: Tracked<SessionInfo>,
    pub files: FileList,
    pub diffs: Diffs,
    pub blocks: Blocks,
    pub threads: Tracked<Threads>,
    pub approvals: Tracked<Approvals>,
    pub checks: Tracked<Checks>,
    pub marks: Vec<Mark>,
}

/// What a batch of messages means for those who keep a place in the document.
#[derive(Default)]
pub struct DocumentChanges {
    /// For each file that has a new diff, how its new side was edited since the last.
    pub edits: Vec<(FileId, Vec<Change>)>,
    /// Whether a search could now find other lines.
    pub have_files_changed: bool,
    pub has_new_agent_comment: bool,
    /// The messages that are not about the document.
    pub other_messages: Vec<ToViewer>,
    /// Why each thing that could not be taken in was left out.
    pub problems: Vec<String>,
}

/// What is left to approve. `files` counts only when there are no `lines`.
#[derive(Clone, Copy)]
pub struct LeftToApprove {
    pub lines: u32,
    pub files: usize,
}

impl Document {
    pub fn new(view: SessionView) -> Self {
        Document {
            info: Tracked::new(view.into()),
            files: FileList::default(),
            diffs: Diffs::default(),
            blocks: Blocks::default(),
            threads: Tracked::default(),
            approvals: Tracked::default(),
            checks: Tracked::default(),
            marks: Vec::new(),
        }
    }

    pub fn receive(&mut self, messages: Vec<ToViewer>, unconfirmed: &[&Operation]) -> DocumentChanges {
        let mut changes = DocumentChanges::default();
        let mut has_confirmed_state_changed = false;
        for message in messages {
            match message {
                ToViewer::Show(view) => *self.info.edit() = view.into(),
                ToViewer::Files { files, total } => {
                    self.files.replace(files, total, &self.info.content);
                    changes.have_files_changed = true;
                }
                ToViewer::FilesChanged(files) => {
                    changes.have_files_changed |= self.files.update(files, &self.info.content);
                }
                ToViewer::Diff(diff) => changes.edits.push((diff.file, self.diffs.insert(*diff))),
                ToViewer::Block(block) => {
                    if let Err(error) = self.blocks.insert(block) {
                        changes.problems.push(format!("a line of code is not base64, and is shown empty: {error}"));
                    }
                }
                ToViewer::Marks(marks) => self.marks = marks,
                ToViewer::Comments { complete, changed, removed } => {
                    changes.has_new_agent_comment |= self.threads.edit().store(complete, changed, &removed);
                    has_confirmed_state_changed = true;
                }
                ToViewer::Approvals { complete, changed, removed } => {
                    self.approvals.edit().store(complete, changed, &removed);
                    has_confirmed_state_changed = true;
                }
                ToViewer::Audit(audit) => *self.checks.edit() = Checks { audit: *audit, has_arrived: true },
                ToViewer::Done { .. } => has_confirmed_state_changed = true,
                other => changes.other_messages.push(other),
            }
        }
        if has_confirmed_state_changed {
            self.show_unconfirmed(unconfirmed);
        }
        changes
    }

    /// Shows what the person has done as the host will show it once it has heard.
    pub fn show_unconfirmed(&mut self, operations: &[&Operation]) {
        self.threads.edit().overlay(&self.info, operations);
        self.approvals.edit().overlay(&self.info.id, operations, &self.files, &self.diffs);
    }

    pub fn code(&self, diff: &FileDiff, side: Side, line: LineNumber) -> Option<&CodeLine> {
        self.blocks.line(diff.texts[side]?.id, line)
    }

    /// The bytes of a changed line to emphasise. There are none until the lines around it have arrived.
    pub fn emphasis(&self, diff: &LoadedDiff, change: u32, side: Side, line: LineNumber) -> Vec<Range<usize>> {
        diff.emphasis(&self.blocks, change, side, line)
    }

    /// Unset until it is known, and if there is nothing to approve at all.
    pub fn left_to_approve(&self) -> Option<LeftToApprove> {
        match self.info.content {
            Content::Walk(_) => {
                let whole = self.checks.audit.whole.as_ref().filter(|whole| whole.files > 0)?;
                Some(LeftToApprove { lines: whole.unapproved_lines, files: whole.unapproved_files })
            }
            Content::Change if self.files.entries().is_empty() => None,
            Content::Change => {
                let lines = self.approvals.count_left_in_all(self.files.line_totals()?);
                let unapproved = self.files.entries().iter().filter(|file| !self.approvals.is_whole(file.id));
                Some(LeftToApprove { lines, files: if lines == 0 { unapproved.count() } else { 0 } })
            }
        }
    }

    pub fn is_step_approved(&self, index: u32) -> bool {
        let Some(step) = self.info.step(index) else { return false };
        let Some(diff) = self.diffs.get(step.file) else { return false };
        let rows = self.approvals.rows_in_step(diff, step.span);
        // With whitespace ignored, the step may have changes that it does not show.
        let is_all_shown = !diff.ignores_whitespace || self.approvals.is_whole(diff.file);
        is_all_shown && !has_no_lines(&rows) && has_no_lines(&self.approvals.unapproved(diff.file, &rows))
    }

    /// Comments that the agent has closed with nothing to show for it, and that the person has not looked at.
    pub fn doubtful_receipts(&self) -> impl Iterator<Item = &Receipt> {
        self.checks.receipts().iter().filter(|receipt| {
            receipt.state.is_doubtful()
                && !receipt.accepted
                && self.threads.get(&receipt.comment).is_none_or(|comment| comment.resolved)
        })
    }

    pub fn flag_on(&self, file: FileId, side: Side, line: LineNumber) -> Option<&Flag> {
        // A walk's files may come from several repositories, so they are told apart by path.
        self.checks.audit.flags.iter().find(|flag| {
            flag.side == side && flag.line == line && self.files.get(file).is_some_and(|entry| entry.path == flag.path)
        })
    }
}
