//! Takes in what the host sends, without moving what the person is looking at.

use super::stream::{Bookmark, edited};
use super::{Review, Section};
use docent_protocol::{FileDiff, FileEntry, Operation, Remark, Side, Sides, Status, ToViewer};
use std::rc::Rc;

impl Review {
    pub fn receive<'a>(&mut self, messages: Vec<ToViewer>, outbox: impl Iterator<Item = &'a Operation> + Clone) {
        let (mut bookmark, mut later) = (self.bookmark(), Vec::new());
        let had_line = self.has_cursor_line();
        let mut must_merge = false;
        for message in messages {
            match message {
                ToViewer::Show(view) => {
                    self.view = view;
                    self.relist();
                    self.invalidate(None);
                }
                ToViewer::Files { files, total } => {
                    self.total_files = total;
                    self.set_files(files);
                    self.invalidate(None);
                }
                ToViewer::FilesChanged(files) => self.update_files(files),
                ToViewer::Diff(diff) => self.set_diff(*diff, &mut bookmark),
                ToViewer::Block(block) => self.blocks.insert(block),
                ToViewer::Marks(marks) => self.marks = marks,
                ToViewer::Comments { complete, changed, removed } => {
                    // A comment that an agent has just added is there to be seen.
                    self.hides_agent_notes &= !self.threads.store(complete, changed, &removed);
                    must_merge = true;
                }
                ToViewer::Approvals { complete, changed, removed } => {
                    self.approvals.store(complete, changed, &removed);
                    must_merge = true;
                }
                ToViewer::Audit(audit) => {
                    self.audit = *audit;
                    self.has_audit = true;
                    self.invalidate(None);
                }
                ToViewer::Done { .. } => must_merge = true,
                other => later.push(other),
            }
        }
        if must_merge {
            self.merge(outbox);
        }
        self.restore(bookmark);
        if let Some((section, aim)) = self.pending.take() {
            self.go(section, aim);
        }
        if !had_line {
            self.scroll_to_match();
        }
        for message in later {
            match message {
                ToViewer::Goto { epoch, focus, steer } => {
                    self.epoch = epoch;
                    if steer || !self.is_placed {
                        self.go_to_focus(focus);
                    }
                }
                ToViewer::Found { query, hits } => self.found(&query, hits),
                _ => {}
            }
        }
    }

    /// Shows what the person has just done, before the host has confirmed it.
    pub fn show_unsent<'a>(&mut self, outbox: impl Iterator<Item = &'a Operation> + Clone) {
        self.keeping_place(|review| review.merge(outbox));
    }

    fn merge<'a>(&mut self, outbox: impl Iterator<Item = &'a Operation> + Clone) {
        self.threads.merge(&self.view, outbox.clone());
        self.merge_approvals(outbox);
        self.invalidate(None);
    }

    pub(super) fn relist(&mut self) {
        self.list_sections();
        self.tree.invalidate();
        self.layouts.borrow_mut().remove(&Section::Preface);
    }

    fn has_cursor_line(&self) -> bool {
        self.diff(self.sections[self.cursor.section])
            .zip(self.cursor_line())
            .is_some_and(|(diff, (side, line))| self.code(diff, side, line).is_some())
    }

    fn set_files(&mut self, mut files: Vec<FileEntry>) {
        let count = files.len();
        files.retain(|file| self.is_walk() || file.status != Status::Unchanged);
        self.total_files -= (count - files.len()).min(self.total_files);
        self.by_id = files.iter().enumerate().map(|(index, file)| (file.id, index)).collect();
        self.files = files;
        self.count();
        self.search.iter_mut().for_each(|search| search.is_stale = true);
        self.relist();
    }

    fn update_files(&mut self, changed: Vec<FileEntry>) {
        let mut any_dropped = false;
        for entry in changed {
            if let Some(known) = self.by_id.get(&entry.id).map(|index| &mut self.files[*index]) {
                any_dropped |= entry.status == Status::Unchanged;
                self.search.iter_mut().for_each(|search| search.is_stale |= known.counts.is_some());
                *known = entry;
            }
        }
        self.count();
        if any_dropped && !self.is_walk() {
            let files = std::mem::take(&mut self.files);
            self.set_files(files);
            self.invalidate(None);
        }
    }

    fn count(&mut self) {
        let add = |sum: Sides<u32>, file: &FileEntry| {
            file.counts.map(|counts| Sides::each(|side| sum[side].saturating_add(counts[side])))
        };
        self.totals =
            self.files.iter().try_fold(Sides::default(), add).filter(|_| self.files.len() >= self.total_files);
    }

    fn set_diff(&mut self, mut diff: FileDiff, bookmark: &mut Bookmark) {
        // One file must not take the window down, with its unsent comments.
        if !diff.is_sound() {
            let remarks = vec![Remark::Problem("Its line numbers make no sense, so it is not shown.".into())];
            diff = FileDiff {
                file: diff.file,
                revision: diff.revision,
                ignores_whitespace: diff.ignores_whitespace,
                remarks,
                ..FileDiff::default()
            };
        }
        let (file, edits) = (diff.file, std::mem::take(&mut diff.edits));
        bookmark.follow(|section| self.file_of(section) == Some(file), &edits);
        if self.sections.get(self.cursor.section).is_some_and(|section| self.file_of(*section) == Some(file)) {
            self.selecting = self.selecting.map(|line| edited(line, &edits));
        }
        for lines in self
            .folds
            .get_mut(&file)
            .into_iter()
            .flat_map(|folds| &mut folds.opened)
            .filter(|lines| lines.end != u32::MAX)
        {
            *lines = edited((Side::New, lines.start), &edits).1..edited((Side::New, lines.end), &edits).1;
        }
        self.diffs.insert(file, Rc::new(diff));
        self.emphasis.borrow_mut().retain(|(own, ..), _| *own != file);
        self.invalidate(Some(file));
    }
}
