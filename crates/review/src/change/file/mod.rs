//! One file of a changeset. Its patch and its texts are worked out when they are first needed.

mod content;
mod origin;
mod patch;
mod version;

pub(super) use content::{declared_encoding, old_bytes};
pub use origin::Origin;
pub(super) use patch::only_patch;

use super::spill::{SpillFile, Spilled};
use super::{NewSide, Purpose, Sources};
use bstr::ByteSlice;
use docent_diff::patch::Patch;
use docent_diff::text::Text;
use docent_diff::version::{ObjectFormat, Version};
use docent_error::{LogError, Result};
use docent_git::{Attributes, Entry, Git};
use docent_protocol::{ContentId, FileEntry, FileId, Moved, Side, Sides, Status, TextId};
use encoding_rs::{Encoding, UTF_8};
use parking_lot::Mutex;
use std::borrow::Cow;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock, Weak};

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
    disk_hashes: Sides<OnceLock<String>>,
    versions: Sides<OnceLock<Result<Option<Version>>>>,
    /// On disk, where that is known. It only guides the order of work.
    pub(super) size: u64,
    is_being_compared_urgently: AtomicBool,
    pub(super) fingerprints: OnceLock<super::moved::StoredFingerprints>,
    pub rule_matches: OnceLock<Vec<super::RuleMatch>>,
    pub(super) sources: Arc<Sources>,
    /// `None` if the two sides turned out to be the same.
    patch: OnceLock<Result<Option<Patch>>>,
    /// The patch's `raw`, if that has been taken out of it.
    spilled: OnceLock<Spilled>,
    texts: Sides<Mutex<Weak<Text>>>,
    text_ids: Mutex<Sides<Option<TextId>>>,
    attributes: OnceLock<Attributes>,
    moved: Mutex<Vec<Moved>>,
    revision: AtomicU64,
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
            serial: sources.revisions.next(),
            disk_mode: None,
            disk_hashes: Sides::default(),
            versions: Sides::default(),
            size: 0,
            is_being_compared_urgently: AtomicBool::new(false),
            fingerprints: OnceLock::new(),
            rule_matches: OnceLock::new(),
            sources: sources.clone(),
            patch: OnceLock::new(),
            spilled: OnceLock::new(),
            texts: Sides::default(),
            text_ids: Mutex::default(),
            attributes: OnceLock::new(),
            moved: Mutex::default(),
            revision: AtomicU64::new(sources.revisions.next()),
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
        self.load_patch_or_none().map(Patch::counts).unwrap_or_default()
    }

    /// Lines removed and added, together.
    pub fn changed_lines(&self) -> u32 {
        let counts = self.counts();
        counts.old + counts.new
    }

    /// Waits for git, if the patch is not there yet.
    pub fn load_patch(&self) -> Result<Option<&Patch>> {
        self.init_patch(|| patch::compute(self)).as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    /// For a caller to whom a failure is the same as no patch. The file's own row reports it.
    pub fn load_patch_or_none(&self) -> Option<&Patch> {
        self.init_patch(|| patch::compute(self)).as_ref().ok()?.as_ref()
    }

    pub fn wait_until_compared(&self) {
        self.init_patch(|| patch::compute(self));
    }

    /// The patch with its lines.
    pub fn load_patch_with_lines(&self) -> Result<Option<Cow<'_, Patch>>> {
        match self.printed_patch()? {
            Some(patch) if patch.raw.is_empty() && !patch.hunks.is_empty() => {
                let texts = content::load_both_texts(self)?;
                Ok(Some(Cow::Owned(patch.with_raw_text(Sides::each(|side| texts[side].as_ref())))))
            }
            printed => Ok(printed),
        }
    }

    /// The patch with its lines, if it came with any.
    fn printed_patch(&self) -> Result<Option<Cow<'_, Patch>>> {
        match (self.load_patch()?, self.spilled.get()) {
            (Some(patch), Some(raw)) => Ok(Some(Cow::Owned(Patch { raw: raw.read()?, ..patch.clone() }))),
            (patch, _) => Ok(patch.map(Cow::Borrowed)),
        }
    }

    pub(super) fn new_spill_file(&self) -> SpillFile {
        SpillFile::new(self.sources.store.folder())
    }

    /// Does nothing if the file has a patch already.
    pub(super) fn set_patch(&self, mut patch: Option<Patch>, spill: &mut SpillFile) {
        self.init_patch(|| {
            if let Some(raw) = patch.as_mut().and_then(|patch| spill.take(&mut patch.raw)) {
                self.spilled.get_or_init(|| raw);
            }
            Ok(patch)
        });
    }

    fn init_patch(&self, make: impl FnOnce() -> Result<Option<Patch>>) -> &Result<Option<Patch>> {
        let mut is_new = false;
        let patch = self.patch.get_or_init(|| {
            is_new = true;
            make()
        });
        if is_new {
            self.sources.revisions.renew(&self.revision);
        }
        patch
    }

    /// Returns true only to the first caller.
    pub(super) fn claim_urgent_comparison(&self) -> bool {
        !self.is_being_compared_urgently.swap(true, SeqCst)
    }

    pub fn moved(&self) -> Vec<Moved> {
        self.moved.lock().clone()
    }

    pub(super) fn set_moved(&self, moved: Vec<Moved>) {
        let mut current = self.moved.lock();
        if *current != moved {
            *current = moved;
            self.sources.revisions.renew(&self.revision);
        }
    }

    /// `None` if the file does not exist on that side, or is binary.
    pub fn load_text(&self, side: Side) -> Result<Option<Arc<Text>>> {
        let mut held = self.texts[side].lock();
        let text = match held.upgrade() {
            Some(text) => text,
            None => match content::load_text(self, side)? {
                Some(text) => Arc::new(text),
                None => return Ok(None),
            },
        };
        // Files with the same content share one text, unless their bytes differ in a way that is reported.
        let is_twin = |cached: &Arc<Text>| cached.has_bom == text.has_bom && cached.invalid_in == text.invalid_in;
        let text = self.sources.texts.get(text.id).filter(is_twin).unwrap_or(text);
        self.sources.texts.insert(text.clone());
        *held = Arc::downgrade(&text);
        self.text_ids.lock()[side] = Some(text.id);
        Ok(Some(text))
    }

    /// For a caller to whom a failure is the same as no text. The file's own row reports it.
    pub fn load_text_or_none(&self, side: Side) -> Option<Arc<Text>> {
        self.load_text(side).or_debug("loading a file's text").flatten()
    }

    /// Known once the text has been loaded, even if it has left memory since.
    pub fn text_id(&self, side: Side) -> Option<TextId> {
        self.text_ids.lock()[side]
    }

    pub fn attributes(&self) -> &Attributes {
        self.attributes.get_or_init(|| {
            let Some(git) = self.git() else { return Attributes::default() };
            let path = match &self.origin {
                Origin::Tracked { entry: Entry { path, .. }, .. } | Origin::Untracked { path, .. } => path.as_slice(),
                _ => self.path.as_bytes(),
            };
            git.load_attributes(path.trim_end_with(|c| c == '/'))
                .or_warn("reading a file's attributes")
                .unwrap_or_default()
        })
    }

    /// Of the lines in [`File::load_patch_with_lines`].
    pub fn patch_encoding(&self) -> &'static Encoding {
        let is_written_from_texts =
            self.load_patch_or_none().is_some_and(|patch| patch.raw.is_empty()) && self.spilled.get().is_none();
        if is_written_from_texts { UTF_8 } else { content::encoding_in_git(self) }
    }

    /// Decodes bytes of one of its versions.
    pub fn decode(&self, bytes: &[u8]) -> Text {
        Text::decode(&self.path, bytes, content::encoding_in_git(self))
    }

    /// Names what the file shows. It never waits, so it is `None` until the file has been read.
    pub fn content_id(&self) -> Option<ContentId> {
        version::content_id(self)
    }

    /// The same as long as the file is, unless it was written so lately that another write could leave no trace.
    pub fn trusted_stamp(&self) -> Option<u64> {
        (!self.is_racy).then_some(self.stamp)
    }

    /// The paths of its two sides, as far as they are known without waiting for git.
    pub fn listed_paths(&self) -> (Option<&str>, Option<&str>) {
        let old_path = self.previous_path.as_deref().unwrap_or(&self.path);
        (self.origin.has_side(Side::Old).then_some(old_path), self.origin.has_side(Side::New).then_some(&self.path))
    }

    /// Whether [`File::load_version`] would have to run git for the new side.
    pub fn needs_git_for_version(&self) -> bool {
        matches!(&self.origin, Origin::Tracked { entry, .. } if entry.id(Side::New).is_none()) && !self.is_compared()
    }

    /// `None` if there is no file on that side.
    pub fn load_version(&self, side: Side) -> Result<Option<Version>> {
        self.versions[side].get_or_init(|| version::compute(self, side)).clone()
    }

    /// The bytes of a version, with the very lines that are shown. `None` if there is none, or it is binary.
    pub fn load_bytes(&self, side: Side) -> Result<Option<Vec<u8>>> {
        content::load_bytes(self, side)
    }

    pub fn object_format(&self) -> Result<ObjectFormat> {
        self.git().map_or(Ok(ObjectFormat::default()), |git| git.object_format())
    }

    pub fn is_generated(&self, text: Option<&Text>) -> bool {
        super::is_generated(&self.path, self.attributes(), text)
    }
}
