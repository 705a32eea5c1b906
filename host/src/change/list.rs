//! Turns an input into a changeset, again after every edit, keeping the files that have not changed.

use super::disk::{disk_mode, disk_stamp};
use super::shelf::Shelf;
use super::{Changeset, Content, File, Input, Origin, Pair, Snapshot, Walk};
use crate::anchor::Trail;
use crate::error::{Error, Result};
use crate::git::{Base, Comparison, Entry, Git, Query, Repo};
use crate::patch::Parser;
use crate::store::Store;
use bstr::ByteSlice;
use docent_protocol::{FileId, Lines, Side, Sides, Span, Status, Step};
use encoding_rs::Encoding;
use parking_lot::Mutex;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use xxhash_rust::xxh3::Xxh3;

/// How many files are read in search of one that was renamed behind git's back.
pub const RENAME_CANDIDATES: usize = 50;

/// What files need in order to load themselves.
pub struct Sources {
    pub store: Arc<Store>,
    /// For files that declare none.
    pub encoding: &'static Encoding,
}

pub struct Lister {
    sources: Arc<Sources>,
    gits: Mutex<HashMap<Repo, Arc<Git>>>,
}

/// One listing under way.
struct Listing<'a> {
    lister: &'a Lister,
    previous: &'a Changeset,
    /// Paths that are known to have been written, whatever their dates say.
    touched: &'a HashSet<PathBuf>,
    files: Vec<Arc<File>>,
    ids: HashSet<FileId>,
}

impl Lister {
    pub fn new(sources: Sources) -> Self {
        Lister { sources: Arc::new(sources), gits: Mutex::default() }
    }

    /// The files named in `leading` come first.
    pub fn list(
        &self,
        input: &Input,
        leading: &[String],
        previous: &Changeset,
        touched: &HashSet<PathBuf>,
    ) -> Result<Changeset> {
        // Attributes change how every file reads.
        let nothing = Changeset::default();
        let previous = if touched.iter().any(|path| path.ends_with(".gitattributes")) { &nothing } else { previous };
        self.rest();
        let mut listing = Listing::new(self, previous, touched);
        let (mut preface, mut steps) = (String::new(), Vec::new());
        match input {
            Input::Diff { repo, query } | Input::Show { repo, query } | Input::Stash { repo, query } => {
                listing.git(repo, query, &|_| true)?;
                preface = input.commit().map(|commit| repo.describe(commit)).transpose()?.unwrap_or_default();
                if let (Input::Stash { .. }, Some(stash)) = (input, input.commit())
                    && let Some(untracked) = self.git(repo).find(&format!("{stash}^3"))?
                {
                    preface += &format!("\n\nIt has untracked files too: docent show {untracked:.12}");
                }
            }
            Input::Since { repo, pathspecs } => {
                let none = || {
                    Error::not_found("no round has been finished in this working tree").hint("Finish a review first.")
                };
                let round = self.sources.store.round(&crate::review::review_key(&repo.root))?.ok_or_else(none)?;
                listing.since(repo, &round.snapshot, pathspecs)?;
            }
            Input::Patch(hash) => preface = listing.patch(&self.sources.store.content(hash)?)?,
            Input::Files(pairs) | Input::Difftool(pairs) => pairs.iter().for_each(|pair| listing.pair(pair)),
            Input::Walk(walk) => {
                walk.files.iter().for_each(|file| listing.step_file(&file.path, file.repo.as_ref()));
                steps = listing.steps(walk);
            }
        }
        if !leading.is_empty() {
            listing
                .files
                .sort_by_cached_key(|file| leading.iter().position(|path| *path == file.path).unwrap_or(usize::MAX));
        }
        Ok(Changeset { preface, steps, scanning: previous.scanning.clone(), ..Changeset::new(listing.files) })
    }

    /// The files of a walk that is still being checked.
    pub fn step_files<'a>(&self, files: impl Iterator<Item = (&'a Path, Option<&'a Repo>)>) -> Changeset {
        let (previous, touched) = (&Changeset::default(), &HashSet::new());
        let mut listing = Listing::new(self, previous, touched);
        files.for_each(|(path, repo)| listing.step_file(path, repo));
        Changeset::new(listing.files)
    }

    /// What has changed in a working tree since a snapshot.
    pub fn since(&self, repo: &Repo, snapshot: &Snapshot) -> Result<Changeset> {
        let (previous, touched) = (&Changeset::default(), &HashSet::new());
        let mut listing = Listing::new(self, previous, touched);
        listing.since(repo, snapshot, &[])?;
        Ok(Changeset::new(listing.files))
    }

    /// Ends the gits that stay running. They start again when they are needed.
    pub fn rest(&self) {
        self.gits.lock().values().for_each(|git| git.rest());
    }

    fn git(&self, repo: &Repo) -> Arc<Git> {
        self.gits.lock().entry(repo.clone()).or_insert_with(|| Arc::new(Git::new(repo.clone()))).clone()
    }
}

impl<'a> Listing<'a> {
    fn new(lister: &'a Lister, previous: &'a Changeset, touched: &'a HashSet<PathBuf>) -> Self {
        Listing { lister, previous, touched, files: Vec::new(), ids: HashSet::new() }
    }

    fn git(&mut self, repo: &Repo, query: &Query, is_wanted: &dyn Fn(&Entry) -> bool) -> Result<()> {
        let git = self.lister.git(repo);
        git.warm_up();
        let comparison = Arc::new(Comparison::new(&git, query)?);
        for entry in comparison.list()?.into_iter().filter(is_wanted) {
            let disk = repo.root.join(entry.path.to_path_lossy());
            let names = (entry.path.to_string(), entry.previous_path.as_ref().map(ToString::to_string));
            let state = entry.clone();
            let origin = match entry.status {
                Status::Untracked => Origin::Untracked { git: git.clone(), path: entry.path },
                _ => Origin::Tracked { comparison: comparison.clone(), entry },
            };
            self.add(names, origin, state, comparison.reads_working_tree().then_some(disk.as_path()).as_slice());
        }
        Ok(())
    }

    /// Git compares what was as in the snapshot's commit. The other files are compared with what was kept.
    fn since(&mut self, repo: &Repo, snapshot: &Snapshot, pathspecs: &[String]) -> Result<()> {
        let git = self.lister.git(repo);
        let base = snapshot.commit.clone().map_or_else(|| git.repo.empty_tree(), Ok)?;
        let query = Query { base: Base::Revision(base), pathspecs: pathspecs.to_vec(), ..Query::uncommitted() };
        let (own, listed) = (RefCell::new(BTreeSet::new()), RefCell::new(HashSet::new()));
        self.git(repo, &query, &|entry| {
            let paths = || entry.paths().map(ToString::to_string);
            listed.borrow_mut().extend(paths());
            let is_kept = paths().any(|path| snapshot.files.contains_key(&path));
            own.borrow_mut().extend(paths().filter(|_| is_kept));
            !is_kept
        })?;
        // A file that has gone back to the commit's version is not in git's list, so git cannot say
        // whether the pathspecs take it in. Showing too much is the lesser fault.
        let mut paths = own.into_inner();
        paths.extend(
            snapshot.files.keys().filter(|path| pathspecs.is_empty() || !listed.borrow().contains(*path)).cloned(),
        );
        for path in paths {
            let disk = repo.root.join(&path);
            let (stamp, size) = disk_stamp(&disk);
            let old = match snapshot.files.get(&path) {
                Some(Some(version)) if version.stamp == stamp => continue,
                Some(version) => version.as_ref().map(|version| {
                    if version.kept {
                        Content::Stored(version.hash.clone())
                    } else {
                        Content::Hashed(version.hash.clone())
                    }
                }),
                // The other half of a rename.
                None => snapshot
                    .commit
                    .as_ref()
                    .and_then(|commit| git.blob(&format!("{commit}:{path}")).ok())
                    .map(|bytes| self.lister.sources.store.put_content(&bytes).map(Content::Stored))
                    .transpose()?,
            };
            let contents = Sides { old, new: size.map(|_| Content::Disk(disk.clone())) };
            if contents != Sides::default() {
                let modes = Sides {
                    old: snapshot.files.get(&path).and_then(|version| version.as_ref()?.mode),
                    new: disk_mode(&disk),
                };
                self.add(
                    (path, None),
                    Origin::Pair { contents: contents.clone(), modes, git: Some(git.clone()) },
                    &contents,
                    &[&disk],
                );
            }
        }
        self.pair_renames(&git);
        self.files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(())
    }

    /// Git cannot see that a kept file has been renamed, and a rename must not pass for a fix.
    fn pair_renames(&mut self, git: &Arc<Git>) {
        let kept =
            |file: &File| if let Origin::Pair { contents, .. } = &file.origin { Some(contents.clone()) } else { None };
        let is_new = |file: &&Arc<File>| {
            kept(file)
                .map_or(matches!(file.status(), Status::Added | Status::Untracked), |contents| contents.old.is_none())
        };
        let gone: Vec<_> = self
            .files
            .iter()
            .filter(|file| kept(file).is_some_and(|contents| contents.new.is_none()))
            .take(RENAME_CANDIDATES)
            .cloned()
            .collect();
        let mut new: Vec<_> = self.files.iter().filter(is_new).take(RENAME_CANDIDATES).cloned().collect();
        for old in gone {
            let is_same = |new: &Arc<File>| {
                old.good_text(Side::Old)
                    .zip(new.good_text(Side::New))
                    .is_some_and(|(then, now)| Trail::new(then, now).is_same_file())
            };
            let Some(new) = new.iter().position(is_same).map(|index| new.remove(index)) else { continue };
            self.files.retain(|file| file.id != old.id && file.id != new.id);
            self.ids.remove(&new.id);
            let disk = git.repo.root.join(&new.path);
            let contents =
                Sides { old: kept(&old).and_then(|contents| contents.old), new: Some(Content::Disk(disk.clone())) };
            self.add(
                (new.path.clone(), Some(old.path.clone())),
                Origin::Pair { contents: contents.clone(), modes: Sides::default(), git: Some(git.clone()) },
                &contents,
                &[&disk],
            );
        }
    }

    /// Returns what stands before the first file.
    fn patch(&mut self, bytes: &[u8]) -> Result<String> {
        // Without a byte order mark, each file is decoded on its own.
        let decoded = Encoding::for_bom(bytes).map(|(encoding, _)| encoding.decode(bytes).0);
        let bytes = decoded.as_deref().map_or(bytes, str::as_bytes);
        if bytes.contains_str("\r@@ -") && !bytes.contains_str("\n@@ -") {
            return Err(Error::invalid("the patch's lines end in a bare CR").hint("Save it with LF or CRLF."));
        }
        let (mut parser, mut preface, mut shelf) =
            (Parser::forgiving(bytes), None, Shelf::new(self.lister.sources.store.folder()));
        while let Some(mut patch) = parser.next_patch().map_err(|error| error.about("the patch"))? {
            preface.get_or_insert_with(|| std::mem::take(&mut patch.lead));
            let previous_path =
                patch.paths.old.as_ref().filter(|old| old.as_slice() != patch.path()).map(ToString::to_string);
            self.add((patch.path().to_str_lossy().into(), previous_path), Origin::Patch, (), &[])
                .set_patch(Some(patch), &mut shelf);
        }
        match preface {
            None if !bytes.trim().is_empty() => {
                Err(Error::invalid("no unified diff was found in the input")
                    .hint("Make one with `git diff` or `diff -u`."))
            }
            _ => Ok(preface.unwrap_or_default()),
        }
    }

    fn pair(&mut self, pair: &Pair) {
        let contents = [&pair.contents.old, &pair.contents.new].into_iter().flatten();
        let disk: Vec<_> = contents
            .filter_map(|content| if let Content::Disk(path) = content { Some(path.as_path()) } else { None })
            .collect();
        self.add(
            (pair.path.clone(), pair.previous_path.clone()),
            Origin::Pair { contents: pair.contents.clone(), modes: Sides::default(), git: None },
            &pair.contents,
            &disk,
        );
    }

    fn step_file(&mut self, disk: &Path, repo: Option<&Repo>) {
        let inside = repo.and_then(|repo| Some((repo, disk.strip_prefix(&repo.root).ok()?)));
        let path = inside.map_or(disk.display().to_string(), |(_, path)| {
            path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
        });
        // A commit changes the diff and not the file, and always writes to one of these.
        let history = inside.map(|(repo, _)| [repo.git_dir.join("index"), repo.git_dir.join("logs/HEAD")]);
        let watched: Vec<_> = [disk].into_iter().chain(history.iter().flatten().map(PathBuf::as_path)).collect();
        let origin = Origin::Step { disk: disk.into(), git: inside.map(|(repo, _)| self.lister.git(repo)) };
        self.add((path, None), origin, (), &watched);
    }

    /// Moves each step to where its code is now.
    fn steps(&self, walk: &Walk) -> Vec<Step> {
        let step = |step: &super::WalkStep| {
            let super::WalkStep { name, title, note, span, highlight, .. } = step.clone();
            Step { file: self.files[step.file].id, name, title, note, span, highlight, changed: false }
        };
        let mut steps: Vec<_> = walk.steps.iter().map(step).collect();
        for (file, written) in self.files.iter().zip(&walk.files) {
            if self.previous.holds(file) {
                let known = steps.iter_mut().zip(&self.previous.steps);
                known.filter(|(step, _)| step.file == file.id).for_each(|(step, known)| step.clone_from(known));
                continue;
            }
            let mut own = steps.iter_mut().filter(|step| step.file == file.id).peekable();
            let Some(side) = own.peek().map(|step| step.span.side) else { continue };
            let now = file.good_text(side);
            if now.as_ref().is_some_and(|now| now.hash == written.content) {
                continue;
            }
            let then = self.lister.sources.store.text(&written.content, &file.path).ok();
            let trail = then.zip(now).map(|(then, now)| Trail::new(then.into(), now));
            for step in own {
                let found = trail.as_ref().map(|trail| trail.follow(step.span.lines));
                step.changed = found.is_none_or(|found| found.outdated);
                step.span = Span { side, lines: found.map_or(step.span.lines, |found| found.lines) };
                let kept = |lines: &Lines| {
                    Some(trail.as_ref()?.follow(*lines)).filter(|found| !found.outdated).map(|found| found.lines)
                };
                step.highlight = step.highlight.iter().filter_map(kept).collect();
            }
        }
        steps
    }

    fn add(
        &mut self,
        (path, previous_path): (String, Option<String>),
        origin: Origin,
        state: impl Hash,
        disk: &[&Path],
    ) -> &File {
        // One path can come twice, as in a series of patches.
        let id = (0..).map(|nth| super::file_id(&path, nth)).find(|id| self.ids.insert(*id)).expect("one is free");
        let (mut stamp, mut size) = (Xxh3::new(), None);
        state.hash(&mut stamp);
        for (on_disk, bytes) in disk.iter().map(|path| disk_stamp(path)) {
            size = size.or(bytes);
            on_disk.hash(&mut stamp);
        }
        let stamp = stamp.finish();
        // A submodule's folder says nothing about its commit.
        let is_stale = |file: &File| {
            file.stamp != stamp || disk.first().is_some_and(|path| self.touched.contains(*path)) || file.is_submodule()
        };
        let kept = self.previous.file(id).filter(|file| !is_stale(file)).cloned();
        self.files.push(kept.unwrap_or_else(|| {
            let mut file = File::new(id, path, previous_path, origin, &self.lister.sources);
            (file.stamp, file.size) = (stamp, size.unwrap_or(0));
            Arc::new(file)
        }));
        self.files.last().expect("just pushed")
    }
}
