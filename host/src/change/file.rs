//! One file of a changeset. Its patch and its texts are worked out when they are first needed.

use super::disk::{disk_bytes, disk_mode};
use super::shelf::{Shelf, Shelved};
use super::{Content, Sources};
use crate::config;
use crate::error::Result;
use crate::git::{Attributes, Base, Comparison, Entry, Git, Query, Tip};
use crate::patch::{Patch, SUBMODULE};
use crate::text::{self, Text};
use bstr::{BString, ByteSlice};
use docent_protocol::{FileEntry, FileId, Moved, Side, Sides, Status, TextId};
use encoding_rs::{Encoding, UTF_8};
use parking_lot::Mutex;
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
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
    /// On disk, where that is known. It only guides the order of work.
    pub(super) size: u64,
    pub(super) hurried: AtomicBool,
    pub(super) fingerprints: OnceLock<super::moved::Packed>,
    pub sightings: OnceLock<Vec<crate::review::Sighting>>,
    sources: Arc<Sources>,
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
        modes: Sides<Option<u32>>,
        git: Option<Arc<Git>>,
    },
    /// Nothing but the patch is known.
    Patch,
    /// A file of a walk, which is shown whether or not it has changed.
    Step {
        disk: PathBuf,
        git: Option<Arc<Git>>,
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
            Origin::Step { git, .. } | Origin::Pair { git, .. } => git.as_ref(),
            _ => None,
        }
    }

    pub fn root(&self) -> Option<&Path> {
        Some(&self.git()?.repo.root)
    }

    pub fn is_step(&self) -> bool {
        matches!(self.origin, Origin::Step { .. })
    }

    pub fn is_submodule(&self) -> bool {
        matches!(&self.origin, Origin::Tracked { entry, .. } if entry.state.fields().nth(1) == Some(b"160000"))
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

    fn load(&self, side: Side) -> Result<Option<Text>> {
        let decode = |bytes: &[u8], on_disk| Text::decode(&self.path, bytes, self.encoding(on_disk));
        let is_text = |text: &Text| !text::looks_binary(text.content.as_bytes());
        Ok(match (&self.origin, side) {
            (Origin::Untracked { .. }, Side::Old) => None,
            (Origin::Untracked { git, path }, Side::New) => {
                let bytes = disk_bytes(&git.repo.root.join(path.to_path_lossy()))?;
                let Attributes { binary, working_tree_encoding, .. } = self.attributes();
                (!binary && (working_tree_encoding.is_some() || !text::looks_binary(&bytes)))
                    .then(|| decode(&bytes, true))
            }
            (Origin::Pair { contents, .. }, _) => contents[side]
                .as_ref()
                .map(|content| self.bytes(content))
                .transpose()?
                .map(|bytes| decode(&bytes, true))
                .filter(is_text),
            (Origin::Step { disk, .. }, Side::New) if !disk.exists() => None,
            (Origin::Step { disk, .. }, Side::New) => Some(decode(&text::read_file(disk)?, true)).filter(is_text),
            _ => {
                let Some(patch) = self.patch()?.filter(|patch| !patch.binary && patch.paths[side].is_some()) else {
                    return Ok(None);
                };
                let bytes = match (&self.origin, side) {
                    (Origin::Patch, _) => self.printed_patch()?.map(|lines| lines.sketch(side)).transpose()?,
                    (_, Side::Old) => Some(self.old_bytes(patch)?),
                    (_, Side::New) => {
                        self.printed_patch()?.zip(Some(self.old_bytes(patch)?)).map(|(lines, old)| lines.apply(&old))
                    }
                };
                bytes.map(|bytes| decode(&bytes, false))
            }
        })
    }

    fn bytes(&self, content: &Content) -> Result<Vec<u8>> {
        match content {
            // It reads as binary, which is all that can be said of it.
            Content::Hashed(_) => Ok(vec![0]),
            Content::Disk(path) if self.git().is_some() => disk_bytes(path),
            Content::Disk(path) => text::read_file(path).map_err(|error| error.about(path.display())),
            Content::Stored(hash) => self.sources.store.content(hash),
        }
    }

    fn hash(&self, content: &Content) -> Result<String> {
        match content {
            Content::Stored(hash) | Content::Hashed(hash) => Ok(hash.clone()),
            Content::Disk(_) => Ok(text::hash(&self.bytes(content)?)),
        }
    }

    /// Names what a change has besides lines, if it has more. It is the same whether that is staged, committed or neither.
    pub fn identity(&self) -> Option<String> {
        let patch = self.good_patch()?;
        let stored = || self.git()?.blob(patch.new_id.as_ref()?).ok();
        let on_disk = || disk_bytes(&self.root()?.join(&self.path)).ok();
        let content = (patch.binary && patch.paths.new.is_some())
            .then(|| stored().or_else(on_disk).map_or(self.stamp.to_string(), |bytes| text::hash(&bytes)));
        let mode = patch.modes.old.zip(patch.modes.new).filter(|(old, new)| old != new).map_or(0, |(_, new)| new);
        let previous = self.previous_path.as_deref().unwrap_or_default();
        let has_more = patch.changes.is_empty() || mode != 0 || !previous.is_empty();
        has_more.then(|| format!("{} {mode:o} {} {previous}", patch.paths.new.is_some(), content.unwrap_or_default()))
    }

    fn old_bytes(&self, patch: &Patch) -> Result<Vec<u8>> {
        // A patch with no changed lines does not name its object, but git's list did.
        let listed = || if let Origin::Tracked { entry, .. } = &self.origin { entry.old_id() } else { None };
        match (patch.old_id.clone().or_else(listed), self.git()) {
            (Some(id), _) if patch.modes.old.map_or(self.is_submodule(), |mode| mode == SUBMODULE) => {
                Ok(format!("Subproject commit {id}\n").into())
            }
            (Some(id), Some(git)) if patch.paths.old.is_some() => git.blob(&id),
            _ => Ok(Vec::new()),
        }
    }

    fn compare(&self) -> Result<Option<Patch>> {
        match &self.origin {
            Origin::Tracked { comparison, entry } => {
                only_patch(&entry.path, |take| comparison.patches(Some(&[entry]), take))
            }
            Origin::Step { disk, git: Some(git) } => self.compare_step(disk, git),
            Origin::Step { git: None, .. } | Origin::Patch => Ok(None),
            Origin::Untracked { git, path } => {
                let modes = Sides { old: None, new: disk_mode(&git.repo.root.join(path.to_path_lossy())) };
                Ok(Some(Patch { modes, ..self.compare_texts(Sides { old: false, new: true })? }))
            }
            Origin::Pair { contents: Sides { old: Some(old), new: Some(new) }, modes, git }
                if self.hash(old)? == self.hash(new)? =>
            {
                let previous = self.previous_path.as_deref().filter(|_| git.is_some());
                let paths =
                    Sides { old: Some(previous.unwrap_or(&self.path).into()), new: Some(self.path.as_str().into()) };
                let patch =
                    Patch { paths, modes: *modes, relation: previous.map(|_| Status::Renamed), ..Patch::default() };
                Ok((previous.is_some() || modes.old.is_some_and(|old| Some(old) != modes.new)).then_some(patch))
            }
            Origin::Pair { contents, modes, .. } => {
                Ok(Some(Patch { modes: *modes, ..self.compare_texts(Sides::each(|side| contents[side].is_some()))? }))
            }
        }
    }

    fn compare_texts(&self, exists: Sides<bool>) -> Result<Patch> {
        let texts = Sides { old: self.load(Side::Old)?, new: self.load(Side::New)? };
        if Side::BOTH.iter().any(|side| exists[*side] && texts[*side].is_none()) {
            let paths = Sides::each(|side| exists[side].then(|| self.path.as_str().into()));
            return Ok(Patch { paths, binary: true, ..Patch::default() });
        }
        Ok(Patch::between(&self.path, Sides::each(|side| texts[side].as_ref())))
    }

    fn compare_step(&self, disk: &Path, git: &Arc<Git>) -> Result<Option<Patch>> {
        let against = |base| {
            let query = Query { base, tip: Tip::WorkingTree { untracked: false }, pathspecs: Vec::new() };
            let path = self.path.as_str().into();
            only_patch(&path, |take| Comparison::new(git, &query)?.patches_of(vec![&path], take))
        };
        let patch = against(Base::Head)?;
        if !disk.exists() {
            return patch.map_or_else(|| against(Base::Index), |patch| Ok(Some(patch)));
        }
        let new = self.text(Side::New)?;
        let Some(patch) = patch else {
            let is_new = git.find(&format!("HEAD:{}", self.path))?.is_none();
            return Ok(is_new.then(|| Patch::between(&self.path, Sides { old: None, new: new.as_deref() })));
        };
        // A step shows the text on disk, and a filter can make that differ from what git compared.
        let old = self.old_bytes(&patch)?;
        let decode = |bytes: &[u8]| Text::decode(&self.path, bytes, self.encoding(false));
        Ok(Some(match new {
            Some(new) if !patch.binary && !decode(&patch.apply(&old)).lines().eq(new.lines()) => {
                let old = patch.paths.old.is_some().then(|| decode(&old));
                Patch {
                    old_id: patch.old_id,
                    ..Patch::between(&self.path, Sides { old: old.as_ref(), new: Some(&new) })
                }
            }
            _ => patch,
        }))
    }
}

fn only_patch(path: &BString, ask: impl FnOnce(&mut dyn FnMut(Patch)) -> Result<()>) -> Result<Option<Patch>> {
    let mut found = None;
    ask(&mut |patch| {
        if patch.path() == path {
            found = Some(patch);
        }
    })?;
    Ok(found)
}
