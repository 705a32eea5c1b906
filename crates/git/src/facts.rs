//! Small questions about a repository: its branch, remotes, log, files and hooks.

use super::Repo;
use super::command::run;
use bstr::{BString, ByteSlice};
use docent_error::{LogError, Result};
use std::collections::HashSet;
use std::path::PathBuf;

impl Repo {
    /// `None` while HEAD is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        let name = self.run_text(&["branch", "--show-current"])?;
        Ok(if name.is_empty() { None } else { Some(name) })
    }

    /// Bytes that change whenever HEAD may have moved to another branch. It reads the disk, and does not run git.
    pub fn read_head_stamp(&self) -> Vec<u8> {
        // The second file exists only where refs are kept in a reftable, in which case the first never changes.
        ["HEAD", "reftable/tables.list"].map(|name| self.read_git_file(name).unwrap_or_default()).concat()
    }

    /// The address of the first of `preferred` that exists, else of any remote. It may hold a password.
    pub fn remote_url(&self, preferred: &[&str]) -> Result<Option<String>> {
        let names = self.run_text(&["remote"])?;
        let preferred = preferred.iter().copied().find(|wanted| names.lines().any(|name| name == *wanted));
        let Some(name) = preferred.or(names.lines().next()) else { return Ok(None) };
        self.run_text(&["remote", "get-url", "--", name]).map(Some)
    }

    /// The latest messages up to `commit`, newest first and without merges.
    pub fn load_commit_messages(&self, commit: &str, count: usize) -> Result<Vec<String>> {
        let options = ["log", "-z", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%B"];
        let log = self.run_text(&[&options[..], &[&format!("-{count}"), "--end-of-options", commit, "--"]].concat())?;
        Ok(log.split('\0').map(|message| message.trim().to_owned()).filter(|message| !message.is_empty()).collect())
    }

    /// The tracked files, even those that are missing from the disk. With `untracked`, also the files that are neither
    /// tracked nor ignored.
    pub fn list_files(&self, untracked: bool) -> Result<Vec<BString>> {
        let mut command = self.command(["ls-files", "-z", "--cached", "--exclude-standard"]);
        if untracked {
            command.arg("--others");
        }
        let listed = run(&mut command)?;
        let mut paths: Vec<_> = listed.split_str("\0").filter(|path| !path.is_empty()).map(BString::from).collect();
        // A conflicted file is listed once for each side.
        paths.dedup();
        Ok(paths)
    }

    /// The files whose content or mode differs from the index. Git reads a file only if its metadata cannot tell.
    pub fn list_modified(&self) -> Result<HashSet<String>> {
        let listed = run(&mut self.command(["ls-files", "-z", "--modified"]))?;
        Ok(listed.to_str_lossy().split('\0').map(String::from).collect())
    }

    /// The path, blob id and size of each regular file in a commit.
    pub fn list_blobs(&self, commit: &str) -> Result<Vec<(BString, String, u64)>> {
        let listed = run(&mut self.command(["ls-tree", "-r", "-z", "--long", "--end-of-options", commit]))?;
        let parse_blob = |record: &[u8]| {
            let (metadata, path) = record.split_once_str("\t")?;
            let fields: Vec<_> = metadata.to_str().ok()?.split_whitespace().collect();
            match fields[..] {
                [mode, _kind, id, size] if mode.starts_with("100") => {
                    Some((path.into(), id.into(), size.parse().ok()?))
                }
                _ => None,
            }
        };
        Ok(listed.split_str("\0").filter_map(parse_blob).collect())
    }

    /// Where git looks for hooks, which `core.hooksPath` can move.
    pub fn hooks_folder(&self) -> Result<PathBuf> {
        Ok(self.root.join(self.run_text(&["rev-parse", "--git-path", "hooks"])?))
    }

    /// The first parent of the earliest merge that brought `head` into `branch`. Both arguments are ids.
    pub fn merged_onto(&self, head: &str, branch: &str) -> Result<Option<String>> {
        let merges =
            self.run_text(&["rev-list", "--merges", "--parents", "--ancestry-path", &format!("{head}..{branch}")])?;
        for line in merges.lines().rev() {
            let ids: Vec<_> = line.split(' ').collect();
            if let [_merge, first_parent, other_parents @ ..] = &ids[..]
                && other_parents.contains(&head)
            {
                return Ok(Some(first_parent.to_string()));
            }
        }
        Ok(None)
    }

    /// The tips of the refs under `prefix` that contain `commit` and do not contain `lacked`. Both are ids.
    pub fn tips_between(&self, prefix: &str, commit: &str, lacked: &str) -> Result<HashSet<String>> {
        let args = ["for-each-ref", "--format=%(objectname)", "--contains", commit, "--no-contains", lacked, prefix];
        Ok(self.run_text(&args)?.lines().map(String::from).collect())
    }

    /// Whether `commit` is `other` or one of its ancestors. Both are ids.
    pub fn is_ancestor(&self, commit: &str, other: &str) -> Result<bool> {
        Ok(self.run_text(&["rev-list", "-1", &format!("{other}..{commit}")])?.is_empty())
    }

    /// Reads a file in the git folder. `None` if it is absent, which is normal, or unreadable, which is logged.
    pub(super) fn read_git_file(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.git_dir.join(name);
        match std::fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            result => result.or_warn(format_args!("reading {}", path.display())),
        }
    }
}
