//! Three texts as one sequence of lines: the base, the version that the person read, and the file now.
//!
//! Each line is in one, two or all three of them. Approving a row makes the version agree with the
//! file about that line, and taking the approval back makes it agree with the base.

use super::{CONFLICT_MARK, diff_lines, push_line, slice};
use docent_protocol::{Change, LineNumber, LineRange, RowSelection, Sides, Withdrawn, join_ranges, range_without};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

// The bits that say which texts have a line. A weave is stored with them, so their values cannot change.
const BASE: u8 = 1;
const VERSION: u8 = 2;
const NOW: u8 = 4;

/// A window is sent the text of no more than this many withdrawn lines of a file.
const MAX_WITHDRAWN_LINES: usize = 2000;

#[derive(Clone, Copy)]
pub struct Texts<'a> {
    pub base: &'a [&'a [u8]],
    pub version: &'a [&'a [u8]],
    pub now: &'a [&'a [u8]],
}

/// Runs of consecutive lines that the same texts have. Each is the bits of those texts, and a number of lines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Weave(Vec<(u8, u32)>);

/// A run, with its lines in each text. The range is empty in a text that lacks them.
struct Run {
    texts: u8,
    base: LineRange,
    version: LineRange,
    now: LineRange,
}

/// One of the three texts, as its changes from the pivot, which is the text that the weave is built around.
struct PivotDiff<'a> {
    bit: u8,
    lines: &'a [&'a [u8]],
    changes: &'a [Change],
    /// How many of the first change's added lines are in the weave already.
    consumed: u32,
}

impl Weave {
    /// `shown` is the diff from the base to the file now, whose rows the weave agrees with. `read`
    /// is the diff from the base to the version, if that is known.
    pub fn new(texts: Texts, shown: &[Change], read: Option<&[Change]>) -> Self {
        let read = read.map_or_else(|| diff_lines(texts.base, texts.version), <[_]>::to_vec);
        let around_base = Self::around(
            BASE,
            texts.base.len(),
            PivotDiff { bit: VERSION, lines: texts.version, changes: &read, consumed: 0 },
            PivotDiff { bit: NOW, lines: texts.now, changes: shown, consumed: 0 },
        );
        let is_withdrawn_or_restored = |run: Run| run.texts == VERSION || run.texts == BASE | NOW;
        if !around_base.runs().any(is_withdrawn_or_restored) {
            return around_base;
        }
        // Among repeated lines, two diffs from the base can place the same edit differently. It then looks withdrawn
        // in one place and new in another. Comparing the file directly with the version avoids that.
        let to_base: Vec<_> =
            shown.iter().map(|change| Sides { old: change.new.clone(), new: change.old.clone() }).collect();
        let to_version = diff_lines(texts.now, texts.version);
        let around_now = Self::around(
            NOW,
            texts.now.len(),
            PivotDiff { bit: BASE, lines: texts.base, changes: &to_base, consumed: 0 },
            PivotDiff { bit: VERSION, lines: texts.version, changes: &to_version, consumed: 0 },
        );
        if around_now.count_unapproved() < around_base.count_unapproved() { around_now } else { around_base }
    }

    /// Whether the weave's base and version have these numbers of lines.
    pub fn fits(&self, base: usize, version: usize) -> bool {
        self.count_lines(|texts| texts & BASE != 0) == base && self.count_lines(|texts| texts & VERSION != 0) == version
    }

    /// The diff from the base to the version.
    pub fn read_changes(&self) -> Vec<Change> {
        self.changes(|run| Sides { old: run.base.clone(), new: run.version.clone() })
    }

    /// The diff from the base to the file now.
    pub fn shown_changes(&self) -> Vec<Change> {
        self.changes(|run| Sides { old: run.base.clone(), new: run.now.clone() })
    }

    /// The rows of the diff from the base on which the version agrees with the file.
    pub fn approved_lines(&self) -> Sides<Vec<LineRange>> {
        Sides {
            old: join_ranges(self.runs().filter(|run| run.texts == BASE).map(|run| run.base)),
            new: join_ranges(self.runs().filter(|run| run.texts == VERSION | NOW).map(|run| run.now)),
        }
    }

    /// The lines of the file that the base has too, and the version lacks.
    pub fn restored_lines(&self) -> Vec<LineRange> {
        join_ranges(self.runs().filter(|run| run.texts == BASE | NOW).map(|run| run.now))
    }

    /// The lines that only the version has. `decode` turns the bytes of one line into text.
    pub fn withdrawn(&self, version: &[&[u8]], decode: impl Fn(&[u8]) -> String) -> Vec<Withdrawn> {
        let text_of = |line: &&[u8]| {
            let line = line.strip_prefix(CONFLICT_MARK.as_bytes()).unwrap_or(line);
            decode(line).trim_end_matches(['\r', '\n']).to_owned()
        };
        let mut withdrawn = Vec::new();
        let mut room = MAX_WITHDRAWN_LINES;
        // Like any removed lines, they are shown above the lines that replaced them.
        let mut replacement_start = LineNumber::FIRST;
        for run in self.runs() {
            if run.texts & NOW != 0 && run.texts & VERSION != 0 {
                replacement_start = run.now.end;
            }
            if run.texts != VERSION {
                continue;
            }
            let lines = slice(version, &run.version);
            let sent = &lines[..lines.len().min(room)];
            room -= sent.len();
            withdrawn.push(Withdrawn {
                id: withdrawn_id(&run, version),
                before: replacement_start,
                count: lines.len() as u32,
                lines: sent.iter().map(text_of).collect(),
                is_conflict: lines.iter().any(|line| line.starts_with(CONFLICT_MARK.as_bytes())),
            });
        }
        withdrawn
    }

    /// Approves some rows, or takes their approval back. Returns the new version's bytes and its weave.
    pub fn with_rows(&self, texts: Texts, rows: &RowSelection, approve: bool) -> (Vec<u8>, Weave) {
        let mut bytes = Vec::new();
        let mut weave = Weave::default();
        // On the selected rows, the version is made to agree with this text.
        let target = if approve { NOW } else { BASE };
        for run in self.runs() {
            let lines;
            let range;
            let selected: &[LineRange];
            if run.texts & NOW != 0 {
                lines = texts.now;
                range = run.now;
                selected = &rows.lines.new;
            } else if run.texts & BASE != 0 {
                lines = texts.base;
                range = run.base;
                selected = &rows.lines.old;
            } else if rows.withdrawn.contains(&withdrawn_id(&run, texts.version)) {
                // Neither the base nor the file has these lines, so they go whichever is the target.
                continue;
            } else {
                lines = texts.version;
                range = run.version;
                selected = &[];
            }
            let texts_if_selected = if run.texts & target != 0 { run.texts | VERSION } else { run.texts & !VERSION };
            let mut push = |texts: u8, range: LineRange| {
                weave.push(texts, range.len());
                if texts & VERSION != 0 {
                    for line in slice(lines, &range) {
                        push_line(&mut bytes, line);
                    }
                }
            };
            let mut next = range.start;
            for unselected in range_without(range.clone(), selected) {
                push(texts_if_selected, next.until(unselected.start));
                next = unselected.end;
                push(run.texts, unselected);
            }
            push(texts_if_selected, next.until(range.end));
        }
        (bytes, weave)
    }

    /// The number of lines on which the version and the file disagree.
    fn count_unapproved(&self) -> usize {
        self.count_lines(|texts| (texts & VERSION == 0) != (texts & NOW == 0))
    }

    fn count_lines(&self, is_counted: impl Fn(u8) -> bool) -> usize {
        self.0.iter().filter(|(texts, _)| is_counted(*texts)).map(|(_, count)| *count as usize).sum()
    }

    /// The diff between the two texts whose ranges `sides` picks from each run.
    fn changes(&self, sides: impl Fn(&Run) -> Change) -> Vec<Change> {
        let mut changes: Vec<Change> = Vec::new();
        for next in self.runs().map(|run| sides(&run)).filter(|lines| lines.old.is_empty() != lines.new.is_empty()) {
            match changes.last_mut() {
                Some(last) if (last.old.end, last.new.end) == (next.old.start, next.new.start) => {
                    last.old.end = next.old.end;
                    last.new.end = next.new.end;
                }
                _ => changes.push(next),
            }
        }
        changes
    }

    fn runs(&self) -> impl Iterator<Item = Run> {
        let mut next_base = LineNumber::FIRST;
        let mut next_version = LineNumber::FIRST;
        let mut next_now = LineNumber::FIRST;
        self.0.iter().map(move |&(texts, count)| {
            let advance = |bit: u8, next: &mut LineNumber| {
                let start = *next;
                if texts & bit != 0 {
                    *next += count;
                }
                start.until(*next)
            };
            Run {
                texts,
                base: advance(BASE, &mut next_base),
                version: advance(VERSION, &mut next_version),
                now: advance(NOW, &mut next_now),
            }
        })
    }

    fn push(&mut self, texts: u8, count: u32) {
        if count == 0 {
            return;
        }
        match self.0.last_mut() {
            Some((last_texts, last_count)) if *last_texts == texts => *last_count += count,
            _ => self.0.push((texts, count)),
        }
    }

    /// Builds a weave by going through the pivot's lines. Where both other texts add lines at the same place, those
    /// are compared with each other, so that the lines which they share appear once.
    fn around<'a>(pivot: u8, pivot_lines: usize, mut left: PivotDiff<'a>, mut right: PivotDiff<'a>) -> Self {
        let mut weave = Weave::default();
        let end = LineNumber::from_index(pivot_lines);
        let mut line = LineNumber::FIRST;
        loop {
            if left.ends_at(line) || right.ends_at(line) {
                if left.has_begun_at(line) && right.has_begun_at(line) {
                    weave.match_added(&mut left, &mut right, line);
                }
                for strand in [&mut left, &mut right].into_iter().filter(|strand| strand.ends_at(line)) {
                    weave.push(strand.bit, strand.remaining_added().len() as u32);
                    strand.changes = &strand.changes[1..];
                    strand.consumed = 0;
                }
                continue;
            }
            if line >= end {
                return weave;
            }
            let next = left.next_edge(line).min(right.next_edge(line)).min(end);
            let kept = |strand: &PivotDiff| if strand.has_begun_at(line) { 0 } else { strand.bit };
            weave.push(pivot | kept(&left) | kept(&right), next - line);
            line = next;
        }
    }

    /// Adds the lines that both texts add here, up to the last one that they share.
    fn match_added(&mut self, left: &mut PivotDiff, right: &mut PivotDiff, line: LineNumber) {
        // One long change can meet thousands of short ones, and must not be compared whole with each.
        let reach = 4 * left.remaining_added().len().min(right.remaining_added().len()) + 500;
        let within_reach = |strand: &PivotDiff| {
            let length = strand.remaining_added().len();
            if strand.ends_at(line) { length } else { length.min(reach) }
        };
        let left_count = within_reach(left);
        let right_count = within_reach(right);
        if left_count == 0 || right_count == 0 {
            return;
        }
        let changes = diff_lines(&left.remaining_added()[..left_count], &right.remaining_added()[..right_count]);
        let left_end = LineNumber::from_index(left_count);
        let mut done = Sides::each(|_| LineNumber::FIRST);
        for change in &changes {
            self.push(left.bit | right.bit, change.old.start - done.old);
            done = Sides { old: change.old.start, new: change.new.start };
            if change.old.end >= left_end {
                break;
            }
            self.push(left.bit, change.old.len());
            self.push(right.bit, change.new.len());
            done = Sides { old: change.old.end, new: change.new.end };
        }
        let ends_in_change = changes.last().is_some_and(|change| change.old.end >= left_end);
        let shared_tail = if ends_in_change { 0 } else { left_end - done.old };
        self.push(left.bit | right.bit, shared_tail);
        left.consumed += (done.old - LineNumber::FIRST) + shared_tail;
        right.consumed += (done.new - LineNumber::FIRST) + shared_tail;
    }
}

impl<'a> PivotDiff<'a> {
    fn has_begun_at(&self, line: LineNumber) -> bool {
        self.changes.first().is_some_and(|change| change.old.start <= line)
    }

    fn ends_at(&self, line: LineNumber) -> bool {
        self.changes.first().is_some_and(|change| change.old.end <= line)
    }

    /// The next line of the pivot at which a change begins or ends.
    fn next_edge(&self, line: LineNumber) -> LineNumber {
        match self.changes.first() {
            Some(change) if change.old.start > line => change.old.start,
            Some(change) => change.old.end,
            None => LineNumber::MAX,
        }
    }

    fn remaining_added(&self) -> &'a [&'a [u8]] {
        let added = &self.changes[0].new;
        slice(self.lines, &(added.start + self.consumed).until(added.end))
    }
}

/// Names a run of withdrawn lines by its text and its place, so that a window can select it.
fn withdrawn_id(run: &Run, version: &[&[u8]]) -> u64 {
    xxh3_64_with_seed(&slice(version, &run.version).concat(), run.now.start.0.into())
}
