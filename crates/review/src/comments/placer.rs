//! Finds where a comment's code is now, in a changeset or else in the working tree.

use crate::change;
use crate::change::{Changeset, File, Scope};
use crate::ledger::RENAME_CANDIDATES;
use docent_diff::anchor::{Found, Trail, is_same_file};
use docent_diff::text::Text;
use docent_error::Result;
use docent_protocol::{Comment, Place, Side, Source, Span, Status, TextId};
use docent_store::{Anchor, CommentRecord, Store};
use docent_system::input;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// By comment: its place, and the file in view that the place holds for.
pub type Places = HashMap<String, (Option<Arc<File>>, Place)>;

pub struct Placer<'a> {
    store: &'a Store,
    changeset: &'a Changeset,
    /// By review. One that is missing here is in no working tree.
    roots: HashMap<String, PathBuf>,
    trails: HashMap<(String, TextId), Option<Trail>>,
    /// By the commit that they count from.
    committed_renames: HashMap<String, Vec<(String, String)>>,
}

/// The files that have an anchor's name, or had it.
pub fn candidates<'a>(changeset: &'a Changeset, anchor: &'a Anchor) -> impl Iterator<Item = &'a Arc<File>> {
    let paths = || anchor.later_path.iter().chain([&anchor.path]);
    paths().flat_map(|path| changeset.named(path)).chain(paths().filter_map(|path| changeset.renamed_from(path)))
}

/// The files that are new under their name, and have the same ending as `path`.
pub fn new_files_like<'a>(changeset: &'a Changeset, path: &'a str) -> impl Iterator<Item = &'a Arc<File>> {
    changeset.shown().filter(|file| is_new(file) && Path::new(&file.path).extension() == Path::new(path).extension())
}

pub fn path_hash(path: &str) -> u32 {
    xxhash_rust::xxh3::xxh3_64(path.as_bytes()) as u32
}

fn is_new(file: &File) -> bool {
    matches!(file.status(), Status::Added | Status::Untracked | Status::Renamed)
}

impl<'a> Placer<'a> {
    pub fn new(store: &'a Store, changeset: &'a Changeset, roots: HashMap<String, PathBuf>) -> Self {
        Placer { store, changeset, roots, trails: HashMap::new(), committed_renames: HashMap::new() }
    }

    /// A reply whose parent is not among `records` is left out.
    pub fn place_all(&mut self, records: &[Arc<CommentRecord>], places: &mut Places) -> Result<Vec<Comment>> {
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
            let (file, mut place) = self.place(&record.review, anchor);
            let side = anchor.span.map_or(Side::New, |span| span.side);
            place.commit = self.changeset.commit_of(side).filter(|_| file.is_some() && !place.elsewhere).cloned();
            place.written_on = anchor.commit.clone().filter(|commit| Some(commit) != place.commit.as_ref());
            places.insert(record.id.clone(), (file, place));
        }
        let known: HashSet<_> = records.iter().map(|record| &record.id).collect();
        let view = |record: &Arc<CommentRecord>| {
            let CommentRecord { id, parent, source, author, body, created_at, resolved, verdict, .. } =
                CommentRecord::clone(record);
            let place = places.get(record.thread()).map(|(_, place)| place.clone());
            let is_new = source == Source::User && record.delivered_at.is_none();
            Comment { id, parent, source, author, body, created_at, resolved, verdict, is_new, step: None, place }
        };
        Ok(records.iter().filter(|record| known.contains(record.thread())).map(view).collect())
    }

    fn place(&mut self, review: &str, anchor: &Anchor) -> (Option<Arc<File>>, Place) {
        let as_written = Place {
            file: None,
            path: anchor.later_path.as_ref().unwrap_or(&anchor.path).clone(),
            span: anchor.span,
            quote: anchor.quote.clone(),
            outdated: false,
            elsewhere: true,
            commit: None,
            written_on: None,
        };
        let root = self.roots.get(review).cloned();
        let scope = self.changeset.scopes.iter().find(|scope| Some(&scope.repo.root) == root.as_ref());
        // Another branch is checked out, and nothing in it is this comment's code.
        if scope.is_some_and(|scope| !scope.comment_keys.iter().any(|key| key == review)) {
            return (None, as_written);
        }
        let side = anchor.span.map_or(Side::New, |span| span.side);
        let on_disk = |path: &String| {
            Some(root.as_deref().unwrap_or(Path::new("")).join(path)).filter(|disk| disk.is_absolute() && disk.exists())
        };
        let mut path = anchor.later_path.iter().chain([&anchor.path]).find(|path| on_disk(path).is_some()).cloned();
        let is_ours = |file: &&Arc<File>| {
            !file.is_dropped() && (root.is_none() || file.root().is_none_or(|own| Some(own) == root.as_deref()))
        };
        let mut files: Vec<_> = candidates(self.changeset, anchor).filter(is_ours).cloned().collect();
        if path.is_none() && files.iter().all(|file| side == Side::New && file.status() == Status::Deleted) {
            path = scope.and_then(|scope| self.committed_name(scope, anchor)).filter(|path| on_disk(path).is_some());
            let successor = match &path {
                Some(path) => self.changeset.named(path).find(is_ours).cloned(),
                None => self.successor(anchor),
            };
            if successor.is_some() || path.is_some() {
                files = successor.into_iter().collect();
            }
        }
        let is_exact =
            |file: &Arc<File>| file.good_text(side).is_some_and(|text| Some(&text.hash) == anchor.content.as_ref());
        let tries: Vec<_> = files.into_iter().map(|file| (self.follow(anchor, file.good_text(side)), file)).collect();
        let best = tries.into_iter().min_by_key(|(found, file)| found.map(|found| (found.outdated, !is_exact(file))));
        let (in_view, file) = best.map_or((None, None), |(found, file)| (found, Some(file)));
        let path = file.as_ref().map(|file| file.path.clone()).or(path).unwrap_or(as_written.path.clone());
        let place = Place { file: file.as_ref().map(|file| file.id), path, elsewhere: false, ..as_written };
        let at = |found: Found| Place {
            span: Some(Span { side, lines: found.lines }),
            outdated: found.outdated,
            ..place.clone()
        };
        // Once git tracks a file that has a filter, such as LFS, the view has what the filter makes of it.
        let is_filtered = file.as_ref().is_some_and(|file| file.attributes().filtered);
        let shows_working_tree = scope.is_none_or(|scope| scope.shows_working_tree) && !is_filtered;
        let place = match in_view {
            _ if anchor.span.is_none() => place,
            Some(found) if !found.outdated => at(found),
            // Each view has its own old side, so a removed line of one need not be in another.
            _ if side == Side::Old && root.is_some() => Place { elsewhere: true, ..place },
            Some(found) if shows_working_tree => at(found),
            // Only the working tree can make a comment outdated, and not a review of some other commit.
            _ => {
                let bytes = on_disk(&place.path).and_then(|disk| input::read_file(&disk).ok());
                let text = bytes.map(|bytes| Arc::new(Text::decode(&place.path, &bytes, encoding_rs::UTF_8)));
                match (self.follow(anchor, text), in_view) {
                    (Some(found), _) if !found.outdated => Place { elsewhere: in_view.is_some(), ..at(found) },
                    (_, Some(found)) | (Some(found), None) => at(found),
                    (None, None) => place,
                }
            }
        };
        (file, place)
    }

    /// `None` for a comment on the whole file.
    fn follow(&mut self, anchor: &Anchor, now: Option<Arc<Text>>) -> Option<Found> {
        let lines = anchor.span?.lines;
        if now.as_ref().is_some_and(|now| anchor.content.as_ref() == Some(&now.hash)) {
            return Some(Found { lines, outdated: false });
        }
        let trail = now.and_then(|now| self.trail(anchor, &now));
        Some(trail.map_or(Found { lines, outdated: true }, |trail| trail.follow(lines)))
    }

    fn trail(&mut self, anchor: &Anchor, now: &Arc<Text>) -> Option<&Trail> {
        let content = anchor.content.as_ref()?;
        let make = || Some(Trail::new(self.store.text(content, &anchor.path).ok()?.into(), now.clone()));
        self.trails.entry((content.clone(), now.id)).or_insert_with(make).as_ref()
    }

    /// The name that commits have given to the anchor's file since it was made. History that cannot be read tells nothing.
    fn committed_name(&mut self, scope: &Scope, anchor: &Anchor) -> Option<String> {
        let from = anchor.base.as_ref().unwrap_or(&scope.base.commit);
        let renames = self
            .committed_renames
            .entry(from.clone())
            .or_insert_with(|| scope.repo.renames_between(from, "HEAD").unwrap_or_default());
        let rename = |path: String, (old, new): &(String, String)| if path == *old { new.clone() } else { path };
        let mut starts = anchor.later_path.iter().chain([&anchor.path]);
        starts.find_map(|start| Some(renames.iter().fold(start.clone(), rename)).filter(|end| end != start))
    }

    /// The one file that the anchor's file has become, by its content. To git, a plain `mv` is a
    /// deletion and an untracked file.
    fn successor(&mut self, anchor: &Anchor) -> Option<Arc<File>> {
        let then = self.store.text(anchor.content.as_ref()?, &anchor.path).ok()?;
        let name = |path: &str| Path::new(path).file_name().map(ToOwned::to_owned);
        let ending = |path: &str| Path::new(path).extension().map(ToOwned::to_owned);
        let may_be_it =
            |file: &&Arc<File>| (is_new(file) || file.is_step()) && !anchor.siblings.contains(&path_hash(&file.path));
        let mut files: Vec<_> = self.changeset.shown().filter(may_be_it).collect();
        files.sort_by_cached_key(|file| {
            (name(&file.path) != name(&anchor.path), ending(&file.path) != ending(&anchor.path))
        });
        let mut is_same = |file: &&Arc<File>| {
            let Some(now) = file.good_text(Side::New).filter(|now| is_same_file(&then, now)) else { return false };
            // A file that merely looks alike does not have the comment's own code.
            self.follow(anchor, Some(now)).is_none_or(|found| !found.outdated)
        };
        let same: Vec<_> = files.into_iter().take(RENAME_CANDIDATES).filter(|file| is_same(file)).collect();
        if let [only] = same[..] { Some(only.clone()) } else { None }
    }
}
