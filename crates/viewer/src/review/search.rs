//! Stepping through the matches that the host found.

use super::{Aim, Review, Section};
use docent_protocol::{FileId, Hits, Side, Sides, ToHost, across, matches};
use std::collections::HashMap;

pub struct Search {
    pub query: String,
    /// Unset until the host has answered.
    hits: Option<HashMap<FileId, Sides<Vec<u32>>>>,
    /// Set when files have changed since the host was asked.
    pub(super) is_stale: bool,
}

impl Search {
    /// The number of lines that match.
    pub fn count(&self) -> Option<usize> {
        Some(self.hits.as_ref()?.values().map(|lines| lines.old.len() + lines.new.len()).sum())
    }
}

impl Review {
    pub fn start_search(&mut self, query: String) {
        self.search = (!query.is_empty()).then_some(Search { query, hits: None, is_stale: true });
    }

    /// The question for the host, if it has not been asked about the files as they are now.
    pub fn search_request(&mut self) -> Option<ToHost> {
        let search = self.search.as_mut().filter(|search| search.is_stale)?;
        search.is_stale = false;
        let unfolded = self.folds.iter().filter(|(_, folds)| !folds.opened.is_empty()).map(|(file, _)| *file).collect();
        Some(ToHost::Search { query: search.query.clone(), unfolded })
    }

    pub(super) fn found(&mut self, query: &str, hits: Vec<Hits>) {
        let Some(search) = self.search.as_mut().filter(|search| search.query == query) else { return };
        if search.hits.replace(hits.into_iter().map(|hits| (hits.file, hits.lines)).collect()).is_none() {
            self.next_match(true, true);
        }
    }

    /// In the order of the unified view.
    pub(super) fn hits_in(&self, section: Section) -> Vec<(Side, u32)> {
        let Some(hits) = self.file_of(section).and_then(|file| self.search.as_ref()?.hits.as_ref()?.get(&file)) else {
            return Vec::new();
        };
        let mut lines: Vec<_> =
            Side::BOTH.into_iter().flat_map(|side| hits[side].iter().map(move |line| (side, *line))).collect();
        if let Section::Step { index, diff: false } = section {
            let step = &self.view.steps[index as usize];
            let is_unfolded = |line: &u32| {
                self.folds.get(&step.file).is_some_and(|folds| folds.opened.iter().any(|lines| lines.contains(line)))
            };
            lines.retain(|(side, line)| {
                *side == step.span.side && (step.span.lines.contains(*line) || is_unfolded(line))
            });
        }
        lines.sort_by_cached_key(|line| self.order(section, *line));
        lines
    }

    /// Goes round at either end.
    pub(super) fn next_match(&mut self, forward: bool, from_cursor: bool) {
        let Some(count) = self.search.as_ref().and_then(Search::count) else { return };
        let here = self.sections[self.cursor.section];
        let (hits, cursor) = (self.hits_in(here), self.nearest_line().map(|line| self.order(here, line)));
        let near = if forward {
            hits.iter().find(|hit| {
                Some(self.order(here, **hit)) > cursor || (from_cursor && Some(self.order(here, **hit)) == cursor)
            })
        } else {
            hits.iter().rfind(|hit| Some(self.order(here, **hit)) < cursor)
        };
        if let Some((side, line)) = near {
            return self.go(here, Aim::Line(*side, *line));
        }
        let has_hits = |section: &Section| !self.hits_in(*section).is_empty();
        let onward = self.beyond(forward).find(has_hits);
        let round = || self.beyond(!forward).collect::<Vec<_>>().into_iter().rev().chain([here]).find(has_hits);
        match onward.or_else(round) {
            Some(section) => self.go(section, Aim::Match { forward }),
            None if count == 0 => self.say("No match"),
            None => self.say(if self.is_walk() {
                "No match in the steps' code, but the diff has one"
            } else {
                "No match in the filtered files"
            }),
        }
    }

    /// Brings a match that lies beyond the edge into view.
    pub(super) fn scroll_to_match(&mut self) {
        let section = self.sections[self.cursor.section];
        let column = || {
            let (diff, (side, line)) = (self.diff(section)?, self.cursor_line()?);
            let code = self.code(diff, side, line)?;
            let found = matches(&code.text, &self.search.as_ref()?.query).into_iter().next()?;
            Some((
                [found.start, found.end].map(|byte| code.column(byte, self.look.tab_width)),
                self.shape(section, diff).columns,
            ))
        };
        if let Some(([start, end], columns)) = column().filter(|_| !self.look.wrap)
            && (start < self.left || end > self.left + columns)
        {
            self.left = if end <= columns { 0 } else { start.saturating_sub(columns / 3) };
        }
    }

    fn order(&self, section: Section, (side, line): (Side, u32)) -> (u32, bool, u32) {
        match self.diff(section).filter(|_| side == Side::Old).map(|diff| across(&diff.changes, side, line)) {
            Some(Err(next_new_line)) => (next_new_line, false, line),
            Some(Ok(new_line)) => (new_line, true, 0),
            None => (line, true, 0),
        }
    }
}
