//! Matches the edits since the last round with the comments that asked for them.

use super::super::Session;
use super::super::place::review_key;
use super::coverage::span_of;
use crate::anchor::{Trail, find_quote};
use crate::change::{Changeset, File};
use crate::error::Result;
use crate::patch::Patch;
use crate::store::{Anchor, Standing};
use docent_protocol::{Hunk, Receipt, ReceiptState, Receipts, Region, Side, Sides};
use std::collections::BTreeSet;
use std::sync::Arc;

/// An edit answers a comment if it is within this many lines of it.
const REACH: u32 = 3;
/// The rest of a longer patch is in the view of the round.
const MAX_PATCH_BYTES: usize = 32 << 10;

/// A file's place in the changeset, and a change's in the file. A file with no lines has one edit.
type Edit = (usize, usize);

impl Session {
    /// `None` until a round has been finished in its working tree.
    pub fn receipts(self: &Arc<Self>) -> Result<Option<Receipts>> {
        let Some(repo) = self.subject().input.repo().cloned() else { return Ok(None) };
        let Some(round) = self.services.store.round(&review_key(&repo.root))? else { return Ok(None) };
        let since = self.since(&repo, &round.snapshot)?;
        since.complete();
        let records = self.services.store.comments(&review_key(&repo.root))?;
        let asked: BTreeSet<_> = records
            .iter()
            .filter(|record| record.source.is_the_persons(record.verdict) && record.created_at <= round.finished_at)
            .map(|record| record.parent.as_ref().unwrap_or(&record.id))
            .collect();
        let (mut receipts, mut answering) = (Vec::new(), BTreeSet::new());
        for record in records.iter().filter(|record| asked.contains(&record.id) && record.standing != Standing::Settled)
        {
            let near = record.anchor.iter().flat_map(|anchor| self.edits_at(&since, anchor, Side::Old));
            let edits: BTreeSet<Edit> =
                near.chain(record.fixes.iter().flat_map(|place| self.edits_at(&since, place, Side::New))).collect();
            let latest = (!edits.is_empty()).then(|| patch(&since, &Vec::from_iter(edits.iter().copied())));
            let patch = [record.earlier_edits.clone(), latest]
                .into_iter()
                .flatten()
                .reduce(|earlier, latest| earlier + &latest);
            let state = match (record.resolved, patch.is_none()) {
                (false, _) => ReceiptState::Open,
                (true, true) => ReceiptState::Untouched,
                (true, false) => ReceiptState::Changed,
            };
            let place = |anchor: &Anchor| {
                anchor.span.map_or(anchor.path.clone(), |span| format!("{}:{}", anchor.path, span.lines))
            };
            let location = record.anchor.as_ref().map_or("Whole review".into(), place);
            receipts.push(Receipt {
                comment: record.id.clone(),
                location,
                text: record.body.text.clone(),
                state,
                accepted: record.standing == Standing::Accepted,
                patch,
            });
            answering.extend(edits);
        }
        let others =
            (0..since.files.len()).flat_map(|file| edits_in(&since, file)).filter(|edit| !answering.contains(edit));
        let unrequested = others.map(|(index, nth)| {
            let file = &since.files[index];
            let span = file.good_patch().and_then(|patch| patch.changes.get(nth)).map(|change| span_of(file, change));
            (Region { file: file.id, path: file.path.clone(), span }, patch(&since, &[(index, nth)]))
        });
        Ok(Some(Receipts { unrequested: unrequested.collect(), receipts }))
    }

    /// The edits near an anchor, measured on one side: a comment was made on what is now the old
    /// one, and a fix is named on the new one.
    fn edits_at(&self, since: &Changeset, anchor: &Anchor, side: Side) -> Vec<Edit> {
        let near = |file: &Arc<File>| {
            let all = edits_in(since, since.position(file.id)?);
            let (Some(span), Some(text), Some(patch)) = (anchor.span, file.good_text(side), file.good_patch()) else {
                return Some(all.collect());
            };
            let then = anchor.content.as_ref().and_then(|hash| self.services.store.text(hash, &anchor.path).ok());
            let lines = then
                .map_or_else(
                    || find_quote(&anchor.quote, &Default::default(), span.lines, &text),
                    |then| Trail::new(then.into(), text.clone()).follow(span.lines),
                )
                .lines;
            let is_near = |(_, nth): &Edit| {
                let Some(own) = patch.changes.get(*nth).map(|change| &change[side]) else { return false };
                own.start <= lines.last + REACH && lines.first < own.end + REACH
            };
            Some(all.filter(is_near).collect::<Vec<_>>())
        };
        super::super::place::candidates(since, anchor).filter_map(near).flatten().collect()
    }
}

fn edits_in(since: &Changeset, index: usize) -> impl Iterator<Item = Edit> + use<> {
    let file = &since.files[index];
    let count = if file.is_dropped() { 0 } else { file.good_patch().map_or(1, |patch| patch.changes.len().max(1)) };
    (0..count).map(move |nth| (index, nth))
}

/// Just these edits, with no context, so that no other can be mistaken for part of them.
fn patch(since: &Changeset, edits: &[Edit]) -> String {
    let of_file = |edits: &[Edit]| {
        let file = &since.files[edits[0].0];
        let Some(whole) = file.good_patch().filter(|patch| !patch.changes.is_empty()) else {
            return format!("{} changed, and has no lines to show\n", file.path);
        };
        let changes: Vec<_> = edits.iter().map(|(_, nth)| whole.changes[*nth].clone()).collect();
        let hunks = changes.iter().map(|change| Hunk { lines: change.clone(), heading: String::new() }).collect();
        let texts = Sides::each(|side| file.good_text(side));
        let part = Patch { paths: whole.paths.clone(), changes, hunks, ..Patch::default() };
        String::from_utf8_lossy(&part.written_out(Sides::each(|side| texts[side].as_deref())).raw).into_owned()
    };
    let mut patch: String = edits.chunk_by(|a, b| a.0 == b.0).map(of_file).collect();
    if patch.len() > MAX_PATCH_BYTES {
        patch.truncate(patch.floor_char_boundary(MAX_PATCH_BYTES));
        patch.push_str("\n(cut short: `docent diff --since-review` has the rest)\n");
    }
    patch
}
