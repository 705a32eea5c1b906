//! Turns an input into a changeset, again after every edit, keeping the files that have not changed.

use super::{Changeset, Content, File, Input, Origin, Pair, Walk};
use crate::anchor::Trail;
use crate::error::{Error, Result};
use crate::git::{Comparison, Git, Query, Repo};
use crate::patch::Parser;
use crate::store::Store;
use bstr::ByteSlice;
use docent_protocol::{FileId, Lines, Span, Status, Step};
use encoding_rs::Encoding;
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use xxhash_rust::xxh3::Xxh3;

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
        let mut listing = Listing { lister: self, previous, touched, files: Vec::new(), ids: HashSet::new() };
        let (mut preface, mut steps) = (String::new(), Vec::new());
        match input {
            Input::Diff { repo, query } | Input::Show { repo, query } | Input::Stash { repo, query } => {
                listing.git(repo, query)?;
                preface = input.commit().map(|commit| repo.describe(commit)).transpose()?.unwrap_or_default();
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
        let mut listing = Listing { lister: self, previous, touched, files: Vec::new(), ids: HashSet::new() };
        files.for_each(|(path, repo)| listing.step_file(path, repo));
        Changeset::new(listing.files)
    }

    /// Ends the gits that stay running. They start again when they are needed.
    pub fn rest(&self) {
        self.gits.lock().values().for_each(|git| git.rest());
    }

    fn git(&self, repo: &Repo) -> Arc<Git> {
        self.gits.lock().entry(repo.clone()).or_insert_with(|| Arc::new(Git::new(repo.clone()))).clone()
    }
}

impl Listing<'_> {
    fn git(&mut self, repo: &Repo, query: &Query) -> Result<()> {
        let git = self.lister.git(repo);
        let comparison = Arc::new(Comparison::new(&git, query)?);
        for entry in comparison.list()? {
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

    /// Returns what stands before the first file.
    fn patch(&mut self, bytes: &[u8]) -> Result<String> {
        // Without a byte order mark, each file is decoded on its own.
        let decoded = Encoding::for_bom(bytes).map(|(encoding, _)| encoding.decode(bytes).0);
        let bytes = decoded.as_deref().map_or(bytes, str::as_bytes);
        let (mut parser, mut preface) = (Parser::forgiving(bytes), None);
        while let Some(mut patch) = parser.next_patch().map_err(|error| error.about("the patch"))? {
            preface.get_or_insert_with(|| std::mem::take(&mut patch.lead));
            let previous_path =
                patch.paths.old.as_ref().filter(|old| old.as_slice() != patch.path()).map(ToString::to_string);
            self.add((patch.path().to_str_lossy().into(), previous_path), Origin::Patch, (), &[])
                .set_patch(Some(patch));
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
            Origin::Pair(pair.contents.clone()),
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
        for metadata in disk.iter().map(|path| path.symlink_metadata().ok()) {
            size = size.or(metadata.as_ref().map(|metadata| metadata.len()));
            metadata.map(|metadata| (metadata.len(), metadata.modified().ok(), identity(&metadata))).hash(&mut stamp);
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

/// What changes even when a tool puts a file's date back.
#[cfg(unix)]
fn identity(metadata: &std::fs::Metadata) -> impl Hash + use<> {
    use std::os::unix::fs::MetadataExt;
    (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
}

#[cfg(not(unix))]
fn identity(metadata: &std::fs::Metadata) -> impl Hash + use<> {
    metadata.created().ok()
}
