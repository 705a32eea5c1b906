//! A session's comments: which stored ones are its own, where their code is now, and how they are changed.

mod draft;
pub mod edit;
mod open;
mod place_cache;
mod placer;

pub use draft::Draft;
pub use open::{OpenComments, open_comments};
pub(crate) use place_cache::PlaceCache;

use crate::change::{Changeset, File};
use crate::{Services, Session, View};
use docent_error::{Error, LogError, Result};
use docent_protocol::{Comment, CommentId, ReviewId, SessionId, Source};
use docent_store::{CommentRecord, Phase, Standing};
use placer::{Placer, Places};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Reads the comments of the reviews that a session was in when this was made, for one of its views.
pub struct SessionComments {
    services: Arc<Services>,
    view: Arc<View>,
    owner: Owner,
}

/// All that a session's comments depend on, apart from the store and the files.
#[derive(Clone, PartialEq)]
struct Owner {
    session: SessionId,
    /// The walks that this one has replaced.
    inherited_walks: Vec<SessionId>,
    /// For the root of each working tree, the reviews that have its comments. New ones go into the first.
    reviews: BTreeMap<PathBuf, Vec<ReviewId>>,
    /// Unset until the person has finished.
    round_ended_at: Option<String>,
}

impl SessionComments {
    pub fn of(session: &Session) -> Self {
        Self::in_view(session, session.own_view())
    }

    pub(crate) fn in_view(session: &Session, view: Arc<View>) -> Self {
        let mut progress = session.progress();
        let input = &view.subject.input;
        let walk_files = input.walk().into_iter().flat_map(|walk| &walk.files);
        let roots = walk_files.filter_map(|file| Some(file.repo.as_ref()?.root.as_path())).chain(input.root());
        let mut reviews = BTreeMap::new();
        for root in roots.collect::<BTreeSet<_>>() {
            let known = progress.reviews.remove(root);
            reviews.insert(root.to_owned(), known.unwrap_or_else(|| vec![format_1_review(root)]));
        }
        let owner = Owner {
            session: session.id.clone(),
            inherited_walks: progress.inherits,
            reviews,
            round_ended_at: progress.finished_at.filter(|_| progress.phase == Phase::Finished),
        };
        SessionComments { services: session.services.clone(), view, owner }
    }

    pub fn record(&self, id: &CommentId) -> Result<Arc<CommentRecord>> {
        self.all_records()?.into_iter().find(|record| record.id == *id).ok_or_else(|| {
            Error::not_found(format!("no comment {:?} in this session", id.as_str()))
                .hint("List them with `docent session comment list`.")
        })
    }

    /// Ids are unique across the store.
    pub fn is_free_id(&self, id: &CommentId) -> bool {
        self.services.store.has_comment(id).or_warn("looking for a comment's id") == Some(false)
    }

    /// All that the session could show, in view or not. A walk shows its own and those that it has
    /// inherited, and notes stay with their change.
    pub fn records(&self) -> Result<Vec<Arc<CommentRecord>>> {
        let mut records = self.all_records()?;
        let unsettled = the_persons_threads(&records, |first| first.standing != Standing::Settled);
        let is_walk = self.view.is_walk();
        let is_own = |record: &CommentRecord| {
            if !is_walk {
                return record.session == self.owner.session;
            }
            // A thread from a walk that this one has replaced stays only until its receipt is settled.
            let walk = record.step.as_ref().map_or(&record.session, |step| &step.walk);
            *walk == self.owner.session || (self.owns_walk(walk) && unsettled.contains(record.thread()))
        };
        let own_threads: HashSet<_> =
            records.iter().filter(|record| is_own(record)).map(|record| record.thread().clone()).collect();
        records.retain(|record| {
            let is_note = record.source == Source::Ai && record.verdict.is_none();
            // A note that the person has answered is part of what they said.
            let is_shared = !is_note || unsettled.contains(record.thread());
            own_threads.contains(record.thread()) || (is_shared && !is_walk)
        });
        Ok(records)
    }

    /// Those whose file is in view, and those that are the session's to deliver wherever their file
    /// has got to. A session's two views agree on the latter.
    pub fn shown(&self, changeset: &Arc<Changeset>) -> Result<Arc<Vec<Comment>>> {
        self.view.places.lock().shown_comments(self, changeset)
    }

    /// Every comment of the session's reviews, placed.
    pub fn all(&self, changeset: &Arc<Changeset>) -> Result<Vec<Comment>> {
        self.view.places.lock().all_comments(self, changeset)
    }

    /// Places comments in any changeset, and remembers nothing.
    pub(crate) fn place_in(&self, changeset: &Changeset, records: &[Arc<CommentRecord>]) -> Result<Vec<Comment>> {
        self.placer(changeset).place_all(records, &mut Places::new())
    }

    /// Every comment of the session's reviews, oldest first.
    pub(crate) fn all_records(&self) -> Result<Vec<Arc<CommentRecord>>> {
        let mut records = self.all_records_with_removed()?;
        records.retain(|record| !record.removed);
        Ok(records)
    }

    /// With the person's comments that an agent has removed, which are kept for their receipts.
    pub(crate) fn all_records_with_removed(&self) -> Result<Vec<Arc<CommentRecord>>> {
        let mut records = Vec::new();
        for review in self.reviews() {
            records.extend(self.services.store.comments(&review)?.iter().cloned());
        }
        records.sort_by(|a, b| a.created_at.cmp(&b.created_at));
        Ok(records)
    }

    /// The root of the working tree that each of the session's reviews is in.
    pub(crate) fn roots_by_review(&self) -> HashMap<ReviewId, PathBuf> {
        let mut roots = HashMap::new();
        for (root, reviews) in &self.owner.reviews {
            roots.extend(reviews.iter().map(|review| (review.clone(), root.clone())));
        }
        roots
    }

    /// Whether comments on that walk are this session's.
    pub(crate) fn owns_walk(&self, walk: &SessionId) -> bool {
        *walk == self.owner.session || self.owner.inherited_walks.iter().any(|inherited| inherited == walk)
    }

    /// The ids that the session's comments are stored under. Outside a repository, that is a session's own.
    fn reviews(&self) -> Vec<ReviewId> {
        let Owner { session, inherited_walks, reviews, .. } = &self.owner;
        let mut ids: BTreeSet<_> = reviews.values().flatten().cloned().collect();
        ids.extend(inherited_walks.iter().chain([session]).map(SessionId::own_review));
        ids.into_iter().collect()
    }

    /// The review that keeps a new comment on `file`, or else on the whole session.
    fn review_for(&self, file: Option<&File>) -> ReviewId {
        let root = file.map_or(self.view.subject.input.root(), File::root);
        let Some(root) = root else { return self.owner.session.own_review() };
        self.owner.reviews.get(root).map_or_else(|| format_1_review(root), |reviews| reviews[0].clone())
    }

    fn placer<'a>(&'a self, changeset: &'a Changeset) -> Placer<'a> {
        Placer::new(&self.services.store, changeset, self.roots_by_review())
    }
}

/// Until its files have been listed, a session of a format 1 store knows only the id that its review had there.
fn format_1_review(root: &Path) -> ReviewId {
    root.to_string_lossy().as_ref().into()
}

/// The ids of the threads that the person wrote in or kept, and whose first comment passes a test.
fn the_persons_threads(
    records: &[Arc<CommentRecord>],
    mut passes: impl FnMut(&CommentRecord) -> bool,
) -> HashSet<CommentId> {
    let the_persons = records.iter().filter(|record| record.source.is_the_persons(record.verdict));
    let threads: HashSet<_> = the_persons.map(|record| record.thread()).collect();
    let firsts = records.iter().filter(|record| threads.contains(&record.id));
    firsts.filter(|first| passes(first)).map(|first| first.id.clone()).collect()
}
