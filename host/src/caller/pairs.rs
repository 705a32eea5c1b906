//! Two things to compare that are not revisions: files, folders, pipes, or files in commits.

use super::args::DiffArgs;
use super::input::is_process_substitution;
use crate::client::Client;
use docent_error::{Error, Result};
use docent_git::Git;
use docent_protocol::{Side, Sides};
use docent_store::{Content, Pair};
use docent_system::home::Home;
use docent_system::input;
use docent_system::input::MAX_FILE_BYTES;
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

pub struct PairReader<'a> {
    pub home: &'a Home,
    pub cwd: &'a Path,
    /// Where `REV:FILE` is looked up.
    pub git: Option<&'a Git>,
    pub contents: FileContents,
}

/// Where a session gets the content of an ordinary file.
pub enum FileContents {
    FollowedOnDisk,
    CopiedToStore,
}

/// Whether `diff A B` compares two files. Two folders of a repository are paths that limit its diff,
/// and a revision wins over a file of the same name.
pub fn names_two_files(cwd: &Path, git: Option<&Git>, what: &DiffArgs) -> bool {
    let names = &what.targets;
    if names.len() != 2 || what.staged || what.merge_base || !what.paths.is_empty() {
        return false;
    }
    let Some(git) = git else { return true };
    let is_outside =
        |name: &String| dunce::canonicalize(cwd.join(name)).is_ok_and(|path| !path.starts_with(&git.repo.root));
    let is_on_disk = |name: &String| {
        cwd.join(name).metadata().is_ok_and(|found| !found.is_dir() || names.iter().any(is_outside))
            && git.find_revision(name).is_ok_and(|found| found.is_none())
    };
    names.iter().all(|name| is_on_disk(name) || find_blob(git, cwd, name).is_ok_and(|blob| blob.is_some()))
}

impl PairReader<'_> {
    /// `name` is shown in place of the names of two files.
    pub fn pairs(&self, given: Sides<&Path>, name: Option<String>) -> Result<Vec<Pair>> {
        let tops = Sides::each(|side| self.cwd.join(given[side]));
        if tops.old.is_dir() && tops.new.is_dir() {
            return self.folders(tops);
        }
        let content = |name: &Path| self.content(name).map_err(|error| error.about(name.display()));
        let contents = Sides { old: content(given.old)?, new: content(given.new)? };
        let shown = Sides::each(|side| given[side].display().to_string());
        let has_both = contents.old.is_some() && contents.new.is_some();
        let previous_path = (name.is_none() && has_both && shown.old != shown.new).then(|| shown.old.clone());
        let path = name.unwrap_or(if contents.new.is_some() { shown.new } else { shown.old });
        Ok(vec![Pair { path, previous_path, contents }])
    }

    fn folders(&self, tops: Sides<PathBuf>) -> Result<Vec<Pair>> {
        let names = Sides { old: files_in(&tops.old)?, new: files_in(&tops.new)? };
        let mut pairs = Vec::new();
        for name in names.old.union(&names.new) {
            let content = |side: Side| -> Result<Option<Content>> {
                if !names[side].contains(name) {
                    return Ok(None);
                }
                let path = tops[side].join(name);
                self.file(&path).map(Some).map_err(|error| error.about(path.display()))
            };
            let contents = Sides { old: content(Side::Old)?, new: content(Side::New)? };
            pairs.push(Pair { path: name.to_string_lossy().replace('\\', "/"), previous_path: None, contents });
        }
        Ok(pairs)
    }

    fn content(&self, name: &Path) -> Result<Option<Content>> {
        if name == Path::new("/dev/null") {
            return Ok(None);
        }
        if is_process_substitution(name) {
            let mut bytes = Vec::new();
            let pipe = std::fs::File::open(name).map_err(Error::invalid)?;
            pipe.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(Error::invalid)?;
            if bytes.len() as u64 > MAX_FILE_BYTES {
                return Err(input::too_large());
            }
            return self.stored(&bytes).map(Some);
        }
        if let Some(git) = self.git
            && let Some(blob) = find_blob(git, self.cwd, &name.to_string_lossy())?
        {
            return self.stored(&blob).map(Some);
        }
        let path = self.cwd.join(name);
        match dunce::canonicalize(&path) {
            Ok(path) if path.is_file() => self.file(&path).map(Some),
            // Trying to read it gives the exact reason.
            _ => Err(input::read_file(&path).err().unwrap_or(Error::invalid("cannot be read"))),
        }
    }

    fn file(&self, path: &Path) -> Result<Content> {
        match self.contents {
            FileContents::FollowedOnDisk => Ok(Content::Disk(path.into())),
            FileContents::CopiedToStore => self.stored(&input::read_file(path)?),
        }
    }

    fn stored(&self, bytes: &[u8]) -> Result<Content> {
        Client::connect_or_start(self.home)?.upload(bytes).map(Content::Stored)
    }
}

/// The content of `REV:FILE`, or of any other name that git has for a file's content.
fn find_blob(git: &Git, cwd: &Path, name: &str) -> Result<Option<Vec<u8>>> {
    // Git runs at the root, and `REV:./FILE` starts from the caller's folder.
    let folder =
        cwd.strip_prefix(&git.repo.root).unwrap_or(Path::new("")).join("").to_string_lossy().replace('\\', "/");
    let id = match name.split_once(':').filter(|(_, path)| path.starts_with("./") || path.starts_with("../")) {
        Some((revision, path)) => git.find_revision(&format!("{revision}:./{folder}{path}"))?,
        None => git.find_revision(name)?,
    };
    match id {
        Some(id) => git.find_blob(&format!("{id}^{{blob}}")),
        None => Ok(None),
    }
}

fn files_in(top: &Path) -> Result<BTreeSet<PathBuf>> {
    let mut files = BTreeSet::new();
    for entry in walkdir::WalkDir::new(top).into_iter().filter_entry(|entry| entry.file_name() != ".git") {
        let path = entry.map_err(Error::invalid)?.into_path();
        if path.is_file() {
            files.insert(path.strip_prefix(top).unwrap_or(&path).to_owned());
        }
    }
    Ok(files)
}
