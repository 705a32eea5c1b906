//! How much of the change a walk shows, and what it leaves out.

use super::super::Session;
use crate::change::{Changeset, File};
use docent_error::Result;
use docent_protocol::{
    Change, Coverage, Flag, Lines, Region, Side, Span, Status, count_lines, join_ranges, range_without, within_step,
};
use std::sync::Arc;

impl Session {
    /// `None` unless it is a walk in a repository.
    pub fn coverage(self: &Arc<Self>) -> Result<Option<Coverage>> {
        let Some(other) = self.other_view().filter(|_| self.is_walk()) else { return Ok(None) };
        let (walk, whole) = (self.changeset()?, other.changeset()?);
        let mut coverage = Coverage::default();
        for file in whole.complete().shown() {
            let (first_omitted, missed_before) = (coverage.omitted.len(), coverage.changed - coverage.covered);
            let (steps, changes) = (steps_in(&walk, file), file.good_patch().map_or(&[][..], |patch| &patch.changes));
            let main = if file.status() == Status::Deleted { Side::Old } else { Side::New };
            let shown_lines = join_ranges(steps.iter().map(|step| step.lines.range()));
            let mut omit = |span| coverage.omitted.push(Region { file: file.id, path: file.path.clone(), span });
            if changes.is_empty() && steps.is_empty() {
                omit(None);
            }
            for change in changes {
                let is_touched = steps.iter().any(|step| within_step(change, *step).is_some());
                let missed = range_without(change[main].clone(), &shown_lines);
                let size = (change.old.len() + change.new.len()) as u32;
                coverage.changed += size;
                coverage.covered += if is_touched { size - count_lines(&missed) } else { 0 };
                missed.into_iter().for_each(|lines| {
                    omit(Some(Span { side: main, lines: Lines { first: lines.start, last: lines.end - 1 } }))
                });
                if change[main].is_empty() && !is_touched {
                    omit(Some(span_of(file, change)));
                }
            }
            if let Some(first) = coverage.omitted.get(first_omitted) {
                coverage.omitted_files.push((first.clone(), coverage.changed - coverage.covered - missed_before));
            }
        }
        coverage.omitted_files.sort_by_key(|(_, lines)| std::cmp::Reverse(*lines));
        Ok(Some(coverage))
    }
}

/// Where a change is in the file as it is now. Lines that were only removed are at the line after them.
pub(super) fn span_of(file: &File, change: &Change) -> Span {
    let side = if file.status() == Status::Deleted { Side::Old } else { Side::New };
    match &change[side] {
        lines if lines.is_empty() => {
            Span::line(side, lines.start.min(file.good_text(side).map_or(1, |text| text.count().max(1))))
        }
        lines => Span { side, lines: Lines { first: lines.start, last: lines.end - 1 } },
    }
}

pub(super) fn shows(walk: &Changeset, whole: &Changeset, flag: &Flag) -> bool {
    let Some((file, patch)) = whole.file(flag.file).and_then(|file| Some((file, file.good_patch()?))) else {
        return false;
    };
    let change = patch.changes.iter().find(|change| change[flag.side].contains(&flag.line));
    steps_in(walk, file)
        .into_iter()
        .filter_map(|step| within_step(change?, step))
        .any(|shown| shown[flag.side].contains(&flag.line))
}

fn steps_in(walk: &Changeset, file: &File) -> Vec<Span> {
    // A withdrawn file's lines are not those of any step.
    let own = walk.named(&file.path).find(|own| own.root() == file.root() && !file.is_withdrawn()).map(|own| own.id);
    own.map_or(Vec::new(), |own| walk.steps.iter().filter(|step| step.file == own).map(|step| step.span).collect())
}
