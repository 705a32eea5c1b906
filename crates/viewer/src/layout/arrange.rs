//! Decides what each section holds: its header, remarks, code and comments.

use super::code_rows::CodeRows;
use super::row_kind::WithdrawnRows;
use super::{CodeColumns, CommentFormatter, Layout, LayoutInputs, Listing, RowIndex, RowKind, Section, is_folded_away};
use crate::document::LoadedDiff;
use crate::style::{Colour, StyledLine, bold, indented, paragraphs, plain};
use crate::text::wrap;
use crate::wording;
use docent_protocol::{
    Approved, Comment, FileDiff, LineNumber, LineRange, Remark, Side, Sides, Source, Span, UNTRACKED_HIDDEN, Withdrawn,
    across, join_ranges,
};
use std::rc::Rc;

/// Lines shown around a comment or a jump that lands in folded code.
pub const CONTEXT_LINES: u32 = 3;

pub fn arrange(inputs: &LayoutInputs) -> Layout {
    let mut arranger = Arranger { inputs, layout: Layout::default() };
    match inputs.section {
        Section::Preface => arranger.preface(),
        Section::File(file) => {
            arranger.layout.push(RowKind::FileHeader);
            arranger.file(inputs.threads.on_file(Some(file)));
        }
        Section::Step { index, .. } => {
            if let Some(step) = inputs.info.step(index)
                && inputs.geometry.pinned_note(step).is_none()
            {
                arranger.prose(inputs.theme.text, step.note.trim());
                arranger.blank_row();
            }
            arranger.file(inputs.threads.on_step(index));
        }
    }
    arranger.layout
}

/// The unchanged lines to unfold so that a span is in view.
pub fn lines_around(diff: &FileDiff, span: Span) -> LineRange {
    let on_main_side = |line| {
        if span.side == Side::Old && diff.texts.new.is_some() {
            across(&diff.changes, Side::Old, line).unwrap_or_else(|start_of_change| start_of_change)
        } else {
            line
        }
    };
    with_context(on_main_side(span.lines.first).until(on_main_side(span.lines.last).saturating_add(1)))
}

fn with_context(lines: LineRange) -> LineRange {
    lines.start.saturating_sub(CONTEXT_LINES).until(lines.end.saturating_add(CONTEXT_LINES))
}

/// The lines that a comment is on, if they are among those of this diff.
fn span_in(comment: &Comment, diff: &FileDiff) -> Option<Span> {
    if comment.file() == Some(diff.file) { comment.span_in_view() } else { None }
}

struct Arranger<'a> {
    inputs: &'a LayoutInputs<'a>,
    layout: Layout,
}

impl<'a> Arranger<'a> {
    fn preface(&mut self) {
        let LayoutInputs { info, theme, checks, threads, geometry, listing, .. } = *self.inputs;
        if !info.preface.is_empty() {
            let mut lines = wrap(&info.preface, geometry.prose_width()).into_iter();
            let subject = lines.next().map(|line| vec![bold(theme.text, line)]);
            let rest = lines.map(|line| vec![plain(theme.text, line)]);
            self.blank_row();
            self.layout.push(RowKind::Prose(subject.into_iter().chain(rest).collect()));
        }
        if info.hides_untracked {
            self.spaced_prose(theme.dim, UNTRACKED_HIDDEN);
        }
        if info.since_round
            && let Some(brief) = checks.round_in_brief()
        {
            self.spaced_prose(theme.text, &brief);
            self.blank_row();
        }
        for comment in self.shown(threads.on_file(None)) {
            self.layout.push(self.comment(comment, 0, true));
        }
        match (&info.problem, listing) {
            (Some(problem), _) => self.spaced_prose(theme.yellow, &format!("⚠ {problem}")),
            (None, Listing::NoChanges) => self.spaced_prose(theme.dim, self.why_empty()),
            (None, Listing::AllFilteredOut) => {
                self.spaced_prose(theme.dim, "No file matches the filter. Esc clears it.");
            }
            (None, Listing::HasFiles | Listing::Loading) => {}
        }
        // With no file to follow, the preface needs a row for the cursor to stand on.
        if self.layout.rows > 0 || listing != Listing::HasFiles {
            self.blank_row();
        }
    }

    fn why_empty(&self) -> &'static str {
        let whole = self.inputs.checks.audit.whole.as_ref();
        if self.inputs.info.since_round {
            "The change has nothing new since your last round."
        } else if whole.is_some_and(|whole| !whole.staged_only.is_empty() || !whole.overlooked.is_empty()) {
            "Git lists no changed file in the working tree. The summary names others."
        } else {
            "No changes."
        }
    }

    /// Adds what a file's section and a step's have in common.
    fn file(&mut self, comments: impl Iterator<Item = &'a Comment>) {
        let LayoutInputs { section, theme, diff, is_filtered, .. } = *self.inputs;
        match diff.filter(|diff| section.can_show(diff)) {
            None => self.prose(theme.faint, "Loading…"),
            Some(diff) => {
                match self.why_folded_away(diff) {
                    Some(why) => {
                        let line = vec![plain(theme.dim, format!("{why} Enter or a click opens it."))];
                        self.layout.push(RowKind::FoldedFile(line));
                    }
                    None => self.open_file(diff, &self.shown(comments)),
                }
                // The trail introduces the patch's next file, and under a filter some other file may follow.
                if !diff.trail.is_empty() && !is_filtered {
                    self.spaced_prose(theme.text, &diff.trail);
                }
            }
        }
        self.blank_row();
    }

    fn why_folded_away(&self, diff: &FileDiff) -> Option<&'static str> {
        let LayoutInputs { info, folds, approvals, threads, .. } = *self.inputs;
        let folds = folds.map(|folds| &**folds);
        if info.is_walk() || !is_folded_away(diff.file, folds, Some(diff), approvals, threads) {
            None
        } else if approvals.is_whole(diff.file) {
            Some("Approved.")
        } else if diff.generated {
            Some("Generated file, folded.")
        } else {
            Some("Folded.")
        }
    }

    fn open_file(&mut self, diff: &LoadedDiff, comments: &[&Comment]) {
        let LayoutInputs { section, theme, geometry, approvals, .. } = *self.inputs;
        let columns = geometry.code_columns(section, diff);
        // How the file differs from what was approved matters only in a diff that still has something to approve.
        let nothing_approved = Approved::default();
        let approved = approvals.of(diff.file).filter(|approved| section.compares() && !approved.whole);
        let approved = approved.unwrap_or(&nothing_approved);

        self.remarks(diff, approved);
        self.layout.first_code_row = self.layout.end();
        let (at_top, further_down): (Vec<_>, Vec<_>) =
            approved.withdrawn.iter().partition(|run| run.before <= LineNumber::FIRST);
        for run in at_top {
            self.layout.push(self.withdrawn(run, columns));
        }
        let code = self.code_rows(diff, comments, approved, columns);
        code.push_onto(&mut self.layout);
        if !section.compares() && self.layout.rows == 0 {
            let has_text = diff.texts[diff.main_side()].is_some();
            self.prose(theme.dim, if has_text { "This file is empty." } else { "There is no text to show." });
        }

        let last_row = self.layout.last_row();
        let mut extras = Vec::new();
        for run in further_down {
            let row_above = self.layout.row_of(Side::New, run.before).map_or(last_row, |row| row.saturating_sub(1));
            extras.push((row_above, self.withdrawn(run, columns)));
        }
        extras.extend(comments.iter().map(|comment| self.placed_comment(comment, diff, columns)));
        self.layout.insert_below(extras);
        self.layout.hunk_rows = self.hunk_rows(&code, approved);
    }

    fn remarks(&mut self, diff: &FileDiff, approved: &Approved) {
        let theme = self.inputs.theme;
        for remark in &diff.remarks {
            match remark {
                Remark::Info(fact) if self.inputs.section.compares() => {
                    self.prose(theme.dim, &wording::file_fact(fact))
                }
                Remark::Info(_) => {}
                Remark::Problem(problem) => self.prose(theme.yellow, &format!("⚠ {}", wording::file_problem(problem))),
            }
        }
        if let Some(header) = &approved.header {
            self.prose(theme.yellow, &format!("⚠ {}", wording::withdrawn_header(header)));
        }
    }

    /// Decides which lines of the file are shown.
    fn code_rows<'d>(
        &self,
        diff: &'d LoadedDiff,
        comments: &[&Comment],
        approved: &Approved,
        columns: CodeColumns,
    ) -> CodeRows<'d> {
        let LayoutInputs { section, info, folds, .. } = *self.inputs;
        let compares = section.compares();
        let hunks = if compares { &diff.hunks[..] } else { &[] };
        let mut shown: Vec<_> = hunks.iter().map(|hunk| hunk.lines.new.clone()).collect();
        if let Some(folds) = folds {
            shown.extend_from_slice(&folds.unfolded);
        }
        shown.extend(section.step(info).map(|step| step.span.lines.range()));
        if compares && !diff.partial {
            let commented = comments.iter().filter_map(|comment| span_in(comment, diff));
            shown.extend(commented.map(|span| lines_around(diff, span)));
            shown.extend(approved.withdrawn.iter().map(|run| with_context(LineRange::counted(run.before, 0))));
            shown.extend(approved.restored.iter().cloned().map(with_context));
        }
        let totals = Sides::each(|side| match diff.texts[side] {
            Some(text) if compares || side == diff.main_side() => Some(text.lines),
            _ => None,
        });
        CodeRows {
            changes: if compares { &diff.changes } else { &[] },
            hunks,
            totals,
            shown: join_ranges(shown),
            is_split: columns.is_split,
            is_partial: diff.partial,
        }
    }

    /// Besides the hunks themselves, what is unapproved outside any hunk is a place to stop at.
    fn hunk_rows(&self, code: &CodeRows, approved: &Approved) -> Vec<RowIndex> {
        let mut rows = code.hunk_rows(&self.layout);
        for run in approved.withdrawn.iter().filter(|run| code.is_outside_hunks(run.before)) {
            rows.extend(self.layout.withdrawn_row(run.id, 0));
        }
        for lines in approved.restored.iter().filter(|lines| code.is_outside_hunks(lines.start)) {
            rows.extend(self.layout.row_of(Side::New, lines.start));
        }
        rows.sort_unstable();
        rows
    }

    /// A comment's rows, and the row to put them under: its last line's, if the section has that. Otherwise it goes
    /// above a file's code, or below a step's.
    fn placed_comment(&self, comment: &Comment, diff: &FileDiff, columns: CodeColumns) -> (RowIndex, RowKind) {
        let LayoutInputs { section, info, geometry, .. } = *self.inputs;
        let span = span_in(comment, diff).filter(|_| section.compares());
        let row = match span.and_then(|span| self.layout.row_of(span.side, span.lines.last)) {
            Some(row) => row,
            None if section.step(info).is_some() => self.layout.last_row(),
            None => self.layout.first_code_row.saturating_sub(1),
        };
        let mut indent = columns.gutter.saturating_sub(4).min(geometry.body_width / 5);
        // In a split, a comment stands under its own side.
        if columns.is_split && span.is_some_and(|span| span.side == Side::New) {
            indent += geometry.body_width / 2;
        }
        (row, self.comment(comment, indent, comment.file() != Some(diff.file)))
    }

    fn comment(&self, comment: &Comment, indent: usize, names_file: bool) -> RowKind {
        let LayoutInputs { threads, checks, theme, geometry, .. } = *self.inputs;
        let columns = geometry.prose_width().min(geometry.body_width.saturating_sub(indent + 4));
        let rows = CommentFormatter { threads, checks, theme, columns, names_file }.rows(comment);
        let lines = rows.into_iter().map(|row| indented(indent, row)).collect();
        RowKind::Comment { id: Rc::new(comment.id.clone()), lines }
    }

    /// The lines are wrapped, so that none of them is ever cut off.
    fn withdrawn(&self, run: &Withdrawn, columns: CodeColumns) -> RowKind {
        let theme = self.inputs.theme;
        let row = |sign: &str, colour: Colour, text: String| -> StyledLine {
            indented(columns.gutter.saturating_sub(3), vec![plain(theme.red, format!("{sign} ")), plain(colour, text)])
        };
        let label = if run.is_conflict {
            "Resolved in a rebase. Before it, you had approved:"
        } else {
            "You approved this, and it is gone:"
        };
        let mut lines = vec![row(" ", theme.yellow, label.into())];
        let room = self.inputs.geometry.body_width.saturating_sub(columns.gutter + 1);
        for line in &run.lines {
            let mut parts = wrap(line, room).into_iter();
            lines.push(row("-", theme.text, parts.next().unwrap_or_default()));
            lines.extend(parts.map(|part| row(" ", theme.text, part)));
        }
        let left_out = (run.count as usize).saturating_sub(run.lines.len());
        if left_out > 0 {
            lines.push(row(" ", theme.dim, format!("and {left_out} more")));
        }
        let is_complete = left_out == 0;
        RowKind::Withdrawn(WithdrawnRows { id: run.id, before: run.before, lines: lines.into(), is_complete })
    }

    fn shown(&self, comments: impl Iterator<Item = &'a Comment>) -> Vec<&'a Comment> {
        comments.filter(|comment| !self.inputs.hides_agent_notes || comment.source == Source::User).collect()
    }

    fn prose(&mut self, colour: Colour, text: &str) {
        self.layout.push(RowKind::Prose(paragraphs(colour, text, self.inputs.geometry.prose_width()).into()));
    }

    /// Adds prose under a blank row.
    fn spaced_prose(&mut self, colour: Colour, text: &str) {
        self.blank_row();
        self.prose(colour, text);
    }

    fn blank_row(&mut self) {
        self.layout.push(RowKind::Prose([StyledLine::new()].into()));
    }
}
