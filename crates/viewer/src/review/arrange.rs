//! Decides what each section holds: its header, remarks, code and comments.

use super::{Review, Section, comment_rows};
use crate::code::Shape;
use crate::layout::{Kind, Layout, Plan, Prose};
use crate::paint::{Colour, wrap};
use crate::words::{
    Emphasis, RUN_LINES, {self},
};
use docent_protocol::{Comment, FileDiff, FileId, Remark, Side, Sides, Source, Span, WholeChange, Withdrawn, across};
use std::ops::Range;
use std::rc::Rc;

/// Lines shown around a comment or a jump that lands in folded code.
pub const CONTEXT: u32 = 3;

impl Review {
    pub fn layout(&self, section: Section) -> Rc<Layout> {
        let cached = self.layouts.borrow().get(&section).cloned();
        cached.unwrap_or_else(|| {
            let layout = Rc::new(self.arrange(section));
            self.layouts.borrow_mut().insert(section, layout.clone());
            layout
        })
    }

    pub fn is_closed(&self, file: FileId) -> bool {
        let by_default = || {
            (self.approvals.is_whole(file) || self.diffs.get(&file).is_some_and(|diff| diff.generated))
                && self.threads.on_file(Some(file)).all(|comment| comment.resolved)
        };
        !self.is_walk() && self.folds.get(&file).and_then(|folds| folds.closed).unwrap_or_else(by_default)
    }

    /// The columns that one line number takes.
    pub fn digits(&self, diff: &FileDiff) -> usize {
        Side::BOTH
            .iter()
            .filter_map(|side| diff.texts[*side])
            .map(|text| text.lines.max(100).ilog10() as usize + 1)
            .max()
            .unwrap_or(3)
    }

    /// The columns left of the code: the cursor, line numbers, a mark, and a sign with its space.
    pub fn gutter(&self, section: Section, diff: &FileDiff) -> usize {
        let has_two_numbers = self.compares(section) && !self.is_split(section);
        4 + (self.digits(diff) + 1) * if has_two_numbers { 2 } else { 1 }
    }

    pub fn shape(&self, section: Section, diff: &FileDiff) -> Shape {
        let pane = if self.is_split(section) { self.body_width() / 2 } else { self.body_width() };
        Shape { columns: pane.saturating_sub(self.gutter(section, diff)).max(2), tab_width: self.look.tab_width }
    }

    /// The bytes of a changed line to emphasise. None until the lines around it have arrived.
    pub fn emphasis(&self, diff: &FileDiff, change: u32, side: Side, line: u32) -> Vec<Range<usize>> {
        let lines = &diff.changes[change as usize];
        let offset = line - lines[side].start;
        let key = (diff.file, change, offset / RUN_LINES);
        let cached = self.emphasis.borrow().get(&key).cloned();
        let work_out = || {
            let run = |side: Side| lines[side].clone().skip((key.2 * RUN_LINES) as usize).take(RUN_LINES as usize);
            let texts = |side| {
                run(side).map(|line| Some(self.code(diff, side, line)?.text.as_str())).collect::<Option<Vec<_>>>()
            };
            let has_both = Side::BOTH.iter().all(|side| run(*side).next().is_some());
            let emphasis: Rc<Emphasis> = Rc::new(if has_both {
                words::emphasise(&Sides { old: texts(Side::Old)?, new: texts(Side::New)? })
            } else {
                Sides::default()
            });
            self.emphasis.borrow_mut().insert(key, emphasis.clone());
            Some(emphasis)
        };
        cached
            .or_else(work_out)
            .and_then(|emphasis| emphasis[side].get((offset % RUN_LINES) as usize).cloned())
            .unwrap_or_default()
    }

    fn arrange(&self, section: Section) -> Layout {
        let (mut layout, theme) = (Layout::default(), self.look.theme);
        let comments = match section {
            Section::Preface => return self.arrange_preface(),
            Section::File(file) => {
                layout.push(Kind::Header);
                self.threads.on_file(Some(file)).collect::<Vec<_>>()
            }
            Section::Step { index, .. } => {
                let long_note = self.view.steps.get(index as usize).filter(|step| self.pinned_note(step).is_none());
                long_note
                    .into_iter()
                    .for_each(|step| layout.push(self.prose(theme.text, &format!("{}\n ", step.note.trim()))));
                self.threads.on_step(index).collect()
            }
        };
        let comments: Vec<_> = comments.into_iter().filter(|comment| self.is_shown(comment)).collect();
        let diff = self.diff(section).filter(|diff| !(diff.comparing && self.compares(section)));
        match diff {
            None => layout.push(self.prose(theme.faint, "Loading…")),
            Some(diff) if self.is_closed(diff.file) => {
                let why = if self.approvals.is_whole(diff.file) {
                    "Approved."
                } else if diff.generated {
                    "Generated file, folded."
                } else {
                    "Folded."
                };
                layout
                    .push(Kind::Folded([vec![(theme.dim, false, format!("{why} Enter or a click opens it."))]].into()));
            }
            Some(diff) => self.arrange_code(&mut layout, section, diff, &comments),
        }
        // It introduces the next file, and under a filter another may follow.
        if let Some(diff) = diff.filter(|diff| !diff.trail.is_empty() && self.filter.is_empty()) {
            layout.push(self.prose(theme.text, &format!(" \n{}", diff.trail)));
        }
        layout.push(self.prose(theme.text, " "));
        layout
    }

    fn arrange_code(&self, layout: &mut Layout, section: Section, diff: &FileDiff, comments: &[&Comment]) {
        let (theme, compares) = (self.look.theme, self.compares(section));
        for remark in &diff.remarks {
            match remark {
                Remark::Info(text) if compares => layout.push(self.prose(theme.dim, text)),
                Remark::Problem(text) => layout.push(self.prose(theme.yellow, &format!("⚠ {text}"))),
                Remark::Info(_) => {}
            }
        }
        let approved = self.approvals.of(diff.file).filter(|approved| compares && !approved.whole);
        if let Some(remark) = approved.and_then(|approved| approved.remark.as_ref()) {
            layout.push(self.prose(theme.yellow, &format!("⚠ {remark}")));
        }
        layout.first_code_row = layout.rows;
        let (withdrawn, restored) = approved.map_or((&[][..], &[][..]), |own| (&own.withdrawn[..], &own.restored[..]));
        let (at_top, further_down): (Vec<_>, Vec<_>) = withdrawn.iter().partition(|withdrawn| withdrawn.before <= 1);
        for withdrawn in at_top {
            layout.push(self.withdrawn(withdrawn, section, diff));
        }
        let step = if let Section::Step { index, .. } = section { self.view.steps.get(index as usize) } else { None };
        let main = if diff.texts.new.is_some() { Side::New } else { Side::Old };
        let own_span = |comment: &Comment| comment.span_in_view().filter(|_| comment.file() == Some(diff.file));
        let mut shown = self.folds.get(&diff.file).map(|folds| folds.opened.clone()).unwrap_or_default();
        shown.extend(step.map(|step| step.span.lines.range()));
        if compares && !diff.partial {
            shown.extend(comments.iter().filter_map(|comment| own_span(comment)).map(|span| around(diff, span)));
            let places =
                withdrawn.iter().map(|withdrawn| withdrawn.before..withdrawn.before).chain(restored.iter().cloned());
            shown.extend(
                places.map(|lines| lines.start.saturating_sub(CONTEXT).max(1)..lines.end.saturating_add(CONTEXT)),
            );
        }
        let (changes, hunks) = if compares { (&diff.changes[..], &diff.hunks[..]) } else { (&[][..], &[][..]) };
        let totals = Sides::each(|side| diff.texts[side].filter(|_| compares || side == main).map(|text| text.lines));
        let above_code = layout.first_code_row.saturating_sub(1);
        layout.push_code(Plan { changes, hunks, totals, shown, split: self.is_split(section), partial: diff.partial });
        if !compares && layout.rows == 0 {
            layout.push(self.prose(
                theme.dim,
                if diff.texts[main].is_some() { "This file is empty." } else { "There is no text to show." },
            ));
        }
        let (last_row, indent) =
            (layout.rows.saturating_sub(1), self.gutter(section, diff).saturating_sub(4).min(self.body_width() / 5));
        let row = |comment: &Comment| {
            let in_place =
                own_span(comment).filter(|_| compares).and_then(|span| layout.row_of(span.side, span.lines.last));
            in_place.unwrap_or(if step.is_some() { last_row } else { above_code })
        };
        // In a split, a comment stands under its own side.
        let is_right =
            |comment: &Comment| self.is_split(section) && own_span(comment).is_some_and(|span| span.side == Side::New);
        let indent = |comment: &Comment| indent + if is_right(comment) { self.body_width() / 2 } else { 0 };
        let row_above = |withdrawn: &Withdrawn| {
            layout.row_of(Side::New, withdrawn.before).map_or(last_row, |row| row.saturating_sub(1))
        };
        let mut extras: Vec<_> =
            further_down.into_iter().map(|run| (row_above(run), self.withdrawn(run, section, diff))).collect();
        extras.extend(
            comments.iter().map(|comment| {
                (row(comment), self.comment(comment, indent(comment), comment.file() != Some(diff.file)))
            }),
        );
        let first_code_row = layout.first_code_row;
        layout.insert(extras);
        layout.first_code_row = first_code_row;
        layout.find_hunks(changes, hunks);
        // What is unapproved outside any hunk is a place to stop at too.
        let is_outside_hunks = |line: &u32| {
            hunks
                .get(hunks.partition_point(|hunk| hunk.lines.new.end < *line))
                .is_none_or(|hunk| hunk.lines.new.start > *line)
        };
        let withdrawn_rows = withdrawn
            .iter()
            .filter(|run| is_outside_hunks(&run.before))
            .filter_map(|run| layout.withdrawn_row(run.id, 0));
        let restored_rows = restored
            .iter()
            .map(|lines| lines.start)
            .filter(is_outside_hunks)
            .filter_map(|line| layout.row_of(Side::New, line));
        let stops: Vec<_> = withdrawn_rows.chain(restored_rows).collect();
        layout.hunk_rows.extend(stops);
        layout.hunk_rows.sort_unstable();
    }

    /// The lines are wrapped, so that none of them is ever cut off.
    fn withdrawn(&self, withdrawn: &Withdrawn, section: Section, diff: &FileDiff) -> Kind {
        let (theme, gutter) = (self.look.theme, self.gutter(section, diff));
        let row = |sign: &str, colour, text: String| {
            vec![
                (theme.text, false, " ".repeat(gutter.saturating_sub(3))),
                (theme.red, false, format!("{sign} ")),
                (colour, false, text),
            ]
        };
        let label = match withdrawn.is_conflict {
            true => "Resolved in a rebase. Before it, you had approved:",
            false => "You approved this, and it is gone:",
        };
        let mut rows = vec![row(" ", theme.yellow, label.into())];
        for line in &withdrawn.lines {
            let parts = wrap(if line.is_empty() { " " } else { line }, self.body_width().saturating_sub(gutter + 1));
            rows.extend((0..).zip(parts).map(|(nth, part)| row(if nth == 0 { "-" } else { " " }, theme.text, part)));
        }
        let more = (withdrawn.count as usize).saturating_sub(withdrawn.lines.len());
        if more > 0 {
            rows.push(row(" ", theme.dim, format!("and {more} more")));
        }
        Kind::Withdrawn { id: withdrawn.id, before: withdrawn.before, rows: rows.into(), is_complete: more == 0 }
    }

    fn arrange_preface(&self) -> Layout {
        let (mut layout, theme) = (Layout::default(), self.look.theme);
        if !self.view.preface.is_empty() {
            let lines = (0..)
                .zip(wrap(&self.view.preface, self.prose_width()))
                .map(|(nth, line)| vec![(theme.text, nth == 0, line)]);
            layout.push(Kind::Prose([Prose::new()].into_iter().chain(lines).collect()));
        }
        if self.view.hides_untracked {
            layout.push(self.prose(theme.dim, &format!(" \n{}", docent_protocol::UNTRACKED_HIDDEN)));
        }
        if let Some(brief) = self.round_in_brief().filter(|_| self.view.since_round) {
            layout.push(self.prose(theme.text, &format!(" \n{brief}\n ")));
        }
        self.threads
            .on_file(None)
            .filter(|comment| self.is_shown(comment))
            .for_each(|comment| layout.push(self.comment(comment, 0, true)));
        match (&self.view.problem, self.sections.len(), self.files.is_empty()) {
            (Some(problem), ..) => layout.push(self.prose(theme.yellow, &format!(" \n⚠ {problem}"))),
            (None, 1, true) if self.total_files == 0 => {
                layout.push(self.prose(theme.dim, &format!(" \n{}", self.why_empty())))
            }
            (None, 1, false) => layout.push(self.prose(theme.dim, " \nNo file matches the filter. Esc clears it.")),
            _ => {}
        }
        if layout.rows > 0 || self.sections.len() == 1 {
            layout.push(self.prose(theme.text, " "));
        }
        layout
    }

    fn why_empty(&self) -> &'static str {
        let has_more = |whole: &WholeChange| !whole.staged_only.is_empty() || !whole.overlooked.is_empty();
        if self.view.since_round {
            "The change has nothing new since your last round."
        } else if self.audit.whole.as_ref().is_some_and(has_more) {
            "Git lists no changed file in the working tree. The summary names others."
        } else {
            "No changes."
        }
    }

    pub(super) fn is_shown(&self, comment: &Comment) -> bool {
        !self.hides_agent_notes || comment.source == Source::User
    }

    fn comment(&self, comment: &Comment, indent: usize, names_file: bool) -> Kind {
        let columns = self.prose_width().min(self.body_width().saturating_sub(indent + 4));
        let rows = comment_rows(comment, self, names_file, columns);
        let indented = rows
            .into_iter()
            .map(|row| [(self.look.theme.text, false, " ".repeat(indent))].into_iter().chain(row).collect());
        Kind::Comment(comment.id.as_str().into(), indented.collect())
    }

    fn prose(&self, colour: Colour, text: &str) -> Kind {
        Kind::Prose(wrap(text, self.prose_width()).into_iter().map(|line| vec![(colour, false, line)]).collect())
    }
}

/// The unchanged lines to unfold so that a span is in view.
pub fn around(diff: &FileDiff, Span { side, lines }: Span) -> Range<u32> {
    let on_main_side = |line| {
        if side == Side::Old && diff.texts.new.is_some() {
            across(&diff.changes, side, line).unwrap_or_else(|start| start)
        } else {
            line
        }
    };
    on_main_side(lines.first).saturating_sub(CONTEXT).max(1)..on_main_side(lines.last).saturating_add(CONTEXT + 1)
}
