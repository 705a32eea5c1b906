//! Approval that follows the code. It is kept with the texts that the person saw, and a line is
//! approved while it can be traced back to one of theirs, in the same place.

use super::super::Session;
use crate::change::{Changeset, File};
use crate::error::Result;
use crate::patch::{changes_between, line_changes};
use crate::store::{Approval, Batch, Store};
use crate::text::{self, Text};
use docent_protocol::{Approve, Approved, Change, FileId, Side, Sides, across};
use imara_diff::Algorithm;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// Approvals are kept for this many versions of a file.
const KEPT_VERSIONS: usize = 16;
/// A diff may put the same change a few lines up or down.
const SLACK: u32 = 3;

type Kept = Vec<Arc<Vec<Approval>>>;

/// What has been worked out, for as long as the file and its approvals are the same.
#[derive(Default)]
pub struct Known(HashMap<FileId, (Arc<File>, Kept, Approved)>);

/// The way from a file's changes now back to an approval.
struct Way<'a> {
    approval: &'a Approval,
    /// From the approved text, as the old side, to the present one.
    edits: Sides<Option<Vec<Change>>>,
}

impl Known {
    /// Of the files that have been compared, and have something approved.
    pub fn approved(
        &mut self,
        store: &Store,
        changeset: &Changeset,
        review_of: impl Fn(&File) -> String,
    ) -> Result<Vec<Approved>> {
        let mut all = Vec::new();
        let mut reviews = HashMap::new();
        self.0.retain(|_, (file, ..)| changeset.holds(file));
        // Only a walk has files of several reviews.
        if let Some(file) = changeset.files.first().filter(|file| !file.is_step())
            && store.approvals(&review_of(file))?.is_empty()
        {
            return Ok(all);
        }
        for file in changeset.files.iter().filter(|file| file.is_compared()) {
            let approvals = reviews
                .entry(file.root())
                .or_insert_with(|| store.approvals(&review_of(file)))
                .as_ref()
                .map_err(Clone::clone)?;
            let kept: Kept = paths(file).filter_map(|path| approvals.get(path).cloned()).collect();
            if kept.is_empty() {
                continue;
            }
            if !self
                .0
                .get(&file.id)
                .is_some_and(|(_, known, _)| known.iter().map(Arc::as_ptr).eq(kept.iter().map(Arc::as_ptr)))
            {
                let approved = work_out(store, file, &kept);
                self.0.insert(file.id, (file.clone(), kept, approved));
            }
            all.extend(Some(&self.0[&file.id].2).filter(|approved| approved.whole || approved.count() > 0).cloned());
        }
        Ok(all)
    }
}

impl Session {
    pub fn approved(&self, changeset: &Changeset) -> Result<Vec<Approved>> {
        self.approvals.lock().approved(&self.services.store, changeset, |file| self.review_of(Some(file)))
    }

    /// If the version that the person saw is not to be had, nothing is approved.
    pub(in crate::review) fn approve(&self, changeset: &Changeset, request: Approve, batch: &mut Batch) -> Result<()> {
        let Some(file) = changeset.file(request.file) else { return Ok(()) };
        let (store, review) = (&self.services.store, self.review_of(Some(file)));
        let now = Sides::each(|side| file.good_text(side));
        let seen = Sides::each(|side| {
            request.texts[side].and_then(|id| now[side].clone().filter(|now| now.id == id).or_else(|| text::recall(id)))
        });
        let is = |texts: &Sides<Option<Arc<Text>>>| {
            Sides::each(|side| texts[side].as_ref().map(|text| text.id)) == request.texts
        };
        let own = file.good_patch().map_or(&[][..], |patch| &patch.changes);
        let changes = match request.changes {
            Some(changes) if is(&seen) => changes,
            None if own.is_empty() || is(&now) => own.to_vec(),
            _ => return Ok(()),
        };
        let identity = request.identity;
        let all = store.approvals(&review)?;
        let kept = |path: &String| all.get(path).map(|kept| kept.to_vec()).unwrap_or_default();
        if !request.approved {
            for path in paths(file) {
                let left = kept(path)
                    .into_iter()
                    .map(|approval| Way::new(store, file, &approval, &seen).without(&changes, &identity));
                let left =
                    left.filter(|approval| !approval.changes.is_empty() || approval.identity.is_some()).collect();
                batch.approvals.push((review.clone(), path.clone(), left));
            }
            return Ok(());
        }
        let contents =
            Sides::each(|side| seen[side].as_ref().filter(|_| !changes.is_empty()).map(|text| text.hash.clone()));
        let (same, mut others): (Vec<_>, Vec<_>) = kept(&file.path)
            .into_iter()
            .partition(|known| (&known.contents, &known.identity) == (&contents, &identity));
        others.drain(..others.len().saturating_sub(KEPT_VERSIONS - 1));
        batch.texts.extend([seen.old, seen.new].into_iter().flatten().filter(|_| !changes.is_empty()));
        others.push(Approval {
            contents,
            identity,
            changes: same.into_iter().flat_map(|known| known.changes).chain(changes).collect(),
        });
        batch.approvals.push((review, file.path.clone(), others));
        Ok(())
    }
}

/// The changed lines of a file that are not approved.
pub fn unapproved(file: &File, approved: Option<&Approved>) -> Vec<(Side, Range<u32>)> {
    let changes = file.good_patch().map_or(&[][..], |patch| &patch.changes);
    let left = |change: &Change, side: Side| {
        runs(change[side].clone().filter(|line| !approved.is_some_and(|approved| approved.has(side, *line))))
    };
    changes
        .iter()
        .flat_map(|change| {
            Side::BOTH.into_iter().flat_map(move |side| left(change, side).into_iter().map(move |lines| (side, lines)))
        })
        .collect()
}

/// Lines in order, as ranges.
pub(super) fn runs(lines: impl Iterator<Item = u32>) -> Vec<Range<u32>> {
    let mut runs: Vec<Range<u32>> = Vec::new();
    for line in lines {
        match runs.last_mut() {
            Some(last) if last.end == line => last.end += 1,
            _ => runs.push(line..line + 1),
        }
    }
    runs
}

fn paths(file: &File) -> impl Iterator<Item = &String> {
    std::iter::once(&file.path).chain(&file.previous_path)
}

fn work_out(store: &Store, file: &File, kept: &Kept) -> Approved {
    let (approvals, changes) =
        (kept.iter().flat_map(|kept| kept.iter()), file.good_patch().map_or(&[][..], |patch| &patch.changes));
    let is_known = |identity: String| approvals.clone().any(|approval| approval.identity.as_ref() == Some(&identity));
    let rest_is_approved = file.identity().map_or(!changes.is_empty(), is_known);
    if changes.is_empty() {
        return Approved { file: file.id, whole: rest_is_approved, ..Approved::default() };
    }
    let now = Sides::each(|side| file.good_text(side));
    let ways: Vec<_> = approvals.map(|approval| Way::new(store, file, approval, &now)).collect();
    let lines = Sides::each(|side| {
        let mut lines: Vec<_> = ways.iter().flat_map(|way| way.lines_now(side, changes)).collect();
        lines.sort_unstable();
        lines.dedup();
        runs(lines.into_iter())
    });
    let approved = Approved { file: file.id, lines, whole: false };
    Approved { whole: rest_is_approved && approved.count() == file.changed_lines(), ..approved }
}

impl<'a> Way<'a> {
    fn new(store: &Store, file: &File, approval: &'a Approval, now: &Sides<Option<Arc<Text>>>) -> Self {
        let edits = Sides::each(|side| {
            let (hash, now) = approval.contents[side].as_ref().zip(now[side].as_ref())?;
            if *hash == now.hash {
                return Some(Vec::new());
            }
            let then = store.text(hash, &file.path).ok()?;
            // A line whose ending has changed has changed again, unless git converted a new file on adding it.
            if approval.contents.old.is_none() {
                return Some(line_changes(&then, now));
            }
            Some(changes_between(
                then.content.split_inclusive('\n'),
                now.content.split_inclusive('\n'),
                Algorithm::Histogram,
            ))
        });
        Way { approval, edits }
    }

    fn line_now(&self, side: Side, line: u32) -> Option<u32> {
        across(self.edits[side].as_ref()?, Side::Old, line).ok()
    }

    /// The approved lines of one side that are still among `changes`.
    fn lines_now<'b>(&'b self, side: Side, changes: &'b [Change]) -> impl Iterator<Item = u32> + 'b {
        self.approval.changes.iter().flat_map(move |then| {
            then[side].clone().filter_map(move |line| {
                let line = self.line_now(side, line)?;
                let change = changes
                    .get(changes.partition_point(|change| change[side].end <= line))
                    .filter(|change| change[side].contains(&line))?;
                (side == Side::Old || self.is_in_place(&then.old, &change.old)).then_some(line)
            })
        })
    }

    /// Whether added lines still stand where they did among the old ones. A diff of the new sides
    /// alone can take a block that has moved for one that stayed.
    fn is_in_place(&self, then: &Range<u32>, now: &Range<u32>) -> bool {
        let Some(edits) = &self.edits.old else { return true };
        let bounds = |line: u32| match edits.iter().find(|edit| (edit.old.start..=edit.old.end).contains(&line)) {
            Some(edit) => edit.new.clone(),
            None => across(edits, Side::Old, line).map_or(0..0, |line| line..line),
        };
        bounds(then.start).start <= now.end + SLACK && now.start <= bounds(then.end).end + SLACK
    }

    /// The approval, less the lines that are now in `changes`.
    fn without(&self, changes: &[Change], identity: &Option<String>) -> Approval {
        let is_named = |side: Side, line| {
            self.line_now(side, line).is_some_and(|line| {
                changes
                    .get(changes.partition_point(|change| change[side].end <= line))
                    .is_some_and(|change| change[side].contains(&line))
            })
        };
        let left = self.approval.changes.iter().flat_map(|then| {
            let Sides { old, new } = Sides::each(|side| runs(then[side].clone().filter(|line| !is_named(side, *line))));
            let removed = old.into_iter().map(|old| Sides { old, new: then.new.start..then.new.start });
            removed.chain(new.into_iter().map(|new| Sides { old: then.old.start..then.old.start, new }))
        });
        let identity = self.approval.identity.clone().filter(|own| Some(own) != identity.as_ref());
        Approval { contents: self.approval.contents.clone(), changes: left.collect(), identity }
    }
}
