//! Finds where a comment's code is now, in a changeset or else in the working tree.

use crate::change;
use crate::change::{Changeset, File, Scope};
use docent_diff::anchor::{Found, LineTracker};
use docent_diff::text::Text;
use docent_error::{LogError, Result};
use docent_protocol::{Comment, CommentId, Place, ReviewId, Side, Source, Span, Status, TextId};
use docent_store::{Anchor, CommentRecord, Store};
use docent_system::input;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// By the id of the comment.
pub type Places = HashMap<CommentId, Placed>;

pub struct Placed {
    pub place: Place,
    /// The file in view that the place was worked out from.
    pub file: Option<Arc<File>>,
}

pub struct Placer<'a> {
    store: &'a Store,
    changeset: &'a Changeset,
    /// By review. One that is missing here is in no working tree.
    roots: HashMap<ReviewId, PathBuf>,
    /// By the hash of the text that an anchor counts in, and the text that it is followed to.
    trackers: HashMap<(String, TextId), Option<LineTracker>>,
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
    pub fn new(store: &'a Store, changeset: &'a Changeset, roots: HashMap<ReviewId, PathBuf>) -> Self {
        Placer { store, changeset, roots, trackers: HashMap::new(), committed_renames: HashMap::new() }
    }

    /// A reply whose parent is not among `records` is left out.
    pub fn place_all(&mut self, records: &[Arc<CommentRecord>], places: &mut Places) -> Result<Vec<Comment>> {
        let unplaced = records.iter().filter(|record| !places.contains_key(&record.id));
        let unplaced: Vec<_> = unplaced.filter_map(|record| Some((record, record.anchor.as_ref()?))).collect();
        self.compare_files_of(unplaced.iter().map(|(_, anchor)| *anchor));
        for (record, anchor) in unplaced {
            let Placed { mut place, file } = self.place(&record.review, anchor);
            if file.is_some() && !place.elsewhere {
                place.commit = self.changeset.commit_of(side_of(anchor)).cloned();
            }
            place.written_on = anchor.commit.clone().filter(|commit| Some(commit) != place.commit.as_ref());
            places.insert(record.id.clone(), Placed { place, file });
        }
        let known: HashSet<_> = records.iter().map(|record| &record.id).collect();
        let to_comment = |record: &Arc<CommentRecord>| {
            let CommentRecord { id, parent, source, author, body, created_at, resolved, verdict, .. } =
                CommentRecord::clone(record);
            let place = places.get(record.thread()).map(|placed| placed.place.clone());
            let is_new = source == Source::User && record.delivered_at.is_none();
            Comment { id, parent, source, author, body, created_at, resolved, verdict, is_new, step: None, place }
        };
        Ok(records.iter().filter(|record| known.contains(record.thread())).map(to_comment).collect())
    }

    /// One git for all of them is much quicker than one for each.
    fn compare_files_of<'b>(&self, anchors: impl Iterator<Item = &'b Anchor>) {
        let mut files = HashMap::new();
        for anchor in anchors {
            let of_a_change = candidates(self.changeset, anchor).filter(|file| !file.is_step());
            files.extend(of_a_change.map(|file| (file.id, file.clone())));
        }
        change::compare(&files.into_values().collect::<Vec<_>>(), &|| {});
    }

    fn place(&mut self, review: &ReviewId, anchor: &Anchor) -> Placed {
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
        let root = root.as_deref();
        let scope = self.changeset.scopes.iter().find(|scope| Some(scope.repo.root.as_path()) == root);
        // Another branch is checked out, and nothing in it is this comment's code.
        if scope.is_some_and(|scope| !scope.comment_keys.iter().any(|key| key == review)) {
            return Placed { place: as_written, file: None };
        }
        let side = side_of(anchor);
        let (files, path_on_disk) = self.find_files(anchor, root, scope.map(Arc::as_ref));
        let (file, in_view) = match self.best_of(files, anchor) {
            Some((file, found)) => (Some(file), found),
            None => (None, None),
        };
        let path = file.as_ref().map(|file| file.path.clone()).or(path_on_disk).unwrap_or(as_written.path.clone());
        let place = Place { file: file.as_ref().map(|file| file.id), path, elsewhere: false, ..as_written };
        let moved_to = |found: Found| Place {
            span: Some(Span { side, lines: found.lines }),
            outdated: found.outdated,
            ..place.clone()
        };
        // Once git tracks a file that has a filter, such as LFS, the view has what the filter makes of it.
        let is_filtered = file.as_ref().is_some_and(|file| file.attributes().filtered);
        let shows_working_tree = scope.is_none_or(|scope| scope.shows_working_tree) && !is_filtered;
        let place = match in_view {
            _ if anchor.span.is_none() => place,
            Some(found) if !found.outdated => moved_to(found),
            // Each view has its own old side, so a removed line of one need not be in another.
            _ if side == Side::Old && root.is_some() => Place { elsewhere: true, ..place },
            Some(found) if shows_working_tree => moved_to(found),
            // Only the working tree can make a comment outdated, and not a review of some other commit.
            _ => match (self.follow(anchor, read_from_disk(root, &place.path)), in_view) {
                (Some(on_disk), _) if !on_disk.outdated => Place { elsewhere: in_view.is_some(), ..moved_to(on_disk) },
                (_, Some(found)) | (Some(found), None) => moved_to(found),
                (None, None) => place,
            },
        };
        Placed { place, file }
    }

    /// The files in view that may be the anchor's, and the name that its file has in the working tree.
    fn find_files(
        &mut self,
        anchor: &Anchor,
        root: Option<&Path>,
        scope: Option<&Scope>,
    ) -> (Vec<Arc<File>>, Option<String>) {
        let is_in_tree =
            |file: &&Arc<File>| !file.is_dropped() && (root.is_none() || file.root().is_none() || file.root() == root);
        let exists = |path: &&String| disk_path(root, path).is_some();
        let files: Vec<_> = candidates(self.changeset, anchor).filter(is_in_tree).cloned().collect();
        let path = anchor.later_path.iter().chain([&anchor.path]).find(exists).cloned();
        let has_its_side = |file: &Arc<File>| side_of(anchor) == Side::Old || file.status() != Status::Deleted;
        if path.is_some() || files.iter().any(has_its_side) {
            return (files, path);
        }
        // The file has gone from under its name.
        let committed_name = scope.and_then(|scope| self.committed_name(scope, anchor));
        if let Some(path) = committed_name.filter(|path| exists(&path)) {
            let file = self.changeset.named(&path).find(is_in_tree).cloned();
            return (Vec::from_iter(file), Some(path));
        }
        match self.renamed_by_content(anchor) {
            Some(file) => (vec![file], None),
            None => (files, None),
        }
    }

    /// A series of patches can have one path many times. The file that still has the comment's code is best, and
    /// among those the one with the very text that it was written on.
    fn best_of(&mut self, files: Vec<Arc<File>>, anchor: &Anchor) -> Option<(Arc<File>, Option<Found>)> {
        let mut ranked = Vec::new();
        for file in files {
            let text = file.load_text_or_none(side_of(anchor));
            let is_same_text = text.as_ref().is_some_and(|text| Some(&text.hash) == anchor.content.as_ref());
            let found = self.follow(anchor, text);
            ranked.push((found.map(|found| (found.outdated, !is_same_text)), file, found));
        }
        ranked.into_iter().min_by_key(|(rank, ..)| *rank).map(|(_, file, found)| (file, found))
    }

    /// `None` for a comment on the whole file.
    fn follow(&mut self, anchor: &Anchor, now: Option<Arc<Text>>) -> Option<Found> {
        let lines = anchor.span?.lines;
        if now.as_ref().is_some_and(|now| anchor.content.as_ref() == Some(&now.hash)) {
            return Some(Found { lines, outdated: false });
        }
        let tracker = now.and_then(|now| self.tracker(anchor, &now));
        Some(tracker.map_or(Found { lines, outdated: true }, |tracker| tracker.follow(lines)))
    }

    fn tracker(&mut self, anchor: &Anchor, now: &Arc<Text>) -> Option<&LineTracker> {
        let content = anchor.content.as_ref()?;
        let make = || {
            let then = self
                .store
                .load_text(content, &anchor.path)
                .or_warn("loading the text that a comment was written on")?;
            Some(LineTracker::new(then.into(), now.clone()))
        };
        self.trackers.entry((content.clone(), now.id)).or_insert_with(make).as_ref()
    }

    /// The name that commits have given to the anchor's file since it was made. History that cannot be read tells nothing.
    fn committed_name(&mut self, scope: &Scope, anchor: &Anchor) -> Option<String> {
        let from = anchor.base.as_ref().unwrap_or(&scope.base.commit);
        let renames = self.committed_renames.entry(from.clone()).or_insert_with(|| {
            scope.repo.renames_between(from, "HEAD").or_debug("looking for renames in commits").unwrap_or_default()
        });
        for start in anchor.later_path.iter().chain([&anchor.path]) {
            let mut path = start;
            for (old, new) in renames.iter() {
                if path == old {
                    path = new;
                }
            }
            if path != start {
                return Some(path.clone());
            }
        }
        None
    }

    /// The file that the anchor's file has become, if just one has much the same text and the comment's own code.
    fn renamed_by_content(&mut self, anchor: &Anchor) -> Option<Arc<File>> {
        let then = self.store.load_text(anchor.content.as_ref()?, &anchor.path);
        let then = then.or_warn("loading the text that a comment was written on")?;
        let may_be_it =
            |file: &&Arc<File>| (is_new(file) || file.is_step()) && !anchor.siblings.contains(&path_hash(&file.path));
        let mut files: Vec<_> = self.changeset.shown().filter(may_be_it).collect();
        // Only the first few are read, so those with the same name go first, and then those with the same ending.
        let former = Path::new(&anchor.path);
        files.sort_by_cached_key(|file| {
            let path = Path::new(&file.path);
            (path.file_name() != former.file_name(), path.extension() != former.extension())
        });
        let mut found = Vec::new();
        for (file, text) in change::renamed_to(files, |_| &then) {
            if self.follow(anchor, Some(text)).is_none_or(|found| !found.outdated) {
                found.push(file);
            }
        }
        if let [only] = found[..] { Some(only.clone()) } else { None }
    }
}

/// A comment on a whole file follows its new side.
fn side_of(anchor: &Anchor) -> Side {
    anchor.span.map_or(Side::New, |span| span.side)
}

/// Where a file is, if it exists. Outside a working tree, only an absolute path names one.
fn disk_path(root: Option<&Path>, path: &str) -> Option<PathBuf> {
    let disk = root.unwrap_or(Path::new("")).join(path);
    (disk.is_absolute() && disk.exists()).then_some(disk)
}

fn read_from_disk(root: Option<&Path>, path: &str) -> Option<Arc<Text>> {
    let bytes = input::read_file(&disk_path(root, path)?).or_debug("reading a comment's file")?;
    Some(Arc::new(Text::decode(path, &bytes, encoding_rs::UTF_8)))
}
