//! A file's two sides as git would store them, which is what approvals and rounds are recorded in.

use super::disk::disk_mode;
use super::{File, NewSide, Origin};
use bstr::ByteSlice;
use docent_diff::patch::{LINK, Patch};
use docent_diff::text;
use docent_diff::version::{ObjectFormat, REGULAR_FILE, Version};
use docent_error::{Error, Result};
use docent_git::Git;
use docent_protocol::{ContentId, Side, Status};
use docent_system::input;
use std::hash::{Hash, Hasher};
use xxhash_rust::xxh3::Xxh3;

/// A file on disk as git would store it.
struct StoredForm {
    id: String,
    /// The bytes that have that id. Where only a filter knows them, those on disk.
    bytes: Vec<u8>,
}

impl File {
    /// Names what the file shows. It never waits, so it is `None` until the file has been read.
    pub fn content_id(&self) -> Option<ContentId> {
        let mut hasher = Xxh3::new();
        let read = (self.disk_hashes.old.get(), self.disk_hashes.new.get());
        if let Origin::Step { base, .. } = &self.origin {
            // A step's code is shown before git has compared it.
            if read.1.is_none() && self.disk_mode.is_some() {
                return None;
            }
            (&self.path, read.1, self.disk_mode, base.as_ref().map(|base| &base.commit)).hash(&mut hasher);
            return Some(ContentId(hasher.finish()));
        }
        let patch = self.is_compared().then(|| self.patch().ok()).flatten()?;
        (&self.path, &self.previous_path, patch.map(|patch| patch.modes)).hash(&mut hasher);
        match &self.origin {
            Origin::Tracked { .. } => patch.map(|patch| (&patch.old_id, &patch.new_id)).hash(&mut hasher),
            Origin::Replaced(replaced) => {
                replaced.old.as_ref().map(|old| &old.version).hash(&mut hasher);
                match &replaced.new {
                    NewSide::Of(file) => file.content_id()?.hash(&mut hasher),
                    NewSide::Fixed(new) => new.as_ref().map(|new| &new.version).hash(&mut hasher),
                    NewSide::Unreadable(_) => return None,
                }
            }
            // For a new file these are the ids that git gives, so that adding it changes nothing.
            Origin::Untracked { .. } | Origin::Pair { .. } | Origin::Step { .. } => Some(read).hash(&mut hasher),
            Origin::Patch => self.stamp.hash(&mut hasher),
        }
        Some(ContentId(hasher.finish()))
    }

    /// The same as long as the file is, unless it was written so lately that another write could leave no trace.
    pub fn trusted_stamp(&self) -> Option<u64> {
        (!self.is_racy).then_some(self.stamp)
    }

    /// The paths of its two sides, as far as they are known without waiting for git.
    pub fn listed_paths(&self) -> (Option<&str>, Option<&str>) {
        let old_path = self.previous_path.as_deref().unwrap_or(&self.path);
        let (has_old, has_new) = match &self.origin {
            Origin::Tracked { entry, .. } => (entry.mode(Side::Old).is_some(), entry.status != Status::Deleted),
            Origin::Untracked { .. } => (false, true),
            Origin::Replaced(replaced) => {
                let has_new = match &replaced.new {
                    NewSide::Of(file) => file.listed_paths().1.is_some(),
                    NewSide::Fixed(new) => new.is_some(),
                    NewSide::Unreadable(_) => true,
                };
                (replaced.old.is_some(), has_new)
            }
            Origin::Pair { .. } | Origin::Patch | Origin::Step { .. } => (true, true),
        };
        (has_old.then_some(old_path), has_new.then_some(&self.path))
    }

    /// Whether [`File::load_version`] would have to run git for the new side.
    pub fn needs_git_for_version(&self) -> bool {
        matches!(&self.origin, Origin::Tracked { entry, .. } if entry.id(Side::New).is_none()) && !self.is_compared()
    }

    /// `None` if there is no file on that side.
    pub fn load_version(&self, side: Side) -> Result<Option<Version>> {
        self.versions[side].get_or_init(|| self.work_out_version(side)).clone()
    }

    /// The bytes of a version, with the very lines that are shown. `None` if there is none, or it is binary.
    pub fn load_bytes(&self, side: Side) -> Result<Option<Vec<u8>>> {
        match (&self.origin, side) {
            (Origin::Replaced(replaced), _) => {
                let blob = match (side, &replaced.new) {
                    (Side::Old, _) => &replaced.old,
                    (Side::New, NewSide::Fixed(new)) => new,
                    (Side::New, NewSide::Of(file)) => return file.load_bytes(side),
                    (Side::New, NewSide::Unreadable(error)) => return Err(error.clone()),
                };
                blob.as_ref().map_or(Ok(None), |blob| blob.load(&self.sources.store, Some(&replaced.git)))
            }
            (Origin::Untracked { .. } | Origin::Step { .. }, Side::New) | (Origin::Pair { .. }, _) => {
                let is_text = self.text(side)?.is_some();
                Ok(if is_text { self.stored_form(side)?.map(|form| form.bytes) } else { None })
            }
            (Origin::Untracked { .. }, Side::Old) => Ok(None),
            (Origin::Tracked { .. } | Origin::Step { .. } | Origin::Patch, _) => match self.patch()? {
                None if self.is_step() => self.load_bytes(Side::New),
                // It was only touched, so both sides are what git listed.
                None => self.load_version(Side::Old)?.map_or(Ok(None), |version| {
                    super::Blob::from(version).load(&self.sources.store, self.git().map(|git| &**git))
                }),
                Some(_) => self.patched_bytes(side),
            },
        }
    }

    pub fn object_format(&self) -> Result<ObjectFormat> {
        self.git().map_or(Ok(ObjectFormat::default()), |git| git.object_format())
    }

    fn work_out_version(&self, side: Side) -> Result<Option<Version>> {
        let version = |id: String, mode: Option<u32>| {
            let path = self.previous_path.as_ref().filter(|_| side == Side::Old && self.git().is_some());
            Some(Version { path: path.unwrap_or(&self.path).clone(), id, mode: mode.unwrap_or(REGULAR_FILE) })
        };
        match (&self.origin, side) {
            (Origin::Tracked { entry, .. }, Side::Old) => Ok(entry.version(side)),
            (Origin::Tracked { entry, .. }, Side::New) => match (entry.status, entry.version(side)) {
                (Status::Deleted, _) => Ok(None),
                (status, Some(listed)) if status != Status::Conflicted => Ok(Some(listed)),
                _ => match self.patch()? {
                    None if entry.id(Side::Old).is_none() => Err(Error::invalid("has an unresolved conflict")),
                    None => self.load_version(Side::Old),
                    Some(patch) if patch.paths.new.is_none() => Ok(None),
                    // A patch with no changed lines names no object.
                    Some(patch) => Ok(patch
                        .new_id
                        .clone()
                        .or(entry.id(Side::Old))
                        .and_then(|id| version(id, patch.modes.new.or(entry.mode(Side::New))))),
                },
            },
            (Origin::Untracked { .. }, Side::Old) => Ok(None),
            (Origin::Untracked { git, .. }, Side::New) => {
                let mode = self.new_file_mode(git)?;
                Ok(self.stored_form(side)?.and_then(|form| version(form.id, mode)))
            }
            (Origin::Replaced(replaced), Side::Old) => Ok(replaced.old.as_ref().map(|old| old.version.clone())),
            (Origin::Replaced(replaced), Side::New) => match &replaced.new {
                NewSide::Of(file) => file.load_version(side),
                NewSide::Fixed(new) => Ok(new.as_ref().map(|new| new.version.clone())),
                NewSide::Unreadable(error) => Err(error.clone()),
            },
            (Origin::Pair { .. }, _) => Ok(self.stored_form(side)?.and_then(|form| version(form.id, None))),
            (Origin::Patch, _) => {
                let Some(patch) = self.full_patch()?.filter(|patch| patch.paths[side].is_some()) else {
                    return Ok(None);
                };
                // The lines of a binary patch are all that is known of its file.
                let known =
                    self.patched_bytes(side)?.unwrap_or_else(|| [&patch.raw[..], side.name().as_bytes()].concat());
                let path = patch.paths[side].as_ref().map(ToString::to_string).unwrap_or_default();
                let mode = patch.modes[side].unwrap_or(REGULAR_FILE);
                Ok(Some(Version { path, id: ObjectFormat::default().blob_id(&known), mode }))
            }
            (Origin::Step { git: None, .. }, _) => {
                Ok(self.stored_form(Side::New)?.and_then(|form| version(form.id, self.disk_mode)))
            }
            (Origin::Step { git: Some(git), .. }, _) => self.step_version(git, side),
        }
    }

    fn step_version(&self, git: &Git, side: Side) -> Result<Option<Version>> {
        let patch = self.patch()?;
        if let (Side::Old, Some(Patch { paths, old_id: Some(id), modes, .. })) = (side, patch) {
            let mode = modes.old.unwrap_or(REGULAR_FILE);
            return Ok(paths.old.as_ref().map(|path| Version { path: path.to_string(), id: id.clone(), mode }));
        }
        if patch.is_some_and(|patch| patch.paths[side].is_none()) {
            return Ok(None);
        }
        // From here on, the side has the content that is on disk.
        let Some(form) = self.stored_form(Side::New)? else { return Ok(None) };
        let path = patch.and_then(|patch| patch.paths[side].as_ref()).map_or(self.path.clone(), ToString::to_string);
        let mode = patch.and_then(|patch| patch.modes[side]).or(self.new_file_mode(git)?).unwrap_or(REGULAR_FILE);
        Ok(Some(Version { path, id: form.id, mode }))
    }

    fn new_file_mode(&self, git: &Git) -> Result<Option<u32>> {
        Ok(match self.disk_mode {
            Some(0o100755) if !git.trusts_executable_bit()? => Some(REGULAR_FILE),
            mode => mode,
        })
    }

    fn stored_form(&self, side: Side) -> Result<Option<StoredForm>> {
        let Some(bytes) = self.read_disk(side)? else { return Ok(None) };
        let (format, attributes) = (self.object_format()?, self.attributes());
        let may_convert = attributes.filtered
            || attributes.ident
            || attributes.working_tree_encoding.is_some()
            || bytes.contains_str("\r\n");
        let converter = self.git().filter(|_| may_convert && self.disk_mode != Some(LINK));
        let id = match converter {
            Some(git) => git.repo.hash_as_stored(&self.path, &bytes)?,
            None => format.blob_id(&bytes),
        };
        // In UTF-16, the bytes do not split into the lines that are shown.
        let is_wide = text::looks_binary(&bytes) || attributes.working_tree_encoding.is_some();
        let decoded = if is_wide { self.text(side)?.map(|text| text.content.clone().into_bytes()) } else { None };
        let shown = decoded.unwrap_or(bytes);
        let with_line_feeds =
            converter.map(|_| shown.replace("\r\n", "\n")).filter(|bytes| format.blob_id(bytes) == id);
        Ok(Some(StoredForm { id, bytes: with_line_feeds.unwrap_or(shown) }))
    }

    /// Reads a side that is not git's. It is always the same bytes, or an error.
    pub(super) fn read_disk(&self, side: Side) -> Result<Option<Vec<u8>>> {
        let first_hash = self.disk_hashes[side].get();
        let read = self.read_disk_now(side);
        if let Ok(Some(bytes)) = &read {
            let hash = ObjectFormat::Sha1.blob_id(bytes);
            if *self.disk_hashes[side].get_or_init(|| hash.clone()) == hash {
                return read;
            }
        } else if first_hash.is_none() {
            return read;
        }
        // A window that showed the file keeps its text in memory for a while.
        let remembered = self.text_id(side).and_then(text::recall);
        let is_first = |text: &str| Some(&ObjectFormat::Sha1.blob_id(text.as_bytes())) == self.disk_hashes[side].get();
        match remembered.filter(|text| is_first(&text.content)) {
            Some(text) => Ok(Some(text.content.clone().into_bytes())),
            None => Err(Error::failed("has changed on disk since it was listed")),
        }
    }

    fn read_disk_now(&self, side: Side) -> Result<Option<Vec<u8>>> {
        match (&self.origin, side) {
            (Origin::Untracked { git, path }, Side::New) => {
                super::disk::disk_bytes(&git.repo.root.join(path.to_path_lossy())).map(Some)
            }
            (Origin::Step { disk, .. }, Side::New) if disk_mode(disk).is_some() => input::read_file(disk).map(Some),
            (Origin::Pair { contents }, _) => contents[side].as_ref().map(|content| self.bytes(content)).transpose(),
            _ => Ok(None),
        }
    }
}
