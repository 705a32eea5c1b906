//! The sections of a view, and how the columns of the screen are shared out among their parts.

use crate::document::{Document, LineShape, SessionInfo};
use crate::options::ViewOptions;
use crate::text::wrap;
use docent_protocol::{FileDiff, FileId, LayoutChoice, Side, Step};

/// In a narrower window there is no file tree, unless the person asks for it.
const MIN_COLUMNS_FOR_TREE: usize = 100;
/// In a narrower body the diff is unified, unless the person asks for a split.
const MIN_COLUMNS_FOR_SPLIT: usize = 160;
/// Longer lines of prose are hard to read.
const MAX_PROSE_COLUMNS: usize = 120;
/// The gutter's columns besides line numbers: the cursor, a mark, and a sign with its space.
const GUTTER_MARKS: usize = 4;

/// A part of the view that is laid out on its own. A change has a preface, then one section for each file. A walk
/// shows one step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Section {
    Preface,
    File(FileId),
    Step { index: u32, diff_view: bool },
}

impl Section {
    pub fn file(self, info: &SessionInfo) -> Option<FileId> {
        match self {
            Section::Preface => None,
            Section::File(file) => Some(file),
            Section::Step { index, .. } => Some(info.step(index)?.file),
        }
    }

    pub fn step(self, info: &SessionInfo) -> Option<&Step> {
        match self {
            Section::Preface | Section::File(_) => None,
            Section::Step { index, .. } => info.step(index),
        }
    }

    /// Whether it compares two sides, as opposed to only showing code.
    pub fn compares(self) -> bool {
        match self {
            Section::Preface => false,
            Section::File(_) => true,
            Section::Step { diff_view, .. } => diff_view,
        }
    }

    /// Whether a diff has all that this section shows. A step's code is sent before git has compared it.
    pub fn can_show(self, diff: &FileDiff) -> bool {
        !(diff.comparing && self.compares())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Geometry {
    /// 0 if there is no tree.
    pub tree_width: usize,
    pub body_width: usize,
    pub prefers_split: bool,
    tab_width: usize,
    /// The most rows that a step's note may take and still be pinned above the code.
    max_pinned_rows: usize,
}

/// The columns of one section's code.
#[derive(Clone, Copy)]
pub struct CodeColumns {
    pub is_split: bool,
    /// The columns that one line number takes.
    pub digits: usize,
    /// The columns left of the code, in each pane.
    pub gutter: usize,
    pub shape: LineShape,
}

impl Geometry {
    pub fn new(options: &ViewOptions, document: &Document) -> Self {
        let suits_tree = options.columns >= MIN_COLUMNS_FOR_TREE && document.files.total() > 1;
        let has_tree = !document.info.is_walk() && options.tree.unwrap_or(suits_tree);
        let tree_width = if has_tree { (options.columns / 5).clamp(24, 38).min(options.columns / 2) } else { 0 };
        let body_width = options.columns - tree_width;
        let prefers_split = match options.layout {
            LayoutChoice::Split => true,
            LayoutChoice::Unified => false,
            LayoutChoice::Auto => body_width >= MIN_COLUMNS_FOR_SPLIT,
        };
        let max_pinned_rows = options.rows / 3;
        Geometry { tree_width, body_width, prefers_split, tab_width: options.tab_width, max_pinned_rows }
    }

    pub fn prose_width(&self) -> usize {
        self.body_width.saturating_sub(4).min(MAX_PROSE_COLUMNS)
    }

    /// The step's note, if it is short enough to pin. A longer one scrolls with the code.
    pub fn pinned_note(&self, step: &Step) -> Option<Vec<String>> {
        // Few characters take more than three bytes for a column, so a huge note is ruled out without wrapping it.
        if step.note.len() > self.max_pinned_rows * self.body_width * 3 {
            return None;
        }
        let lines = wrap(step.note.trim(), self.prose_width());
        (lines.len() <= self.max_pinned_rows).then_some(lines)
    }

    pub fn code_columns(&self, section: Section, diff: &FileDiff) -> CodeColumns {
        // A file with only one side would leave half of a split empty.
        let has_both_sides = diff.texts.old.is_some() && diff.texts.new.is_some();
        let is_split = self.prefers_split && section.compares() && has_both_sides;
        let most_lines = Side::BOTH.iter().filter_map(|side| diff.texts[*side]).map(|text| text.lines).max();
        let digits = most_lines.unwrap_or(0).max(100).ilog10() as usize + 1;
        let numbers = if section.compares() && !is_split { 2 } else { 1 };
        let gutter = GUTTER_MARKS + (digits + 1) * numbers;
        let pane = if is_split { self.body_width / 2 } else { self.body_width };
        let shape = LineShape { columns: pane.saturating_sub(gutter).max(2), tab_width: self.tab_width };
        CodeColumns { is_split, digits, gutter, shape }
    }
}
