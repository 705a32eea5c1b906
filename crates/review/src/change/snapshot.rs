//! Takes a snapshot of a working tree, and tells whether the tree still matches one.

use super::disk::{DiskState, disk_bytes, disk_mode};
use super::{Changeset, Lister};
use bstr::ByteSlice;
use docent_diff::text;
use docent_error::{LogError, Result};
use docent_git::{Base, Comparison, Git, Query, Repo};
use docent_store::{DiskVersion, Snapshot};
use std::path::Path;
use std::sync::Arc;

/// `None` if the file is gone. One that cannot be read gets an empty hash, which no later reading matches.
fn read_version(path: &Path) -> Option<DiskVersion> {
    let state = DiskState::of(path);
    state.size?;
    if path.join(".git").exists() {
        let inner = Repo::nested(path).and_then(|repo| take(&Arc::new(Git::new(repo))));
        let inner = inner.or_debug("taking a snapshot of a nested repository");
        return Some(DiskVersion { hash: inner.map_or(String::new(), |inner| digest(&inner)), stamp: 0, mode: None });
    }
    let hash =
        disk_bytes(path).or_debug("reading a file for a snapshot").map_or(String::new(), |bytes| text::hash(&bytes));
    let stamp = if state.stamp.is_racy && !hash.is_empty() { 0 } else { state.stamp.value };
    Some(DiskVersion { hash, stamp, mode: disk_mode(path) })
}

/// Whether the file on disk is still that version.
pub fn is_on_disk(version: &DiskVersion, path: &Path) -> bool {
    let is_same = |now: DiskVersion| now.hash == version.hash && version.mode.is_none_or(|mode| Some(mode) == now.mode);
    DiskState::of(path).stamp.value == version.stamp
        || (!version.hash.is_empty() && read_version(path).is_some_and(is_same))
}

/// A file whose name is not UTF-8 is left out, and later counts as edited.
pub fn take(git: &Arc<Git>) -> Result<Snapshot> {
    let commit = git.find_revision("HEAD")?;
    let entries = Comparison::new(git, &Query::uncommitted())?.list()?;
    let paths = entries.iter().flat_map(|entry| entry.paths()).filter_map(|path| path.to_str().ok());
    let paths = paths.map(|path| path.trim_end_matches('/'));
    let files = paths.map(|path| (path.to_owned(), read_version(&git.repo.root.join(path))));
    Ok(Snapshot { commit, files: files.collect() })
}

/// Whether the working tree holds the same now, whatever has been committed since.
pub fn is_current(snapshot: &Snapshot, lister: &Lister, repo: &Repo) -> Result<bool> {
    let is_same = |(path, version): (&String, &Option<DiskVersion>)| match version {
        Some(version) => is_on_disk(version, &repo.root.join(path)),
        None => disk_mode(&repo.root.join(path)).is_none(),
    };
    let commit = match &snapshot.commit {
        Some(commit) => lister.git(repo).find_revision(commit)?,
        None => Some(repo.empty_tree()?),
    };
    let Some(commit) = commit.filter(|_| snapshot.files.iter().all(is_same)) else { return Ok(false) };
    let query = Query { base: Base::Revision(commit), ..Query::uncommitted() };
    let changeset = lister.list_query(repo, &query, &Changeset::default(), &Default::default())?;
    let is_known = |file: &&Arc<super::File>| {
        std::iter::once(&file.path).chain(&file.previous_path).all(|path| snapshot.files.contains_key(path))
    };
    Ok(changeset.files.iter().filter(|file| !is_known(file)).all(|file| matches!(file.load_patch(), Ok(None))))
}

fn digest(snapshot: &Snapshot) -> String {
    let files: Vec<_> =
        snapshot.files.iter().map(|(path, file)| (path, file.as_ref().map(|file| &file.hash))).collect();
    text::hash(format!("{:?} {files:?}", snapshot.commit).as_bytes())
}
