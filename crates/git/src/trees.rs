//! The versions that a commit, the index and the working tree have for some paths.

use super::Repo;
use super::command::{read_output, run, run_if_found, spawn};
use super::entry::{Entry, parse_raw};
use bstr::ByteSlice;
use docent_diff::version::Version;
use docent_error::Result;
use std::collections::{HashMap, HashSet};

/// Past this many paths it is quicker to list everything, and a command line could overflow.
const MAX_NAMED_PATHS: usize = 100;

impl Repo {
    /// What a commit has at each of these paths. A path that it lacks is left out.
    pub fn versions_in(&self, commit: &str, paths: &[&str]) -> Result<HashMap<String, Version>> {
        if paths.is_empty() {
            return Ok(HashMap::new());
        }
        let mut command = self.command(["--literal-pathspecs", "ls-tree", "-r", "-z", "--end-of-options", commit]);
        if paths.len() <= MAX_NAMED_PATHS {
            command.args(paths);
        }
        let wanted: HashSet<_> = paths.iter().copied().collect();
        let parse = |record: &str| {
            let (metadata, path) = record.split_once('\t')?;
            if !wanted.contains(path) {
                return None;
            }
            let [mode, _kind, id] = metadata.split(' ').collect::<Vec<_>>()[..] else { return None };
            let version = Version { path: path.into(), id: id.into(), mode: u32::from_str_radix(mode, 8).ok()? };
            Some((path.to_owned(), version))
        };
        Ok(run(&mut command)?.to_str_lossy().split('\0').filter_map(parse).collect())
    }

    /// The files that differ between two commits.
    pub fn changed_between(&self, from: &str, to: &str, find_renames: bool) -> Result<Vec<Entry>> {
        let renames = if find_renames { "--find-renames" } else { "--no-renames" };
        let options = ["diff-tree", "-r", "--raw", "-z", "--no-abbrev", "--ignore-submodules=none", renames];
        parse_raw(&run(self.command(options).args([from, to, "--"]))?)
    }

    /// The id that `git add` would give to these bytes at this path. Nothing is written.
    pub fn hash_as_stored(&self, path: &str, bytes: &[u8]) -> Result<String> {
        let process = spawn(&mut self.command(["hash-object", "--stdin", &format!("--path={path}")]))?;
        Ok(read_output(process.with_input(bytes.to_vec()))?.trim().to_str_lossy().into())
    }

    /// The files that have been edited, but that git does not report because they are marked `--assume-unchanged` or
    /// `--skip-worktree`.
    pub fn overlooked_edits(&self, pathspecs: &[String]) -> Result<Vec<String>> {
        let listed = run(self.command(["ls-files", "-z", "-v", "--stage", "--"]).args(pathspecs))?;
        let listed = listed.to_str_lossy();
        // A small letter marks `--assume-unchanged`, and `S` marks `--skip-worktree`.
        let marked =
            listed.split('\0').filter(|record| record.starts_with(|tag: char| tag == 'S' || tag.is_lowercase()));
        let mut edited = Vec::new();
        for (metadata, path) in marked.filter_map(|record| record.split_once('\t')) {
            let is_edited = match self.root.join(path).symlink_metadata() {
                // A sparse checkout leaves files out on purpose, so a missing file counts only if
                // it is not one of those.
                Err(_) => !metadata.starts_with(['S', 's']),
                Ok(found) if found.is_file() => !metadata.contains(&self.run_text(&["hash-object", "--", path])?),
                Ok(_) => false,
            };
            if is_edited {
                edited.push(path.to_owned());
            }
        }
        Ok(edited)
    }

    /// Whether a pathspec matches a file of the working tree, the index or a commit.
    pub fn matches_anything(&self, pathspec: &str, commit: &str) -> Result<bool> {
        let options = ["ls-files", "--cached", "--others", "--exclude-standard", "--error-unmatch"];
        let mut command = self.command(options);
        command.args([&format!("--with-tree={commit}"), "--", pathspec]);
        Ok(run_if_found(&mut command)?.is_some())
    }
}
