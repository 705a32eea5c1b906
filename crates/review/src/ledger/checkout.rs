//! Reads which branch a working tree has checked out, and which branch is the default.

use super::reflog::detached_from;
use docent_error::Result;
use docent_git::{Branch, Git};

/// The names that a default branch is looked for under, where no remote names one.
const DEFAULT_NAMES: &[&str] = &["main", "master", "trunk", "develop"];

/// Where HEAD is, and the branches around it.
pub(super) struct Checkout {
    /// The branch that is checked out, or during a rebase the one that is being rebased. A HEAD that was detached
    /// without moving keeps its branch too, since it has the same work. Unset for any other detached HEAD.
    pub branch: Option<String>,
    /// Unset if there is no commit yet.
    pub head: Option<String>,
    pub branches: Vec<Branch>,
}

impl Checkout {
    pub fn read(git: &Git) -> Result<Self> {
        git.warm_up_objects();
        let branches = git.repo.branches(DEFAULT_NAMES)?;
        if let Some(current) = branches.iter().find(|branch| branch.is_checked_out) {
            let branch = local_name(current).map(String::from);
            let head = Some(current.commit.clone());
            return Ok(Checkout { branch, head, branches });
        }
        let head = git.find_revision("HEAD")?;
        let branch = if head.is_some() { git.repo.rebasing_branch() } else { git.repo.branch()? };
        let mut checkout = Checkout { branch, head, branches };
        if checkout.branch.is_none() && checkout.head.is_some() {
            let reflog = git.repo.head_reflog()?;
            checkout.branch = detached_from(&reflog).filter(|name| checkout.local(name).is_some()).map(String::from);
        }
        Ok(checkout)
    }

    pub fn local(&self, name: &str) -> Option<&Branch> {
        self.branches.iter().find(|branch| local_name(branch) == Some(name))
    }

    pub fn local_names(&self) -> impl Iterator<Item = &str> {
        self.branches.iter().filter_map(local_name)
    }

    /// The name of the default branch, and the commits of its local and remote copies.
    pub fn default_branch(&self) -> Option<(&str, Vec<String>)> {
        let heads =
            self.branches.iter().filter(|branch| branch.name.starts_with("refs/remotes/") && !branch.target.is_empty());
        // `origin` is preferred, and otherwise the first remote is taken.
        let remote_head = heads.min_by_key(|branch| branch.name != "refs/remotes/origin/HEAD");
        let copies = |name: &str| -> Vec<String> {
            let named =
                self.branches.iter().filter(|branch| local_name(branch).or(remote_name(&branch.name)) == Some(name));
            named.chain(remote_head).map(|branch| branch.commit.clone()).collect()
        };
        let name = match remote_head {
            Some(head) => remote_name(&head.target)?,
            // A repository with both `main` and `master` has two lines of history, and neither is the other's topic.
            None => match self.branch.as_deref() {
                Some(name @ ("main" | "master")) => name,
                _ => DEFAULT_NAMES.iter().find(|name| !copies(name).is_empty())?,
            },
        };
        Some((name, copies(name)))
    }
}

fn local_name(branch: &Branch) -> Option<&str> {
    branch.name.strip_prefix("refs/heads/")
}

/// The branch's name without its remote: `main` for `refs/remotes/origin/main`.
fn remote_name(full_name: &str) -> Option<&str> {
    let (_remote, name) = full_name.strip_prefix("refs/remotes/")?.split_once('/')?;
    Some(name)
}
