//! The comments that a view shows, with their places kept for as long as their files stay the same.

use super::placer::{Placed, Places, candidates};
use super::{Owner, SessionComments, the_persons_threads};
use crate::change::Changeset;
use docent_error::{LogError, Result};
use docent_git::pathspec;
use docent_protocol::{Comment, CommentId, Judgement, SessionId, Step};
use docent_store::{Anchor, CommentRecord, Standing};
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};

#[derive(Default)]
pub struct PlaceCache {
    changeset: Weak<Changeset>,
    /// The view's count of looks when the comments on files that are not in view were placed.
    look_count: u64,
    places: Places,
    shown: Option<ShownComments>,
}

struct ShownComments {
    store_revision: u64,
    owner: Owner,
    comments: Arc<Vec<Comment>>,
}

impl PlaceCache {
    pub(super) fn all_comments(
        &mut self,
        source: &SessionComments,
        changeset: &Arc<Changeset>,
    ) -> Result<Vec<Comment>> {
        self.drop_stale_places(changeset, source.view.look_count());
        self.place(source, changeset, &source.all_records()?)
    }

    pub(super) fn shown_comments(
        &mut self,
        source: &SessionComments,
        changeset: &Arc<Changeset>,
    ) -> Result<Arc<Vec<Comment>>> {
        self.drop_stale_places(changeset, source.view.look_count());
        let store_revision = source.services.store.revision();
        if let Some(shown) = &self.shown
            && shown.store_revision == store_revision
            && shown.owner == source.owner
        {
            return Ok(shown.comments.clone());
        }
        let mut records = source.records()?;
        let comments = if source.view.is_walk() {
            self.place(source, changeset, &records)?
        } else {
            let always_shown = threads_shown_anywhere(source, &records);
            // Placing reads files, so the many old comments on other files are set aside first.
            let may_be_in_view = may_be_in_view(source, changeset);
            records.retain(|record| always_shown.contains(&record.id) || may_be_in_view(record));
            let mut comments = self.place(source, changeset, &records)?;
            comments.retain(|comment| {
                let thread = comment.parent.as_ref().unwrap_or(&comment.id);
                comment.place.is_none() || comment.file().is_some() || always_shown.contains(thread)
            });
            comments
        };
        let kept = comments.into_iter().filter(|comment| comment.verdict != Some(Judgement::Dismissed));
        let comments = Arc::new(kept.collect::<Vec<_>>());
        self.shown = Some(ShownComments { store_revision, owner: source.owner.clone(), comments: comments.clone() });
        Ok(comments)
    }

    /// A place in a file that is not in view was read from the disk, so any look can make it stale.
    fn drop_stale_places(&mut self, changeset: &Arc<Changeset>, look_count: u64) {
        let is_new_changeset = self.changeset.as_ptr() != Arc::as_ptr(changeset);
        let has_looked = self.look_count != look_count;
        self.look_count = look_count;
        let may_be_stale = is_new_changeset || (has_looked && self.places.values().any(|placed| placed.file.is_none()));
        if !may_be_stale {
            return;
        }
        self.places.retain(|_, Placed { file, place }| {
            let depends_on_its_file_alone = !place.outdated && !place.elsewhere && place.commit.is_none();
            depends_on_its_file_alone && file.as_ref().is_some_and(|file| changeset.holds(file))
        });
        self.changeset = Arc::downgrade(changeset);
        self.shown = None;
    }

    fn place(
        &mut self,
        source: &SessionComments,
        changeset: &Changeset,
        records: &[Arc<CommentRecord>],
    ) -> Result<Vec<Comment>> {
        let mut comments = source.placer(changeset).place_all(records, &mut self.places)?;
        let by_id: HashMap<_, _> = records.iter().map(|record| (&record.id, record)).collect();
        let mut new_paths = HashMap::new();
        for comment in &mut comments {
            let record = by_id[&comment.id];
            let is_of_this_round = record.delivered_at.is_none() || record.delivered_at == source.owner.round_ended_at;
            comment.is_new = comment.is_the_persons() && is_of_this_round;
            let first = by_id.get(record.thread()).unwrap_or(&record);
            comment.step = step_of(&source.owner.session, &changeset.steps, first, comment);
            if let (Some(anchor), Some(place)) = (&record.anchor, &comment.place)
                && place.path != anchor.path
                && Some(&place.path) != anchor.later_path.as_ref()
                && !place.outdated
            {
                new_paths.insert(record.id.clone(), place.path.clone());
            }
        }
        if !new_paths.is_empty() {
            store_new_paths(source, &new_paths).or_warn("noting that a comment's file was renamed");
        }
        Ok(comments)
    }
}

/// The threads that the session must deliver or account for, whether or not their file is in view.
fn threads_shown_anywhere(source: &SessionComments, records: &[Arc<CommentRecord>]) -> HashSet<CommentId> {
    let input = &source.view.subject.input;
    let written_here = records.iter().filter(|record| record.session == source.owner.session);
    let written_here: HashSet<_> = written_here.map(|record| record.thread()).collect();
    let mut is_selected = pathspec::matcher(input.pathspecs());
    the_persons_threads(records, |first| {
        let is_in_scope = input.commit().is_none()
            && first.anchor.as_ref().is_some_and(|anchor| {
                is_selected(&anchor.path) || anchor.later_path.as_ref().is_some_and(|path| is_selected(path))
            });
        // A comment that was not acted on is in no changed file, and is just what a new round must show.
        let has_receipt = source.view.shows_round() && first.standing != Standing::Settled;
        (is_in_scope || written_here.contains(&first.id)) && (!first.resolved || has_receipt)
    })
}

/// Tells without reading any file whether a comment could be placed in the changeset.
fn may_be_in_view(source: &SessionComments, changeset: &Changeset) -> impl Fn(&CommentRecord) -> bool {
    let roots = source.roots_by_review();
    move |record| {
        let Some(anchor) = &record.anchor else { return true };
        let has_lost_its_file = || roots.get(&record.review).is_none_or(|root| !root.join(&anchor.path).exists());
        candidates(changeset, anchor).next().is_some() || (!record.resolved && has_lost_its_file())
    }
}

/// A file can be rewritten after it is renamed, so the new name is stored while the content still
/// tells. No window is notified, since nothing that it shows changes.
fn store_new_paths(source: &SessionComments, new_paths: &HashMap<CommentId, String>) -> Result<()> {
    source.services.writes.transact(|batch| {
        for record in source.all_records_with_removed()? {
            if let (Some(anchor), Some(path)) = (&record.anchor, new_paths.get(&record.id)) {
                let anchor = Anchor { later_path: Some(path.clone()), ..anchor.clone() };
                batch.put.push(CommentRecord { anchor: Some(anchor), ..CommentRecord::clone(&record) });
            }
        }
        Ok(((), Vec::new()))
    })
}

/// A comment from an earlier walk goes to the step that shows its lines, else to one in its file, else to none.
fn step_of(walk: &SessionId, steps: &[Step], first: &CommentRecord, comment: &Comment) -> Option<u32> {
    let made_on = first.step.as_ref()?;
    if made_on.walk == *walk && (made_on.step as usize) < steps.len() {
        return Some(made_on.step);
    }
    let in_its_file = || (0..).zip(steps).filter(|(_, step)| Some(step.file) == comment.file());
    let shows_its_lines = |step: &Step| comment.span().is_some_and(|span| step.span.lines.contains(span.lines.first));
    let (index, _) = in_its_file().find(|(_, step)| shows_its_lines(step)).or_else(|| in_its_file().next())?;
    Some(index)
}
