//! A changeset: the files of one input at one moment. Listing them is quick; comparing them goes on
//! behind, with whatever a window needs taken first.

mod describe;
mod diffing;
mod disk;
mod file;
mod lines;
mod list;
mod moved;
mod nested;
mod replaced;
mod scope;
mod search;
mod shelf;
mod sighting;
pub mod snapshot;
mod steps;
mod versions;

pub use describe::{is_generated, is_generated_marker};
pub use disk::identity;
pub use file::{File, Origin, touches};
pub use lines::text_with;
pub use list::{Derived, Lister, Sources, Touched};
pub use replaced::{Blob, NewSide, Purpose, Replaced};
pub use scope::{OldSide, Scope};
pub use sighting::Sighting;

use docent_protocol::{ContentId, FileId, Side, Step};
use docent_system::bell::Bell;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// About a screen's worth is compared before a changeset is shown: small files, up to this many, or
/// until they come to this many bytes.
const FIRST_FILES: usize = 6;
const FIRST_BYTES: u64 = 32 << 10;
const SMALL_BYTES: u64 = 1 << 20;
/// The first screen has the cores to itself for this long.
const HEAD_START: Duration = Duration::from_millis(10);
/// Git matches every path against every pathspec, so past this many it is quicker to name none.
const MAX_NAMED_FILES: usize = 200;
/// How often windows hear of a scan's progress.
const PROGRESS: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Changeset {
    pub files: Vec<Arc<File>>,
    /// A commit's message, or what a patch says before its first file.
    pub preface: String,
    /// A walk's steps, at the lines where their code is now.
    pub steps: Vec<Step>,
    /// One for each working tree that its files are in.
    pub scopes: Vec<Arc<Scope>>,
    /// The commit that git compared the files with, if it was a commit.
    pub old_commit: Option<String>,
    /// The commit that is the new side, if one is.
    pub new_commit: Option<String>,
    /// Untracked files belong in it, and the user's git is set to hide them.
    pub hides_untracked: bool,
    /// The changeset that this one was made from. The next listing uses its files again.
    source: Option<Box<Changeset>>,
    by_id: HashMap<FileId, usize>,
    by_previous_path: HashMap<String, usize>,
    compared: OnceLock<()>,
    is_scanned: AtomicBool,
    /// Shared with the changesets before and after it, so that quick edits do not pile up scans.
    scanning: Arc<Mutex<()>>,
}

impl Changeset {
    fn new(files: Vec<Arc<File>>) -> Self {
        let by_id = files.iter().enumerate().map(|(index, file)| (file.id, index)).collect();
        let by_previous_path =
            files.iter().enumerate().filter_map(|(index, file)| Some((file.previous_path.clone()?, index))).collect();
        Changeset { by_id, by_previous_path, files, ..Self::default() }
    }

    /// Makes it the successor of `previous`, with the files named in `leading` first.
    pub fn after(mut self, previous: &Changeset, leading: &[String]) -> Self {
        if !leading.is_empty() {
            self.files
                .sort_by_cached_key(|file| leading.iter().position(|path| *path == file.path).unwrap_or(usize::MAX));
            self = self.reindexed();
        }
        Changeset { scanning: previous.scanning.clone(), ..self }
    }

    /// Call it after changing `files`.
    pub fn reindexed(mut self) -> Self {
        let Changeset { files, by_id, by_previous_path, .. } = Changeset::new(std::mem::take(&mut self.files));
        Changeset { files, by_id, by_previous_path, ..self }
    }

    /// The scope of the working tree in which it began.
    pub fn scope(&self) -> Option<&Arc<Scope>> {
        self.scopes.first()
    }

    pub fn scope_of(&self, file: &File) -> Option<&Arc<Scope>> {
        self.scopes.iter().find(|scope| Some(scope.repo.root.as_path()) == file.root())
    }

    /// Names the content of all of its files. It waits until they are compared.
    pub fn content_id(&self) -> ContentId {
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        for file in self.complete().shown() {
            (file.id, file.content_id().ok_or(file.stamp)).hash(&mut hasher);
        }
        ContentId(hasher.finish())
    }

    /// Names its files as they were listed, without waiting. The same content can have many such names.
    pub fn listing_id(&self) -> String {
        let serials: Vec<_> = self.files.iter().map(|file| file.serial).collect();
        docent_diff::text::hash(format!("{:?} {serials:?}", self.old_commit).as_bytes())
    }

    /// The commit whose file a side's lines count in, for a change between two commits.
    pub fn commit_of(&self, side: Side) -> Option<&String> {
        self.new_commit.as_ref().and(if side == Side::Old { &self.old_commit } else { &self.new_commit }.as_ref())
    }

    /// For the view of a round, the whole change.
    pub fn source(&self) -> &Changeset {
        self.source.as_deref().unwrap_or(self)
    }

    /// The changeset that git listed, from which this one was made.
    fn origin(&self) -> &Changeset {
        self.source.as_deref().map_or(self, Changeset::origin)
    }

    fn reusable(&self, id: FileId, stamp: u64) -> Option<&Arc<File>> {
        self.file(id).filter(|file| file.stamp == stamp).or_else(|| self.source.as_ref()?.reusable(id, stamp))
    }

    pub fn position(&self, id: FileId) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    pub fn file(&self, id: FileId) -> Option<&Arc<File>> {
        Some(&self.files[self.position(id)?])
    }

    /// Usually one, but a series of patches can change a file many times.
    pub fn named<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a Arc<File>> {
        (0..).map_while(move |nth| self.file(file_id(path, nth)))
    }

    pub fn renamed_from(&self, path: &str) -> Option<&Arc<File>> {
        Some(&self.files[*self.by_previous_path.get(path)?])
    }

    pub fn holds(&self, file: &Arc<File>) -> bool {
        self.file(file.id).is_some_and(|own| Arc::ptr_eq(own, file))
    }

    pub fn is_same(&self, other: &Changeset) -> bool {
        self.files.len() == other.files.len()
            && self.steps == other.steps
            && self.scopes == other.scopes
            && self.files.iter().all(|file| other.holds(file))
    }

    /// Without those that are known to have been only touched.
    pub fn shown(&self) -> impl Iterator<Item = &Arc<File>> {
        self.files.iter().filter(|file| !file.is_dropped())
    }

    /// The files that really differ, from the first on. It waits for git file by file.
    pub fn confirmed(&self) -> impl Iterator<Item = &Arc<File>> {
        self.files.iter().filter(|file| {
            let _ = file.patch();
            !file.is_dropped()
        })
    }

    /// Waits until every file is compared.
    pub fn complete(&self) -> &Self {
        self.compare_all(&|| {});
        self
    }

    /// Compares the first few files now.
    pub fn prepare(&self) {
        let mut bytes = 0;
        let waiting = self.files.iter().filter(|file| !file.is_compared() && !file.is_step()).take(FIRST_FILES);
        let small = waiting.take_while(|file| {
            bytes += file.size;
            file.size <= SMALL_BYTES && bytes - file.size < FIRST_BYTES
        });
        compare(&small.cloned().collect::<Vec<_>>(), &|| {});
    }

    /// Compares the rest on a thread, once, and then looks for moved blocks. A walk's files wait to be asked for.
    pub fn scan(self: &Arc<Self>, bell: &Bell) {
        if !self.steps.is_empty() || self.is_scanned.swap(true, SeqCst) {
            return;
        }
        let (changeset, bell) = (self.clone(), bell.clone());
        std::thread::spawn(move || {
            std::thread::sleep(HEAD_START);
            let _turn = changeset.scanning.lock();
            // Nobody else holds a changeset that has been replaced.
            let is_current = || Arc::strong_count(&changeset) > 1;
            if !is_current() {
                return;
            }
            let rung = std::cell::Cell::new(Instant::now());
            changeset.compare_all(&|| {
                if rung.get().elapsed() > PROGRESS {
                    rung.set(Instant::now());
                    bell.ring();
                }
            });
            bell.ring();
            if is_current() {
                moved::find(&changeset.files);
                bell.ring();
                docent_system::memory::give_back();
            }
        });
    }

    fn compare_all(&self, progress: &dyn Fn()) {
        self.compared.get_or_init(|| compare(&self.files, progress));
    }
}

pub fn file_id(path: &str, nth: u64) -> FileId {
    FileId(xxhash_rust::xxh3::xxh3_64_with_seed(path.as_bytes(), nth))
}

/// Compares files out of turn, on a thread.
pub fn hurry(mut files: Vec<Arc<File>>, bell: &Bell) {
    files.retain(|file| !file.is_compared() && !file.hurried.swap(true, SeqCst));
    // A big file must not hold up the small ones beside it.
    let (small, big): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| file.size <= SMALL_BYTES);
    for files in big.into_iter().map(|file| vec![file]).chain([small]).filter(|files| !files.is_empty()) {
        let bell = bell.clone();
        std::thread::spawn(move || {
            compare(&files, &|| bell.ring());
            bell.ring();
        });
    }
}

/// Gives each file its patch, with as few gits as it can.
pub fn compare(files: &[Arc<File>], progress: &dyn Fn()) {
    let listed = files.iter().filter(|file| !file.is_compared()).map(File::listed_by_git);
    let tracked = listed.filter(|file| !file.is_compared()).filter_map(|file| match &file.origin {
        Origin::Tracked { comparison, entry } => Some((file, comparison, entry)),
        _ => None,
    });
    let tracked: Vec<_> = tracked.collect();
    // A file that was kept from an earlier listing has the same old side in the latest one.
    let latest = tracked.iter().map(|(_, comparison, _)| comparison).max_by_key(|comparison| comparison.made_at);
    if let Some(comparison) = latest.filter(|_| tracked.len() > 1) {
        let mut waiting: HashMap<_, _> =
            tracked.iter().map(|(file, _, entry)| (entry.path.as_slice(), *file)).collect();
        let entries: Vec<_> = tracked.iter().map(|(_, _, entry)| *entry).collect();
        let named = (tracked.len() <= MAX_NAMED_FILES).then_some(entries.as_slice());
        let mut shelf = tracked[0].0.new_shelf();
        let result = comparison.patches(named, |patch| {
            if let Some(file) = waiting.remove(patch.path()) {
                file.set_patch(Some(patch), &mut shelf);
                progress();
            }
        });
        if result.is_ok() {
            waiting.values().for_each(|file| file.set_patch(None, &mut shelf));
        } else {
            // One file that git cannot read ends the whole run. Halving finds it, and spares the rest.
            let rest: Vec<_> =
                tracked.iter().map(|(file, ..)| Arc::clone(file)).filter(|file| !file.is_compared()).collect();
            rest.chunks(rest.len().div_ceil(2).clamp(1, MAX_NAMED_FILES)).for_each(|part| compare(part, progress));
        }
    }
    steps::compare_together(files);
    for file in files.iter().filter(|file| !file.is_compared()) {
        let _ = file.patch();
        progress();
    }
}
