//! Three texts as one sequence of lines: the base, the version that the person read, and the file now.
//!
//! Each line is in one, two or all three of them. Approving a row makes the version agree with the
//! file about that line, and taking the approval back makes it agree with the base.

use super::{CONFLICT_MARK, diff_lines, push_line, slice};
use docent_protocol::{Change, RowSelection, Sides, Withdrawn, join_ranges, range_without};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const BASE: u8 = 1;
const VERSION: u8 = 2;
const NOW: u8 = 4;
const ALL: [u8; 3] = [BASE, VERSION, NOW];

/// A window is sent the text of no more than this many withdrawn lines of a file.
const MAX_WITHDRAWN_LINES: usize = 2000;

#[derive(Clone, Copy)]
pub struct Texts<'a> {
    pub base: &'a [&'a [u8]],
    pub version: &'a [&'a [u8]],
    pub now: &'a [&'a [u8]],
}

/// Runs of lines: which texts have them, as bits, and how many they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Weave(Vec<(u8, u32)>);

/// A run, with its lines in each text. The range is empty in a text that lacks them.
struct Run {
    texts: u8,
    base: Range<u32>,
    version: Range<u32>,
    now: Range<u32>,
}

/// A text, as its changes from the pivot that the weave is built around.
struct Strand<'a> {
    bit: u8,
    lines: &'a [&'a [u8]],
    changes: &'a [Change],
    /// How many of the first change's added lines are in the weave already.
    woven: u32,
}

impl Weave {
    /// `shown` is the diff from the base to the file now, whose rows the weave agrees with. `read`
    /// is the diff from the base to the version, if that is known.
    pub fn new(texts: Texts, shown: &[Change], read: Option<&[Change]>) -> Self {
        let read = read.map_or_else(|| diff_lines(texts.base, texts.version), <[_]>::to_vec);
        let around_base = Self::around(
            BASE,
            texts.base.len(),
            Strand { bit: VERSION, lines: texts.version, changes: &read, woven: 0 },
            Strand { bit: NOW, lines: texts.now, changes: shown, woven: 0 },
        );
        if around_base.runs().all(|run| run.texts != VERSION && run.texts != BASE | NOW) {
            return around_base;
        }
        // Two diffs can place the same edit among repeated lines differently, and it then looks
        // withdrawn in one place and new in another. The diff from the file to the version cannot.
        let to_base: Vec<_> =
            shown.iter().map(|change| Sides { old: change.new.clone(), new: change.old.clone() }).collect();
        let to_version = diff_lines(texts.now, texts.version);
        let around_now = Self::around(
            NOW,
            texts.now.len(),
            Strand { bit: BASE, lines: texts.base, changes: &to_base, woven: 0 },
            Strand { bit: VERSION, lines: texts.version, changes: &to_version, woven: 0 },
        );
        if around_now.count_unapproved() < around_base.count_unapproved() { around_now } else { around_base }
    }

    /// Whether it is a weave of texts of these lengths.
    pub fn fits(&self, base: usize, version: usize) -> bool {
        let count = |bit: u8| self.0.iter().filter(|run| run.0 & bit != 0).map(|run| run.1 as usize).sum::<usize>();
        (count(BASE), count(VERSION)) == (base, version)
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
    pub fn approved_lines(&self) -> Sides<Vec<Range<u32>>> {
        Sides {
            old: join_ranges(self.runs().filter(|run| run.texts == BASE).map(|run| run.base)),
            new: join_ranges(self.runs().filter(|run| run.texts == VERSION | NOW).map(|run| run.now)),
        }
    }

    /// The lines of the file that the base has too, and the version lacks.
    pub fn restored_lines(&self) -> Vec<Range<u32>> {
        join_ranges(self.runs().filter(|run| run.texts == BASE | NOW).map(|run| run.now))
    }

    /// The lines that only the version has. `decode` makes text of one.
    pub fn withdrawn(&self, version: &[&[u8]], decode: impl Fn(&[u8]) -> String) -> Vec<Withdrawn> {
        let mut room = MAX_WITHDRAWN_LINES;
        let describe = |(run, before): (Run, u32)| {
            let lines = slice(version, &run.version);
            let sent = &lines[..lines.len().min(room)];
            room -= sent.len();
            let text = |line: &&[u8]| {
                let line = line.strip_prefix(CONFLICT_MARK.as_bytes()).unwrap_or(line);
                decode(line).trim_end_matches(['\r', '\n']).to_owned()
            };
            Withdrawn {
                id: withdrawn_id(&run, version),
                before,
                count: lines.len() as u32,
                lines: sent.iter().map(text).collect(),
                is_conflict: lines.iter().any(|line| line.starts_with(CONFLICT_MARK.as_bytes())),
            }
        };
        // Like any removed line, it is shown above the lines that replaced it.
        let mut replacement_start = 1;
        let placed = self.runs().filter_map(|run| {
            if run.texts & NOW != 0 && run.texts & VERSION != 0 {
                replacement_start = run.now.end;
            }
            (run.texts == VERSION).then_some((run, replacement_start))
        });
        placed.map(describe).collect()
    }

    /// Approves some rows, or takes their approval back. Returns the new version's bytes and its weave.
    pub fn with_rows(&self, texts: Texts, rows: &RowSelection, approve: bool) -> (Vec<u8>, Weave) {
        let (mut bytes, mut weave) = (Vec::new(), Weave::default());
        for run in self.runs() {
            let (lines, range, chosen) = if run.texts & NOW != 0 {
                (texts.now, run.now.clone(), &rows.lines.new[..])
            } else if run.texts & BASE != 0 {
                (texts.base, run.base.clone(), &rows.lines.old[..])
            } else if rows.withdrawn.contains(&withdrawn_id(&run, texts.version)) {
                continue;
            } else {
                (texts.version, run.version.clone(), &[][..])
            };
            let is_wanted = run.texts & if approve { NOW } else { BASE } != 0;
            let changed = if is_wanted { run.texts | VERSION } else { run.texts & !VERSION };
            let mut push = |texts: u8, range: Range<u32>| {
                weave.push(texts, range.len() as u32);
                for line in slice(lines, &range).iter().filter(|_| texts & VERSION != 0) {
                    push_line(&mut bytes, line);
                }
            };
            let mut next = range.start;
            for other in range_without(range.clone(), chosen) {
                push(changed, next..other.start);
                next = other.end;
                push(run.texts, other);
            }
            push(changed, next..range.end);
        }
        (bytes, weave)
    }

    fn count_unapproved(&self) -> u32 {
        self.0.iter().filter(|(texts, _)| (texts & VERSION == 0) != (texts & NOW == 0)).map(|run| run.1).sum()
    }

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
        let mut next = [1u32; 3];
        self.0.iter().map(move |(texts, count)| {
            let [base, version, now] = [0, 1, 2].map(|text| {
                let start = next[text];
                if texts & ALL[text] != 0 {
                    next[text] += count;
                }
                start..next[text]
            });
            Run { texts: *texts, base, version, now }
        })
    }

    fn push(&mut self, texts: u8, count: u32) {
        match self.0.last_mut() {
            _ if count == 0 => {}
            Some(last) if last.0 == texts => last.1 += count,
            _ => self.0.push((texts, count)),
        }
    }

    /// Goes down the pivot. Lines that the two strands add at one place are matched with each other.
    fn around<'a>(pivot: u8, pivot_lines: usize, mut left: Strand<'a>, mut right: Strand<'a>) -> Self {
        let mut weave = Weave::default();
        let end = pivot_lines as u32 + 1;
        let mut line = 1;
        loop {
            if left.ends_at(line) || right.ends_at(line) {
                if left.has_begun_at(line) && right.has_begun_at(line) {
                    weave.match_added(&mut left, &mut right, line);
                }
                for strand in [&mut left, &mut right].into_iter().filter(|strand| strand.ends_at(line)) {
                    weave.push(strand.bit, strand.unwoven().len() as u32);
                    strand.changes = &strand.changes[1..];
                    strand.woven = 0;
                }
                continue;
            }
            if line >= end {
                return weave;
            }
            let next = left.next_edge(line).min(right.next_edge(line)).min(end);
            let kept = |strand: &Strand| if strand.has_begun_at(line) { 0 } else { strand.bit };
            weave.push(pivot | kept(&left) | kept(&right), next - line);
            line = next;
        }
    }

    /// Weaves the added lines of both strands, as far as the last that they share.
    fn match_added(&mut self, left: &mut Strand, right: &mut Strand, line: u32) {
        // One long change can meet thousands of short ones, and must not be compared whole with each.
        let reach = 4 * left.unwoven().len().min(right.unwoven().len()) + 500;
        let within_reach = |strand: &Strand| {
            let length = strand.unwoven().len();
            if strand.ends_at(line) { length } else { length.min(reach) }
        };
        let (left_count, right_count) = (within_reach(left), within_reach(right));
        if left_count == 0 || right_count == 0 {
            return;
        }
        let changes = diff_lines(&left.unwoven()[..left_count], &right.unwoven()[..right_count]);
        let mut done = Sides { old: 1, new: 1 };
        for change in &changes {
            self.push(left.bit | right.bit, change.old.start - done.old);
            done = Sides { old: change.old.start, new: change.new.start };
            if change.old.end as usize > left_count {
                break;
            }
            self.push(left.bit, change.old.len() as u32);
            self.push(right.bit, change.new.len() as u32);
            done = Sides { old: change.old.end, new: change.new.end };
        }
        let ends_in_change = changes.last().is_some_and(|change| change.old.end as usize > left_count);
        let shared_tail = if ends_in_change { 0 } else { left_count as u32 + 1 - done.old };
        self.push(left.bit | right.bit, shared_tail);
        left.woven += done.old - 1 + shared_tail;
        right.woven += done.new - 1 + shared_tail;
    }
}

impl<'a> Strand<'a> {
    fn has_begun_at(&self, line: u32) -> bool {
        self.changes.first().is_some_and(|change| change.old.start <= line)
    }

    fn ends_at(&self, line: u32) -> bool {
        self.changes.first().is_some_and(|change| change.old.end <= line)
    }

    /// The next line of the pivot at which a change begins or ends.
    fn next_edge(&self, line: u32) -> u32 {
        match self.changes.first() {
            Some(change) if change.old.start > line => change.old.start,
            Some(change) => change.old.end,
            None => u32::MAX,
        }
    }

    fn unwoven(&self) -> &'a [&'a [u8]] {
        let added = &self.changes[0].new;
        slice(self.lines, &(added.start + self.woven..added.end))
    }
}

fn withdrawn_id(run: &Run, version: &[&[u8]]) -> u64 {
    xxh3_64_with_seed(&slice(version, &run.version).concat(), run.now.start.into())
}
