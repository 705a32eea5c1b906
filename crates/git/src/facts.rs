//! Small questions about a repository: its branch, remotes, log, files and hooks.

use super::{Repo, run};
use bstr::{BString, ByteSlice};
use docent_error::Result;
use std::collections::HashSet;
use std::path::PathBuf;

impl Repo {
    /// `None` while HEAD is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        Ok(Some(self.text(&["branch", "--show-current"])?).filter(|name| !name.is_empty()))
    }

    /// Differs whenever HEAD may name another branch, in either of git's ways to keep refs. It costs no process.
    pub fn head_stamp(&self) -> Vec<u8> {
        ["HEAD", "reftable/tables.list"].map(|name| std::fs::read(self.git_dir.join(name)).unwrap_or_default()).concat()
    }

    /// The address of the first of `preferred` that exists, else of any remote. It may hold a password.
    pub fn remote_url(&self, preferred: &[&str]) -> Result<Option<String>> {
        let names = self.text(&["remote"])?;
        let found = preferred.iter().copied().find(|wanted| names.lines().any(|name| name == *wanted));
        found.or(names.lines().next()).map(|name| self.text(&["remote", "get-url", "--", name])).transpose()
    }

    /// The latest messages up to `commit`, newest first and without merges.
    pub fn messages(&self, commit: &str, count: usize) -> Result<Vec<String>> {
        let options = ["log", "-z", "--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%B"];
        let log = self.text(&[&options[..], &[&format!("-{count}"), "--end-of-options", commit, "--"]].concat())?;
        Ok(log.split('\0').map(|message| message.trim().to_owned()).filter(|message| !message.is_empty()).collect())
    }

    /// The tracked files, whether or not they are there, and with `untracked` the others that are not ignored.
    pub fn files(&self, untracked: bool) -> Result<Vec<BString>> {
        let listed = run(self
            .command(["ls-files", "-z", "--cached", "--exclude-standard"])
            .args(untracked.then_some("--others")))?;
        let mut paths: Vec<_> = listed.split_str("\0").filter(|path| !path.is_empty()).map(BString::from).collect();
        // A conflicted file is listed once for each side.
        paths.dedup();
        Ok(paths)
    }

    /// The files whose content or mode is not the index's. Git reads only those that could be the same.
    pub fn modified(&self) -> Result<HashSet<String>> {
        Ok(run(&mut self.command(["ls-files", "-z", "--modified"]))?
            .to_str_lossy()
            .split('\0')
            .map(String::from)
            .collect())
    }

    /// The path, blob id and size of each regular file in a commit.
    pub fn blobs(&self, commit: &str) -> Result<Vec<(BString, String, u64)>> {
        let listed = run(&mut self.command(["ls-tree", "-r", "-z", "--long", "--end-of-options", commit]))?;
        let blob = |record: &[u8]| {
            let (facts, path) = record.split_once_str("\t")?;
            match facts.to_str().ok()?.split_whitespace().collect::<Vec<_>>()[..] {
                [mode, _, id, size] if mode.starts_with("100") => Some((path.into(), id.into(), size.parse().ok()?)),
                _ => None,
            }
        };
        Ok(listed.split_str("\0").filter_map(blob).collect())
    }

    /// Where git looks for hooks, which `core.hooksPath` can move.
    pub fn hooks_folder(&self) -> Result<PathBuf> {
        Ok(self.root.join(self.text(&["rev-parse", "--git-path", "hooks"])?))
    }

    /// The commit that `head` was merged onto, on the way to `branch`. Both are ids.
    pub fn merged_onto(&self, head: &str, branch: &str) -> Result<Option<String>> {
        let merges =
            self.text(&["rev-list", "--merges", "--parents", "--ancestry-path", &format!("{head}..{branch}")])?;
        let onto = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
            [_, first, ref others @ ..] if others.contains(&head) => Some(first.to_owned()),
            _ => None,
        };
        Ok(merges.lines().rev().find_map(onto))
    }

    /// The commits at which the refs under `prefix` stand that have `commit` and lack `lacked`. Both are ids.
    pub fn tips_between(&self, prefix: &str, commit: &str, lacked: &str) -> Result<HashSet<String>> {
        let args = ["for-each-ref", "--format=%(objectname)", "--contains", commit, "--no-contains", lacked, prefix];
        Ok(self.text(&args)?.lines().map(String::from).collect())
    }

    /// Whether all of `commit` is in `other`. Both are ids.
    pub fn is_within(&self, commit: &str, other: &str) -> Result<bool> {
        Ok(self.text(&["rev-list", "-1", &format!("{other}..{commit}")])?.is_empty())
    }

    pub(super) fn text(&self, args: &[&str]) -> Result<String> {
        Ok(run(&mut self.command(args))?.trim().to_str_lossy().into())
    }
}
