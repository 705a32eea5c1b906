//! What the keys that move, fold and change the view do.

use super::{Aim, Look, Position, Review, Section, Top};
use crate::layout::Kind;
use docent_protocol::keys::Action;
use docent_protocol::{FileId, LayoutChoice, Side, Sides};

const WALK_SCROLL: isize = 3;
const SIDEWAYS: isize = 8;
/// Lines that one unfolding shows at each end of a fold.
const UNFOLDED: u32 = 20;

impl Review {
    pub fn act(&mut self, action: Action) {
        let page = (self.body_height() as isize - 2).max(1);
        let forward = matches!(
            action,
            Action::Down
                | Action::LineDown
                | Action::PageDown
                | Action::Right
                | Action::Next
                | Action::NextHunk
                | Action::NextComment
        );
        let sign = if forward { 1 } else { -1 };
        // A jump that has not landed gives way to a move, but not to a change of view.
        if action <= Action::Search {
            self.pending = None;
        }
        match action {
            Action::Down | Action::Up if self.is_walk() && self.selecting.is_none() => {
                self.scroll_with_cursor(sign * WALK_SCROLL)
            }
            Action::Down | Action::Up | Action::LineDown | Action::LineUp => self.move_cursor(forward),
            Action::PageDown | Action::PageUp => self.scroll_with_cursor(sign * page),
            Action::Top | Action::Bottom => self.go_to_end(action == Action::Bottom),
            Action::Left | Action::Right => self.scroll_sideways(sign * SIDEWAYS),
            Action::Next | Action::Previous if self.search.is_some() => self.next_match(forward, false),
            Action::Next | Action::Previous if self.is_walk() => self.next_step(forward),
            Action::Next | Action::Previous => self.next_file(forward),
            Action::NextHunk | Action::PreviousHunk => self.next_hunk(forward),
            Action::NextComment | Action::PreviousComment => self.next_comment(forward),
            Action::Select => self.toggle_selection(),
            Action::Diff => self.go(Section::Step { index: self.step, diff: !self.diff_view }, Aim::Start),
            Action::Open => self.open(),
            Action::Unfold => self.toggle_whole_file(),
            Action::Fold => self.toggle_closed(),
            Action::OtherSide => self.side = self.side.other(),
            Action::AgentNotes => self.keeping_place(|review| {
                review.hides_agent_notes ^= true;
                review.invalidate(None);
            }),
            Action::Split => self.set_look(Look {
                layout: if self.wants_split() { LayoutChoice::Unified } else { LayoutChoice::Split },
                ..self.look.clone()
            }),
            Action::List => self.set_look(Look { tree: Some(self.tree_width() == 0), ..self.look.clone() }),
            Action::Wrap => self.set_look(Look { wrap: !self.look.wrap, ..self.look.clone() }),
            Action::Whitespace => {
                self.set_look(Look { ignore_whitespace: !self.look.ignore_whitespace, ..self.look.clone() })
            }
            _ => {}
        }
    }

    pub fn set_look(&mut self, look: Look) {
        if look != self.look {
            self.keeping_place(|review| {
                review.left = if look.wrap { 0 } else { review.left };
                review.look = look;
                review.invalidate(None);
            });
        }
    }

    pub fn set_filter(&mut self, filter: String) {
        self.keeping_place(|review| {
            review.filter = filter;
            review.relist();
        });
    }

    /// Clears one thing, the most recent kind first. Returns false if there was nothing.
    pub fn cancel(&mut self) -> bool {
        if self.selecting.take().is_some() || self.search.take().is_some() {
            return true;
        }
        let was_filtered = !self.filter.is_empty();
        self.set_filter(String::new());
        was_filtered
    }

    pub fn scroll_sideways(&mut self, columns: isize) {
        if columns > 0 {
            let overflow = |top: Top| {
                let section = self.sections[top.at.section];
                let (diff, lines) = (self.diff(section)?, self.layout(section).row(top.at.row)?.lines);
                let widest = Side::BOTH
                    .into_iter()
                    .filter_map(|side| self.code(diff, side, lines[side]?))
                    .map(|code| code.column(usize::MAX, self.look.tab_width))
                    .max()?;
                Some((widest + 2).saturating_sub(self.shape(section, diff).columns))
            };
            let most = self.on_screen().into_iter().filter_map(overflow).max().filter(|_| !self.look.wrap).unwrap_or(0);
            self.left = (self.left + columns as usize).min(most.max(self.left));
        } else {
            self.left = self.left.saturating_add_signed(columns);
        }
    }

    /// A click on a row.
    pub fn point_at(&mut self, at: Position, side: Side) {
        (self.cursor, self.side, self.pending, self.selecting) = (at, side, None, None);
        if self
            .layout(self.sections[at.section])
            .row(at.row)
            .is_some_and(|row| matches!(row.segment.kind, Kind::Header | Kind::Fold(_) | Kind::Folded(_)))
        {
            self.open();
        }
    }

    /// While selecting, only lines of the same file count.
    fn move_cursor(&mut self, forward: bool) {
        let mut ahead =
            std::iter::successors(Some(self.cursor), |at| if forward { self.after(*at) } else { self.before(*at) })
                .skip(1);
        let is_code = |at: &Position| {
            self.layout(self.sections[at.section]).row(at.row).is_some_and(|row| row.lines != Sides::default())
        };
        let next = if self.selecting.is_some() {
            ahead.take_while(|at| at.section == self.cursor.section).find(is_code)
        } else {
            ahead.next()
        };
        self.cursor = next.unwrap_or(self.cursor);
        self.reveal();
    }

    fn go_to_end(&mut self, bottom: bool) {
        if self.selecting.is_some() {
            self.cursor.row = if bottom { self.rows_in(self.cursor.section).saturating_sub(1) } else { 0 };
            return self.reveal();
        }
        self.left = 0;
        if bottom {
            return self.go(self.sections[self.last().section], Aim::End);
        }
        (self.cursor, self.top) = (self.first(), Top { at: self.first(), part: 0 });
    }

    pub fn next_step(&mut self, forward: bool) {
        match self
            .step
            .checked_add_signed(if forward { 1 } else { -1 })
            .filter(|index| (*index as usize) < self.view.steps.len())
        {
            Some(index) => self.go(Section::Step { index, diff: self.diff_view }, Aim::Start),
            None => self.say(if forward { "This is the last step" } else { "This is the first step" }),
        }
    }

    fn next_file(&mut self, forward: bool) {
        match self
            .cursor
            .section
            .checked_add_signed(if forward { 1 } else { -1 })
            .filter(|index| (1..self.sections.len()).contains(index))
        {
            Some(index) => {
                self.left = 0;
                self.go(self.sections[index], Aim::Start);
            }
            None => self.say(if forward { "This is the last file" } else { "This is the first file" }),
        }
    }

    /// The sections beyond the cursor's, nearest first. In a walk, the other steps.
    pub(super) fn beyond(&self, forward: bool) -> Box<dyn Iterator<Item = Section> + '_> {
        let step = |index| Section::Step { index, diff: self.diff_view };
        match (self.is_walk(), forward) {
            (true, true) => Box::new((self.step + 1..self.view.steps.len() as u32).map(step)),
            (true, false) => Box::new((0..self.step).rev().map(step)),
            (false, true) => Box::new(self.sections[self.cursor.section + 1..].iter().copied()),
            (false, false) => Box::new(self.sections[..self.cursor.section].iter().rev().copied()),
        }
    }

    /// The next hunk's section, and its row if that is the cursor's section.
    pub(super) fn find_hunk(&self, forward: bool) -> Option<(Section, Option<u32>)> {
        let here = self.sections[self.cursor.section];
        let layout = self.layout(here);
        let rows = &layout.hunk_rows;
        let row = if forward {
            rows.get(rows.partition_point(|row| *row <= self.cursor.row))
        } else {
            rows[..rows.partition_point(|row| *row < self.cursor.row)].last()
        };
        let may_have_hunks = |file: FileId| {
            !self.is_closed(file)
                && self
                    .diffs
                    .get(&file)
                    .map_or(self.entry(file).is_some_and(|entry| entry.counts != Some(Sides::default())), |diff| {
                        !diff.changes.is_empty()
                    })
        };
        let elsewhere = || {
            self.beyond(forward)
                .take_while(|_| !self.is_walk())
                .find(|section| self.file_of(*section).is_some_and(may_have_hunks))
        };
        row.map(|row| (here, Some(*row))).or_else(|| Some((elsewhere()?, None)))
    }

    fn next_hunk(&mut self, forward: bool) {
        match self.find_hunk(forward) {
            Some((_, Some(row))) => {
                self.cursor.row = row;
                self.put_cursor_at(self.hunk_y());
            }
            Some((section, None)) => self.go(section, Aim::Hunk { forward }),
            None if self.is_walk() && !self.diff_view => self.say("Hunks are in the diff view"),
            None => self.say(if forward { "This is the last hunk" } else { "This is the first hunk" }),
        }
    }

    fn next_comment(&mut self, forward: bool) {
        let here = self.sections[self.cursor.section];
        let layout = self.layout(here);
        let own_row = layout
            .row(self.cursor.row)
            .filter(|row| matches!(row.segment.kind, Kind::Comment(..)))
            .map_or(self.cursor.row, |row| row.segment.row);
        let found = if forward {
            layout.comments().find(|(row, _)| *row > own_row)
        } else {
            layout.comments().rfind(|(row, _)| *row < own_row)
        };
        let has_comments = |section: &Section| match *section {
            Section::Step { index, .. } => self.threads.on_step(index).any(|comment| self.is_shown(comment)),
            _ => self.threads.on_file(self.file_of(*section)).any(|comment| self.is_shown(comment)),
        };
        let target = found
            .map(|(_, id)| (here, Aim::Comment(id.into())))
            .or_else(|| Some((self.beyond(forward).find(has_comments)?, Aim::Comments { forward })));
        match target {
            Some((section, aim)) => self.go(section, aim),
            None => self.say(if forward { "No comment after this" } else { "No comment before this" }),
        }
    }

    fn open(&mut self) {
        let section = self.sections[self.cursor.section];
        let (layout, Some(diff)) = (self.layout(section), self.diff(section).cloned()) else { return };
        let Some(row) = layout.row(self.cursor.row) else { return };
        match row.segment.kind {
            Kind::Header | Kind::Folded(_) => self.toggle_closed(),
            Kind::Fold(_) if diff.partial => self.say("A patch has only its hunks"),
            Kind::Fold(_) => {
                let main = if diff.texts.new.is_some() { Side::New } else { Side::Old };
                let (hidden, total) = (row.segment.lines[main].clone(), diff.texts[main].map_or(0, |text| text.lines));
                let below =
                    (hidden.end <= total).then(|| hidden.end.saturating_sub(UNFOLDED).max(hidden.start)..hidden.end);
                let above = (hidden.start > 1 || below.is_none())
                    .then(|| hidden.start..hidden.end.min(hidden.start + UNFOLDED));
                // The cursor stays on what is left of the fold, so that Enter goes on unfolding.
                let rest = above.as_ref().map_or(hidden.start, |above| above.end.min(hidden.end - 1));
                self.keeping_place(|review| {
                    review.folds.entry(diff.file).or_default().opened.extend(above.into_iter().chain(below));
                    review.invalidate(Some(diff.file));
                });
                self.cursor.row = self.layout(section).row_of(main, rest).unwrap_or(self.cursor.row);
                self.reveal();
            }
            _ => {}
        }
    }

    fn toggle_whole_file(&mut self) {
        let Some(diff) = self.diff(self.sections[self.cursor.section]).cloned() else { return };
        if diff.partial {
            return self.say("A patch has only its hunks");
        }
        self.keeping_place(|review| {
            let (folds, whole) = (review.folds.entry(diff.file).or_default(), 1..u32::MAX);
            folds.opened = if folds.opened.contains(&whole) { Vec::new() } else { vec![whole] };
            folds.closed = Some(false);
            review.invalidate(Some(diff.file));
        });
    }

    fn toggle_closed(&mut self) {
        let Some(file) = self.current_file().map(|file| file.id) else { return };
        let y = if self.top.at.section == self.cursor.section { 0 } else { self.cursor_y() - self.cursor.row as isize };
        self.folds.entry(file).or_default().closed = Some(!self.is_closed(file));
        self.invalidate(Some(file));
        (self.cursor.row, self.selecting) = (0, None);
        self.put_cursor_at(y.max(0));
    }

    pub fn say(&mut self, notice: &str) {
        self.notice = Some(notice.into());
    }
}
