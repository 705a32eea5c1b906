//! Tells blocks that were moved from code that is new.

use super::File;
use super::spill::{SpillFile, Spilled};
use bstr::ByteSlice;
use docent_error::LogError;
use docent_protocol::{LineNumber, Lines, Moved, Side, Sides, Span};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;
use xxhash_rust::xxh3::xxh3_64;

/// A shorter or emptier block is too likely to match by chance.
const MIN_LINES: usize = 3;
const MIN_LETTERS: usize = 30;
/// A file with more changed lines than this was rewritten by a machine, and would cost much memory.
const MAX_CHANGED_LINES: u32 = 20_000;

/// A changed line that is not blank, without its indentation.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Fingerprint {
    hash: u32,
    line: LineNumber,
    /// Which of the file's changes it is in.
    change: u16,
    letters: u8,
    side: Side,
}

/// A file's fingerprints, serialized, between one search and the next.
pub enum StoredFingerprints {
    InMemory(Vec<u8>),
    Spilled(Spilled),
}

/// Where a run of fingerprints starts: the index of a file, and an index into that file's fingerprints.
#[derive(Clone, Copy)]
struct Position {
    file: u32,
    index: u32,
}

/// Gives each file the blocks that were moved into it and out of it.
pub fn find(files: &[Arc<File>]) {
    let Some(first) = files.first() else { return };
    let mut spill = first.new_spill_file();
    let could_have_moves = files.iter().any(|file| file.counts().old as usize >= MIN_LINES);
    let load = |file: &Arc<File>| if could_have_moves { load_fingerprints(file, &mut spill) } else { Vec::new() };
    let fingerprints: Vec<_> = files.iter().map(load).collect();
    let mut removed = index_removed_runs(&fingerprints);
    let mut moved = vec![Vec::new(); files.len()];
    for (file, own) in fingerprints.iter().enumerate() {
        let mut index = 0;
        while index + MIN_LINES <= own.len() {
            let Some((from, block)) = match_at(file, &own[index..], &fingerprints, &removed) else {
                index += 1;
                continue;
            };
            // A block moves once. A second copy of it is new code.
            for run in block.old.windows(MIN_LINES) {
                removed.remove(&run_hash(run));
            }
            let owners = Sides { old: from, new: file };
            for side in Side::BOTH {
                let lines = Lines { first: block[side][0].line, last: block[side][block[side].len() - 1].line };
                moved[owners[side]].push(Moved {
                    span: Span { side, lines },
                    other_path: files[owners[side.other()]].path.clone(),
                    other_line: block[side.other()][0].line,
                });
            }
            index += block.new.len();
        }
    }
    for (file, moved) in files.iter().zip(moved) {
        file.set_moved(moved);
    }
}

/// Where each run of [`MIN_LINES`] removed lines first occurs, by its hash.
fn index_removed_runs(fingerprints: &[Vec<Fingerprint>]) -> HashMap<u64, Position> {
    let mut runs = HashMap::new();
    for (file, own) in (0..).zip(fingerprints) {
        for (index, run) in (0..).zip(own.windows(MIN_LINES)) {
            if run[0].side == Side::Old && run[0].is_in_same_block(&run[MIN_LINES - 1]) {
                runs.entry(run_hash(run)).or_insert(Position { file, index });
            }
        }
    }
    runs
}

/// The moved block that `new` starts with, if there is one, and the index of the file that it came from.
fn match_at<'a>(
    file: usize,
    new: &'a [Fingerprint],
    fingerprints: &'a [Vec<Fingerprint>],
    removed: &HashMap<u64, Position>,
) -> Option<(usize, Sides<&'a [Fingerprint]>)> {
    if new[0].side != Side::New {
        return None;
    }
    let source = removed.get(&run_hash(&new[..MIN_LINES]))?;
    let from = source.file as usize;
    let old = &fingerprints[from][source.index as usize..];
    let continues_both = |(a, b): &(&Fingerprint, &Fingerprint)| {
        a.hash == b.hash && a.is_in_same_block(&old[0]) && b.is_in_same_block(&new[0])
    };
    let length = old.iter().zip(new).take_while(continues_both).count();
    let letters: usize = new[..length].iter().map(|line| line.letters as usize).sum();
    // Within one change, it was only indented or wrapped in something.
    let is_in_place = from == file && old[0].change == new[0].change;
    let is_move = length >= MIN_LINES && letters >= MIN_LETTERS && !is_in_place;
    is_move.then(|| (from, Sides { old: &old[..length], new: &new[..length] }))
}

fn run_hash(run: &[Fingerprint]) -> u64 {
    run.iter().fold(0, |hash, line| hash.rotate_left(21) ^ u64::from(line.hash))
}

impl Fingerprint {
    fn is_in_same_block(&self, other: &Fingerprint) -> bool {
        self.side == other.side && self.change == other.change
    }
}

fn load_fingerprints(file: &File, spill: &mut SpillFile) -> Vec<Fingerprint> {
    let stored = file.fingerprints.get_or_init(|| {
        let mut bytes = postcard::to_stdvec(&compute_fingerprints(file)).expect("plain data");
        match spill.take(&mut bytes) {
            Some(spilled) => StoredFingerprints::Spilled(spilled),
            None => StoredFingerprints::InMemory(bytes),
        }
    });
    let decode = |bytes: &[u8]| postcard::from_bytes(bytes).or_warn("decoding a file's fingerprints");
    let fingerprints = match stored {
        StoredFingerprints::InMemory(bytes) => decode(bytes),
        StoredFingerprints::Spilled(spilled) => {
            spilled.read().or_warn("reading a file's fingerprints").and_then(|bytes| decode(&bytes))
        }
    };
    fingerprints.unwrap_or_default()
}

fn compute_fingerprints(file: &File) -> Vec<Fingerprint> {
    if file.changed_lines() > MAX_CHANGED_LINES {
        return Vec::new();
    }
    let Some(patch) = file.load_patch_with_lines().or_debug("looking for moved blocks").flatten() else {
        return Vec::new();
    };
    let mut fingerprints = Vec::new();
    for line in patch.lines().filter(|line| line.is_changed()) {
        let text = line.bytes.trim();
        if text.is_empty() {
            continue;
        }
        let (side, number) = line.place();
        let letters = text.iter().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()).count();
        fingerprints.push(Fingerprint {
            hash: xxh3_64(text) as u32,
            line: number,
            change: patch.changes.partition_point(|change| change[side].end <= number) as u16,
            letters: letters.min(u8::MAX.into()) as u8,
            side,
        });
    }
    fingerprints
}
