//! Which stored comments a session shows.

use super::Session;
use super::placer::{Placer, Places, candidates};
use crate::change::{Changeset, File};
use crate::ledger::{Ledger, ListOptions};
use docent_error::Result;
use docent_git::{Repo, pathspec};
use docent_protocol::{Comment, Judgement, Source};
use docent_store::{Anchor, Batch, CommentRecord, Input, Phase, Standing};
use docent_system::home::Home;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

/// Work that is kept between calls.
#[derive(Default)]
pub struct Placed {
    changeset: Weak<Changeset>,
    /// The session's count of looks when the comments on files that are not in view were placed.
    looks: u64,
    places: Places,
    /// With the store's revision, and the end of the round, that they are true of.
    comments: Option<(u64, Option<String>, Arc<Vec<Comment>>)>,
}

/// What `docent comments` prints.
#[derive(Default)]
pub struct OpenComments {
    pub comments: Vec<Comment>,
    /// The working tree's other branches, each with its comments.
    pub elsewhere: Vec<(String, Vec<Comment>)>,
}

impl Session {
    /// The review that keeps a comment on `file`.
    pub(super) fn review_of(&self, file: Option<&File>) -> String {
        let subject = self.subject();
        let root = file.map_or(subject.input.root(), File::root);
        root.map_or(self.id.clone(), |root| self.comment_keys(root).swap_remove(0))
    }

    /// Until its files have been listed, a session of a format 1 store has only the key that it had there.
    fn comment_keys(&self, root: &Path) -> Vec<String> {
        self.progress().reviews.remove(root).unwrap_or_else(|| vec![root.to_string_lossy().into()])
    }

    /// The root of the working tree that each of its reviews is in.
    pub(super) fn roots_by_review(&self) -> HashMap<String, PathBuf> {
        let subject = self.subject();
        let files = subject.input.walk().into_iter().flat_map(|walk| &walk.files);
        let roots = files.filter_map(|file| Some(file.repo.as_ref()?.root.as_path())).chain(subject.input.root());
        let with_keys = |root: &Path| self.comment_keys(root).into_iter().zip(std::iter::repeat(root.to_owned()));
        roots.collect::<BTreeSet<_>>().into_iter().flat_map(with_keys).collect()
    }

    /// Whether comments on that walk are this session's.
    pub(super) fn owns_walk(&self, walk: &str) -> bool {
        walk == self.id || self.progress().inherits.iter().any(|inherited| inherited == walk)
    }

    /// Every comment of its reviews, oldest first. Those that an agent has removed are among them.
    pub(super) fn all_records(&self) -> Result<Vec<Arc<CommentRecord>>> {
        let sessions = std::iter::once(self.id.clone()).chain(self.progress().inherits);
        let mut records = Vec::new();
        for review in self.roots_by_review().into_keys().chain(sessions).collect::<BTreeSet<_>>() {
            records.extend(self.services.store.comments(&review)?.iter().cloned());
        }
        records.sort_by(|a, b| a.created_at.cmp(&b.created_at));
        Ok(records)
    }

    /// All that it could show, in view or not. A walk shows its own and those that it has inherited,
    /// and notes stay with their change.
    pub fn records(&self) -> Result<Vec<Arc<CommentRecord>>> {
        let (is_walk, mut records) = (self.is_walk(), self.all_records()?);
        records.retain(|record| !record.removed);
        let (unsettled, inherits) =
            (the_persons_threads(&records, |first| first.standing != Standing::Settled), self.progress().inherits);
        let is_own = |record: &CommentRecord| {
            let made_in = record.step.as_ref().filter(|_| is_walk).map_or(&record.session, |step| &step.walk);
            *made_in == self.id || (is_walk && inherits.contains(made_in) && unsettled.contains(record.thread()))
        };
        let own_threads: HashSet<_> =
            records.iter().filter(|record| is_own(record)).map(|record| record.thread().clone()).collect();
        let is_shared = |record: &CommentRecord| !is_walk && (record.source != Source::Ai || record.verdict.is_some());
        // A note that the person has answered is part of what they said.
        let is_answered = |record: &CommentRecord| !is_walk && unsettled.contains(record.thread());
        records.retain(|record| is_shared(record) || is_answered(record) || own_threads.contains(record.thread()));
        Ok(records)
    }

    /// Every comment of its reviews, placed.
    pub fn all_comments(&self, changeset: &Arc<Changeset>) -> Result<Vec<Comment>> {
        let mut records = self.all_records()?;
        records.retain(|record| !record.removed);
        self.place(changeset, &mut self.placed.lock(), &records)
    }

    /// Those whose file is in view, and those that are the session's to deliver wherever their file
    /// has got to. A session and its other view agree on the latter.
    pub fn comments(&self, changeset: &Arc<Changeset>) -> Result<Arc<Vec<Comment>>> {
        let mut placed = self.placed.lock();
        self.forget_stale_places(changeset, &mut placed);
        let (revision, round) = (self.services.store.revision(), self.round());
        if let Some((known, known_round, comments)) = &placed.comments
            && (*known, known_round) == (revision, &round)
        {
            return Ok(comments.clone());
        }
        let (records, subject) = (self.records()?, self.subject());
        let written_here: HashSet<_> =
            records.iter().filter(|record| record.session == self.id).map(|record| record.thread()).collect();
        let mut is_selected = pathspec::matcher(subject.input.pathspecs());
        let mut is_about_this = |first: &CommentRecord| {
            let mut paths =
                first.anchor.iter().flat_map(|anchor| [Some(&anchor.path), anchor.later_path.as_ref()]).flatten();
            let is_in_scope = subject.input.commit().is_none() && paths.any(|path| is_selected(path));
            is_in_scope || written_here.contains(&first.id)
        };
        // A comment that was not acted on is in no changed file, and is just what a new round must show.
        let has_receipt = |first: &CommentRecord| self.shows_round() && first.standing != Standing::Settled;
        let kept =
            the_persons_threads(&records, |first| is_about_this(first) && (!first.resolved || has_receipt(first)));
        let (is_walk, roots) = (self.is_walk(), self.roots_by_review());
        let may_have_moved_here = |record: &CommentRecord, anchor: &Anchor| {
            !record.resolved && roots.get(&record.review).is_none_or(|root| !root.join(&anchor.path).exists())
        };
        // Placing reads files, so the many old comments on other files are set aside first.
        let may_show = |record: &&Arc<CommentRecord>| {
            let is_in_view =
                |anchor: &Anchor| candidates(changeset, anchor).next().is_some() || may_have_moved_here(record, anchor);
            is_walk || kept.contains(&record.id) || record.anchor.as_ref().is_none_or(is_in_view)
        };
        let mut comments =
            self.place(changeset, &mut placed, &records.iter().filter(may_show).cloned().collect::<Vec<_>>())?;
        comments.retain(|comment| {
            let thread = comment.parent.as_ref().unwrap_or(&comment.id);
            is_walk || comment.place.is_none() || comment.file().is_some() || kept.contains(thread)
        });
        comments.retain(|comment| comment.verdict != Some(Judgement::Dismissed));
        let comments = Arc::new(comments);
        placed.comments = Some((revision, round, comments.clone()));
        Ok(comments)
    }

    /// Places comments in any changeset, and remembers nothing.
    pub(super) fn place_afresh(&self, changeset: &Changeset, records: &[Arc<CommentRecord>]) -> Result<Vec<Comment>> {
        Placer::new(&self.services.store, changeset, self.roots_by_review()).place_all(records, &mut Places::new())
    }

    /// When the round ended, if it has.
    fn round(&self) -> Option<String> {
        let progress = self.progress();
        progress.finished_at.filter(|_| progress.phase == Phase::Finished)
    }

    fn forget_stale_places(&self, changeset: &Arc<Changeset>, placed: &mut Placed) {
        let is_new_changeset = placed.changeset.as_ptr() != Arc::as_ptr(changeset);
        let has_looked = std::mem::replace(&mut placed.looks, self.looks()) != placed.looks;
        if is_new_changeset || (has_looked && placed.places.values().any(|(file, _)| file.is_none())) {
            placed.places.retain(|_, (file, place)| {
                let is_settled = !place.outdated && !place.elsewhere && place.commit.is_none();
                is_settled && file.as_ref().is_some_and(|file| changeset.holds(file))
            });
            placed.changeset = Arc::downgrade(changeset);
            placed.comments = None;
        }
    }

    fn place(
        &self,
        changeset: &Arc<Changeset>,
        placed: &mut Placed,
        records: &[Arc<CommentRecord>],
    ) -> Result<Vec<Comment>> {
        self.forget_stale_places(changeset, placed);
        let store = &self.services.store;
        let mut comments =
            Placer::new(store, changeset, self.roots_by_review()).place_all(records, &mut placed.places)?;
        let by_id: HashMap<_, _> = records.iter().map(|record| (record.id.as_str(), record)).collect();
        let (round, mut renamed) = (self.round(), HashMap::new());
        for comment in &mut comments {
            let record = by_id[comment.id.as_str()];
            comment.is_new =
                comment.is_the_persons() && (record.delivered_at.is_none() || record.delivered_at == round);
            let first = by_id.get(record.thread().as_str()).unwrap_or(&record);
            comment.step = self.step_of(changeset, first, comment);
            if let (Some(anchor), Some(place)) = (&record.anchor, &comment.place)
                && place.path != anchor.path
                && Some(&place.path) != anchor.later_path.as_ref()
                && !place.outdated
            {
                renamed.insert(record.id.clone(), place.path.clone());
            }
        }
        // A file can be rewritten after it is renamed, so the name is noted while the content still
        // tells. If an edit is under way, or the store fails, the next look will do.
        if let Some(_editing) = (!renamed.is_empty()).then(|| self.services.editing.try_lock()).flatten() {
            let note = |record: &Arc<CommentRecord>| {
                let anchor = Anchor { later_path: Some(renamed.get(&record.id)?.clone()), ..record.anchor.clone()? };
                Some(CommentRecord { anchor: Some(anchor), ..CommentRecord::clone(record) })
            };
            let _ =
                store.commit(Batch { put: self.all_records()?.iter().filter_map(note).collect(), ..Batch::default() });
        }
        Ok(comments)
    }

    /// A comment from an earlier walk goes to the step that shows its lines, else to one in its file, else to none.
    fn step_of(&self, changeset: &Changeset, first: &CommentRecord, comment: &Comment) -> Option<u32> {
        let made_on = first.step.as_ref()?;
        if made_on.walk == self.id && (made_on.step as usize) < changeset.steps.len() {
            return Some(made_on.step);
        }
        let in_file = (0..).zip(&changeset.steps).filter(|(_, step)| Some(step.file) == comment.file());
        let shows_it = |step: &docent_protocol::Step| {
            comment.span().is_some_and(|span| step.span.lines.contains(span.lines.first))
        };
        in_file.min_by_key(|(_, step)| !shows_it(step)).map(|(index, _)| index)
    }
}

/// The ids of the threads that the person wrote in or kept, and whose first comment passes a test.
fn the_persons_threads(
    records: &[Arc<CommentRecord>],
    mut passes: impl FnMut(&CommentRecord) -> bool,
) -> HashSet<String> {
    let theirs = records.iter().filter(|record| record.source.is_the_persons(record.verdict));
    let threads: HashSet<_> = theirs.map(|record| record.thread()).collect();
    records
        .iter()
        .filter(|record| threads.contains(&record.id) && passes(record))
        .map(|record| record.id.clone())
        .collect()
}

/// The comments of the review around `folder`, and of the other things that were opened there,
/// straight from the store.
pub fn open_comments(home: &Home, folder: &Path) -> Result<OpenComments> {
    let mut found = OpenComments::default();
    if !home.store().exists() {
        return Ok(found);
    }
    let ledger = Ledger::open(home)?;
    let place = |keys: &[String], root: Option<&Path>, changeset: &Changeset| {
        let mut records = Vec::new();
        for key in keys {
            records.extend(ledger.store.comments(key)?.iter().filter(|record| !record.removed).cloned());
        }
        let roots = keys.iter().filter_map(|key| Some((key.clone(), root?.to_owned()))).collect();
        Placer::new(&ledger.store, changeset, roots).place_all(&records, &mut Places::new())
    };
    let (repo, mut done) = (Repo::discover(folder).ok(), HashSet::new());
    if let Some(repo) = &repo {
        let changeset =
            ledger.list(&Input::Review { repo: repo.clone(), pathspecs: Vec::new() }, ListOptions::default())?;
        let scope = &changeset.scopes[0];
        found.comments = place(&scope.comment_keys, Some(&repo.root), &changeset)?;
        done.extend(scope.comment_keys.clone());
        for (branch, keys) in &scope.other_branches {
            found.elsewhere.push((branch.clone(), place(keys, Some(&repo.root), &changeset)?));
            done.extend(keys.clone());
        }
    }
    let is_here = |cwd: &Path| repo.as_ref().map_or(cwd == folder, |repo| Repo::nearest_root(cwd) == Some(&repo.root));
    for (id, subject, progress) in ledger.store.sessions()?.into_iter().filter(|(_, subject, _)| is_here(&subject.cwd))
    {
        // A pull request or a remote branch has a review of its own. Any other working tree's is not this one's business.
        let apart = progress.reviews.into_values().flatten().filter(|_| !subject.input.is_work_in_progress());
        let keys: Vec<_> = apart.chain([id]).filter(|key| done.insert(key.clone())).collect();
        let mut has_comments = false;
        for key in &keys {
            has_comments |= !ledger.store.comments(key)?.is_empty();
        }
        if has_comments {
            // The comments are printed as they were written if what they are on has gone.
            let changeset = ledger.list(&subject.input, ListOptions::default()).unwrap_or_default();
            found.comments.extend(place(&keys, None, &changeset)?);
        }
    }
    Ok(found)
}
