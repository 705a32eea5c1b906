//! The edits that have been made to a file since a comment was written.

use crate::change::{Blob, Changeset, File, Scope};
use crate::ledger::Ledger;
use docent_diff::anchor::is_same_file;
use docent_diff::patch::{Patch, changes_between};
use docent_diff::text::Text;
use docent_diff::version::Version;
use docent_error::{LogError, Result};
use docent_protocol::{Change, Hunk, Side, Sides};
use docent_store::Checkpoint;
use imara_diff::Algorithm;
use std::collections::HashSet;
use std::sync::Arc;

/// A review's files, now and at earlier moments.
pub struct History<'a> {
    pub ledger: &'a Ledger,
    pub scope: &'a Scope,
    /// The whole change as it is now.
    pub whole: &'a Changeset,
}

/// A file at one moment.
#[derive(Clone)]
pub struct FileState {
    /// Unset if there is no such file.
    pub version: Option<Version>,
    /// Empty if there is no file, or it is binary.
    pub text: Arc<Text>,
}

/// The diff from an earlier text of a file to its text now.
pub struct FileEdits {
    pub path: String,
    pub texts: Sides<Arc<Text>>,
    pub changes: Vec<Change>,
}

impl History<'_> {
    pub fn load_now(&self, path: &str) -> Result<FileState> {
        match self.file(path) {
            Some(file) => {
                let text = file.load_text(Side::New)?.unwrap_or_else(|| Arc::new(Text::new(path, String::new())));
                Ok(FileState { version: file.load_version(Side::New)?, text })
            }
            None if self.whole.renamed_from(path).is_some() => self.load_state(path, None),
            None => self.load_from_commit(self.whole.old_commit.as_ref().unwrap_or(&self.scope.base.commit), path),
        }
    }

    /// Loads a file as it was at a checkpoint. Without one, the version that the person last saw is the nearest known.
    pub fn load_then(&self, checkpoint: Option<&Checkpoint>, path: &str) -> Result<FileState> {
        let records = self.ledger.store.files(&self.scope.version_key)?;
        match (checkpoint, records.get(path).and_then(|record| record.seen.main.as_ref())) {
            (Some(checkpoint), _) => match checkpoint.files.get(path) {
                Some(version) => self.load_state(path, version.clone()),
                None if self.has_commit(&checkpoint.commit)? => self.load_from_commit(&checkpoint.commit, path),
                None => self.load_from_commit(&self.scope.base.commit, path),
            },
            (None, Some(seen)) => self.load_state(path, seen.version.clone()),
            (None, None) => self.load_from_commit(&self.scope.base.commit, path),
        }
    }

    /// The edits from the text `then` to the file now. `base_then` is the review's base at that time. If the base has
    /// moved since, the edits that came from upstream are left out.
    pub fn load_edits(&self, then: Arc<Text>, path: &str, base_then: Option<&str>) -> Result<FileEdits> {
        let new = match self.read_unfiltered(path, &then) {
            Some(text) => text,
            None => self.load_now(path)?.text,
        };
        let texts = Sides { old: then, new };
        let mut changes = line_edits(&texts);
        if let Some(base_then) = base_then
            && base_then != self.scope.base.commit
            && !changes.is_empty()
            && self.has_commit(base_then)?
        {
            let bases = Sides {
                old: self.load_from_commit(base_then, path)?.text,
                new: self.load_from_commit(&self.scope.base.commit, path)?.text,
            };
            let upstream: HashSet<_> = line_edits(&bases).iter().map(|change| lines_of(&bases, change)).collect();
            changes.retain(|change| !upstream.contains(&lines_of(&texts, change)));
        }
        Ok(FileEdits { path: path.into(), texts, changes })
    }

    /// Reads a filtered file from the disk, if `then` is of that form. An untracked file is shown as it is on disk, but
    /// after `git add` as its filter leaves it, such as an LFS pointer. That difference must not count as an edit.
    fn read_unfiltered(&self, path: &str, then: &Text) -> Option<Arc<Text>> {
        let file = self.file(path)?;
        if !self.scope.shows_working_tree || !file.attributes().filtered {
            return None;
        }
        let bytes =
            docent_system::input::read_file(&self.scope.repo.root.join(path)).or_debug("reading a filtered file")?;
        let on_disk = file.decode(&bytes);
        is_same_file(then, &on_disk).then(|| Arc::new(on_disk))
    }

    /// The file of the change at `path`, unless it turns out to be unchanged.
    fn file(&self, path: &str) -> Option<&Arc<File>> {
        let id = self.whole.named(path).filter(|file| !file.is_withdrawn()).last()?.id;
        self.whole.file(id).filter(|file| !matches!(file.load_patch(), Ok(None)))
    }

    fn has_commit(&self, commit: &str) -> Result<bool> {
        Ok(self.ledger.lister.git(&self.scope.repo).find_revision(commit)?.is_some())
    }

    fn load_from_commit(&self, commit: &str, path: &str) -> Result<FileState> {
        self.load_state(path, self.scope.repo.versions_in(commit, &[path])?.remove(path))
    }

    fn load_state(&self, path: &str, version: Option<Version>) -> Result<FileState> {
        let git = self.ledger.lister.git(&self.scope.repo);
        let bytes = match &version {
            Some(version) => Blob::from(version.clone()).load(&self.ledger.store, Some(&git))?.unwrap_or_default(),
            None => Vec::new(),
        };
        let text = match self.file(path) {
            Some(file) => file.decode(&bytes),
            None => Text::decode(path, &bytes, encoding_rs::UTF_8),
        };
        Ok(FileState { version, text: Arc::new(text) })
    }
}

impl FileEdits {
    /// A patch of just these changes. It has no context lines, so that no other edit can be mistaken for part of them.
    pub fn patch(&self, changes: Vec<Change>) -> String {
        let hunks = changes.iter().map(|change| Hunk { lines: change.clone(), heading: String::new() }).collect();
        let paths = Sides::each(|side| (self.texts[side].count() > 0).then(|| self.path.as_str().into()));
        let part = Patch { paths, changes, hunks, ..Patch::default() };
        String::from_utf8_lossy(&part.with_raw_text(Sides::each(|side| Some(&*self.texts[side]))).raw).into_owned()
    }
}

/// Compares two texts, treating CRLF as LF. A step shows a file as it is on disk and a diff shows it as git stores it,
/// so their endings can differ without any edit.
fn line_edits(texts: &Sides<Arc<Text>>) -> Vec<Change> {
    let lines = |side: Side| {
        let text = &texts[side];
        text.line_numbers().map(|line| {
            if text.raw_line(line).ends_with('\n') { text.line(line).to_owned() + "\n" } else { text.line(line).into() }
        })
    };
    if texts.old.hash == texts.new.hash {
        Vec::new()
    } else {
        changes_between(lines(Side::Old), lines(Side::New), Algorithm::Histogram)
    }
}

fn lines_of<'a>(texts: &'a Sides<Arc<Text>>, change: &Change) -> Sides<Vec<&'a str>> {
    Sides::each(|side| change[side].clone().map(|line| texts[side].line(line)).collect())
}
