//! Tells blocks that were moved from code that is new.

use super::File;
use super::spill::{SpillFile, Spilled};
use bstr::ByteSlice;
use docent_protocol::{Lines, Moved, Side, Sides, Span};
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
    line: u32,
    /// Which of the file's changes it is in.
    change: u16,
    letters: u8,
    side: Side,
}

/// A file's fingerprints between one search and the next: in memory, or else spilled.
pub struct Packed(Vec<u8>, Option<Spilled>);

pub fn find(files: &[Arc<File>]) {
    let any_removed = files.iter().any(|file| file.counts().old as usize >= MIN_LINES);
    let Some(mut spill) = files.first().map(|file| file.new_spill_file()) else { return };
    let prints: Vec<_> =
        files.iter().map(|file| if any_removed { kept(file, &mut spill) } else { Vec::new() }).collect();
    let key = |block: &[Fingerprint]| block.iter().fold(0u64, |key, print| key.rotate_left(21) ^ u64::from(print.hash));
    let together = |a: &Fingerprint, b: &Fingerprint| (a.side, a.change) == (b.side, b.change);
    let mut removed: HashMap<u64, (u32, u32)> = HashMap::new();
    for (file, prints) in prints.iter().enumerate() {
        for (at, block) in prints
            .windows(MIN_LINES)
            .enumerate()
            .filter(|(_, block)| block[0].side == Side::Old && together(&block[0], &block[MIN_LINES - 1]))
        {
            removed.entry(key(block)).or_insert((file as u32, at as u32));
        }
    }
    let mut moved = vec![Vec::new(); files.len()];
    for (file, own) in prints.iter().enumerate() {
        let mut at = 0;
        while let Some(block) = own.get(at..at + MIN_LINES) {
            let source = (block[0].side == Side::New)
                .then(|| removed.get(&key(block)))
                .flatten()
                .map(|(file, at)| (*file as usize, *at as usize));
            let found = source.and_then(|(from, start)| {
                let (old, new) = (&prints[from][start..], &own[at..]);
                let same = old
                    .iter()
                    .zip(new)
                    .take_while(|(a, b)| a.hash == b.hash && together(a, &old[0]) && together(b, &new[0]))
                    .count();
                // Within one change, it was only indented or wrapped in something.
                let in_place = from == file && old[0].change == new[0].change;
                let letters: usize = new[..same].iter().map(|print| print.letters as usize).sum();
                (same >= MIN_LINES && letters >= MIN_LETTERS && !in_place)
                    .then(|| (from, Sides { old: &old[..same], new: &new[..same] }))
            });
            let Some((from, blocks)) = found else {
                at += 1;
                continue;
            };
            // A block moves once. A second copy of it is new code.
            blocks.old.windows(MIN_LINES).for_each(|block| _ = removed.remove(&key(block)));
            let owners = Sides { old: from, new: file };
            for side in Side::BOTH {
                let lines = Lines { first: blocks[side][0].line, last: blocks[side][blocks[side].len() - 1].line };
                let (other_path, other_line) = (files[owners[side.other()]].path.clone(), blocks[side.other()][0].line);
                moved[owners[side]].push(Moved { span: Span { side, lines }, other_path, other_line });
            }
            at += blocks.new.len();
        }
    }
    files.iter().zip(moved).for_each(|(file, moved)| file.set_moved(moved));
}

fn kept(file: &File, spill: &mut SpillFile) -> Vec<Fingerprint> {
    let Packed(bytes, spilled) = file.fingerprints.get_or_init(|| {
        let mut bytes = postcard::to_stdvec(&fingerprints(file)).expect("plain data");
        let spilled = spill.take(&mut bytes);
        Packed(bytes, spilled)
    });
    let fetched = spilled.as_ref().and_then(|spilled| spilled.read().ok());
    postcard::from_bytes(fetched.as_ref().unwrap_or(bytes)).unwrap_or_default()
}

fn fingerprints(file: &File) -> Vec<Fingerprint> {
    let Some(patch) = (file.changed_lines() <= MAX_CHANGED_LINES).then(|| file.full_patch().ok()?).flatten() else {
        return Vec::new();
    };
    let changed = patch.lines().filter(|line| line.is_changed() && !line.bytes.trim().is_empty());
    changed
        .map(|line| {
            let ((side, number), text) = (line.place(), line.bytes.trim());
            let letters =
                text.iter().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()).count().min(255) as u8;
            let change = patch.changes.partition_point(|change| change[side].end <= number) as u16;
            Fingerprint { hash: xxh3_64(text) as u32, line: number, change, letters, side }
        })
        .collect()
}
