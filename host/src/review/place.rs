//! Which stored comments a session shows, and where their code is now.

use super::Session;
use crate::anchor::{Found, Trail, find_quote};
use crate::change::{self, Changeset, File, Input, RENAME_CANDIDATES};
use crate::error::Result;
use crate::git::{Query, Repo};
use crate::home::Home;
use crate::store::{Anchor, Batch, CommentRecord, Phase, Standing, Store};
use crate::text::{self, Text};
use docent_protocol::{Comment, Place, Side, Source, Span, Status, TextId, Verdict};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Weak};

/// Work that is kept between calls.
#[derive(Default)]
pub struct Placed {
    changeset: Weak<Changeset>,
    /// By comment. A place holds for as long as its file does.
    places: HashMap<String, (Option<Arc<File>>, Place)>,
    /// With the store's revision, and the end of the round, that they are true of.
    comments: Option<(u64, Option<String>, Arc<Vec<Comment>>)>,
}

struct Placer<'a> {
    store: &'a Store,
    changeset: &'a Changeset,
    in_round: bool,
    trails: HashMap<(String, TextId), Option<Trail>>,
    renames: HashMap<String, Option<Arc<File>>>,
}

impl Session {
    /// The review that keeps a comment on `file`.
    pub(super) fn review_of(&self, file: Option<&File>) -> String {
        let subject = self.subject();
        file.map_or(subject.input.root(), File::root).map_or(self.id.clone(), review_key)
    }

    /// Every comment of its working trees, oldest first.
    pub(super) fn all_records(&self) -> Result<Vec<Arc<CommentRecord>>> {
        let subject = self.subject();
        let files = subject.input.walk().into_iter().flat_map(|walk| &walk.files);
        let roots = files.filter_map(|file| Some(file.repo.as_ref()?.root.as_path())).chain(subject.input.root());
        let mut records = Vec::new();
        for review in roots.map(review_key).chain([self.id.clone()]).collect::<BTreeSet<_>>() {
            records.extend(self.services.store.comments(&review)?.iter().cloned());
        }
        records.sort_by(|a, b| a.created_at.cmp(&b.created_at));
        Ok(records)
    }

    /// All that it could show, in view or not. A walk shows only its own, and notes stay with their change.
    pub fn records(&self) -> Result<Vec<Arc<CommentRecord>>> {
        let (is_walk, mut records) = (self.is_walk(), self.all_records()?);
        records.retain(|record| {
            let is_shared = if is_walk {
                record.step.as_ref().is_some_and(|step| step.walk == self.id)
            } else {
                record.source != Source::Ai || record.verdict.is_some()
            };
            is_shared || (record.session == self.id && (!is_walk || record.step.is_none()))
        });
        Ok(records)
    }

    /// Every comment of its working trees, placed.
    pub fn all_comments(&self, changeset: &Arc<Changeset>) -> Result<Vec<Comment>> {
        self.place(changeset, &mut self.placed.lock(), &self.all_records()?)
    }

    /// Those whose file is in view. What the person wrote here and has not handed over stays too,
    /// even if its file has left the change.
    pub fn comments(&self, changeset: &Arc<Changeset>) -> Result<Arc<Vec<Comment>>> {
        let mut placed = self.placed.lock();
        let (revision, round) = (self.services.store.revision(), self.round());
        if let Some((known, known_round, comments)) = &placed.comments
            && (*known, known_round) == (revision, &round)
            && placed.changeset.as_ptr() == Arc::as_ptr(changeset)
        {
            return Ok(comments.clone());
        }
        let records = self.records()?;
        let is_pending =
            |record: &CommentRecord| record.source == Source::User && record.session == self.id && self.is_new(record);
        let mut pending: HashSet<_> = records
            .iter()
            .filter(|record| is_pending(record))
            .map(|record| record.parent.as_ref().unwrap_or(&record.id))
            .collect();
        let is_walk = self.is_walk();
        // A comment that was not acted on is in no changed file, and is just what a new round must show.
        if self.shows_round() {
            let asked =
                records.iter().filter(|record| record.source == Source::User && record.standing != Standing::Settled);
            let settled: HashSet<_> =
                records.iter().filter(|record| record.standing == Standing::Settled).map(|record| &record.id).collect();
            pending.extend(
                asked
                    .map(|record| record.parent.as_ref().unwrap_or(&record.id))
                    .filter(|thread| !settled.contains(thread)),
            );
        }
        let named = |anchor: &Anchor| candidates(changeset, anchor).next().is_some();
        let is_gone = |record: &CommentRecord, anchor: &Anchor| {
            !record.resolved && !Path::new(&record.review).join(&anchor.path).exists()
        };
        // Placing reads files, so the many old comments on other files are set aside first.
        let may_show = |record: &&Arc<CommentRecord>| {
            is_walk
                || pending.contains(&record.id)
                || record.anchor.as_ref().is_none_or(|anchor| named(anchor) || is_gone(record, anchor))
        };
        let mut comments =
            self.place(changeset, &mut placed, &records.iter().filter(may_show).cloned().collect::<Vec<_>>())?;
        comments.retain(|comment| {
            is_walk
                || comment.place.is_none()
                || comment.file().is_some()
                || pending.contains(comment.parent.as_ref().unwrap_or(&comment.id))
        });
        comments.retain(|comment| comment.verdict != Some(Verdict::Dismissed));
        let comments = Arc::new(comments);
        placed.comments = Some((revision, round, comments.clone()));
        Ok(comments)
    }

    /// When the round ended, if it has.
    fn round(&self) -> Option<String> {
        let progress = self.progress();
        progress.finished_at.filter(|_| progress.phase == Phase::Finished)
    }

    fn is_new(&self, record: &CommentRecord) -> bool {
        record.delivered_at.is_none() || record.delivered_at == self.round()
    }

    fn place(
        &self,
        changeset: &Arc<Changeset>,
        placed: &mut Placed,
        records: &[Arc<CommentRecord>],
    ) -> Result<Vec<Comment>> {
        if placed.changeset.as_ptr() != Arc::as_ptr(changeset) {
            placed
                .places
                .retain(|_, (file, place)| !place.outdated && file.as_ref().is_some_and(|file| changeset.holds(file)));
            (placed.changeset, placed.comments) = (Arc::downgrade(changeset), None);
        }
        let store = &self.services.store;
        let mut comments = Placer { in_round: self.shows_round(), ..Placer::new(store, changeset) }
            .place_all(records, &mut placed.places);
        let by_id: HashMap<_, _> = records.iter().map(|record| (record.id.as_str(), record)).collect();
        let steps = changeset.steps.len() as u32;
        let mut renamed = HashMap::new();
        for comment in &mut comments {
            let record = by_id[comment.id.as_str()];
            comment.is_new = comment.is_the_persons() && self.is_new(record);
            comment.step =
                record.step.as_ref().filter(|step| step.walk == self.id && step.step < steps).map(|step| step.step);
            if let (Some(anchor), Some(place)) = (&record.anchor, &comment.place)
                && place.path != anchor.path
                && Some(&place.path) != anchor.later_path.as_ref()
            {
                renamed.insert(record.id.clone(), place.path.clone());
            }
        }
        // A rename stops showing once it is committed, so it is noted while it does. If an edit is
        // under way, the next look will do.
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
}

/// The comments of the working tree around `folder`, and of patches and files that were opened
/// there, straight from the store.
pub fn open_comments(home: &Home, folder: &Path) -> Result<Vec<Comment>> {
    if !home.store().exists() {
        return Ok(Vec::new());
    }
    let store = Arc::new(Store::open(home)?);
    let repo = Repo::discover(folder).ok();
    let mut reviews: Vec<_> = repo
        .iter()
        .map(|repo| (review_key(&repo.root), Input::Diff { repo: repo.clone(), query: Query::uncommitted() }))
        .collect();
    let is_here = |cwd: &Path| repo.as_ref().map_or(cwd == folder, |repo| Repo::nearest_root(cwd) == Some(&repo.root));
    reviews.extend(
        store
            .sessions()?
            .into_iter()
            .filter(|(_, subject, _)| is_here(&subject.cwd))
            .map(|(id, subject, _)| (id, subject.input)),
    );
    let mut comments = Vec::new();
    for (review, input) in reviews {
        let records = store.comments(&review)?;
        if !records.is_empty() {
            let changeset = super::lister(home, &store)
                .list(&input, &[], &Changeset::default(), &HashSet::new())
                .unwrap_or_default();
            comments.extend(Placer::new(&store, &changeset).place_all(&records, &mut HashMap::new()));
        }
    }
    Ok(comments)
}

pub fn review_key(root: &Path) -> String {
    root.to_string_lossy().into()
}

pub(super) fn candidates<'a>(changeset: &'a Changeset, anchor: &'a Anchor) -> impl Iterator<Item = &'a Arc<File>> {
    let paths = || [Some(&anchor.path), anchor.later_path.as_ref()].into_iter().flatten();
    paths().flat_map(|path| changeset.named(path)).chain(paths().filter_map(|path| changeset.renamed_from(path)))
}

impl<'a> Placer<'a> {
    fn new(store: &'a Store, changeset: &'a Changeset) -> Self {
        Placer { store, changeset, in_round: false, trails: HashMap::new(), renames: HashMap::new() }
    }

    /// A reply whose parent is not among `records` is left out.
    fn place_all(
        &mut self,
        records: &[Arc<CommentRecord>],
        places: &mut HashMap<String, (Option<Arc<File>>, Place)>,
    ) -> Vec<Comment> {
        let waiting: Vec<_> = records
            .iter()
            .filter(|record| !places.contains_key(&record.id))
            .filter_map(|record| Some((record, record.anchor.as_ref()?)))
            .collect();
        let files =
            waiting.iter().flat_map(|(_, anchor)| candidates(self.changeset, anchor)).filter(|file| !file.is_step());
        change::compare(
            &files.map(|file| (file.id, file.clone())).collect::<HashMap<_, _>>().into_values().collect::<Vec<_>>(),
            &|| {},
        );
        for (record, anchor) in waiting {
            places.insert(record.id.clone(), self.place(&record.review, anchor));
        }
        let known: HashSet<_> = records.iter().map(|record| &record.id).collect();
        let view = |record: &Arc<CommentRecord>| {
            let CommentRecord { id, parent, source, author, body, created_at, resolved, verdict, .. } =
                CommentRecord::clone(record);
            let place = places.get(parent.as_ref().unwrap_or(&id)).map(|(_, place)| place.clone());
            let is_new = source == Source::User && record.delivered_at.is_none();
            Comment { id, parent, source, author, body, created_at, resolved, verdict, is_new, step: None, place }
        };
        records
            .iter()
            .filter(|record| record.parent.as_ref().is_none_or(|parent| known.contains(parent)))
            .map(view)
            .collect()
    }

    fn place(&mut self, review: &str, anchor: &Anchor) -> (Option<Arc<File>>, Place) {
        let side = anchor.span.map_or(Side::New, |span| span.side);
        let is_ours = |file: &&Arc<File>| {
            !file.is_dropped()
                && file.root().is_none_or(|root| root == Path::new(review) || !Path::new(review).is_absolute())
        };
        let mut files: Vec<_> = candidates(self.changeset, anchor).filter(is_ours).cloned().collect();
        let disk = [Some(&anchor.path), anchor.later_path.as_ref()]
            .into_iter()
            .flatten()
            .map(|path| (path, Path::new(review).join(path)))
            .find(|(_, disk)| disk.is_absolute() && disk.exists());
        if disk.is_none()
            && files.iter().all(|file| side == Side::New && file.status() == Status::Deleted)
            && anchor.span.is_some()
        {
            files.splice(0..0, self.successor(anchor));
        }
        let mut tries: Vec<_> =
            files.into_iter().map(|file| (self.follow(anchor, file.good_text(side)), Some(file))).collect();
        if tries.is_empty() {
            let text = disk.as_ref().and_then(|(path, disk)| {
                Some(Text::decode(path, &text::read_file(disk).ok()?, encoding_rs::UTF_8).into())
            });
            tries.push((self.follow(anchor, text), None));
        }
        let is_exact = |file: &Option<Arc<File>>| {
            file.as_ref()
                .and_then(|file| file.good_text(side))
                .is_some_and(|text| Some(&text.hash) == anchor.content.as_ref())
        };
        let (found, file) = tries
            .into_iter()
            .min_by_key(|(found, file)| (found.is_some_and(|found| found.outdated), !is_exact(file)))
            .expect("there is one");
        // The two views have different old sides, so a removed line of one need not be in the other.
        let is_lost = found.is_some_and(|found| found.outdated);
        let elsewhere = is_lost && side == Side::Old && anchor.in_round != self.in_round;
        let place = Place {
            file: file.as_ref().map(|file| file.id),
            path: file.as_ref().map(|file| &file.path).or(disk.map(|(path, _)| path)).unwrap_or(&anchor.path).clone(),
            span: if elsewhere { anchor.span } else { found.map(|found| Span { side, lines: found.lines }) },
            quote: anchor.quote.clone(),
            outdated: is_lost && !elsewhere,
            elsewhere,
        };
        (file, place)
    }

    /// `None` for a comment on the whole file.
    fn follow(&mut self, anchor: &Anchor, now: Option<Arc<Text>>) -> Option<Found> {
        let lines = anchor.span?.lines;
        let Some(now) = now else { return Some(Found { lines, outdated: true }) };
        if anchor.content.as_ref() == Some(&now.hash) {
            return Some(Found { lines, outdated: false });
        }
        Some(
            self.trail(anchor, &now).map_or_else(
                || find_quote(&anchor.quote, &Default::default(), lines, &now),
                |trail| trail.follow(lines),
            ),
        )
    }

    fn trail(&mut self, anchor: &Anchor, now: &Arc<Text>) -> Option<&Trail> {
        let content = anchor.content.as_ref()?;
        let make = || Some(Trail::new(self.store.text(content, &anchor.path).ok()?.into(), now.clone()));
        self.trails.entry((content.clone(), now.id)).or_insert_with(make).as_ref()
    }

    /// The one file that the anchor's file has become, by its content. To git, a plain `mv` is a
    /// deletion and an untracked file.
    fn successor(&mut self, anchor: &Anchor) -> Option<Arc<File>> {
        let content = anchor.content.as_ref()?;
        if !self.renames.contains_key(content) {
            let name = |path: &str| Path::new(path).file_name().map(ToOwned::to_owned);
            let ending = |path: &str| Path::new(path).extension().map(ToOwned::to_owned);
            let is_new = |file: &File| matches!(file.status(), Status::Added | Status::Untracked | Status::Renamed);
            let mut files: Vec<_> =
                self.changeset.shown().filter(|file| is_new(file) || name(&file.path) == name(&anchor.path)).collect();
            files.sort_by_cached_key(|file| {
                (name(&file.path) != name(&anchor.path), ending(&file.path) != ending(&anchor.path))
            });
            let mut is_same = |file: &&Arc<File>| {
                file.good_text(Side::New).is_some_and(|now| self.trail(anchor, &now).is_some_and(Trail::is_same_file))
            };
            let same: Vec<_> = files.into_iter().take(RENAME_CANDIDATES).filter(|file| is_same(file)).collect();
            self.renames.insert(content.clone(), if let [only] = same[..] { Some(only.clone()) } else { None });
        }
        self.renames[content].clone()
    }
}
