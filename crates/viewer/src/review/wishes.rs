//! Works out what to ask the host for: the screen, and whatever one key could bring onto it.

use super::{Position, Review, Section};
use docent_protocol::{BlockId, BlockWish, FileWish, HeldDiff, Side, Wishes};
use std::collections::HashSet;
use std::ops::Range;

/// Beyond these, what is not wished for is forgotten.
const KEPT_BLOCKS: usize = 1000;
const KEPT_DIFFS: usize = 500;
/// A selection's text is fetched so that it can be copied, up to this many lines.
const SELECTED_LINES: u32 = 20_000;

impl Review {
    pub fn wishes(&mut self) -> Wishes {
        let mut wishes = Wishes { ignore_whitespace: self.look.ignore_whitespace, ..Wishes::default() };
        let page = self.body_height() as u32;
        self.wish_stream(&mut wishes, self.top.at, 0, page);
        self.pending.iter().for_each(|(section, _)| self.wish_rows(&mut wishes, *section, 0..0));
        self.wish_stream(&mut wishes, self.top.at, page, 2 * page);
        for forward in [true, false] {
            if let Some((section, row)) = self.find_hunk(forward) {
                let layout = self.layout(section);
                let end = if forward { layout.hunk_rows.first() } else { layout.hunk_rows.last() };
                self.wish_near(&mut wishes, section, row.or(end.copied()).unwrap_or(0));
            }
            self.beyond(forward).take(2).for_each(|section| {
                self.wish_near(&mut wishes, section, if self.is_walk() { self.opening_row(section).0 } else { 0 })
            });
        }
        if self.is_walk() {
            let other_view = Section::Step { index: self.step, diff: !self.diff_view };
            self.wish_near(&mut wishes, other_view, self.opening_row(other_view).0);
        }
        if let Some(span) = self.selection() {
            self.wish_lines(
                &mut wishes,
                self.sections[self.cursor.section],
                span.side,
                span.lines.first..span.lines.last.min(span.lines.first + SELECTED_LINES) + 1,
            );
        }
        let (files, blocks): (HashSet<_>, HashSet<_>) = (
            wishes.files.iter().map(|wish| wish.file).collect(),
            wishes.blocks.iter().map(|wish| wish.block).collect(),
        );
        self.blocks.trim(KEPT_BLOCKS, |block| blocks.contains(&block));
        if self.diffs.len() > KEPT_DIFFS {
            self.keeping_place(|review| {
                review.diffs.retain(|file, _| files.contains(file));
                review.emphasis.borrow_mut().clear();
                review.invalidate(None);
            });
        }
        wishes
    }

    fn wish_near(&self, wishes: &mut Wishes, section: Section, row: u32) {
        let page = self.body_height() as u32;
        match self.sections.iter().position(|own| *own == section) {
            Some(section) => self.wish_stream(wishes, Position { section, row }, self.hunk_y() as u32, page),
            None => self.wish_rows(wishes, section, row.saturating_sub(page / 2)..row + page),
        }
    }

    /// The rows around a position, across files.
    fn wish_stream(&self, wishes: &mut Wishes, at: Position, above: u32, below: u32) {
        // A file that has not arrived will take more room than it does now.
        let room = |section: usize| {
            if self.diff(self.sections[section]).is_some() { self.rows_in(section) } else { self.rows_in(section) * 3 }
        };
        self.wish_rows(wishes, self.sections[at.section], at.row.saturating_sub(above)..at.row + below);
        let mut left = below.saturating_sub(self.rows_in(at.section).saturating_sub(at.row));
        for section in at.section + 1..self.sections.len() {
            if left == 0 {
                break;
            }
            self.wish_rows(wishes, self.sections[section], 0..left);
            left = left.saturating_sub(room(section));
        }
        let mut left = above.saturating_sub(at.row);
        for section in (0..at.section).rev() {
            if left == 0 {
                break;
            }
            self.wish_rows(
                wishes,
                self.sections[section],
                self.rows_in(section).saturating_sub(left)..self.rows_in(section),
            );
            left = left.saturating_sub(room(section));
        }
    }

    fn wish_rows(&self, wishes: &mut Wishes, section: Section, rows: Range<u32>) {
        let Some(file) = self.file_of(section) else { return };
        let diff = self.diff(section);
        if !wishes.files.iter().any(|wish| wish.file == file) {
            wishes.files.push(FileWish { file, held: diff.map(|diff| HeldDiff::from(&**diff)) });
        }
        let Some(diff) = diff else { return };
        let is_split = self.is_split(section);
        for (lines, change) in
            self.layout(section).code(rows).filter(|(lines, _)| !lines.old.is_empty() || !lines.new.is_empty())
        {
            self.wish_lines(wishes, section, Side::New, lines.new.clone());
            if is_split || lines.new.is_empty() {
                self.wish_lines(wishes, section, Side::Old, lines.old.clone());
            }
            // Changed words are found by comparing with the same run of lines on the other side.
            let Some(whole) = change.map(|change| &diff.changes[change as usize]) else { continue };
            let (own, run) = (if lines.new.is_empty() { Side::Old } else { Side::New }, crate::words::RUN_LINES);
            let offsets = (lines[own].start - whole[own].start) / run * run
                ..(lines[own].end - whole[own].start).div_ceil(run) * run;
            for side in Side::BOTH {
                self.wish_lines(
                    wishes,
                    section,
                    side,
                    whole[side].start + offsets.start..(whole[side].start + offsets.end).min(whole[side].end),
                );
            }
        }
    }

    fn wish_lines(&self, wishes: &mut Wishes, section: Section, side: Side, lines: Range<u32>) {
        let Some((file, text)) =
            self.diff(section).filter(|_| !lines.is_empty()).and_then(|diff| Some((diff.file, diff.texts[side]?.id)))
        else {
            return;
        };
        for index in BlockId::holding(text, lines.start).index..=BlockId::holding(text, lines.end - 1).index {
            let block = BlockId { text, index };
            if !wishes.blocks.iter().any(|wish| wish.block == block) {
                wishes.blocks.push(BlockWish { file, side, block, held: self.blocks.colouring(block) });
            }
        }
    }
}
