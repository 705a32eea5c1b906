//! Jumps. The host may not have sent a file yet, so a jump can land later, and a key never waits.

use super::arrange::around;
use super::{Position, Review, Section, Top};
use crate::layout::Kind;
use docent_protocol::{Focus, Side, Span};

/// Where in a section to go.
#[derive(Clone, PartialEq)]
pub enum Aim {
    /// The top of a file, or a step's lines.
    Start,
    End,
    /// The first or the last.
    Hunk {
        forward: bool,
    },
    Comments {
        forward: bool,
    },
    Match {
        forward: bool,
    },
    Unapproved,
    Line(Side, u32),
    Comment(String),
}

impl Review {
    pub fn go(&mut self, section: Section, aim: Aim) {
        (self.selecting, self.is_placed) = (None, true);
        if let Section::Step { index, diff } = section
            && section != self.sections[0]
        {
            if index != self.step {
                self.left = 0;
            }
            (self.step, self.diff_view, self.side) = (index, diff, Side::New);
            self.list_sections();
            (self.cursor, self.top) = Default::default();
        }
        if !self.sections.contains(&section) {
            self.set_filter(String::new());
        }
        let Some(index) = self.sections.iter().position(|own| *own == section) else {
            self.pending = (self.files.len() < self.total_files).then_some((section, aim));
            return;
        };
        self.pending = None;
        if !self.land(index, &aim) {
            self.cursor = Position { section: index, row: 0 }.max(self.first());
            self.put_cursor_at(0);
            self.pending = Some((section, aim));
        }
    }

    /// Goes where an agent says, or where the session was left.
    pub(super) fn go_to_focus(&mut self, focus: Focus) {
        if std::mem::replace(&mut self.hides_agent_notes, focus.hides_agent_notes) != focus.hides_agent_notes {
            self.keeping_place(|review| review.invalidate(None));
        }
        // Scrolled sideways, the line could be there and not be seen.
        self.left = 0;
        let line = focus.line.map(|(side, line)| Aim::Line(side, line));
        let aim = focus.comment.map(Aim::Comment).or(line).unwrap_or(Aim::Start);
        let index = focus.step.unwrap_or(0);
        match (self.view.steps.get(index as usize), focus.file) {
            (Some(step), _) => {
                let needs_diff = focus.line.is_some_and(|(side, _)| side != step.span.side);
                self.go(Section::Step { index, diff: self.diff_view || needs_diff }, aim);
            }
            (None, Some(file)) => self.go(Section::File(file), aim),
            (None, None) => self.go(Section::Preface, Aim::Start),
        }
    }

    /// Scrolls to a comment that the person has just written, if it is not in view.
    pub fn bring_into_view(&mut self, id: &str) {
        let find = |section: usize| {
            Some(Position {
                section,
                row: self.layout(self.sections[section]).comments().find(|(_, own)| *own == id)?.0,
            })
        };
        let Some(at) = find(self.cursor.section).or_else(|| find(0)) else { return };
        if !self.on_screen().contains(&Top { at: self.after(at).unwrap_or(at), part: 0 }) {
            self.cursor = at;
            self.reveal();
        }
    }

    /// The row at which a section opens, and how far down the screen to put it.
    pub(super) fn opening_row(&self, section: Section) -> (u32, isize) {
        let layout = self.layout(section);
        let Section::Step { index, diff } = section else { return (layout.hunk_rows.first().copied().unwrap_or(0), 0) };
        let row = self
            .view
            .steps
            .get(index as usize)
            .and_then(|step| layout.row_of(step.span.side, step.span.lines.first))
            .unwrap_or(0);
        // Lines that the step's first line replaced stand just above it.
        let hunk = layout
            .hunk_rows
            .iter()
            .rfind(|start| diff && **start <= row && row - **start < self.body_height() as u32 / 2);
        (row, hunk.map_or(2, |start| (row - start) as isize + 2))
    }

    /// Returns false if it must wait for the host.
    fn land(&mut self, index: usize, aim: &Aim) -> bool {
        let section = self.sections[index];
        let diff = self.diff(section).filter(|diff| !(diff.comparing && self.compares(section))).cloned();
        if section != Section::Preface && diff.is_none() {
            return false;
        }
        let line = match aim {
            Aim::Line(side, line) => Some((*side, *line)),
            Aim::Unapproved if diff.as_ref().is_some_and(|diff| !self.is_closed(diff.file)) => {
                self.first_unapproved(section, None)
            }
            Aim::Match { forward } => {
                self.hits_in(section).into_iter().reduce(|first, last| if *forward { first } else { last })
            }
            _ => None,
        };
        if let Some(diff) = diff.filter(|_| line.is_some() || matches!(aim, Aim::Comment(_) | Aim::Comments { .. })) {
            let was_closed = self.is_closed(diff.file);
            // It must stay open even if the news that it is approved is still on its way.
            self.folds.entry(diff.file).or_default().closed = Some(false);
            if was_closed {
                self.invalidate(Some(diff.file));
            }
            let layout = self.layout(section);
            let is_hidden = |(side, line): &(Side, u32)| {
                layout
                    .row_of(*side, *line)
                    .and_then(|row| layout.row(row))
                    .is_some_and(|row| matches!(row.segment.kind, Kind::Fold(_)))
            };
            if let Some((side, line)) = line.filter(|line| !diff.partial && is_hidden(line)) {
                self.folds.entry(diff.file).or_default().opened.push(around(&diff, Span::line(side, line)));
                self.invalidate(Some(diff.file));
            }
        }
        let layout = self.layout(section);
        let third = self.body_height() as isize / 3;
        let pick = |first: Option<u32>, last: Option<u32>, forward: bool| if forward { first } else { last };
        let (row, y) = match aim {
            Aim::Start => return self.open_at(index),
            Aim::End => (Some(layout.rows.saturating_sub(1)), isize::MAX),
            Aim::Hunk { forward } => {
                (pick(layout.hunk_rows.first().copied(), layout.hunk_rows.last().copied(), *forward), self.hunk_y())
            }
            Aim::Comments { forward } => (
                pick(
                    layout.comments().next().map(|(row, _)| row),
                    layout.comments().next_back().map(|(row, _)| row),
                    *forward,
                ),
                third,
            ),
            Aim::Comment(id) => match layout.comments().find(|(_, own)| own == id) {
                None => return false,
                found => (found.map(|(row, _)| row), third),
            },
            Aim::Line(..) | Aim::Match { .. } | Aim::Unapproved => {
                (line.and_then(|(side, line)| layout.row_of(side, line)), third)
            }
        };
        self.side = line.map_or(Side::New, |(side, _)| side);
        self.cursor = Position { section: index, row: row.unwrap_or(0) }.max(self.first());
        self.put_cursor_at(y.min(self.body_height() as isize - 1));
        self.scroll_to_match();
        true
    }

    fn open_at(&mut self, index: usize) -> bool {
        let section = self.sections[index];
        let (row, y) = self.opening_row(section);
        if self.compares(section) && self.is_walk() {
            self.cursor = Position { section: index, row };
            self.put_cursor_at(y);
            return true;
        }
        // The top is shown, and the cursor goes to the first line that matters if that is in view.
        let (top, first_file) = (Position { section: index, row: 0 }.max(self.first()), self.sections.get(1).copied());
        let target = match first_file.filter(|_| section == Section::Preface) {
            Some(file) if self.diff(file).is_none() => return false,
            Some(file) => Position { section: 1, row: self.opening_row(file).0 },
            None => Position { section: index, row },
        };
        self.cursor = top;
        self.put_cursor_at(0);
        if self.on_screen().contains(&Top { at: target, part: 0 }) {
            self.cursor = target;
        }
        true
    }

    /// Leaves room for a hunk's heading and context.
    pub(super) fn hunk_y(&self) -> isize {
        5.min(self.body_height() as isize / 3)
    }
}
