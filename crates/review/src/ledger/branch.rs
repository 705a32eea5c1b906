//! Which of a working tree's reviews belongs to a branch.

use super::reflog::{Sequel, Switch, detached_from, sequel_of, switches_in_place};
use docent_diff::version::{OnConflict, merge};
use docent_error::Result;
use docent_git::{Branch, Git};
use docent_protocol::Side;
use docent_store::{ReviewRecord, TreeRecord};
use std::collections::{BTreeSet, HashMap};

/// The names that a default branch is looked for under, where no remote names one.
const DEFAULT_NAMES: &[&str] = &["main", "master", "trunk", "develop"];

/// Where HEAD is, and the branches around it.
pub struct Checkout {
    /// During a rebase, the branch that is being rebased. A HEAD that was detached where it stood keeps
    /// its branch too, since it has the same work. Unset for any other detached HEAD.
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
            let (branch, head) = (local_name(current).map(String::from), Some(current.commit.clone()));
            return Ok(Checkout { branch, head, branches });
        }
        let head = git.find("HEAD")?;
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

    /// The name of the default branch, and the commits of its local and remote copies.
    pub fn default_branch(&self) -> Option<(&str, Vec<String>)> {
        let heads =
            self.branches.iter().filter(|branch| branch.name.starts_with("refs/remotes/") && !branch.target.is_empty());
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

/// Brings the tree's list of branches up to date. Returns those that have gone.
pub fn note_branches(tree: &mut TreeRecord, checkout: &Checkout) -> Vec<String> {
    let unborn = checkout.branch.as_deref().filter(|_| checkout.head.is_none());
    let names: BTreeSet<_> = checkout.branches.iter().filter_map(local_name).chain(unborn).collect();
    let gone = tree.branches.extract_if(.., |name, _| !names.contains(name.as_str())).map(|(name, _)| name).collect();
    if names.len() > tree.branches.len() {
        tree.generation += 1;
        for name in names {
            tree.branches.entry(name.into()).or_insert(tree.generation);
        }
    }
    gone
}

/// Gives the review of a deleted branch to the branch that it was merged into here, if it was.
pub fn follow_merge(tree: &mut TreeRecord, deleted: &str, checkout: &Checkout, git: &Git) -> Result<()> {
    let Some(orphan) = position(tree, Some(deleted)).filter(|_| checkout.head.is_some()) else { return Ok(()) };
    let reflog = git.repo.head_reflog()?;
    let target = match sequel_of(&reflog, deleted) {
        Some(Sequel::MergedInto(branch)) => branch,
        Some(Sequel::CommitOn { branch, commit }) if is_squash_of(commit, &tree.reviews[orphan], git)? => branch,
        _ => return Ok(()),
    };
    if checkout.local(target).is_some() {
        hand_over(tree, orphan, target);
    }
    Ok(())
}

/// Whether a commit brings in all that a review's commits did to some file.
fn is_squash_of(commit: &str, review: &ReviewRecord, git: &Git) -> Result<bool> {
    let Some((base, head)) = review.base.as_ref().and_then(|base| Some((&base.baseline.commit, base.head.as_ref()?)))
    else {
        return Ok(false);
    };
    let (Some(parent), Some(_), Some(_)) = (git.find(&format!("{commit}^"))?, git.find(base)?, git.find(head)?) else {
        return Ok(false);
    };
    let committed = git.repo.changed_between(&parent, commit, false)?;
    let committed: HashMap<_, _> = committed.iter().map(|entry| (&entry.path, entry)).collect();
    let load = |id: Option<String>| id.map_or(Ok(None), |id| git.find_blob(&id)).map(Option::unwrap_or_default);
    for own in git.repo.changed_between(base, head, false)? {
        let Some(theirs) = committed.get(&own.path) else { continue };
        if own.id(Side::New) == theirs.id(Side::New) {
            return Ok(true);
        }
        // A file that is too large to read tells nothing.
        let texts = [own.id(Side::Old), own.id(Side::New), theirs.id(Side::New)].map(load);
        if let [Ok(base), Ok(ours), Ok(theirs)] = texts
            && base != ours
            && merge(&base, &ours, &theirs, OnConflict::Mark).bytes == theirs
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The position in `tree.reviews` of the review that is checked out. A branch that was made from the
/// work under review takes that review along.
pub fn current_review(tree: &mut TreeRecord, checkout: &Checkout, git: &Git) -> Result<usize> {
    let own = position(tree, checkout.branch.as_deref());
    let Some(branch) = checkout.branch.as_deref() else { return Ok(review_of(tree, None)) };
    let found_in = tree.branches.get(branch).copied().unwrap_or(0);
    // A name that was deleted and used again is a new branch.
    if let Some(own) = own.filter(|own| found_in <= tree.reviews[*own].arrived_in) {
        return take_back(tree, own, checkout, git);
    }
    let origin = if tree.reviews.is_empty() { None } else { find_origin(tree, checkout, git, branch, found_in)? };
    let mut index = origin.unwrap_or_else(|| review_of(tree, Some(branch)));
    if let Some(earlier) = own.filter(|own| *own != index) {
        index = join(tree, index, earlier);
    }
    let review = &mut tree.reviews[index];
    review.arrived_in = tree.generation;
    if origin.is_some() {
        review.former_branches.extend(review.branch.replace(branch.into()));
        review.former_branches.retain(|former| former != branch);
    }
    Ok(index)
}

/// Joins to a branch's review that of a deleted branch which it has caught up with in some way that
/// names no merge, such as a reset. Returns its position.
fn take_back(tree: &mut TreeRecord, own: usize, checkout: &Checkout, git: &Git) -> Result<usize> {
    let (Some(branch), Some(head)) = (&checkout.branch, &checkout.head) else { return Ok(own) };
    let last_head = |review: &ReviewRecord| review.base.as_ref().and_then(|base| base.head.clone());
    let is_orphaned = |review: &ReviewRecord| {
        has_lost_its_branch(tree, review)
            && (review.former_branches.contains(branch) || last_head(review).as_ref() == Some(head))
    };
    let Some(orphan) = tree.reviews.iter().position(is_orphaned) else { return Ok(own) };
    let last = last_head(&tree.reviews[orphan]).map(|last| git.find(&last)).transpose()?.flatten();
    if last.is_none() || git.repo.merge_base(head, last.as_slice())? != last {
        tree.reviews[orphan].former_branches.retain(|former| former != branch);
        return Ok(own);
    }
    Ok(hand_over(tree, orphan, branch))
}

/// Makes a review whose branch has gone a part of another branch's. Returns the position of the whole.
fn hand_over(tree: &mut TreeRecord, orphan: usize, branch: &str) -> usize {
    let own = position(tree, Some(branch));
    let chosen_base = own.and_then(|own| tree.reviews[own].chosen_base.clone());
    let kept = match own {
        // The review that the person has opened is the one that has their base and their round.
        Some(own) if tree.reviews[own].opened_at.is_some() => join(tree, own, orphan),
        Some(own) => join(tree, orphan, own),
        None => orphan,
    };
    let review = &mut tree.reviews[kept];
    review.branch = Some(branch.into());
    review.chosen_base = chosen_base;
    review.arrived_in = tree.generation;
    kept
}

/// Ends one review, and gives its comments to another. Returns the position that the other then has.
fn join(tree: &mut TreeRecord, kept: usize, dropped: usize) -> usize {
    let keys = tree.reviews.remove(dropped).comment_keys();
    let kept = kept - usize::from(dropped < kept);
    tree.reviews[kept].absorbed.extend(keys);
    kept
}

fn has_lost_its_branch(tree: &TreeRecord, review: &ReviewRecord) -> bool {
    review.branch.as_ref().is_some_and(|name| !tree.branches.contains_key(name))
}

/// The position of a branch's review, which begins now if there is none.
pub fn review_of(tree: &mut TreeRecord, branch: Option<&str>) -> usize {
    position(tree, branch).unwrap_or_else(|| {
        // The first has the tree's own id, which is where format 1 kept the tree's comments.
        let id = if tree.reviews.is_empty() { tree.id.clone() } else { docent_system::random_id(8) };
        let (began_in, arrived_in) = (tree.generation, tree.generation);
        tree.reviews.push(ReviewRecord {
            id,
            branch: branch.map(String::from),
            began_in,
            arrived_in,
            ..Default::default()
        });
        tree.reviews.len() - 1
    })
}

fn position(tree: &TreeRecord, branch: Option<&str>) -> Option<usize> {
    tree.reviews.iter().position(|review| review.branch.as_deref() == branch)
}

/// The review that `branch` carries on. `found_in` is the generation in which the branch first appeared.
fn find_origin(
    tree: &TreeRecord,
    checkout: &Checkout,
    git: &Git,
    branch: &str,
    found_in: u64,
) -> Result<Option<usize>> {
    let came_from_here = |review: &ReviewRecord| review.former_branches.iter().any(|former| former == branch);
    let may_follow = |index: &usize| found_in > tree.reviews[*index].began_in || came_from_here(&tree.reviews[*index]);
    let reflog = if checkout.head.is_some() { git.repo.head_reflog()? } else { Vec::new() };
    // Several branches can have been made one from another since the last look.
    let mut name = Some(branch);
    for Switch { from, to, .. } in switches_in_place(&reflog) {
        if name.is_some_and(|name| to != name) || from == Some(branch) {
            continue;
        }
        match (position(tree, from), from) {
            (Some(origin), _) if may_follow(&origin) => return Ok(Some(origin)),
            (None, from) => name = from,
            _ => {}
        }
    }
    // The reflog says nothing of a branch that had no commit, or of one that has been merged back and deleted.
    let is_orphaned = |review: &ReviewRecord| {
        let was_unborn = review.base.as_ref().is_some_and(|base| base.head.is_none());
        has_lost_its_branch(tree, review)
            && (came_from_here(review) || (was_unborn && tree.current.as_ref() == Some(&review.id)))
    };
    Ok(tree.reviews.iter().rposition(is_orphaned))
}

fn local_name(branch: &Branch) -> Option<&str> {
    branch.name.strip_prefix("refs/heads/")
}

/// `main`, of `refs/remotes/origin/main`.
fn remote_name(full_name: &str) -> Option<&str> {
    Some(full_name.strip_prefix("refs/remotes/")?.split_once('/')?.1)
}
