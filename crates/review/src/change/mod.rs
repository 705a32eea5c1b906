//! A changeset: the files of one input at one moment. Listing them is quick; comparing them goes on
//! behind, with whatever a window needs taken first.

mod compare;
mod describe;
mod disk;
mod file;
mod generated;
mod lines;
mod list;
mod moved;
mod nested;
mod renames;
mod replaced;
mod revisions;
mod rule_match;
mod scope;
mod search;
pub mod snapshot;
mod sources;
mod spill;
mod steps;
mod text_cache;

pub use compare::compare;
pub(crate) use compare::compare_urgently;
pub(crate) use describe::describe;
pub use file::{File, Origin};
pub use generated::{is_generated, is_generated_marker};
pub use lines::text_with;
pub use list::{Derived, Lister, Touched};
pub(crate) use renames::{RENAME_CANDIDATES, renamed_to};
pub use replaced::{Blob, NewSide, Purpose, Replaced};
pub(crate) use revisions::Revisions;
pub use rule_match::RuleMatch;
pub use scope::{OldSide, Scope};
pub(crate) use sources::Sources;
pub(crate) use text_cache::TextCache;

use docent_protocol::{ContentId, FileId, Hits, ReviewId, Side, Step};
use docent_system::notifier::ChangeNotifier;
use docent_system::pool::Cancel;
use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::hash::{Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

/// About a screen's worth is compared before a changeset is shown: small files, up to this many, or
/// until they come to this many bytes.
const FIRST_FILES: usize = 6;
const FIRST_BYTES: u64 = 32 << 10;
const SMALL_FILE_BYTES: u64 = 1 << 20;
/// Git matches every path against every pathspec, so past this many it is quicker to name none.
const MAX_NAMED_FILES: usize = 200;
/// How often windows hear of a scan's progress.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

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
}

impl Changeset {
    fn new(files: Vec<Arc<File>>) -> Self {
        let by_id = files.iter().enumerate().map(|(index, file)| (file.id, index)).collect();
        let by_previous_path =
            files.iter().enumerate().filter_map(|(index, file)| Some((file.previous_path.clone()?, index))).collect();
        Changeset { by_id, by_previous_path, files, ..Self::default() }
    }

    /// Puts the files that are named in `leading` first, in that order.
    pub fn with_first(mut self, leading: &[String]) -> Self {
        if leading.is_empty() {
            return self;
        }
        self.files.sort_by_cached_key(|file| leading.iter().position(|path| *path == file.path).unwrap_or(usize::MAX));
        self.reindexed()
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

    /// For the root of each working tree, the reviews that have its comments.
    pub fn comment_keys_by_root(&self) -> BTreeMap<PathBuf, Vec<ReviewId>> {
        self.scopes.iter().map(|scope| (scope.repo.root.clone(), scope.comment_keys.clone())).collect()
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
        let new_commit = self.new_commit.as_ref()?;
        match side {
            Side::Old => self.old_commit.as_ref(),
            Side::New => Some(new_commit),
        }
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
            file.wait_until_compared();
            !file.is_dropped()
        })
    }

    /// Waits until every file is compared.
    pub fn complete(&self) -> &Self {
        self.compare_all(&|| {});
        self
    }

    pub fn compare_first_screen(&self) {
        let mut files = Vec::new();
        let mut bytes = 0;
        for file in self.files.iter().filter(|file| !file.is_compared() && !file.is_step()).take(FIRST_FILES) {
            if file.size > SMALL_FILE_BYTES || bytes >= FIRST_BYTES {
                break;
            }
            bytes += file.size;
            files.push(file.clone());
        }
        compare(&files, &|| {});
    }

    /// Compares every file, and then looks for moved blocks. The comparing is not cancelled, since
    /// the next changeset has most of the same files.
    pub(crate) fn scan(&self, cancel: &Cancel, notifier: &ChangeNotifier) {
        let last_notice = Cell::new(Instant::now());
        self.compare_all(&|| {
            if last_notice.get().elapsed() > PROGRESS_INTERVAL {
                last_notice.set(Instant::now());
                notifier.notify();
            }
        });
        notifier.notify();
        if !cancel.is_cancelled() {
            moved::find(&self.files);
            notifier.notify();
            docent_system::memory::release_free_pages();
        }
    }

    /// Covers the hunks of every file, the steps of a walk, and all of the files that are `unfolded`.
    pub fn search(&self, query: &str, unfolded: &[FileId], cancel: &Cancel) -> Vec<Hits> {
        let files = self.complete().shown().take_while(|_| !cancel.is_cancelled());
        files.filter_map(|file| search::in_file(file, query, &self.steps, unfolded.contains(&file.id))).collect()
    }

    fn compare_all(&self, progress: &dyn Fn()) {
        self.compared.get_or_init(|| compare(&self.files, progress));
    }
}

pub fn file_id(path: &str, nth: u64) -> FileId {
    FileId(xxhash_rust::xxh3::xxh3_64_with_seed(path.as_bytes(), nth))
}
