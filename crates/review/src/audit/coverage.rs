//! How much of the change a walk shows, and what it leaves out.

use crate::change::{Changeset, File};
use docent_protocol::{
    Change, Coverage, Flag, Lines, Region, Side, Span, Status, count_lines, join_ranges, range_without, within_step,
};
use std::cmp::Reverse;

/// Every file of `whole` must have been compared.
pub(super) fn of_walk(walk: &Changeset, whole: &Changeset) -> Coverage {
    let mut coverage = Coverage::default();
    for file in whole.shown() {
        let own = of_file(file, &steps_in(walk, file));
        let regions: Vec<_> =
            own.omitted.into_iter().map(|span| Region { file: file.id, path: file.path.clone(), span }).collect();
        if let Some(first) = regions.first() {
            coverage.omitted_files.push((first.clone(), own.changed_lines - own.covered_lines));
        }
        coverage.omitted.extend(regions);
        coverage.changed += own.changed_lines;
        coverage.covered += own.covered_lines;
    }
    coverage.omitted_files.sort_by_key(|(_, omitted_lines)| Reverse(*omitted_lines));
    coverage
}

#[derive(Default)]
struct FileCoverage {
    changed_lines: u32,
    covered_lines: u32,
    /// `None` stands for a change that has no lines, such as that of a binary file.
    omitted: Vec<Option<Span>>,
}

fn of_file(file: &File, steps: &[Span]) -> FileCoverage {
    let mut coverage = FileCoverage::default();
    let changes = file.good_patch().map_or(&[][..], |patch| &patch.changes);
    if changes.is_empty() && steps.is_empty() {
        coverage.omitted.push(None);
    }
    let side = if file.status() == Status::Deleted { Side::Old } else { Side::New };
    let shown_lines = join_ranges(steps.iter().map(|step| step.lines.range()));
    for change in changes {
        let size = (change.old.len() + change.new.len()) as u32;
        let missed = range_without(change[side].clone(), &shown_lines);
        coverage.changed_lines += size;
        if steps.iter().any(|step| within_step(change, *step).is_some()) {
            coverage.covered_lines += size - count_lines(&missed);
        } else if change[side].is_empty() {
            coverage.omitted.push(Some(span_of(file, change)));
        }
        for lines in missed {
            coverage.omitted.push(Some(Span { side, lines: Lines { first: lines.start, last: lines.end - 1 } }));
        }
    }
    coverage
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
