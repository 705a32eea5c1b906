//! The edits that have been made to a file since a comment was written.

use crate::change::{Blob, Changeset, File, Scope};
use crate::ledger::Ledger;
use docent_diff::anchor::is_same_file;
use docent_diff::patch::{Patch, changes_between};
use docent_diff::text::Text;
use docent_diff::version::Version;
use docent_error::Result;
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

/// The way from a file then to the file now.
pub struct FileEdits {
    pub path: String,
    pub texts: Sides<Arc<Text>>,
    pub changes: Vec<Change>,
}

impl History<'_> {
    pub fn now(&self, path: &str) -> Result<FileState> {
        match self.file(path) {
            Some(file) => {
                let text = file.text(Side::New)?.unwrap_or_else(|| Arc::new(Text::new(path, String::new())));
                Ok(FileState { version: file.load_version(Side::New)?, text })
            }
            None if self.whole.renamed_from(path).is_some() => self.state(path, None),
            None => self.in_commit(self.whole.old_commit.as_ref().unwrap_or(&self.scope.base.commit), path),
        }
    }

    /// Without a checkpoint, the file as it was last seen is the nearest that is known.
    pub fn then(&self, checkpoint: Option<&Checkpoint>, path: &str) -> Result<FileState> {
        let records = self.ledger.store.files(&self.scope.version_key)?;
        match (checkpoint, records.get(path).and_then(|record| record.seen.main.as_ref())) {
            (Some(checkpoint), _) => match checkpoint.files.get(path) {
                Some(version) => self.state(path, version.clone()),
                None if self.has_commit(&checkpoint.commit)? => self.in_commit(&checkpoint.commit, path),
                None => self.in_commit(&self.scope.base.commit, path),
            },
            (None, Some(seen)) => self.state(path, seen.version.clone()),
            (None, None) => self.in_commit(&self.scope.base.commit, path),
        }
    }

    /// `base_then` is the review's base when the file was `then`. What upstream has done since is left out.
    pub fn edits(&self, then: Arc<Text>, path: &str, base_then: Option<&str>) -> Result<FileEdits> {
        let new = self.unfiltered(path, &then).map_or_else(|| self.now(path).map(|now| now.text), Ok)?;
        let texts = Sides { old: then, new };
        let mut changes = line_edits(&texts);
        if let Some(base_then) = base_then.filter(|commit| *commit != self.scope.base.commit && !changes.is_empty())
            && self.has_commit(base_then)?
        {
            let bases = Sides {
                old: self.in_commit(base_then, path)?.text,
                new: self.in_commit(&self.scope.base.commit, path)?.text,
            };
            let upstream: HashSet<_> = line_edits(&bases).iter().map(|change| lines_of(&bases, change)).collect();
            changes.retain(|change| !upstream.contains(&lines_of(&texts, change)));
        }
        Ok(FileEdits { path: path.into(), texts, changes })
    }

    /// A new file shows as it is on disk, and from `git add` on as its filter leaves it, such as an LFS
    /// pointer. That is no edit, so a text from before is compared with the disk.
    fn unfiltered(&self, path: &str, then: &Text) -> Option<Arc<Text>> {
        let file = self.file(path).filter(|file| self.scope.shows_working_tree && file.attributes().filtered)?;
        let on_disk = file.decode(&docent_system::input::read_file(&self.scope.repo.root.join(path)).ok()?);
        is_same_file(then, &on_disk).then(|| Arc::new(on_disk))
    }

    fn file(&self, path: &str) -> Option<&Arc<File>> {
        let id = self.whole.named(path).filter(|file| !file.is_withdrawn()).last()?.id;
        self.whole.file(id).filter(|file| !matches!(file.patch(), Ok(None)))
    }

    fn has_commit(&self, commit: &str) -> Result<bool> {
        Ok(self.ledger.lister.git(&self.scope.repo).find(commit)?.is_some())
    }

    fn in_commit(&self, commit: &str, path: &str) -> Result<FileState> {
        self.state(path, self.scope.repo.versions_in(commit, &[path])?.remove(path))
    }

    fn state(&self, path: &str, version: Option<Version>) -> Result<FileState> {
        let git = self.ledger.lister.git(&self.scope.repo);
        let bytes = version.clone().map(|version| Blob::from(version).load(&self.ledger.store, Some(&git)));
        let bytes = bytes.transpose()?.flatten().unwrap_or_default();
        let text =
            self.file(path).map_or_else(|| Text::decode(path, &bytes, encoding_rs::UTF_8), |file| file.decode(&bytes));
        Ok(FileState { version, text: Arc::new(text) })
    }
}

impl FileEdits {
    /// Just these edits, with no context, so that no other can be mistaken for part of them.
    pub fn patch(&self, changes: Vec<Change>) -> String {
        let hunks = changes.iter().map(|change| Hunk { lines: change.clone(), heading: String::new() }).collect();
        let paths = Sides::each(|side| (self.texts[side].count() > 0).then(|| self.path.as_str().into()));
        let part = Patch { paths, changes, hunks, ..Patch::default() };
        String::from_utf8_lossy(&part.written_out(Sides::each(|side| Some(&*self.texts[side]))).raw).into_owned()
    }
}

/// A step shows a file as it is on disk and a diff as git stores it, so CRLF and LF are the same here.
fn line_edits(texts: &Sides<Arc<Text>>) -> Vec<Change> {
    let lines = |side: Side| {
        let text = &texts[side];
        (1..=text.count()).map(|line| {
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
