//! One session as a window shows it: what the host has sent, and where the person is in it.
//!
//! The view is a stream of sections. A changeset has one for what stands above the files, then one
//! for each file. A walk has only its current step. A position is a section and a row in it.

mod aim;
mod approvals;
mod approving;
mod arrange;
mod checks;
mod exposure;
mod moves;
mod receive;
mod search;
mod select;
mod stream;
mod threads;
mod tree;
mod wishes;

pub use aim::Aim;
pub use approvals::ALL_APPROVED;
pub use approving::{NotApproved, Undrawn};
pub use checks::{Check, Spot, spot_of};
pub use exposure::{Exposure, Sight};
pub use search::Search;
pub use stream::{Position, Top};
pub use threads::{Threads, comment_rows};
pub use tree::{Node, Tree};

use crate::code::{Blocks, CodeLine};
use crate::layout::Layout;
use crate::paint::{Theme, wrap};
use crate::words::Emphasis;
use docent_protocol::*;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

/// Below these widths, in columns, there is no tree and no split unless the person asks.
const TREE_FROM: usize = 100;
const SPLIT_FROM: usize = 160;

/// How the person likes to look at things. It outlasts a session.
#[derive(Clone, PartialEq)]
pub struct Look {
    pub columns: usize,
    pub rows: usize,
    pub theme: &'static Theme,
    pub tab_width: usize,
    pub layout: LayoutChoice,
    pub tree: Option<bool>,
    pub wrap: bool,
    pub ignore_whitespace: bool,
}

/// What a section shows, which is also what its layout is cached under.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Section {
    Preface,
    File(FileId),
    Step { index: u32, diff: bool },
}

#[derive(Default)]
struct Folds {
    /// Overrides whether the whole file is folded away.
    closed: Option<bool>,
    opened: Vec<Range<u32>>,
}

pub struct Review {
    pub view: SessionView,
    pub look: Look,
    pub files: Vec<FileEntry>,
    pub total_files: usize,
    /// Lines removed and added in all files, once every one has been counted.
    pub totals: Option<Sides<u32>>,
    pub threads: Threads,
    pub marks: Vec<Mark>,
    pub approvals: approvals::Approvals,
    pub audit: Audit,
    /// Until it is set, an empty audit means only that none has come.
    pub has_audit: bool,
    pub exposure: Exposure,
    pub tree: Tree,
    pub filter: String,
    pub search: Option<Search>,
    pub step: u32,
    pub diff_view: bool,
    pub hides_agent_notes: bool,
    pub cursor: Position,
    /// The side that the cursor is on, where a row has two.
    pub side: Side,
    pub top: Top,
    /// Columns scrolled out to the left.
    pub left: usize,
    pub notice: Option<String>,
    pub epoch: u64,
    by_id: HashMap<FileId, usize>,
    sections: Vec<Section>,
    diffs: HashMap<FileId, Rc<FileDiff>>,
    blocks: Blocks,
    folds: HashMap<FileId, Folds>,
    /// The line at which a selection began, in the cursor's file.
    selecting: Option<(Side, u32)>,
    /// Where to go once the host has sent enough.
    pending: Option<(Section, Aim)>,
    is_placed: bool,
    layouts: RefCell<HashMap<Section, Rc<Layout>>>,
    /// By file, change and run of lines.
    emphasis: RefCell<HashMap<(FileId, u32, u32), Rc<Emphasis>>>,
}

impl Review {
    pub fn new(view: SessionView, look: Look, diff_view: bool) -> Self {
        let mut review = Review {
            view,
            look,
            files: Vec::new(),
            total_files: 0,
            totals: None,
            threads: Threads::default(),
            marks: Vec::new(),
            approvals: Default::default(),
            audit: Audit::default(),
            has_audit: false,
            exposure: Exposure::default(),
            tree: Tree::default(),
            filter: String::new(),
            search: None,
            step: 0,
            diff_view,
            hides_agent_notes: false,
            cursor: Position::default(),
            side: Side::New,
            top: Top::default(),
            left: 0,
            notice: None,
            epoch: 0,
            by_id: HashMap::new(),
            sections: Vec::new(),
            diffs: HashMap::new(),
            blocks: Blocks::default(),
            folds: HashMap::new(),
            selecting: None,
            pending: None,
            is_placed: false,
            layouts: RefCell::default(),
            emphasis: RefCell::default(),
        };
        review.list_sections();
        review
    }

    pub fn is_walk(&self) -> bool {
        !self.view.steps.is_empty()
    }

    pub fn current_step(&self) -> Option<&Step> {
        self.view.steps.get(self.step as usize)
    }

    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    pub fn file_of(&self, section: Section) -> Option<FileId> {
        match section {
            Section::Preface => None,
            Section::File(file) => Some(file),
            Section::Step { index, .. } => Some(self.view.steps.get(index as usize)?.file),
        }
    }

    /// The file that the cursor is in.
    pub fn current_file(&self) -> Option<&FileEntry> {
        self.entry(self.file_of(self.sections[self.cursor.section])?)
    }

    pub fn position_of(&self, file: FileId) -> Option<usize> {
        self.by_id.get(&file).copied()
    }

    pub fn entry(&self, file: FileId) -> Option<&FileEntry> {
        Some(&self.files[self.position_of(file)?])
    }

    pub fn diff(&self, section: Section) -> Option<&Rc<FileDiff>> {
        self.diffs.get(&self.file_of(section)?)
    }

    pub fn code(&self, diff: &FileDiff, side: Side, line: u32) -> Option<&CodeLine> {
        self.blocks.line(diff.texts[side]?.id, line)
    }

    /// Whether a section compares two sides, or only shows code.
    pub fn compares(&self, section: Section) -> bool {
        section != Section::Preface && !matches!(section, Section::Step { diff: false, .. })
    }

    pub fn wants_split(&self) -> bool {
        self.look.layout == LayoutChoice::Split
            || (self.look.layout == LayoutChoice::Auto && self.body_width() >= SPLIT_FROM)
    }

    /// A file with only one side would leave half of the screen empty.
    pub fn is_split(&self, section: Section) -> bool {
        self.wants_split()
            && self.compares(section)
            && self.diff(section).is_some_and(|diff| diff.texts.old.is_some() && diff.texts.new.is_some())
    }

    pub fn tree_width(&self) -> usize {
        let shown = !self.is_walk() && self.look.tree.unwrap_or(self.look.columns >= TREE_FROM && self.total_files > 1);
        if shown { (self.look.columns / 5).clamp(24, 38).min(self.look.columns / 2) } else { 0 }
    }

    pub fn body_width(&self) -> usize {
        self.look.columns - self.tree_width()
    }

    /// The step's note if it is short enough to pin. A longer one scrolls with the code.
    pub fn pinned_note(&self, step: &Step) -> Option<Vec<String>> {
        let room = self.look.rows / 3;
        (step.note.len() <= room * self.look.columns * 3)
            .then(|| wrap(step.note.trim(), self.prose_width()))
            .filter(|lines| lines.len() <= room)
    }

    pub fn prose_width(&self) -> usize {
        self.body_width().saturating_sub(4).min(120)
    }

    /// The rows above the stream.
    pub fn head_height(&self) -> usize {
        let walk = |step| 3 + self.pinned_note(step).map_or(0, |note| note.len());
        self.current_step().map_or(1, walk).min(self.look.rows.saturating_sub(2))
    }

    pub fn body_height(&self) -> usize {
        self.look.rows.saturating_sub(self.head_height() + 1).max(1)
    }

    /// What to tell the host, unless the cursor is still on its way.
    pub fn focus(&self) -> Option<Focus> {
        (self.is_placed && self.pending.is_none()).then(|| Focus {
            step: self.is_walk().then_some(self.step),
            file: self.current_file().map(|file| file.id),
            line: self.nearest_line(),
            selection: self.selection(),
            comment: None,
            hides_agent_notes: self.hides_agent_notes,
        })
    }

    fn list_sections(&mut self) {
        self.step = self.step.min((self.view.steps.len() as u32).saturating_sub(1));
        self.sections = if self.is_walk() {
            vec![Section::Step { index: self.step, diff: self.diff_view }]
        } else {
            let files = self.files.iter().filter(|file| self.passes_filter(file));
            [Section::Preface].into_iter().chain(files.map(|file| Section::File(file.id))).collect()
        };
    }

    fn passes_filter(&self, file: &FileEntry) -> bool {
        self.filter.split_whitespace().all(|word| !matches(&file.path, word).is_empty())
    }

    /// Forgets the layouts of one file, or of all.
    fn invalidate(&self, file: Option<FileId>) {
        self.layouts.borrow_mut().retain(|section, _| file.is_some() && self.file_of(*section) != file);
    }
}
