//! One file of a changeset. Its patch and its texts are worked out when they are first needed.

use super::replaced::submodule_line;
use super::shelf::{Shelf, Shelved};
use super::{NewSide, Purpose, Replaced, Sources};
use bstr::{BString, ByteSlice};
use docent_diff::patch::{Patch, SUBMODULE};
use docent_diff::text;
use docent_diff::text::Text;
use docent_diff::version::Version;
use docent_error::Result;
use docent_git::{Attributes, Comparison, Entry, Git};
use docent_protocol::{FileEntry, FileId, Moved, Side, Sides, Status, TextId};
use docent_store::{Baseline, Content};
use docent_system::{config, input};
use encoding_rs::{Encoding, UTF_8};
use parking_lot::Mutex;
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, LazyLock, OnceLock, Weak};

/// It starts from the clock, so that a window never meets one revision twice, even across restarts.
static REVISION: LazyLock<AtomicU64> = LazyLock::new(|| AtomicU64::new(jiff::Timestamp::now().as_microsecond() as u64));

/// Counts the changes to all files, each once it can be seen.
static TOUCHES: AtomicU64 = AtomicU64::new(0);

/// While this stays the same, so does every file's revision.
pub fn touches() -> u64 {
    TOUCHES.load(SeqCst)
}

pub struct File {
    pub id: FileId,
    /// From the root of its working tree, if it has one.
    pub path: String,
    pub previous_path: Option<String>,
    pub origin: Origin,
    /// Differs whenever the patch could.
    pub(super) stamp: u64,
    /// A later write could leave the stamp as it is.
    pub(super) is_racy: bool,
    /// No other listing of any file has the same.
    pub(super) serial: u64,
    /// Of a file that is read from the disk and not through git: its mode, and the hash of what was first read.
    pub(super) disk_mode: Option<u32>,
    pub(super) disk_hashes: Sides<OnceLock<String>>,
    pub(super) versions: Sides<OnceLock<Result<Option<Version>>>>,
    /// On disk, where that is known. It only guides the order of work.
    pub(super) size: u64,
    pub(super) hurried: AtomicBool,
    pub(super) fingerprints: OnceLock<super::moved::Packed>,
    pub sightings: OnceLock<Vec<super::Sighting>>,
    pub(super) sources: Arc<Sources>,
    /// `None` if the two sides turned out to be the same.
    patch: OnceLock<Result<Option<Patch>>>,
    /// The patch's `raw`, if that has been taken out of it.
    shelved: OnceLock<Shelved>,
    texts: Sides<Mutex<Weak<Text>>>,
    text_ids: Mutex<Sides<Option<TextId>>>,
    attributes: OnceLock<Attributes>,
    moved: Mutex<Vec<Moved>>,
    revision: AtomicU64,
}

pub enum Origin {
    /// Git makes the patch and has the old side. The new side follows from those.
    Tracked {
        comparison: Arc<Comparison>,
        entry: Entry,
    },
    Untracked {
        git: Arc<Git>,
        path: BString,
    },
    Pair {
        contents: Sides<Option<Content>>,
    },
    Replaced(Box<Replaced>),
    /// Nothing but the patch is known.
    Patch,
    /// A file of a walk, which is shown whether or not it has changed.
    Step {
        disk: PathBuf,
        git: Option<Arc<Git>>,
        base: Option<Arc<Baseline>>,
    },
}

impl File {
    pub(super) fn new(
        id: FileId,
        path: String,
        previous_path: Option<String>,
        origin: Origin,
        sources: &Arc<Sources>,
    ) -> Self {
        File {
            id,
            path,
            previous_path,
            origin,
            stamp: 0,
            is_racy: false,
            serial: REVISION.fetch_add(1, SeqCst),
            disk_mode: None,
            disk_hashes: Sides::default(),
            versions: Sides::default(),
            size: 0,
            hurried: AtomicBool::new(false),
            fingerprints: OnceLock::new(),
            sightings: OnceLock::new(),
            sources: sources.clone(),
            patch: OnceLock::new(),
            shelved: OnceLock::new(),
            texts: Sides::default(),
            text_ids: Mutex::default(),
            attributes: OnceLock::new(),
            moved: Mutex::default(),
            revision: AtomicU64::new(REVISION.fetch_add(1, SeqCst)),
        }
    }

    pub fn git(&self) -> Option<&Arc<Git>> {
        match &self.origin {
            Origin::Tracked { comparison, .. } => Some(&comparison.git),
            Origin::Untracked { git, .. } => Some(git),
            Origin::Replaced(replaced) => Some(&replaced.git),
            Origin::Step { git, .. } => git.as_ref(),
            Origin::Pair { .. } | Origin::Patch => None,
        }
    }

    /// Why its old side is not git's, if it is not.
    pub fn purpose(&self) -> Option<&Purpose> {
        if let Origin::Replaced(replaced) = &self.origin { Some(&replaced.purpose) } else { None }
    }

    pub fn is_withdrawn(&self) -> bool {
        matches!(self.purpose(), Some(Purpose::Withdrawn { .. }))
    }

    /// The file that has its new side from git. That is usually the file itself.
    pub(super) fn listed_by_git(self: &Arc<Self>) -> &Arc<Self> {
        match &self.origin {
            Origin::Replaced(replaced) if let NewSide::Of(file) = &replaced.new => file.listed_by_git(),
            _ => self,
        }
    }

    pub fn root(&self) -> Option<&Path> {
        Some(&self.git()?.repo.root)
    }

    pub fn is_step(&self) -> bool {
        matches!(self.origin, Origin::Step { .. })
    }

    pub fn has_content_of(&self, other: &File) -> bool {
        self.stamp == other.stamp
    }

    pub fn is_compared(&self) -> bool {
        self.patch.get().is_some()
    }

    /// It was only touched, so it is no part of the change after all.
    pub fn is_dropped(&self) -> bool {
        !self.is_step() && self.status() == Status::Unchanged
    }

    /// Comparing it may yet show that it is unchanged.
    pub fn may_be_dropped(&self) -> bool {
        self.needs_git_for_version() || (matches!(self.origin, Origin::Replaced(_)) && !self.is_compared())
    }

    pub fn revision(&self) -> u64 {
        self.revision.load(SeqCst)
    }

    pub fn status(&self) -> Status {
        match (&self.origin, self.patch.get()) {
            (Origin::Tracked { entry, .. }, _) if entry.status == Status::Conflicted => Status::Conflicted,
            (Origin::Untracked { .. }, _) => Status::Untracked,
            (_, Some(Ok(Some(patch)))) => patch.status(),
            (_, Some(Ok(None))) | (Origin::Step { .. }, _) => Status::Unchanged,
            (Origin::Tracked { entry, .. }, _) => entry.status,
            _ => Status::Modified,
        }
    }

    pub fn entry(&self) -> FileEntry {
        let revision = self.revision();
        let counts = self.is_compared().then(|| self.counts());
        FileEntry {
            id: self.id,
            revision,
            path: self.path.clone(),
            previous_path: self.previous_path.clone(),
            status: self.status(),
            counts,
            content: self.content_id(),
        }
    }

    pub fn counts(&self) -> Sides<u32> {
        self.good_patch().map(Patch::counts).unwrap_or_default()
    }

    /// Lines removed and added, together.
    pub fn changed_lines(&self) -> u32 {
        let counts = self.counts();
        counts.old + counts.new
    }

    /// Waits for git, if the patch is not there yet.
    pub fn patch(&self) -> Result<Option<&Patch>> {
        let mut fresh = false;
        let patch = self.patch.get_or_init(|| {
            fresh = true;
            self.compare()
        });
        if fresh {
            self.touch();
        }
        patch.as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    pub fn good_patch(&self) -> Option<&Patch> {
        self.patch().ok().flatten()
    }

    /// The patch with its lines.
    pub fn full_patch(&self) -> Result<Option<Cow<'_, Patch>>> {
        Ok(match self.printed_patch()? {
            Some(patch) if patch.raw.is_empty() && !patch.hunks.is_empty() => {
                let texts = Sides { old: self.load(Side::Old)?, new: self.load(Side::New)? };
                Some(Cow::Owned(patch.written_out(Sides::each(|side| texts[side].as_ref()))))
            }
            printed => printed,
        })
    }

    /// The patch with its lines, if it came with any.
    fn printed_patch(&self) -> Result<Option<Cow<'_, Patch>>> {
        Ok(match (self.patch()?, self.shelved.get()) {
            (Some(patch), Some(raw)) => Some(Cow::Owned(Patch { raw: raw.read()?, ..patch.clone() })),
            (patch, _) => patch.map(Cow::Borrowed),
        })
    }

    pub(super) fn new_shelf(&self) -> Shelf {
        Shelf::new(self.sources.store.folder())
    }

    pub(super) fn set_patch(&self, mut patch: Option<Patch>, shelf: &mut Shelf) {
        let mut fresh = false;
        self.patch.get_or_init(|| {
            fresh = true;
            if let Some(raw) = patch.as_mut().and_then(|patch| shelf.put(&mut patch.raw)) {
                let _ = self.shelved.set(raw);
            }
            Ok(patch)
        });
        if fresh {
            self.touch();
        }
    }

    pub fn moved(&self) -> Vec<Moved> {
        self.moved.lock().clone()
    }

    pub(super) fn set_moved(&self, moved: Vec<Moved>) {
        if std::mem::replace(&mut *self.moved.lock(), moved.clone()) != moved {
            self.touch();
        }
    }

    /// `None` if the file does not exist on that side, or is binary.
    pub fn text(&self, side: Side) -> Result<Option<Arc<Text>>> {
        let mut held = self.texts[side].lock();
        let Some(text) = held.upgrade().map_or_else(|| Ok(self.load(side)?.map(Arc::new)), |text| Ok(Some(text)))?
        else {
            return Ok(None);
        };
        let text = text::recall(text.id)
            .filter(|twin| (twin.has_bom, twin.invalid_in) == (text.has_bom, text.invalid_in))
            .unwrap_or(text);
        text::remember(&text);
        *held = Arc::downgrade(&text);
        self.text_ids.lock()[side] = Some(text.id);
        Ok(Some(text))
    }

    /// Known once the text has been loaded, even if it has left memory since.
    pub fn text_id(&self, side: Side) -> Option<TextId> {
        self.text_ids.lock()[side]
    }

    pub fn good_text(&self, side: Side) -> Option<Arc<Text>> {
        self.text(side).ok().flatten()
    }

    pub fn attributes(&self) -> &Attributes {
        let path = match &self.origin {
            Origin::Tracked { entry: Entry { path, .. }, .. } | Origin::Untracked { path, .. } => path.as_slice(),
            _ => self.path.as_bytes(),
        };
        self.attributes.get_or_init(|| {
            self.git().and_then(|git| git.attributes(path.trim_end_with(|c| c == '/')).ok()).unwrap_or_default()
        })
    }

    /// Of the lines in [`File::full_patch`].
    pub fn patch_encoding(&self) -> &'static Encoding {
        let is_worked_out = self.good_patch().is_some_and(|patch| patch.raw.is_empty()) && self.shelved.get().is_none();
        if is_worked_out { UTF_8 } else { self.encoding(false) }
    }

    /// Decodes bytes of one of its versions.
    pub fn decode(&self, bytes: &[u8]) -> Text {
        Text::decode(&self.path, bytes, self.encoding(false))
    }

    fn encoding(&self, on_disk: bool) -> &'static Encoding {
        let Attributes { encoding, working_tree_encoding, .. } = self.attributes();
        if working_tree_encoding.is_some() && !on_disk {
            return UTF_8;
        }
        let label = working_tree_encoding.as_ref().or(encoding.as_ref());
        label.and_then(|label| config::encoding(label.trim_end_matches("-BOM")).ok()).unwrap_or(self.sources.encoding)
    }

    fn touch(&self) {
        self.revision.fetch_max(REVISION.fetch_add(1, SeqCst), SeqCst);
        TOUCHES.fetch_add(1, SeqCst);
    }

    pub(super) fn load(&self, side: Side) -> Result<Option<Text>> {
        let from_disk = |bytes: Vec<u8>| Text::decode(&self.path, &bytes, self.encoding(true));
        let is_text = |text: &Text| !text::looks_binary(text.content.as_bytes());
        Ok(match (&self.origin, side) {
            (Origin::Untracked { .. }, _) => {
                let Attributes { binary, working_tree_encoding, .. } = self.attributes();
                let is_text = |bytes: &Vec<u8>| working_tree_encoding.is_some() || !text::looks_binary(bytes);
                self.read_disk(side)?.filter(|bytes| !binary && is_text(bytes)).map(from_disk)
            }
            (Origin::Pair { .. }, _) | (Origin::Step { .. }, Side::New) => {
                self.read_disk(side)?.map(from_disk).filter(is_text)
            }
            (Origin::Replaced(_), _) => self.load_bytes(side)?.map(|bytes| self.decode(&bytes)),
            (Origin::Tracked { .. } | Origin::Patch | Origin::Step { .. }, _) => {
                self.patched_bytes(side)?.map(|bytes| self.decode(&bytes))
            }
        })
    }

    /// A side as its patch gives it.
    pub(super) fn patched_bytes(&self, side: Side) -> Result<Option<Vec<u8>>> {
        let Some(patch) =
            self.patch()?.filter(|patch| !patch.binary && !patch.lacks_lines && patch.paths[side].is_some())
        else {
            return Ok(None);
        };
        match (&self.origin, side) {
            (Origin::Patch, _) => self.printed_patch()?.map(|lines| lines.sketch(side)).transpose(),
            (_, Side::Old) => self.old_bytes(patch).map(Some),
            (_, Side::New) => {
                let old = self.old_bytes(patch)?;
                Ok(self.printed_patch()?.map(|lines| lines.apply(&old)))
            }
        }
    }

    pub(super) fn bytes(&self, content: &Content) -> Result<Vec<u8>> {
        match content {
            Content::Disk(path) => input::read_file(path).map_err(|error| error.about(path.display())),
            Content::Stored(hash) => self.sources.store.content(hash),
        }
    }

    pub(super) fn old_bytes(&self, patch: &Patch) -> Result<Vec<u8>> {
        // A patch with no changed lines does not name its object, but git's list did.
        let listed = if let Origin::Tracked { entry, .. } = &self.origin { entry.version(Side::Old) } else { None };
        let mode = patch.modes.old.or(listed.as_ref().map(|listed| listed.mode));
        match (patch.old_id.clone().or(listed.map(|listed| listed.id)), self.git()) {
            (Some(id), _) if mode == Some(SUBMODULE) => Ok(submodule_line(&id).into()),
            (Some(id), Some(_)) if self.is_step() => {
                self.sources.store.find_content(&id)?.map_or_else(|| self.git_blob(&id), Ok)
            }
            (Some(id), Some(_)) if patch.paths.old.is_some() => self.git_blob(&id),
            // Only the name or the mode of a step's file has changed.
            (None, Some(_)) if self.is_step() && patch.paths.old.is_some() => {
                Ok(self.load_bytes(Side::New)?.unwrap_or_default())
            }
            _ => Ok(Vec::new()),
        }
    }

    fn git_blob(&self, id: &str) -> Result<Vec<u8>> {
        self.git().map_or(Ok(Vec::new()), |git| git.blob(id))
    }
}
