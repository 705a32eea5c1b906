//! Decides which of a working tree's reviews belongs to a branch. Reviews are named by their index in `tree.reviews`.
//!
//! A review whose branch has been deleted is an orphan. It is given to the branch that received its work, if there is
//! evidence of one: either in the reflog when the deletion is noticed, or in the history when a branch is checked out.

use super::checkout::Checkout;
use super::reflog::{Destination, Switch, find_destination, switches_in_place};
use docent_diff::version::{OnConflict, merge};
use docent_error::{LogError, Result};
use docent_git::Git;
use docent_protocol::Side;
use docent_store::{ReviewRecord, TreeRecord};
use std::collections::{BTreeSet, HashMap};

/// Brings the tree's list of branches up to date. Returns those that have been deleted.
pub(super) fn update_branches(tree: &mut TreeRecord, checkout: &Checkout) -> Vec<String> {
    let mut names: BTreeSet<_> = checkout.local_names().collect();
    // Git does not list a branch that has no commit yet.
    if checkout.head.is_none()
        && let Some(branch) = &checkout.branch
    {
        names.insert(branch);
    }
    let gone = tree.branches.extract_if(.., |name, _| !names.contains(name.as_str())).map(|(name, _)| name).collect();
    if names.len() > tree.branches.len() {
        tree.generation += 1;
        for name in names {
            tree.branches.entry(name.into()).or_insert(tree.generation);
        }
    }
    gone
}

/// Gives the review of a deleted branch to the branch that the reflog shows it was merged into, if there is one.
pub(super) fn adopt_if_merged(tree: &mut TreeRecord, deleted: &str, checkout: &Checkout, git: &Git) -> Result<()> {
    let Some(orphan) = find_review(tree, Some(deleted)) else { return Ok(()) };
    if checkout.head.is_none() {
        return Ok(());
    }
    let reflog = git.repo.head_reflog()?;
    let target = match find_destination(&reflog, deleted) {
        Some(Destination::MergedInto(branch)) => branch,
        Some(Destination::CommitOn { branch, commit }) if is_squash_of(commit, &tree.reviews[orphan], git)? => branch,
        _ => return Ok(()),
    };
    if checkout.local(target).is_some() {
        give_to_branch(tree, orphan, target);
    }
    Ok(())
}

/// Whether `commit` looks like a squashed merge of the review: in at least one file it has all of the review's edits.
fn is_squash_of(commit: &str, review: &ReviewRecord, git: &Git) -> Result<bool> {
    let Some(record) = &review.base else { return Ok(false) };
    let Some(head) = &record.head else { return Ok(false) };
    let base = &record.baseline.commit;
    let Some(parent) = git.find_revision(&format!("{commit}^"))? else { return Ok(false) };
    if git.find_revision(base)?.is_none() || git.find_revision(head)?.is_none() {
        return Ok(false);
    }
    let committed = git.repo.changed_between(&parent, commit, false)?;
    let committed: HashMap<_, _> = committed.iter().map(|entry| (&entry.path, entry)).collect();
    // A file that cannot be loaded, as when it is too large, is no evidence either way. A missing one counts as empty.
    let load = |id: Option<String>| match id {
        Some(id) => git.find_blob(&id).or_debug("looking for a squashed merge").map(Option::unwrap_or_default),
        None => Some(Vec::new()),
    };
    for own in git.repo.changed_between(base, head, false)? {
        let Some(theirs) = committed.get(&own.path) else { continue };
        if own.id(Side::New) == theirs.id(Side::New) {
            return Ok(true);
        }
        // If merging the review's edits into the commit's text changes nothing, the commit already has them.
        let texts = [own.id(Side::Old), own.id(Side::New), theirs.id(Side::New)].map(load);
        if let [Some(base), Some(ours), Some(theirs)] = texts
            && base != ours
            && merge(&base, &ours, &theirs, OnConflict::Mark).bytes == theirs
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The review of the branch that is checked out. A branch that was made from the work under review takes that review
/// along.
pub(super) fn current_review(tree: &mut TreeRecord, checkout: &Checkout, git: &Git) -> Result<usize> {
    let Some(branch) = checkout.branch.as_deref() else { return Ok(find_or_add_review(tree, None)) };
    let own = find_review(tree, Some(branch));
    let appeared_in = tree.branches.get(branch).copied().unwrap_or(0);
    // If the branch appeared after its review arrived, its name was deleted and used again, and it is a new branch.
    if let Some(own) = own
        && appeared_in <= tree.reviews[own].arrived_in
    {
        return adopt_if_caught_up(tree, own, checkout, git);
    }
    let origin = if tree.reviews.is_empty() { None } else { find_origin(tree, checkout, git, branch, appeared_in)? };
    let mut index = origin.unwrap_or_else(|| find_or_add_review(tree, Some(branch)));
    if let Some(earlier) = own
        && earlier != index
    {
        index = absorb(tree, index, earlier);
    }
    let review = &mut tree.reviews[index];
    review.arrived_in = tree.generation;
    if origin.is_some() {
        if let Some(former) = review.branch.replace(branch.into()) {
            review.former_branches.push(former);
        }
        review.former_branches.retain(|former| former != branch);
    }
    Ok(index)
}

/// Gives an orphan to the branch that is checked out, if that has come to contain the orphan's commits in a way that
/// the reflog does not call a merge, such as a reset. `own` is the branch's review. Returns its index afterwards.
fn adopt_if_caught_up(tree: &mut TreeRecord, own: usize, checkout: &Checkout, git: &Git) -> Result<usize> {
    let (Some(branch), Some(head)) = (&checkout.branch, &checkout.head) else { return Ok(own) };
    let is_candidate = |review: &ReviewRecord| {
        is_orphan(tree, review) && (review.former_branches.contains(branch) || last_head(review) == Some(head))
    };
    let Some(orphan) = tree.reviews.iter().position(is_candidate) else { return Ok(own) };
    if let Some(last) = last_head(&tree.reviews[orphan])
        && let Some(last) = git.find_revision(last)?
        && git.repo.merge_base(head, std::slice::from_ref(&last))? == Some(last)
    {
        return Ok(give_to_branch(tree, orphan, branch));
    }
    // The branch does not have the orphan's work. Forgetting their link saves asking git again each time.
    tree.reviews[orphan].former_branches.retain(|former| former != branch);
    Ok(own)
}

/// The commit that HEAD was at when the review was last checked out.
fn last_head(review: &ReviewRecord) -> Option<&String> {
    review.base.as_ref()?.head.as_ref()
}

/// Gives an orphan to `branch`, joining it with any review that the branch has. Returns the index of the result.
fn give_to_branch(tree: &mut TreeRecord, orphan: usize, branch: &str) -> usize {
    let own = find_review(tree, Some(branch));
    let chosen_base = own.and_then(|own| tree.reviews[own].chosen_base.clone());
    let kept = match own {
        // If the person has opened the branch's own review, that one is kept, since it has their base and their round.
        Some(own) if tree.reviews[own].opened_at.is_some() => absorb(tree, own, orphan),
        Some(own) => absorb(tree, orphan, own),
        None => orphan,
    };
    let review = &mut tree.reviews[kept];
    review.branch = Some(branch.into());
    review.chosen_base = chosen_base;
    review.arrived_in = tree.generation;
    kept
}

/// Removes the review `dropped`, and gives its comments to `kept`. Returns the index that `kept` then has.
fn absorb(tree: &mut TreeRecord, kept: usize, dropped: usize) -> usize {
    let keys = tree.reviews.remove(dropped).comment_keys();
    let kept = if dropped < kept { kept - 1 } else { kept };
    tree.reviews[kept].absorbed.extend(keys);
    kept
}

fn is_orphan(tree: &TreeRecord, review: &ReviewRecord) -> bool {
    review.branch.as_ref().is_some_and(|name| !tree.branches.contains_key(name))
}

/// The review of a branch, or with `None` of a detached HEAD. One is begun if there is none.
pub(super) fn find_or_add_review(tree: &mut TreeRecord, branch: Option<&str>) -> usize {
    if let Some(index) = find_review(tree, branch) {
        return index;
    }
    // The first review takes the tree's own id, under which format 1 kept the tree's comments.
    let id = if tree.reviews.is_empty() { tree.id.clone() } else { docent_system::random_id(8) };
    tree.reviews.push(ReviewRecord {
        id: id.into(),
        branch: branch.map(String::from),
        began_in: tree.generation,
        arrived_in: tree.generation,
        ..Default::default()
    });
    tree.reviews.len() - 1
}

fn find_review(tree: &TreeRecord, branch: Option<&str>) -> Option<usize> {
    tree.reviews.iter().position(|review| review.branch.as_deref() == branch)
}

/// The review whose work `branch` continues. `appeared_in` is the generation in which the branch was first found.
fn find_origin(
    tree: &TreeRecord,
    checkout: &Checkout,
    git: &Git,
    branch: &str,
    appeared_in: u64,
) -> Result<Option<usize>> {
    let came_from_here = |review: &ReviewRecord| review.former_branches.iter().any(|former| former == branch);
    // Switching to a branch that is older than the review does not take the review along, unless it came from there.
    let may_follow = |index: usize| appeared_in > tree.reviews[index].began_in || came_from_here(&tree.reviews[index]);
    let reflog = if checkout.head.is_some() { git.repo.head_reflog()? } else { Vec::new() };
    // Several branches may have been made one from another since the tree was last read, so the switches are followed
    // back until they reach a branch that has a review.
    let mut name = Some(branch);
    for Switch { from, to, .. } in switches_in_place(&reflog) {
        if name.is_some_and(|name| to != name) || from == Some(branch) {
            continue;
        }
        match find_review(tree, from) {
            Some(origin) if may_follow(origin) => return Ok(Some(origin)),
            Some(_) => {}
            None => name = from,
        }
    }
    // The reflog says nothing of a branch that had no commit, or of one that has been merged back and deleted.
    let is_candidate = |review: &ReviewRecord| {
        let had_no_commit = review.base.as_ref().is_some_and(|base| base.head.is_none());
        let was_checked_out = tree.current.as_ref() == Some(&review.id);
        is_orphan(tree, review) && (came_from_here(review) || (had_no_commit && was_checked_out))
    };
    Ok(tree.reviews.iter().rposition(is_candidate))
}
