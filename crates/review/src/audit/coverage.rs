//! How much of the change a walk shows, and what it leaves out.

use crate::change::{Changeset, File};
use crate::ledger::shown_changes;
use docent_protocol::{
    Change, Coverage, Flag, LineNumber, Lines, Region, Side, Span, Status, count_lines, join_ranges, range_without,
    within_step,
};
use std::cmp::Reverse;

/// Every file of `whole` must have been compared.
pub(super) fn of_walk(walk: &Changeset, whole: &Changeset) -> Coverage {
    let mut coverage = Coverage::default();
    for file in whole.shown() {
        add_file(&mut coverage, file, &steps_in(walk, file));
    }
    coverage.omitted_files.sort_by_key(|(_, omitted_lines)| Reverse(*omitted_lines));
    coverage
}

/// Adds one file's changed lines to `coverage`, with the regions that none of its `steps` shows.
fn add_file(coverage: &mut Coverage, file: &File, steps: &[Span]) {
    let changes = shown_changes(file);
    let side = shown_side(file);
    let shown_lines = join_ranges(steps.iter().map(|step| step.lines.range()));
    let region = |span| Region { file: file.id, path: file.path.clone(), span };
    let mut omitted = Vec::new();
    let mut omitted_lines = 0;
    if changes.is_empty() && steps.is_empty() {
        omitted.push(region(None));
    }
    for change in changes {
        // Removed lines count as covered as soon as a step touches their change.
        let is_touched = steps.iter().any(|step| within_step(change, *step).is_some());
        let missed = range_without(change[side].clone(), &shown_lines);
        let size = change.old.len() + change.new.len();
        let covered = if is_touched { size - count_lines(&missed) } else { 0 };
        coverage.changed += size;
        coverage.covered += covered;
        omitted_lines += size - covered;
        for lines in missed {
            omitted.push(region(Some(Span { side, lines: Lines { first: lines.start, last: lines.end - 1 } })));
        }
        if change[side].is_empty() && !is_touched {
            omitted.push(region(Some(span_of(file, change))));
        }
    }
    if let Some(first) = omitted.first() {
        coverage.omitted_files.push((first.clone(), omitted_lines));
    }
    coverage.omitted.append(&mut omitted);
}

/// The side whose line numbers name places in a file. A deleted file has only an old one.
fn shown_side(file: &File) -> Side {
    if file.status() == Status::Deleted { Side::Old } else { Side::New }
}

/// Where a change is in the file as it is now. Lines that were only removed are at the line after them.
pub(super) fn span_of(file: &File, change: &Change) -> Span {
    let side = shown_side(file);
    let lines = &change[side];
    if lines.is_empty() {
        let last_line = file.load_text_or_none(side).map_or(LineNumber::FIRST, |text| text.last_line());
        return Span::line(side, lines.start.min(last_line));
    }
    Span { side, lines: Lines { first: lines.start, last: lines.end - 1 } }
}

/// Whether some step of `walk` shows the flagged line.
pub(super) fn shows(walk: &Changeset, whole: &Changeset, flag: &Flag) -> bool {
    let Some(file) = whole.file(flag.file) else { return false };
    let has_flagged_line = |change: &Change| change[flag.side].contains(flag.line);
    let Some(change) = shown_changes(file).iter().find(|change| has_flagged_line(change)) else { return false };
    steps_in(walk, file).into_iter().filter_map(|step| within_step(change, step)).any(|shown| has_flagged_line(&shown))
}

/// The spans of the walk's steps in a file of the whole change.
fn steps_in(walk: &Changeset, file: &File) -> Vec<Span> {
    // A withdrawn file shows the lines of an approved version, which no step has.
    if file.is_withdrawn() {
        return Vec::new();
    }
    let Some(walk_file) = walk.named(&file.path).find(|other| other.root() == file.root()) else { return Vec::new() };
    walk.steps.iter().filter(|step| step.file == walk_file.id).map(|step| step.span).collect()
}
