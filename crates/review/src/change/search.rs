//! Searches one file of a changeset, whether or not a window has loaded it.

use super::File;
use docent_error::LogError;
use docent_protocol::{Hits, LineNumber, Side, Sides, Step, matches, visible};

/// Covers the file's hunks and its steps, or with `is_unfolded` all of it.
pub(super) fn in_file(file: &File, query: &str, steps: &[Step], is_unfolded: bool) -> Option<Hits> {
    let is_hit = |line: &str| !matches(&visible(line.trim_end_matches(['\r', '\n'])), query).is_empty();
    let mut hits = Sides::<Vec<LineNumber>>::default();
    if let Some(patch) = file.load_patch_with_lines().or_debug("loading a patch to search").flatten() {
        let encoding = file.patch_encoding();
        for line in patch.lines().filter(|line| is_hit(&encoding.decode(line.bytes).0)) {
            let (side, number) = line.place();
            hits[side].push(number);
        }
    }
    let own_steps = steps.iter().filter(|step| step.file == file.id && step.span.side == Side::New);
    let mut beyond_hunks: Vec<_> = own_steps.map(|step| step.span.lines.range()).collect();
    if is_unfolded {
        beyond_hunks.push(LineNumber::FIRST.until(LineNumber::MAX));
    }
    if !beyond_hunks.is_empty()
        && let Some(text) = file.load_text_or_none(Side::New)
    {
        let lines = beyond_hunks.into_iter().flat_map(|range| range.intersection(&text.line_numbers()));
        hits.new.extend(lines.filter(|line| is_hit(text.line(*line))));
        hits.new.sort_unstable();
        hits.new.dedup();
    }
    (hits != Sides::default()).then_some(Hits { file: file.id, lines: hits })
}
