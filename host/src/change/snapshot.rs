//! What a working tree held when a command was run: a commit, and the files that differed from it.

use super::disk::{DiskState, disk_bytes, disk_mode};
use super::{Changeset, Lister};
use crate::error::Result;
use crate::git::{Base, Comparison, Git, Query, Repo};
use crate::text;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// Unset if there was none yet.
    pub commit: Option<String>,
    /// `None` for a file of the commit that was gone.
    pub files: BTreeMap<String, Option<DiskVersion>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DiskVersion {
    /// Of the bytes on disk. Empty if they could not be read.
    pub hash: String,
    /// While the file on disk has this stamp, it need not be read to know that it is the same.
    pub stamp: u64,
    #[serde(default)]
    pub mode: Option<u32>,
}

impl DiskVersion {
    /// `None` if the file is gone.
    fn read(path: &Path) -> Option<Self> {
        let state = DiskState::of(path);
        state.size?;
        if path.join(".git").exists() {
            let inner = Repo::nested(path).and_then(|repo| Snapshot::take(&Arc::new(Git::new(repo))));
            return Some(DiskVersion { hash: inner.map_or(String::new(), |inner| inner.hash()), stamp: 0, mode: None });
        }
        let hash = disk_bytes(path).map_or(String::new(), |bytes| text::hash(&bytes));
        let stamp = if state.is_racy && !hash.is_empty() { 0 } else { state.stamp };
        Some(DiskVersion { hash, stamp, mode: disk_mode(path) })
    }

    /// Whether the file on disk is still this version.
    pub fn is_at(&self, path: &Path) -> bool {
        let is_same = |now: DiskVersion| now.hash == self.hash && self.mode.is_none_or(|mode| Some(mode) == now.mode);
        DiskState::of(path).stamp == self.stamp || (!self.hash.is_empty() && Self::read(path).is_some_and(is_same))
    }
}

impl Snapshot {
    /// A file whose name is not UTF-8 is left out, and later counts as edited.
    pub fn take(git: &Arc<Git>) -> Result<Self> {
        let (commit, entries) = (git.find("HEAD")?, Comparison::new(git, &Query::uncommitted())?.list()?);
        let paths = entries.iter().flat_map(|entry| entry.paths()).filter_map(|path| path.to_str().ok());
        let paths = paths.map(|path| path.trim_end_matches('/'));
        let files = paths.map(|path| (path.to_owned(), DiskVersion::read(&git.repo.root.join(path))));
        Ok(Snapshot { commit, files: files.collect() })
    }

    /// Whether the working tree holds the same now, whatever has been committed since.
    pub fn is_current(&self, lister: &Lister, repo: &Repo) -> Result<bool> {
        let is_same = |(path, version): (&String, &Option<DiskVersion>)| match version {
            Some(version) => version.is_at(&repo.root.join(path)),
            None => disk_mode(&repo.root.join(path)).is_none(),
        };
        let commit = match &self.commit {
            Some(commit) => lister.git(repo).find(commit)?,
            None => Some(repo.empty_tree()?),
        };
        let Some(commit) = commit.filter(|_| self.files.iter().all(is_same)) else { return Ok(false) };
        let query = Query { base: Base::Revision(commit), ..Query::uncommitted() };
        let changeset = lister.list_query(repo, &query, &Changeset::default(), &Default::default())?;
        let is_known = |file: &&Arc<super::File>| {
            std::iter::once(&file.path).chain(&file.previous_path).all(|path| self.files.contains_key(path))
        };
        Ok(changeset.files.iter().filter(|file| !is_known(file)).all(|file| matches!(file.patch(), Ok(None))))
    }

    fn hash(&self) -> String {
        let files: Vec<_> =
            self.files.iter().map(|(path, file)| (path, file.as_ref().map(|file| &file.hash))).collect();
        text::hash(format!("{:?} {files:?}", self.commit).as_bytes())
    }
}
