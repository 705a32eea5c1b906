//! Lists the files of an input, again after every edit, keeping the files that have not changed.

use super::disk::DiskState;
use super::spill::SpillFile;
use super::{Changeset, File, NewSide, Origin, Purpose, Replaced, Sources, nested};
use bstr::ByteSlice;
use docent_diff::patch::{SUBMODULE, read_document};
use docent_error::{Error, LogError, Result};
use docent_git::{Comparison, Entry, Git, Query, Repo};
use docent_protocol::{FileId, Side, Status, Step};
use docent_store::{Baseline, Content, Pair, Walk, WalkFile, WalkStep};
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use xxhash_rust::xxh3::Xxh3;

pub struct Lister {
    sources: Arc<Sources>,
    gits: Mutex<HashMap<Repo, Arc<Git>>>,
}

/// Paths that are known to have been written, whatever their dates say.
pub type Touched = HashSet<PathBuf>;

/// One file of a changeset that is made from another.
pub enum Derived {
    Same(Arc<File>),
    Replaced(Replaced),
}

/// One listing under way.
struct Listing<'a> {
    lister: &'a Lister,
    previous: &'a Changeset,
    touched: &'a Touched,
    files: Vec<Arc<File>>,
    ids: HashSet<FileId>,
}

impl Lister {
    pub(crate) fn new(sources: Sources) -> Self {
        Lister { sources: Arc::new(sources), gits: Mutex::default() }
    }

    /// The files that git lists.
    pub fn list_query(&self, repo: &Repo, query: &Query, previous: &Changeset, touched: &Touched) -> Result<Changeset> {
        let git = self.git(repo);
        // Most looks at files that are known already find nothing new, and then ask for no attributes.
        if previous.old_commit.is_none() || !touched.is_empty() {
            git.warm_up_attributes();
        }
        let comparison = Arc::new(Comparison::new(&git, query)?);
        let entries = comparison.list()?;
        let hides_untracked = comparison.hides_untracked()?;
        let list = |previous: &Changeset| {
            let mut listing = Listing::new(self, previous, touched);
            for entry in &entries {
                listing.entry(&comparison, entry.clone());
            }
            Changeset {
                old_commit: comparison.old_commit.clone(),
                new_commit: comparison.new_commit.clone(),
                hides_untracked,
                ..Changeset::new(listing.files)
            }
        };
        let listed = list(previous);
        // Attributes change how every file reads.
        let attributes = |changeset: &Changeset| -> Vec<_> {
            let files = changeset.files.iter().filter(|file| file.path.ends_with(".gitattributes"));
            files.map(|file| file.stamp).collect()
        };
        let is_reusable = previous.files.is_empty() || attributes(previous.origin()) == attributes(&listed);
        Ok(if is_reusable { listed } else { list(&Changeset::default()) })
    }

    pub fn list_patch(&self, hash: &str, previous: &Changeset) -> Result<Changeset> {
        let touched = Touched::new();
        let mut listing = Listing::new(self, previous, &touched);
        let preface = listing.patch(hash, &self.sources.store.load_content(hash)?)?;
        Ok(Changeset { preface, ..Changeset::new(listing.files) })
    }

    pub fn list_pairs(&self, pairs: &[Pair], previous: &Changeset, touched: &Touched) -> Changeset {
        let mut listing = Listing::new(self, previous, touched);
        for pair in pairs {
            listing.pair(pair);
        }
        Changeset::new(listing.files)
    }

    /// `base_of` gives what a file of the walk is compared with.
    pub fn list_walk(
        &self,
        walk: &Walk,
        base_of: impl Fn(&WalkFile) -> Option<Arc<Baseline>>,
        previous: &Changeset,
        touched: &Touched,
    ) -> Changeset {
        let mut listing = Listing::new(self, previous, touched);
        for file in &walk.files {
            listing.step_file(file, base_of(file));
        }
        let steps = listing.steps(walk);
        Changeset { steps, ..Changeset::new(listing.files) }
    }

    /// A changeset that has some files of `source`, and others in their place.
    pub fn derive(&self, source: Changeset, files: Vec<Derived>, previous: &Changeset) -> Changeset {
        let touched = Touched::new();
        let mut listing = Listing::new(self, previous, &touched);
        listing.ids.extend(files.iter().filter_map(|file| match file {
            Derived::Same(file) => Some(file.id),
            Derived::Replaced(_) => None,
        }));
        for file in files {
            match file {
                Derived::Same(file) => listing.files.push(file),
                Derived::Replaced(replaced) => listing.replaced(None, replaced),
            }
        }
        Changeset {
            old_commit: source.old_commit.clone(),
            new_commit: source.new_commit.clone(),
            hides_untracked: source.hides_untracked,
            source: Some(Box::new(source)),
            ..Changeset::new(listing.files)
        }
    }

    /// After `git rm --cached` git lists a path as deleted, and again as untracked. Here it comes once: with
    /// its edits if it has any, and otherwise as deleted, which is what a commit would make of it.
    pub fn with_each_path_once(&self, listed: Changeset, previous: &Changeset) -> Changeset {
        let mut untracked = listed.files.iter().filter(|file| file.status() == Status::Untracked);
        if untracked.all(|file| deleted_and_untracked(&listed, &file.path).is_none()) {
            return listed;
        }
        let mut files = Vec::new();
        for file in &listed.files {
            match deleted_and_untracked(&listed, &file.path) {
                None => files.push(Derived::Same(file.clone())),
                Some((deleted, untracked)) if file.id == deleted.id => files.extend(as_one_file(deleted, untracked)),
                Some(_) => {}
            }
        }
        self.derive(listed, files, previous)
    }

    /// Ends the gits that stay running. They start again when they are needed.
    pub fn stop_processes(&self) {
        let gits: Vec<_> = self.gits.lock().values().cloned().collect();
        for git in gits {
            git.stop_processes();
        }
    }

    pub fn git(&self, repo: &Repo) -> Arc<Git> {
        self.gits.lock().entry(repo.clone()).or_insert_with(|| Arc::new(Git::new(repo.clone()))).clone()
    }
}

/// The two files that git lists for a path after `git rm --cached`.
fn deleted_and_untracked<'a>(listed: &'a Changeset, path: &'a str) -> Option<(&'a Arc<File>, &'a Arc<File>)> {
    let mut files = listed.named(path);
    let (first, second) = (files.next()?, files.next()?);
    (second.status() == Status::Untracked).then_some((first, second))
}

fn as_one_file(deleted: &Arc<File>, untracked: &Arc<File>) -> Option<Derived> {
    let old = deleted.load_version(Side::Old).or_debug("reading a file that was removed from the index").flatten();
    if untracked.load_version(Side::New).is_ok_and(|new| new == old) {
        return Some(Derived::Same(deleted.clone()));
    }
    Some(Derived::Replaced(Replaced {
        git: deleted.git()?.clone(),
        old: old.map(Into::into),
        new: NewSide::Of(untracked.clone()),
        purpose: Purpose::Change,
    }))
}

impl<'a> Listing<'a> {
    fn new(lister: &'a Lister, previous: &'a Changeset, touched: &'a Touched) -> Self {
        Listing { lister, previous, touched, files: Vec::new(), ids: HashSet::new() }
    }

    fn entry(&mut self, comparison: &Arc<Comparison>, entry: Entry) {
        let git = comparison.git.clone();
        let disk = git.repo.root.join(entry.path.to_path_lossy());
        let is_repository = entry.path.ends_with(b"/") || entry.mode(Side::New) == Some(SUBMODULE);
        if comparison.reads_working_tree() && is_repository && disk.join(".git").exists() {
            let path = entry.path.to_str_lossy().trim_end_matches('/').to_owned();
            let new = match nested::version(self.lister, &path, &disk) {
                Ok(blob) => NewSide::Fixed(Some(blob)),
                Err(error) => NewSide::Unreadable(error),
            };
            let old = entry.version(Side::Old).map(Into::into);
            return self.replaced(Some(path), Replaced { git, old, new, purpose: Purpose::Change });
        }
        let names = (entry.path.to_string(), entry.previous_path.as_ref().map(ToString::to_string));
        let state = entry.clone();
        let origin = match entry.status {
            Status::Untracked => Origin::Untracked { git, path: entry.path },
            _ => Origin::Tracked { comparison: comparison.clone(), entry },
        };
        self.add(names, origin, state, comparison.reads_working_tree().then_some(disk.as_path()).as_slice());
    }

    /// `path` is needed only if neither side can name the file.
    fn replaced(&mut self, path: Option<String>, replaced: Replaced) {
        let old = replaced.old.as_ref().map(|old| old.version.clone());
        let (new_path, source, fixed) = match &replaced.new {
            NewSide::Of(file) => (file.listed_paths().1.map(String::from), Some(file.clone()), None),
            NewSide::Fixed(new) => {
                let version = new.as_ref().map(|new| new.version.clone());
                (version.as_ref().map(|version| version.path.clone()), None, version)
            }
            NewSide::Unreadable(_) => (None, None, None),
        };
        let old_path = old.as_ref().map(|old| old.path.clone());
        let path = path.or(new_path).or(old_path.clone()).unwrap_or_default();
        let previous_path = old_path.filter(|old_path| *old_path != path);
        let purpose = std::mem::discriminant(&replaced.purpose);
        // A file that is made from another holds only for as long as that very one does.
        let state = (old, fixed, purpose, source.as_ref().map(|source| source.serial));
        self.add((path, previous_path), Origin::Replaced(Box::new(replaced)), state, &[]);
    }

    /// Returns what stands before the first file.
    fn patch(&mut self, hash: &str, bytes: &[u8]) -> Result<String> {
        let mut spill = SpillFile::new(self.lister.sources.store.folder());
        let preface = read_document(bytes, &mut |patch| {
            let previous_path =
                patch.paths.old.as_ref().filter(|old| old.as_slice() != patch.path()).map(ToString::to_string);
            self.add((patch.path().to_str_lossy().into(), previous_path), Origin::Patch, hash, &[])
                .set_patch(Some(patch), &mut spill);
        });
        let preface = preface.map_err(|error| error.about("the patch"))?;
        match preface {
            None if !bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim().is_empty() => {
                Err(Error::invalid("no unified, context or normal diff was found in the input")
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
            Origin::Pair { contents: pair.contents.clone() },
            &pair.contents,
            &disk,
        );
    }

    fn step_file(&mut self, file: &WalkFile, base: Option<Arc<Baseline>>) {
        let disk = file.path.as_path();
        let inside = file.repo.as_ref().and_then(|repo| Some((repo, disk.strip_prefix(&repo.root).ok()?)));
        let path = inside.map_or(disk.display().to_string(), |(_, path)| {
            path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
        });
        // Whether git sees a rename depends on the index.
        let index = inside.map(|(repo, _)| repo.git_dir.join("index"));
        let watched: Vec<_> = [disk].into_iter().chain(index.as_deref()).collect();
        let state = base.as_ref().map(|base| (base.commit.clone(), base.overrides.get(&path).cloned()));
        let git = inside.map(|(repo, _)| self.lister.git(repo));
        self.add((path, None), Origin::Step { disk: disk.into(), git, base }, state, &watched);
    }

    /// Moves each step to where its code is now.
    fn steps(&self, walk: &Walk) -> Vec<Step> {
        let step = |step: &WalkStep| {
            let WalkStep { name, title, note, span, highlight, .. } = step.clone();
            Step { file: self.files[step.file].id, name, title, note, span, highlight, changed: false }
        };
        let mut steps: Vec<_> = walk.steps.iter().map(step).collect();
        for (file, written) in self.files.iter().zip(&walk.files) {
            if !self.previous.holds(file) {
                let own = steps.iter_mut().filter(|step| step.file == file.id).collect();
                super::steps::follow_code(own, file, &written.content);
                continue;
            }
            for (step, known) in steps.iter_mut().zip(&self.previous.steps).filter(|(step, _)| step.file == file.id) {
                step.clone_from(known);
            }
        }
        steps
    }

    /// Keeps the last listing's file if `state`, and the files at `disk`, are as they were then.
    fn add(
        &mut self,
        (path, previous_path): (String, Option<String>),
        origin: Origin,
        state: impl Hash,
        disk: &[&Path],
    ) -> &File {
        // One path can come twice, as in a series of patches.
        let id = (0..).map(|nth| super::file_id(&path, nth)).find(|id| self.ids.insert(*id)).expect("one is free");
        let on_disk: Vec<_> = disk.iter().map(|path| DiskState::of(path)).collect();
        let mut stamp = Xxh3::new();
        state.hash(&mut stamp);
        for disk in &on_disk {
            disk.stamp.value.hash(&mut stamp);
        }
        let stamp = stamp.finish();
        let is_touched = disk.first().is_some_and(|path| self.touched.contains(*path));
        let kept = self.previous.reusable(id, stamp).filter(|file| !is_touched && !file.is_racy);
        self.files.push(kept.cloned().unwrap_or_else(|| {
            let mut file = File::new(id, path, previous_path, origin, &self.lister.sources);
            file.stamp = stamp;
            file.size = on_disk.iter().find_map(|disk| disk.size).unwrap_or(0);
            file.is_racy = on_disk.first().is_some_and(|disk| disk.stamp.is_racy);
            if matches!(file.origin, Origin::Untracked { .. } | Origin::Step { .. }) {
                file.disk_mode = on_disk[0].mode;
            }
            Arc::new(file)
        }));
        self.files.last().expect("just pushed")
    }
}
