//! What the cursor and the selection point at.

use super::{Position, Review};
use crate::layout::Kind;
use docent_protocol::{Comment, Lines, Side, Span, Target};

/// How far to look for code from a row that has none.
const REACH: u32 = 500;
const NEIGHBOURS: usize = 3;

impl Review {
    pub fn is_selecting(&self) -> bool {
        self.selecting.is_some()
    }

    pub fn cursor_line(&self) -> Option<(Side, u32)> {
        self.layout(self.sections[self.cursor.section]).row(self.cursor.row)?.line(self.side)
    }

    /// The cursor's line, else the one that its row belongs with. None on a file's header.
    pub fn nearest_line(&self) -> Option<(Side, u32)> {
        let layout = self.layout(self.sections[self.cursor.section]);
        let line = |row: u32| layout.row(row)?.line(self.side);
        let (above, below) = (
            || (self.cursor.row.saturating_sub(REACH)..=self.cursor.row).rev().find_map(line),
            || (self.cursor.row..self.cursor.row + REACH).find_map(line),
        );
        match &layout.row(self.cursor.row)?.segment.kind {
            Kind::Header => None,
            Kind::Fold(_) => below().or_else(above),
            Kind::Comment(id, _) => self
                .threads
                .get(id)
                .filter(|comment| comment.file() == self.current_file().map(|file| file.id))?
                .span()
                .map(|span| (span.side, span.lines.first)),
            Kind::Withdrawn { before, .. } => {
                let new = self.diff(self.sections[self.cursor.section])?.texts.new.filter(|text| text.lines > 0);
                new.map(|text| (Side::New, (*before).clamp(1, text.lines))).or_else(below).or_else(above)
            }
            Kind::Code(_) | Kind::Folded(_) | Kind::Prose(_) => above().or_else(below),
        }
    }

    pub(super) fn toggle_selection(&mut self) {
        if self.selecting.take().is_none() {
            self.selecting = self.nearest_line();
            match self
                .selecting
                .and_then(|(side, line)| self.layout(self.sections[self.cursor.section]).row_of(side, line))
            {
                Some(row) => self.cursor.row = row,
                None => self.say("Move to a line to select from"),
            }
        }
    }

    /// Extends a selection with the mouse.
    pub fn drag_to(&mut self, at: Position) {
        if at != self.cursor {
            self.selecting = self.selecting.or_else(|| self.nearest_line());
            let section = self.cursor.section;
            self.cursor = at.clamp(
                Position { section, row: 0 },
                Position { section, row: self.rows_in(section).saturating_sub(1) },
            );
        }
    }

    /// A comment is on one side. That is the new one, unless all that changed in the rows was removed.
    pub fn selection(&self) -> Option<Span> {
        let (start_side, start) = self.selecting?;
        let section = self.sections[self.cursor.section];
        let layout = self.layout(section);
        let from = layout.row_of(start_side, start)?;
        let mut rows = from.min(self.cursor.row)..from.max(self.cursor.row) + 1;
        // A patch does not have the lines between its hunks, so a selection ends at the first gap.
        if self.diff(section).is_some_and(|diff| diff.partial) {
            let is_gap = |row: &u32| layout.row(*row).is_some_and(|row| matches!(row.segment.kind, Kind::Fold(_)));
            rows = (rows.start..from).rfind(is_gap).unwrap_or(rows.start)
                ..(from..rows.end).find(is_gap).unwrap_or(rows.end);
        }
        let code: Vec<_> = layout.code(rows).collect();
        let changes_on = |side: Side| code.iter().any(|(lines, change)| change.is_some() && !lines[side].is_empty());
        let preferred = if self.is_split(section) {
            start_side
        } else if changes_on(Side::Old) && !changes_on(Side::New) {
            Side::Old
        } else {
            Side::New
        };
        [preferred, preferred.other()].into_iter().find_map(|side| {
            let lines = code
                .iter()
                .map(|(lines, _)| lines[side].clone())
                .filter(|lines| !lines.is_empty())
                .reduce(|a, b| a.start..b.end)?;
            Some(Span { side, lines: Lines { first: lines.start, last: lines.end - 1 } })
        })
    }

    /// The selection, else the cursor's line.
    pub fn span(&self) -> Option<Span> {
        self.selection().or_else(|| self.nearest_line().map(|(side, line)| Span::line(side, line)))
    }

    /// Lines of the cursor's file, as far as they have arrived, and whether that is all of them.
    pub fn quote(&self, span: Span) -> (String, bool) {
        let diff = self.diff(self.sections[self.cursor.section]);
        let lines: Vec<_> =
            span.lines.range().map_while(|line| Some(self.code(diff?, span.side, line)?.source())).collect();
        (lines.join("\n"), lines.len() == span.lines.range().len())
    }

    /// Some lines of the cursor's file, or with `None` the whole of it.
    pub fn target(&self, span: Option<Span>) -> Target {
        let Some(entry) = self.current_file() else { return Target::Review };
        let (file, path) = (entry.id, entry.path.clone());
        match span.and_then(|span| Some((span, self.diffs.get(&file)?.texts[span.side]?))) {
            Some((span, text)) => {
                let mut quote = self.quote(span).0;
                // It is only a fallback, and the browser's storage is small.
                quote.truncate(quote.floor_char_boundary(16 << 10));
                let line = |line: u32| {
                    Some(self.code(self.diffs.get(&file)?, span.side, line)?.source().to_owned())
                        .filter(|text| text.len() < 1000)
                };
                let mut above: Vec<_> = (1..span.lines.first).rev().take(NEIGHBOURS).map_while(line).collect();
                above.reverse();
                let below = (span.lines.range().end..u32::MAX).take(NEIGHBOURS).map_while(line).collect();
                Target::Lines { file, path, text: text.id, span, quote, neighbours: [above, below] }
            }
            None => Target::File { file, path },
        }
    }

    pub fn comment_at_cursor(&self) -> Option<&Comment> {
        let layout = self.layout(self.sections[self.cursor.section]);
        if let Kind::Comment(id, _) = &layout.row(self.cursor.row)?.segment.kind { self.threads.get(id) } else { None }
    }

    /// The comment under the cursor, else the latest that `fits` on its line, else on its step.
    pub fn comment_in_reach(&self, fits: impl Fn(&Comment) -> bool) -> Option<&Comment> {
        let (file, line) = (self.current_file().map(|file| file.id), self.cursor_line());
        let covers = |comment: &&Comment| {
            comment.file() == file
                && comment
                    .span()
                    .zip(line)
                    .is_some_and(|(span, (side, line))| span.side == side && span.lines.contains(line))
        };
        let near: Vec<_> = if self.is_walk() {
            self.threads.on_step(self.step).collect()
        } else {
            self.threads.on_file(file).collect()
        };
        let near = || near.iter().copied().filter(|comment| fits(comment) && self.is_shown(comment));
        self.comment_at_cursor()
            .or_else(|| near().rfind(covers))
            .or_else(|| near().next_back().filter(|_| self.is_walk()))
    }

    /// The names on the cursor's line, the likeliest first: what changed, then what is called.
    pub fn names_at_cursor(&self) -> Vec<String> {
        let section = self.sections[self.cursor.section];
        let (Some(diff), Some((side, line))) = (self.diff(section), self.cursor_line()) else { return Vec::new() };
        let change = diff.changes.iter().position(|change| change[side].contains(&line));
        let changed = change.map(|change| self.emphasis(diff, change as u32, side, line)).unwrap_or_default();
        let Some(code) = self.code(diff, side, line) else { return Vec::new() };
        let mut names = code.names();
        names.sort_by_key(|name| {
            (!changed.iter().any(|bytes| bytes.contains(&name.start)), !code.text[name.end..].starts_with('('))
        });
        let mut seen = std::collections::HashSet::new();
        names.into_iter().map(|name| &code.text[name]).filter(|name| seen.insert(*name)).map(String::from).collect()
    }

    pub fn end_selection(&mut self) {
        self.selecting = None;
    }
}
