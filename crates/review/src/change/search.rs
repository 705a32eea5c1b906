//! Searches a whole changeset, whether or not a window has loaded it.

use super::{Changeset, File};
use docent_protocol::{FileId, Hits, Side, Sides, matches, visible};

impl Changeset {
    /// Covers the hunks of every file, the steps of a walk, and all of the files that are `unfolded`.
    pub fn search(&self, query: &str, unfolded: &[FileId]) -> Vec<Hits> {
        let hits = self
            .complete()
            .shown()
            .map(|file| Hits { file: file.id, lines: self.search_file(file, query, unfolded.contains(&file.id)) });
        hits.filter(|hits| hits.lines != Sides::default()).collect()
    }

    fn search_file(&self, file: &File, query: &str, unfolded: bool) -> Sides<Vec<u32>> {
        let is_hit = |line: &str| !matches(&visible(line.trim_end_matches(['\r', '\n'])), query).is_empty();
        let mut hits = Sides::<Vec<u32>>::default();
        if let Ok(Some(patch)) = file.full_patch() {
            let encoding = file.patch_encoding();
            for (side, number) in
                patch.lines().filter(|line| is_hit(&encoding.decode(line.bytes).0)).map(|line| line.place())
            {
                hits[side].push(number);
            }
        }
        let steps = self
            .steps
            .iter()
            .filter(|step| step.file == file.id && step.span.side == Side::New)
            .map(|step| step.span.lines.range());
        let further: Vec<_> = steps.chain(unfolded.then_some(1..u32::MAX)).collect();
        if let Some(text) = (!further.is_empty()).then(|| file.good_text(Side::New)).flatten() {
            let lines = further.into_iter().flat_map(|range| range.start..range.end.min(text.count() + 1));
            hits.new.extend(lines.filter(|line| is_hit(text.line(*line))));
            hits.new.sort_unstable();
            hits.new.dedup();
        }
        hits
    }
}
