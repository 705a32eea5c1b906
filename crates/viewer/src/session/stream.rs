//! A session's sections as one long run of rows.
//!
//! A position is a section and a row in it, so nothing needs the total height, and nothing here looks further than it
//! is asked to.

use super::Outline;
use crate::document::{Content, Document, LoadedDiff, SideLine};
use crate::layout::{BelongsTo, Geometry, Layout, LayoutCache, LayoutInputs, Listing, RowIndex, Section};
use crate::options::ViewOptions;
use crate::tracked::{Memo, Revision};
use docent_protocol::{FileId, LineNumber, Side, Step};
use std::cell::RefCell;
use std::rc::Rc;

/// How many rows to search for a line of code, from a row that has none.
const MAX_ROWS_TO_NEAREST_LINE: u32 = 500;
/// The rows above a walk's code besides its note: the title, the place and a blank one.
const STEP_HEAD_ROWS: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// An index into [`Stream::sections`].
    pub section: usize,
    pub row: RowIndex,
}

/// A row of the screen. A line that wraps has one position, and several parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScreenRow {
    pub at: Position,
    pub part: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Forward,
    Backward,
}

#[derive(Default)]
pub struct StreamCaches {
    /// By the revisions of the files' paths and of the filter.
    file_sections: Memo<(Revision, Revision), Vec<Section>>,
    /// By the revision of the session's description, the step and the geometry.
    pinned_note: Memo<(Revision, u32, Geometry), Vec<String>>,
    layouts: LayoutCache,
}

/// It is cheap to make, and lives only while nothing that it reads can change.
pub struct Stream<'a> {
    pub document: &'a Document,
    pub outline: &'a Outline,
    pub options: ViewOptions,
    pub geometry: Geometry,
    /// There is always at least one.
    pub sections: Rc<Vec<Section>>,
    /// The current step's note, if it is pinned above the code.
    pub pinned_note: Rc<Vec<String>>,
    layouts: &'a LayoutCache,
    /// Most look-ups are for the same section as the one before, and need not check the cache's key again.
    last_layout: RefCell<Option<(Section, Rc<Layout>)>>,
}

impl From<Position> for ScreenRow {
    fn from(at: Position) -> Self {
        ScreenRow { at, part: 0 }
    }
}

impl Direction {
    pub fn reversed(self) -> Direction {
        self.pick(Direction::Backward, Direction::Forward)
    }

    pub fn pick<T>(self, if_forward: T, if_backward: T) -> T {
        match self {
            Direction::Forward => if_forward,
            Direction::Backward => if_backward,
        }
    }

    /// The first item that is met when going this way.
    pub fn first_of<T>(self, mut items: impl DoubleEndedIterator<Item = T>) -> Option<T> {
        match self {
            Direction::Forward => items.next(),
            Direction::Backward => items.next_back(),
        }
    }
}

impl<'a> Stream<'a> {
    pub(super) fn new(
        document: &'a Document,
        outline: &'a Outline,
        options: ViewOptions,
        caches: &'a StreamCaches,
    ) -> Self {
        let geometry = Geometry::new(&options, document);
        let sections = match document.info.content {
            Content::Walk(_) => Rc::new(vec![Section::Step { index: outline.step, diff_view: options.diff_view }]),
            Content::Change => {
                let paths = document.files.paths();
                caches.file_sections.get((paths.revision(), outline.filter.revision()), || {
                    let admitted = document.files.entries().iter().filter(|file| outline.filter.admits(file));
                    std::iter::once(Section::Preface).chain(admitted.map(|file| Section::File(file.id))).collect()
                })
            }
        };
        let pinned_note = caches.pinned_note.get((document.info.revision(), outline.step, geometry), || {
            document.info.step(outline.step).and_then(|step| geometry.pinned_note(step)).unwrap_or_default()
        });
        let layouts = &caches.layouts;
        Stream { document, outline, options, geometry, sections, pinned_note, layouts, last_layout: RefCell::default() }
    }

    pub fn is_walk(&self) -> bool {
        self.document.info.is_walk()
    }

    pub fn current_step(&self) -> Option<&'a Step> {
        self.document.info.step(self.outline.step)
    }

    /// A step, in the view that the walk is in.
    pub fn step_section(&self, index: u32) -> Section {
        Section::Step { index, diff_view: self.options.diff_view }
    }

    pub fn index_of(&self, section: Section) -> Option<usize> {
        self.sections.iter().position(|own| *own == section)
    }

    pub fn file_of(&self, section: Section) -> Option<FileId> {
        section.file(&self.document.info)
    }

    pub fn diff(&self, section: Section) -> Option<&'a Rc<LoadedDiff>> {
        self.document.diffs.get(self.file_of(section)?)
    }

    pub fn is_folded_away(&self, file: FileId) -> bool {
        self.outline.is_folded_away(file, self.document)
    }

    pub fn layout(&self, section: Section) -> Rc<Layout> {
        if let Some((last_section, layout)) = &*self.last_layout.borrow()
            && *last_section == section
        {
            return layout.clone();
        }
        let document = self.document;
        let layout = self.layouts.get(&LayoutInputs {
            section,
            geometry: self.geometry,
            theme: self.options.theme,
            info: &document.info,
            threads: &document.threads,
            approvals: &document.approvals,
            checks: &document.checks,
            diff: self.diff(section).map(|diff| &**diff),
            folds: self.file_of(section).and_then(|file| self.outline.folds(file)),
            hides_agent_notes: self.outline.hides_agent_notes,
            is_filtered: self.outline.filter.is_set(),
            listing: self.listing(),
        });
        self.last_layout.replace(Some((section, layout.clone())));
        layout
    }

    /// The layout of the section that a position is in.
    pub fn layout_at(&self, at: Position) -> Rc<Layout> {
        self.layout(self.sections[at.section])
    }

    /// The rows of the screen above the stream.
    pub fn head_height(&self) -> usize {
        let wanted = match self.document.info.content {
            Content::Walk(_) => STEP_HEAD_ROWS + self.pinned_note.len(),
            Content::Change => 1,
        };
        wanted.min(self.options.rows.saturating_sub(2))
    }

    /// The rows of the screen between the head and the bar.
    pub fn body_height(&self) -> usize {
        self.options.rows.saturating_sub(self.head_height() + 1).max(1)
    }

    /// How far down the body to put a hunk's first change, so as to leave room for its heading and context.
    pub fn hunk_margin(&self) -> usize {
        (self.body_height() / 3).min(5)
    }

    pub fn rows_in(&self, section: usize) -> u32 {
        self.layout(self.sections[section]).rows
    }

    /// An empty preface has no row, so the stream then starts with the first file.
    pub fn first(&self) -> Position {
        let skips_preface = self.sections.len() > 1 && self.rows_in(0) == 0;
        Position { section: usize::from(skips_preface), row: RowIndex::TOP }
    }

    pub fn last_in(&self, section: usize) -> Position {
        Position { section, row: self.layout(self.sections[section]).last_row() }
    }

    pub fn next(&self, at: Position, direction: Direction) -> Option<Position> {
        match direction {
            Direction::Forward if at.row + 1 < self.layout_at(at).end() => Some(Position { row: at.row + 1, ..at }),
            Direction::Forward => (at.section + 1 < self.sections.len())
                .then_some(Position { section: at.section + 1, row: RowIndex::TOP }),
            Direction::Backward if at.row > RowIndex::TOP => Some(Position { row: at.row.saturating_sub(1), ..at }),
            Direction::Backward => {
                let section = at.section.checked_sub(1)?;
                (self.rows_in(section) > 0).then(|| self.last_in(section))
            }
        }
    }

    /// The rows of the screen that a position takes.
    pub fn height(&self, at: Position) -> usize {
        if !self.options.wrap {
            return 1;
        }
        let section = self.sections[at.section];
        let layout = self.layout(section);
        let (Some(diff), Some(row)) = (self.diff(section), layout.row(at.row)) else { return 1 };
        let columns = self.geometry.code_columns(section, diff);
        let height_of = |preferred: Side| {
            let code = row.line(preferred).and_then(|(side, line)| self.document.code(diff, side, line));
            code.map_or(1, |code| code.row_starts(columns.shape).len())
        };
        if columns.is_split { height_of(Side::Old).max(height_of(Side::New)) } else { height_of(Side::New) }
    }

    /// The rows of the screen from `start` on, that one included.
    pub fn screen_rows(&self, start: ScreenRow, direction: Direction) -> impl Iterator<Item = ScreenRow> {
        std::iter::successors(Some(start), move |row| match direction {
            Direction::Forward if row.part + 1 < self.height(row.at) => Some(ScreenRow { part: row.part + 1, ..*row }),
            Direction::Forward => self.next(row.at, direction).map(ScreenRow::from),
            Direction::Backward if row.part > 0 => Some(ScreenRow { part: row.part - 1, ..*row }),
            Direction::Backward => self.next(row.at, direction).map(|at| ScreenRow { at, part: self.height(at) - 1 }),
        })
    }

    /// The row that is `rows` further down the screen, or as near to that as the ends allow.
    pub fn offset(&self, from: ScreenRow, rows: isize) -> ScreenRow {
        let direction = if rows < 0 { Direction::Backward } else { Direction::Forward };
        self.screen_rows(from, direction).take(rows.unsigned_abs() + 1).last().unwrap_or(from)
    }

    /// The line at a position, or the one that its row belongs with. A file's header has none.
    pub fn nearest_line(&self, at: Position, preferred: Side) -> Option<SideLine> {
        let section = self.sections[at.section];
        let layout = self.layout(section);
        let preferred = self.side_at(at, preferred);
        let line_at = |row: RowIndex| layout.row(row)?.line(preferred);
        let above = || at.row.saturating_sub(MAX_ROWS_TO_NEAREST_LINE).until(at.row + 1).rev().find_map(line_at);
        let below = || at.row.until(at.row + MAX_ROWS_TO_NEAREST_LINE).find_map(line_at);
        match layout.row(at.row)?.behaviour().belongs_to {
            BelongsTo::WholeFile => None,
            BelongsTo::LineAbove => above().or_else(below),
            BelongsTo::LineBelow => below().or_else(above),
            BelongsTo::CommentedLine(id) => {
                let comment =
                    self.document.threads.get(id).filter(|comment| comment.file() == self.file_of(section))?;
                comment.span().map(|span| (span.side, span.lines.first))
            }
            BelongsTo::NewLine(line) => match self.diff(section)?.texts.new {
                Some(text) if text.lines > 0 => Some((Side::New, line.clamp(LineNumber::FIRST, text.last_line()))),
                _ => below().or_else(above),
            },
        }
    }

    /// The row at which a section opens, and how far down the body to put it.
    pub fn opening_row(&self, section: Section) -> (RowIndex, isize) {
        let layout = self.layout(section);
        let Some(step) = section.step(&self.document.info) else {
            return (layout.hunk_rows.first().copied().unwrap_or(RowIndex::TOP), 0);
        };
        let row = layout.row_of(step.span.side, step.span.lines.first).unwrap_or(RowIndex::TOP);
        // Lines that the step's first line replaced stand just above it, and should be in view too.
        let half_screen = self.body_height() as u32 / 2;
        let hunk_start = layout.hunk_rows.iter().rfind(|start| **start <= row && row - **start < half_screen);
        let rows_above = hunk_start.map_or(0, |start| row - *start);
        (row, rows_above as isize + 2)
    }

    /// The first and last row of each run of lines that a section's step points out.
    pub fn highlighted_rows(&self, section: Section) -> Vec<(RowIndex, RowIndex)> {
        let Some(step) = section.step(&self.document.info) else { return Vec::new() };
        let layout = self.layout(section);
        let row_of = |line| layout.row_of(step.span.side, line);
        step.highlight.iter().filter_map(|lines| Some((row_of(lines.first)?, row_of(lines.last)?))).collect()
    }

    /// The side that the cursor is on. Only a split has a choice: elsewhere an unchanged line is the new side's.
    pub fn side_at(&self, at: Position, chosen: Side) -> Side {
        let section = self.sections[at.section];
        let is_split = self.diff(section).is_some_and(|diff| self.geometry.code_columns(section, diff).is_split);
        if is_split { chosen } else { Side::New }
    }

    fn listing(&self) -> Listing {
        let files = &self.document.files;
        if self.is_walk() || self.sections.len() > 1 {
            Listing::HasFiles
        } else if !files.entries().is_empty() {
            Listing::AllFilteredOut
        } else if files.total() == 0 {
            Listing::NoChanges
        } else {
            Listing::Loading
        }
    }
}
