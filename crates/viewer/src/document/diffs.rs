//! The diffs of the files that the window has asked for.

use super::code::Blocks;
use super::words::{Emphasis, RUN_LINES, emphasise};
use crate::tracked::Revision;
use docent_protocol::{Change, FileDiff, FileId, FileProblem, LineNumber, Remark, Side, Sides};
use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ops::{Deref, Range};
use std::rc::Rc;

#[derive(Default)]
pub struct Diffs {
    by_file: HashMap<FileId, Rc<LoadedDiff>>,
    last_arrival: Revision,
}

/// One diff as it arrived. It never changes: a newer one takes its place, and what was derived from it goes with it.
pub struct LoadedDiff {
    diff: FileDiff,
    arrival: Revision,
    /// By the index of a change, and of a run of [`RUN_LINES`] lines in it.
    emphasis: RefCell<HashMap<(u32, u32), Emphasis>>,
}

impl Diffs {
    pub fn get(&self, file: FileId) -> Option<&Rc<LoadedDiff>> {
        self.by_file.get(&file)
    }

    pub fn count(&self) -> usize {
        self.by_file.len()
    }

    pub fn retain(&mut self, is_needed: impl Fn(FileId) -> bool) {
        self.by_file.retain(|file, _| is_needed(*file));
    }

    /// Returns how the file's new side was edited since its last diff.
    pub(super) fn insert(&mut self, mut diff: FileDiff) -> Vec<Change> {
        // One bad file must not take the window down, with its unsent comments.
        if !diff.is_sound() {
            diff = FileDiff {
                file: diff.file,
                revision: diff.revision,
                ignores_whitespace: diff.ignores_whitespace,
                remarks: vec![Remark::Problem(FileProblem::UnsoundDiff)],
                ..FileDiff::default()
            };
        }
        let edits = std::mem::take(&mut diff.edits);
        self.last_arrival = self.last_arrival.next();
        let loaded = LoadedDiff { diff, arrival: self.last_arrival, emphasis: RefCell::default() };
        self.by_file.insert(loaded.file, Rc::new(loaded));
        edits
    }
}

impl Deref for LoadedDiff {
    type Target = FileDiff;

    fn deref(&self) -> &FileDiff {
        &self.diff
    }
}

impl LoadedDiff {
    /// No other diff of this document has the same.
    pub fn arrival(&self) -> Revision {
        self.arrival
    }

    /// The side in which unchanged lines are counted: the new one, unless the file was deleted.
    pub fn main_side(&self) -> Side {
        if self.texts.new.is_some() { Side::New } else { Side::Old }
    }

    pub(super) fn emphasis(&self, blocks: &Blocks, change: u32, side: Side, line: LineNumber) -> Vec<Range<usize>> {
        let lines = &self.changes[change as usize];
        let offset = line - lines[side].start;
        let run = offset / RUN_LINES;
        let mut known = self.emphasis.borrow_mut();
        let emphasis = match known.entry((change, run)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => match self.emphasise_run(blocks, lines, run) {
                Some(emphasis) => entry.insert(emphasis),
                None => return Vec::new(),
            },
        };
        emphasis[side].get((offset % RUN_LINES) as usize).cloned().unwrap_or_default()
    }

    /// Returns `None` if some of the run's lines have not arrived.
    fn emphasise_run(&self, blocks: &Blocks, change: &Change, run: u32) -> Option<Emphasis> {
        let lines = Sides::each(|side| {
            let start = change[side].start + run * RUN_LINES;
            start.until(change[side].end.min(start + RUN_LINES))
        });
        if lines.old.is_empty() || lines.new.is_empty() {
            return Some(Emphasis::default());
        }
        let texts = |side: Side| -> Option<Vec<&str>> {
            let text = self.texts[side]?.id;
            lines[side].clone().map(|line| Some(blocks.line(text, line)?.text.as_str())).collect()
        };
        Some(emphasise(&Sides { old: texts(Side::Old)?, new: texts(Side::New)? }))
    }
}
