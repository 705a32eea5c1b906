//! A search, and the matches that the host found for it.

use super::{Outline, Stream};
use crate::document::SideLine;
use crate::layout::Section;
use docent_protocol::{FileId, Hits, LineNumber, RequestId, Side, Sides, ToHost, across};
use std::collections::HashMap;

pub struct Search {
    pub query: String,
    /// Unset until the host has answered.
    hits: Option<HashMap<FileId, Sides<Vec<LineNumber>>>>,
    /// Whether the host has been asked about the files as they are now.
    is_asked: bool,
    /// The files that it was last asked to search whole.
    unfolded: Vec<FileId>,
    /// An answer to any earlier request is about another search.
    first_request: Option<RequestId>,
}

/// Sorts lines as the unified view shows them, where removed lines stand just above the new line that follows them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineOrder {
    new_line: LineNumber,
    is_on_new_side: bool,
    old_line: LineNumber,
}

impl Search {
    pub fn new(query: String) -> Self {
        Search { query, hits: None, is_asked: false, unfolded: Vec::new(), first_request: None }
    }

    /// The number of lines that match, once the host has said.
    pub fn count(&self) -> Option<usize> {
        Some(self.hits.as_ref()?.values().map(|lines| lines.old.len() + lines.new.len()).sum())
    }

    pub fn ask_again(&mut self) {
        self.is_asked = false;
    }

    /// The question for the host, if it has yet to be asked.
    pub fn take_request(&mut self, outline: &Outline, last_request: &mut RequestId) -> Option<ToHost> {
        let mut unfolded = outline.files_with_unfolded_lines();
        unfolded.sort_unstable_by_key(|file| file.0);
        if self.is_asked && unfolded == self.unfolded {
            return None;
        }
        self.unfolded.clone_from(&unfolded);
        self.is_asked = true;
        let id = last_request.advance();
        self.first_request.get_or_insert(id);
        Some(ToHost::Search { id, query: self.query.clone(), unfolded })
    }

    /// Takes the host's answer, and returns whether it is the first to this search.
    pub fn receive(&mut self, request: RequestId, hits: Vec<Hits>) -> bool {
        if self.first_request.is_none_or(|first| request < first) {
            return false;
        }
        let is_first = self.hits.is_none();
        self.hits = Some(hits.into_iter().map(|hits| (hits.file, hits.lines)).collect());
        is_first
    }

    /// The matching lines that a section can show, in order.
    pub fn hits_in(&self, stream: &Stream, section: Section) -> Vec<SideLine> {
        let Some(hits) = stream.file_of(section).and_then(|file| self.hits.as_ref()?.get(&file)) else {
            return Vec::new();
        };
        let mut lines = Vec::new();
        for side in Side::BOTH {
            lines.extend(hits[side].iter().map(|line| (side, *line)));
        }
        if let Some(step) = section.step(&stream.document.info).filter(|_| !section.compares()) {
            let unfolded = stream.outline.unfolded_lines(step.file);
            let is_shown =
                |line: LineNumber| step.span.lines.contains(line) || unfolded.iter().any(|run| run.contains(line));
            lines.retain(|(side, line)| *side == step.span.side && is_shown(*line));
        }
        lines.sort_by_cached_key(|line| line_order(stream, section, *line));
        lines
    }
}

pub fn line_order(stream: &Stream, section: Section, (side, line): SideLine) -> LineOrder {
    let on_new_side = match stream.diff(section) {
        Some(diff) if side == Side::Old => across(&diff.changes, Side::Old, line),
        _ => Ok(line),
    };
    match on_new_side {
        Ok(new_line) => LineOrder { new_line, is_on_new_side: true, old_line: LineNumber::FIRST },
        Err(next_new_line) => LineOrder { new_line: next_new_line, is_on_new_side: false, old_line: line },
    }
}
