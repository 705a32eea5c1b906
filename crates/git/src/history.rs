//! Branches, commits and the reflog.

use super::Repo;
use super::command::run_if_found;
use docent_error::Result;

/// How much of the reflog is read. A branch that was made more moves of HEAD ago than this is not traced to its origin.
const REFLOG_LIMIT: &str = "--max-count=2000";

/// A local branch, or a remote one that could be the default.
#[derive(Clone, Debug, Default)]
pub struct Branch {
    /// Such as `refs/heads/main`.
    pub name: String,
    pub commit: String,
    /// The full name of its upstream, or empty.
    pub upstream: String,
    /// The branch that a remote's HEAD names, or empty.
    pub target: String,
    pub is_checked_out: bool,
}

pub struct ReflogEntry {
    /// Where HEAD was afterwards.
    pub commit: String,
    pub message: String,
}

impl Repo {
    /// Every local branch, each remote's HEAD, and the remote branches that have one of these names.
    pub fn branches(&self, remote_names: &[&str]) -> Result<Vec<Branch>> {
        let remote: Vec<_> = remote_names.iter().map(|name| format!("refs/remotes/*/{name}")).collect();
        let format = "--format=%(refname) %(objectname) %(upstream) %(symref) %(HEAD)";
        let mut args = vec!["for-each-ref", format, "refs/heads", "refs/remotes/*/HEAD"];
        args.extend(remote.iter().map(String::as_str));
        let parse = |line: &str| {
            let mut fields = line.split(' ').map(String::from);
            let mut next = || fields.next().unwrap_or_default();
            Branch { name: next(), commit: next(), upstream: next(), target: next(), is_checked_out: next() == "*" }
        };
        Ok(self.run_text(&args)?.lines().map(parse).collect())
    }

    /// The branch that a rebase in progress will return to.
    pub fn rebasing_branch(&self) -> Option<String> {
        for file in ["rebase-merge/head-name", "rebase-apply/head-name"] {
            if let Some(bytes) = self.read_git_file(file)
                && let Ok(name) = str::from_utf8(&bytes)
                && let Some(branch) = name.trim().strip_prefix("refs/heads/")
            {
                return Some(branch.to_owned());
            }
        }
        None
    }

    /// The full name of the ref that `revision` names, if it names one.
    pub fn full_ref_name(&self, revision: &str) -> Result<Option<String>> {
        let args = ["rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", revision];
        Ok(run_if_found(&mut self.command(args))?.filter(|name| name.starts_with("refs/")))
    }

    /// The nearest commit that `commit` shares with any of `others`. All are ids.
    pub fn merge_base(&self, commit: &str, others: &[String]) -> Result<Option<String>> {
        if others.iter().any(|other| other == commit) {
            return Ok(Some(commit.into()));
        }
        run_if_found(self.command(["merge-base", commit]).args(others))
    }

    /// The commits that `to` has and `from` lacks, newest first, each with its parents. Both are ids.
    pub fn commits_between(&self, from: &str, to: &str) -> Result<Vec<(String, Vec<String>)>> {
        if from == to {
            return Ok(Vec::new());
        }
        let listed = self.run_text(&["rev-list", "--topo-order", "--parents", to, "--not", from, "--"])?;
        let parse = |line: &str| {
            let mut ids = line.split(' ').map(String::from);
            Some((ids.next()?, ids.collect()))
        };
        Ok(listed.lines().filter_map(parse).collect())
    }

    /// The moves of HEAD, oldest first. HEAD must name a commit.
    pub fn head_reflog(&self) -> Result<Vec<ReflogEntry>> {
        let args = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", REFLOG_LIMIT, "HEAD", "--"];
        let parse = |line: &str| {
            let (commit, message) = line.split_once(' ').unwrap_or((line, ""));
            ReflogEntry { commit: commit.into(), message: message.into() }
        };
        Ok(self.run_text(&args)?.lines().rev().map(parse).collect())
    }

    /// Each rename in the commits that `to` has and `from` lacks, oldest first, as the old path and the new.
    pub fn renames_between(&self, from: &str, to: &str) -> Result<Vec<(String, String)>> {
        let options = ["log", "--reverse", "--topo-order", "--no-show-signature", "--format=", "-z", "--no-relative"];
        let renames = ["--name-status", "--find-renames", "--diff-filter=R", "--no-ext-diff", to, "--not", from, "--"];
        let listed = self.run_text(&[&options[..], &renames].concat())?;
        let fields: Vec<_> = listed.split('\0').filter(|field| !field.is_empty()).collect();
        // Each rename is its status, its old path and its new path.
        Ok(fields.chunks_exact(3).map(|rename| (rename[1].into(), rename[2].into())).collect())
    }
}
