//! A three-way merge of lines.

use super::{diff_lines, push_line, slice, split_lines};
use docent_protocol::{Change, LineNumber, LineRange, Side, across};

/// The prefix of each line that stands for a conflict. No line of the real file equals such a line, so the
/// conflict's resolution always shows as unread, even if it is one of the two sides.
pub const CONFLICT_MARK: &str = "[as you read it before the rebase] ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OnConflict {
    /// Writes our lines prefixed with [`CONFLICT_MARK`], and then their lines without those that we removed. Edits
    /// conflict even if they only touch, as in git.
    Mark,
    /// Writes their lines, unless their edit is a part of ours. Edits conflict only if they overlap.
    TakeTheirs,
}

pub struct Merged {
    pub bytes: Vec<u8>,
    pub has_conflicts: bool,
}

/// One of the two edited texts, and how far through its changes the merge has got.
struct MergeSide<'a> {
    lines: &'a [&'a [u8]],
    changes: &'a [Change],
    taken: usize,
}

/// Applies to `theirs` what `ours` did to `base`.
pub fn merge(base: &[u8], ours: &[u8], theirs: &[u8], on_conflict: OnConflict) -> Merged {
    if ours == theirs || base == theirs {
        return Merged { bytes: ours.to_vec(), has_conflicts: false };
    }
    let base = split_lines(base);
    let our_lines = split_lines(ours);
    let their_lines = split_lines(theirs);
    let our_changes = diff_lines(&base, &our_lines);
    let their_changes = diff_lines(&base, &their_lines);
    let mut sides = [
        MergeSide { lines: &our_lines, changes: &our_changes, taken: 0 },
        MergeSide { lines: &their_lines, changes: &their_changes, taken: 0 },
    ];
    let mut merged = Merged { bytes: Vec::with_capacity(theirs.len()), has_conflicts: false };
    let mut next_line = LineNumber::FIRST;
    loop {
        let ours_taken_before = sides[0].taken;
        let theirs_taken_before = sides[1].taken;
        let Some(region) = take_region(&mut sides, on_conflict) else { break };
        merged.push(slice(&base, &next_line.until(region.start)));
        next_line = region.end;
        let ours = sides[0].replacement(ours_taken_before, &region);
        let theirs = sides[1].replacement(theirs_taken_before, &region);
        match (ours, theirs) {
            (Some(ours), Some(theirs)) if ours != theirs => {
                merged.push_conflict(slice(&base, &region), ours, theirs, on_conflict)
            }
            _ => merged.push(ours.or(theirs).unwrap_or_default()),
        }
    }
    merged.push(&base[next_line.index()..]);
    merged
}

/// Whether `middle` has only edits that `end` has too, which is so if going from `start` to `end` by way of `middle`
/// takes no more edits than going directly.
pub fn is_between(start: &[&[u8]], middle: &[&[u8]], end: &[&[u8]]) -> bool {
    let distance =
        |old, new| -> u32 { diff_lines(old, new).iter().map(|change| change.old.len() + change.new.len()).sum() };
    distance(start, middle) + distance(middle, end) == distance(start, end)
}

/// Takes the next change and all that collide with it. Returns the lines of the base that they cover.
fn take_region(sides: &mut [MergeSide; 2], on_conflict: OnConflict) -> Option<LineRange> {
    let (side, mut region) = next_change(sides)?;
    sides[side].taken += 1;
    while let Some((side, range)) = next_change(sides) {
        let collides = match on_conflict {
            OnConflict::Mark => range.start <= region.end,
            // An insertion that touches another edit may be a part of that very edit.
            OnConflict::TakeTheirs if range.is_empty() || region.is_empty() => range.start <= region.end,
            OnConflict::TakeTheirs => range.start < region.end,
        };
        if !collides {
            break;
        }
        region.end = region.end.max(range.end);
        sides[side].taken += 1;
    }
    Some(region)
}

/// The earliest change that has not been taken: the index of its side, and its lines in the base.
fn next_change(sides: &[MergeSide; 2]) -> Option<(usize, LineRange)> {
    let next_of = |index: usize| {
        let side = &sides[index];
        side.changes.get(side.taken).map(|change| (index, change.old.clone()))
    };
    [next_of(0), next_of(1)].into_iter().flatten().min_by_key(|(_, range)| (range.start, range.end))
}

impl<'a> MergeSide<'a> {
    /// This side's text for a region of the base, given the changes taken since index `first`. `None` if it has none.
    fn replacement(&self, first: usize, region: &LineRange) -> Option<&'a [&'a [u8]]> {
        let changes = &self.changes[first..self.taken];
        let first = changes.first()?;
        let last = changes.last()?;
        let start = first.new.start - (first.old.start - region.start);
        let end = last.new.end + (region.end - last.old.end);
        Some(slice(self.lines, &start.until(end)))
    }
}

impl Merged {
    fn push(&mut self, lines: &[&[u8]]) {
        for line in lines {
            push_line(&mut self.bytes, line);
        }
    }

    fn push_conflict(&mut self, base: &[&[u8]], ours: &[&[u8]], theirs: &[&[u8]], on_conflict: OnConflict) {
        if on_conflict == OnConflict::TakeTheirs && is_between(base, theirs, ours) {
            self.push(ours);
            return;
        }
        self.has_conflicts = true;
        match on_conflict {
            OnConflict::TakeTheirs => self.push(theirs),
            OnConflict::Mark => {
                self.push_marked(if ours.is_empty() { &[b"(no lines)\n"] } else { ours });
                self.push(&without_our_removals(base, ours, theirs));
            }
        }
    }

    fn push_marked(&mut self, lines: &[&[u8]]) {
        for line in lines {
            let text = line.strip_prefix(CONFLICT_MARK.as_bytes()).unwrap_or(line);
            let text = text.strip_suffix(b"\n").unwrap_or(text);
            push_line(&mut self.bytes, &[CONFLICT_MARK.as_bytes(), text, b"\n"].concat());
        }
    }
}

/// Their lines, less those of the base that we removed. The person read those as removed, so they must show as new
/// if the conflict's resolution brings them back.
fn without_our_removals<'a>(base: &[&[u8]], ours: &[&[u8]], theirs: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let our_changes = diff_lines(base, ours);
    let their_changes = diff_lines(base, theirs);
    let is_removed = |line: LineNumber| {
        across(&their_changes, Side::New, line).is_ok_and(|in_base| across(&our_changes, Side::Old, in_base).is_err())
    };
    LineRange::of_text(theirs.len() as u32)
        .zip(theirs)
        .filter(|(number, _)| !is_removed(*number))
        .map(|(_, line)| *line)
        .collect()
}
