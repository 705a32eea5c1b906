//! Answers what the cursor and the selection point at, and what lies beyond them.

use super::{Direction, FileTree, ScreenRow, Search, Stream, Viewport};
use crate::document::{Content, Document, LoadedDiff, SideLine};
use crate::layout::{Layout, RowIndex, Section};
use crate::theme::Theme;
use docent_protocol::{Comment, CommentId, FileEntry, FileId, Focus, LineNumber, Lines, Side, Sides, Span, Target};
use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

/// A comment carries this many lines from above and below its own, which tell its code from identical lines.
const NEIGHBOUR_LINES: usize = 3;
const MAX_NEIGHBOUR_BYTES: usize = 1000;
/// A comment's quote is only a fallback for finding its code, and the browser's storage is small.
const MAX_QUOTE_BYTES: usize = 16 << 10;

/// One session, to be read as the person sees it now.
pub struct View<'a> {
    pub document: &'a Document,
    pub stream: Stream<'a>,
    pub viewport: &'a Viewport,
    pub search: Option<&'a Search>,
    pub tree: &'a FileTree,
}

/// Lines of a file, as far as they have arrived.
pub struct Quote {
    pub text: String,
    pub is_whole: bool,
}

impl<'a> View<'a> {
    pub fn theme(&self) -> &'static Theme {
        self.stream.options.theme
    }

    pub fn visible_rows(&self) -> Vec<ScreenRow> {
        self.viewport.visible_rows(&self.stream)
    }

    /// Whether the first row of the body shows a file's header in place of its own text.
    pub fn is_header_pinned(&self, visible_rows: &[ScreenRow]) -> bool {
        visible_rows.len() > 2 && matches!(self.stream.sections[visible_rows[0].at.section], Section::File(_))
    }

    pub fn cursor_y(&self) -> isize {
        self.viewport.cursor_y(&self.stream)
    }

    /// The section that the cursor is in.
    pub fn section(&self) -> Section {
        self.stream.sections[self.viewport.cursor.section]
    }

    pub fn layout(&self) -> Rc<Layout> {
        self.stream.layout(self.section())
    }

    pub fn diff(&self) -> Option<&'a Rc<LoadedDiff>> {
        self.stream.diff(self.section())
    }

    pub fn current_file(&self) -> Option<&'a FileEntry> {
        self.document.files.get(self.stream.file_of(self.section())?)
    }

    pub fn cursor_line(&self) -> Option<SideLine> {
        let cursor = self.viewport.cursor;
        self.layout().row(cursor.row)?.line(self.stream.side_at(cursor, self.viewport.side))
    }

    pub fn is_on_chosen_line(&self) -> bool {
        self.viewport.is_line_chosen && self.cursor_line().is_some()
    }

    pub fn nearest_line(&self) -> Option<SideLine> {
        self.stream.nearest_line(self.viewport.cursor, self.viewport.side)
    }

    /// What to tell the host, unless the cursor is still on its way.
    pub fn focus(&self) -> Option<Focus> {
        if !self.viewport.is_placed || self.viewport.pending_jump.is_some() {
            return None;
        }
        Some(Focus {
            step: self.stream.is_walk().then_some(self.stream.outline.step),
            file: self.current_file().map(|file| file.id),
            line: self.nearest_line(),
            selection: self.selection(),
            comment: None,
            hides_agent_notes: self.stream.outline.hides_agent_notes,
        })
    }

    /// The selected lines of one side. In a split, that is the side on which the selection began. Otherwise it is the
    /// new one, unless all that changed in the selected rows was removed.
    pub fn selection(&self) -> Option<Span> {
        let (start_side, start_line) = self.viewport.selection_start?;
        let layout = self.layout();
        let rows = self.selected_rows(&layout, layout.row_of(start_side, start_line)?);
        let runs: Vec<_> = layout.code(rows).collect();
        let changes_on = |side: Side| runs.iter().any(|run| run.change.is_some() && !run.lines[side].is_empty());
        let is_split = self.diff().is_some_and(|diff| self.stream.geometry.code_columns(self.section(), diff).is_split);
        let preferred = if is_split {
            start_side
        } else if changes_on(Side::Old) && !changes_on(Side::New) {
            Side::Old
        } else {
            Side::New
        };
        [preferred, preferred.other()].into_iter().find_map(|side| {
            let first = runs.iter().find(|run| !run.lines[side].is_empty())?.lines[side].start;
            let last = runs.iter().rfind(|run| !run.lines[side].is_empty())?.lines[side].end - 1;
            Some(Span { side, lines: Lines { first, last } })
        })
    }

    fn selected_rows(&self, layout: &Layout, start_row: RowIndex) -> Range<RowIndex> {
        let cursor_row = self.viewport.cursor.row;
        let rows = start_row.min(cursor_row)..start_row.max(cursor_row) + 1;
        if !self.diff().is_some_and(|diff| diff.partial) {
            return rows;
        }
        // A patch does not have the lines between its hunks, so a selection ends at the first gap.
        let is_gap = |row: &RowIndex| layout.row(*row).is_some_and(|row| row.hides_lines());
        let start = rows.start.until(start_row).rfind(is_gap).unwrap_or(rows.start);
        let end = start_row.until(rows.end).find(is_gap).unwrap_or(rows.end);
        start..end
    }

    pub fn selection_or_line(&self) -> Option<Span> {
        self.selection().or_else(|| self.nearest_line().map(|(side, line)| Span::line(side, line)))
    }

    /// Lines of the cursor's file.
    pub fn quote(&self, span: Span) -> Quote {
        let lines: Vec<_> = span.lines.range().map_while(|line| self.source_line(span.side, line)).collect();
        Quote { text: lines.join("\n"), is_whole: lines.len() == span.lines.range().len() as usize }
    }

    /// What a comment on some lines of the cursor's file points at, or with `None` one on the whole file.
    pub fn target(&self, span: Option<Span>) -> Target {
        let Some(entry) = self.current_file() else { return Target::Review };
        let text = span.and_then(|span| self.diff()?.texts[span.side]);
        let (Some(span), Some(text)) = (span, text) else {
            return Target::File { file: entry.id, path: entry.path.clone() };
        };
        let mut quote = self.quote(span).text;
        quote.truncate(quote.floor_char_boundary(MAX_QUOTE_BYTES));
        let neighbour = |line: LineNumber| {
            let text = self.source_line(span.side, line)?;
            (text.len() < MAX_NEIGHBOUR_BYTES).then(|| text.to_owned())
        };
        let mut above: Vec<_> =
            LineNumber::FIRST.until(span.lines.first).rev().take(NEIGHBOUR_LINES).map_while(neighbour).collect();
        above.reverse();
        let below = span.lines.range().end.until(LineNumber::MAX).take(NEIGHBOUR_LINES).map_while(neighbour).collect();
        let path = entry.path.clone();
        Target::Lines { file: entry.id, path, text: text.id, span, quote, neighbours: [above, below] }
    }

    fn source_line(&self, side: Side, line: LineNumber) -> Option<&'a str> {
        Some(self.document.code(self.diff()?, side, line)?.source())
    }

    pub fn comment_at_cursor(&self) -> Option<&'a Comment> {
        let layout = self.layout();
        let id = layout.row(self.viewport.cursor.row)?.behaviour().comment?;
        self.document.threads.get(id)
    }

    /// The comment under the cursor. Failing that, the latest that `is_wanted` on its line, or in a walk on its step.
    pub fn comment_in_reach(&self, is_wanted: impl Fn(&Comment) -> bool) -> Option<&'a Comment> {
        if let Some(comment) = self.comment_at_cursor() {
            return Some(comment);
        }
        let mut candidates = self.comments_in(self.section());
        candidates.retain(|comment| is_wanted(comment));
        let file = self.current_file().map(|file| file.id);
        let cursor_line = self.cursor_line();
        let is_on_cursor_line = |comment: &&Comment| match (comment.span(), cursor_line) {
            (Some(span), Some((side, line))) => {
                comment.file() == file && span.side == side && span.lines.contains(line)
            }
            _ => false,
        };
        let on_line = candidates.iter().copied().rfind(is_on_cursor_line);
        match self.document.info.content {
            Content::Walk(_) => on_line.or(candidates.last().copied()),
            Content::Change => on_line,
        }
    }

    /// The comments that a section shows.
    pub fn comments_in(&self, section: Section) -> Vec<&'a Comment> {
        let threads = &self.document.threads;
        let is_shown = |comment: &&Comment| self.stream.outline.shows(comment);
        match section {
            Section::Preface => threads.on_file(None).filter(is_shown).collect(),
            Section::File(file) => threads.on_file(Some(file)).filter(is_shown).collect(),
            Section::Step { index, .. } => threads.on_step(index).filter(is_shown).collect(),
        }
    }

    /// The section that shows a comment.
    pub fn section_of_comment(&self, id: &CommentId) -> Section {
        let comment = self.document.threads.get(id);
        match self.document.info.content {
            Content::Walk(_) => self.stream.step_section(comment.and_then(|comment| comment.step).unwrap_or(0)),
            Content::Change => comment.and_then(Comment::file).map_or(Section::Preface, Section::File),
        }
    }

    /// The names on the cursor's line, the likeliest first: what changed, then what is called.
    pub fn names_at_cursor(&self) -> Vec<String> {
        let (Some(diff), Some((side, line))) = (self.diff(), self.cursor_line()) else { return Vec::new() };
        let Some(code) = self.document.code(diff, side, line) else { return Vec::new() };
        let changed_bytes = match diff.changes.iter().position(|change| change[side].contains(line)) {
            Some(change) => self.document.emphasis(diff, change as u32, side, line),
            None => Vec::new(),
        };
        let mut names = code.names();
        names.sort_by_key(|name| {
            let is_changed = changed_bytes.iter().any(|bytes| bytes.contains(&name.start));
            let is_called = code.text[name.end..].starts_with('(');
            (!is_changed, !is_called)
        });
        let mut seen = HashSet::new();
        names.into_iter().map(|name| &code.text[name]).filter(|name| seen.insert(*name)).map(String::from).collect()
    }

    /// The sections beyond the cursor's, nearest first. In a walk, those are the other steps.
    pub fn sections_beyond(&self, direction: Direction) -> impl DoubleEndedIterator<Item = Section> {
        let (here, count) = match &self.document.info.content {
            Content::Walk(steps) => (self.stream.outline.step as usize, steps.len()),
            Content::Change => (self.viewport.cursor.section, self.stream.sections.len()),
        };
        let furthest = direction.pick(count - 1 - here, here);
        (1..=furthest).map(move |distance| {
            let index = match direction {
                Direction::Forward => here + distance,
                Direction::Backward => here - distance,
            };
            match self.document.info.content {
                Content::Walk(_) => self.stream.step_section(index as u32),
                Content::Change => self.stream.sections[index],
            }
        })
    }

    /// Every section in turn, going round at the end and finishing with the cursor's own.
    pub fn sections_round(&self, direction: Direction) -> impl Iterator<Item = Section> {
        let from_far_end = self.sections_beyond(direction.reversed()).rev();
        self.sections_beyond(direction).chain(from_far_end).chain([self.section()])
    }

    /// The next hunk's section, and its row if that is the cursor's section. A walk's hunks end with its step.
    pub fn next_hunk(&self, direction: Direction) -> Option<(Section, Option<RowIndex>)> {
        let layout = self.layout();
        let rows = &layout.hunk_rows;
        let cursor_row = self.viewport.cursor.row;
        let row = match direction {
            Direction::Forward => rows.get(rows.partition_point(|row| *row <= cursor_row)),
            Direction::Backward => rows[..rows.partition_point(|row| *row < cursor_row)].last(),
        };
        match (row, &self.document.info.content) {
            (Some(row), _) => Some((self.section(), Some(*row))),
            (None, Content::Walk(_)) => None,
            (None, Content::Change) => {
                let has_hunks =
                    |section: &Section| self.stream.file_of(*section).is_some_and(|file| self.may_have_hunks(file));
                Some((self.sections_beyond(direction).find(has_hunks)?, None))
            }
        }
    }

    fn may_have_hunks(&self, file: FileId) -> bool {
        if self.stream.is_folded_away(file) {
            return false;
        }
        match self.document.diffs.get(file) {
            Some(diff) => !diff.changes.is_empty(),
            None => self.document.files.get(file).is_some_and(|entry| entry.counts != Some(Sides::default())),
        }
    }
}
