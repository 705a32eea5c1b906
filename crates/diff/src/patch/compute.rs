//! Compares two texts in memory, for when git does not have them.

use super::{Patch, format_hunk_header, sign};
use crate::text::Text;
use docent_protocol::{Change, Hunk, LineNumber, LineRange, Side, Sides};
use imara_diff::{Algorithm, Diff, InternedInput};
use std::hash::Hash;

const CONTEXT_LINES: u32 = 3;

/// The changes between two sequences of lines.
pub fn changes_between<T: AsRef<[u8]> + Eq + Hash>(
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
    algorithm: Algorithm,
) -> Vec<Change> {
    let mut input =
        InternedInput { before: Vec::new(), after: Vec::new(), interner: imara_diff::Interner::new(old.size_hint().0) };
    input.update_before(old);
    input.update_after(new);
    let mut diff = Diff::compute(algorithm, &input);
    diff.postprocess_lines(&input);
    let numbered = |indexes: std::ops::Range<u32>| LineRange::from(indexes.start + 1..indexes.end + 1);
    diff.hunks().map(|hunk| Sides { old: numbered(hunk.before), new: numbered(hunk.after) }).collect()
}

/// How lines moved from one version of a file to another. Line endings do not count.
pub fn line_changes(old: &Text, new: &Text) -> Vec<Change> {
    if old.hash == new.hash { Vec::new() } else { changes_between(old.lines(), new.lines(), Algorithm::Histogram) }
}

/// Groups changes as git does: two share a hunk if their context lines would touch.
pub(crate) fn group_into_hunks(changes: &[Change]) -> impl Iterator<Item = &[Change]> {
    changes.chunk_by(|earlier, later| later.old.start - earlier.old.end <= 2 * CONTEXT_LINES)
}

/// The hunks that git would print for these changes to a text of `old_lines` lines.
pub fn hunks_around(changes: &[Change], old_lines: u32) -> Vec<Hunk> {
    let hunk = |group: &[Change]| {
        let first = &group[0];
        let last = &group[group.len() - 1];
        let before = CONTEXT_LINES.min(first.old.start - LineNumber::FIRST).min(first.new.start - LineNumber::FIRST);
        let after = CONTEXT_LINES.min(LineRange::of_text(old_lines).end.distance_below(last.old.end));
        Hunk {
            lines: Sides::each(|side| (first[side].start - before).until(last[side].end + after)),
            heading: String::new(),
        }
    };
    group_into_hunks(changes).map(hunk).collect()
}

impl Patch {
    /// Compares two texts, either of which may be absent. The result has no `raw` text.
    pub fn between(path: &str, texts: Sides<Option<&Text>>) -> Patch {
        let count = Sides::each(|side| texts[side].map_or(0, Text::count));
        let changes = match texts {
            Sides { old: Some(old), new: Some(new) } => {
                changes_between(old.content.split_inclusive('\n'), new.content.split_inclusive('\n'), Algorithm::Myers)
            }
            _ if count.old + count.new == 0 => Vec::new(),
            _ => vec![Sides::each(|side| LineRange::of_text(count[side]))],
        };
        let paths = Sides::each(|side| texts[side].map(|_| path.into()));
        Patch { paths, hunks: hunks_around(&changes, count.old), changes, ..Patch::default() }
    }

    /// Fills in `raw`, for a patch that [`Patch::between`] made from these texts.
    pub fn with_raw_text(&self, texts: Sides<Option<&Text>>) -> Patch {
        let name =
            |side, prefix| self.paths[side].as_ref().map_or("/dev/null".into(), |path| format!("{prefix}/{path}"));
        let mut raw = format!("--- {}\n+++ {}\n", name(Side::Old, 'a'), name(Side::New, 'b')).into_bytes();
        let write = |raw: &mut Vec<u8>, marker, side: Side, lines: LineRange| {
            for line in lines.map(|line| texts[side].map_or("", |text| text.raw_line(line))) {
                raw.push(marker);
                raw.extend_from_slice(line.as_bytes());
                if !line.ends_with('\n') {
                    raw.extend_from_slice(b"\n\\ No newline at end of file\n");
                }
            }
        };
        let mut changes = self.changes.iter().peekable();
        let mut bodies = Vec::new();
        for hunk in &self.hunks {
            let start = raw.len();
            raw.extend_from_slice(format!("{}\n", format_hunk_header(&hunk.lines)).as_bytes());
            let mut next = hunk.lines.new.start;
            while let Some(change) =
                changes.next_if(|change| Side::BOTH.iter().all(|side| change[*side].end <= hunk.lines[*side].end))
            {
                write(&mut raw, b' ', Side::New, next.until(change.new.start));
                write(&mut raw, sign(Side::Old), Side::Old, change.old.clone());
                write(&mut raw, sign(Side::New), Side::New, change.new.clone());
                next = change.new.end;
            }
            write(&mut raw, b' ', Side::New, next.until(hunk.lines.new.end));
            bodies.push(start..raw.len());
        }
        Patch { raw, bodies, ..self.clone() }
    }
}
