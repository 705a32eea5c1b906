//! Finds the review that a change belongs to.

use super::base::{BaseFinder, abbreviated};
use super::checkout::Checkout;
use super::following::{adopt_records, follow_base};
use super::upgrade::resume_format_1;
use super::{Ledger, branch, tree};
use crate::change::{OldSide, Scope};
use docent_error::{Error, Result};
use docent_git::{Base, Comparison, Git, Query, Repo, Tip};
use docent_protocol::ReviewId;
use docent_store::{BaseRecord, Baseline, ReviewRecord, TreeRecord};
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

/// A review's time of opening is updated only once it is this old, so that most openings write nothing.
const OPENED_AT_PRECISION: Duration = Duration::from_secs(60 * 60);
/// The refs of a pull request in docent's cache start with this.
const PULL_REQUEST_REFS: &str = "refs/docent/";

/// Why a review is being read. Only opening it can let its base catch up with HEAD.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Occasion {
    /// A session is being opened for the person.
    Opening,
    /// Anything else, such as a check or a reload.
    #[default]
    Reading,
}

/// A working tree's record, just after it has been brought up to date.
struct TreeState {
    tree: TreeRecord,
    /// The index in `tree.reviews` of the review that is checked out.
    current: usize,
    checkout: Checkout,
}

/// The scope of a working tree's whole review.
pub fn review_scope(ledger: &Ledger, repo: &Repo, occasion: Occasion) -> Result<Scope> {
    Ok(refresh_tree(ledger, repo, occasion, |_, _| {})?.scope(repo))
}

/// Remembers `--base` for the branch that is checked out.
pub fn choose_base(ledger: &Ledger, repo: &Repo, revision: &str) -> Result<()> {
    let git = ledger.lister.git(repo);
    let commit = git.find_revision(&format!("{}^{{commit}}", git.resolve(revision)?))?;
    let commit = commit.ok_or_else(|| Error::invalid(format!("--base: {revision} is not a commit")))?;
    if let Some(head) = git.find_revision("HEAD")?
        && repo.merge_base(&head, std::slice::from_ref(&commit))?.is_none()
    {
        return Err(Error::invalid(format!("--base: {revision} and HEAD have no common ancestor")));
    }
    // A branch is stored by name, so that the base follows it. The branch under review is stored as a commit,
    // because following it would make each new commit vanish from the change.
    let own_branch = repo.branch()?.map(|name| format!("refs/heads/{name}"));
    let chosen = match repo.full_ref_name(revision)? {
        Some(name) if Some(&name) != own_branch.as_ref() => name,
        _ => commit,
    };
    let choose = |tree: &mut TreeRecord, current: usize| {
        let review = &mut tree.reviews[current];
        if review.chosen_base.as_ref() != Some(&chosen) {
            review.chosen_base = Some(chosen.clone());
            review.base = None;
        }
    };
    refresh_tree(ledger, repo, Occasion::Reading, choose)?;
    Ok(())
}

/// The scope of a comparison that git was asked for. `old_commit` is its old side, unless that is the index.
pub(super) fn query_scope(
    ledger: &Ledger,
    repo: &Repo,
    query: &Query,
    old_commit: Option<&str>,
    occasion: Occasion,
) -> Result<Scope> {
    let git = ledger.lister.git(repo);
    let own_base = Arc::new(Baseline::at(old_commit.unwrap_or_default()));
    if matches!(&query.tip, Tip::Revision(name) if name.starts_with(PULL_REQUEST_REFS)) {
        let key = ReviewId::from(repo.root.to_string_lossy().as_ref());
        return Ok(Scope {
            repo: repo.clone(),
            comment_keys: vec![key.clone()],
            version_key: key,
            base: own_base,
            label: String::new(),
            old_side: OldSide::Base,
            shows_working_tree: false,
            later_paths: HashSet::new(),
            other_branches: Vec::new(),
        });
    }
    let occasion = if matches!(query.tip, Tip::Revision(_)) { Occasion::Reading } else { occasion };
    let state = refresh_tree(ledger, repo, occasion, |_, _| {})?;
    let whole = state.scope(repo);
    let old_side = match old_commit {
        Some(commit) if commit == whole.base.commit && whole.base.overrides.is_empty() => OldSide::Base,
        Some(commit) if Some(commit) != state.checkout.head.as_deref() => OldSide::Other,
        // It is HEAD or the index.
        _ => OldSide::Latest,
    };
    let new_side = match &query.tip {
        Tip::WorkingTree { .. } => return Ok(Scope { old_side, ..whole }),
        Tip::Index => Base::Index,
        Tip::Revision(name) => {
            let standalone =
                Scope { base: own_base, old_side: OldSide::Base, shows_working_tree: false, ..whole.clone() };
            if let Some(scope) = scope_outside_review(ledger, &git, &state, name, standalone)? {
                return Ok(scope);
            }
            Base::Revision(name.clone())
        }
    };
    // Later work matters only to approvals, so git is not asked if there are none.
    let mut later_paths = HashSet::new();
    if !ledger.store.files(&whole.version_key)?.is_empty() {
        let later = Comparison::new(&git, &Query { base: new_side, ..Query::uncommitted() })?.list()?;
        later_paths.extend(later.iter().flat_map(|entry| entry.paths()).map(ToString::to_string));
    }
    Ok(Scope { old_side, shows_working_tree: false, later_paths, ..whole })
}

/// The scope of a revision that is not one of the review's own commits, or `None` if it is one. It has records of
/// its own, because what is approved and seen in it must not count for the branch that is checked out.
fn scope_outside_review(
    ledger: &Ledger,
    git: &Git,
    state: &TreeState,
    name: &str,
    standalone: Scope,
) -> Result<Option<Scope>> {
    let repo = &git.repo;
    let is_other_branch = state.checkout.local(name).is_some() && state.checkout.branch.as_deref() != Some(name);
    if is_other_branch {
        let add_review = |tree: &mut TreeRecord, _| {
            branch::find_or_add_review(tree, Some(name));
        };
        let state = refresh_tree(ledger, repo, Occasion::Reading, add_review)?;
        let review = state.tree.reviews.iter().find(|review| review.branch.as_deref() == Some(name));
        let keys = review.map(ReviewRecord::comment_keys).ok_or_else(|| Error::failed("the branch has gone"))?;
        return Ok(Some(Scope {
            version_key: keys[0].clone(),
            comment_keys: keys,
            other_branches: Vec::new(),
            ..standalone
        }));
    }
    let commit = git.find_revision(&format!("{}^{{commit}}", git.resolve(name)?))?;
    let base = state.base();
    if let (Some(commit), Some(head)) = (&commit, &state.checkout.head) {
        let is_own = commit == head
            || (base.commits > 0
                && repo.commits_between(&base.baseline.commit, head)?.iter().any(|(id, _)| id == commit));
        if is_own {
            return Ok(None);
        }
    }
    let key = ReviewId::from(format!("{}\n{name}", state.tree.id));
    let is_remote_branch = git.find_revision(&format!("refs/remotes/{name}"))?.is_some();
    // A remote branch is someone else's work, and has its own comments. Those on any other
    // commit join the review's.
    let comment_keys = if is_remote_branch { vec![key.clone()] } else { standalone.comment_keys.clone() };
    Ok(Some(Scope { version_key: key, comment_keys, ..standalone }))
}

/// Brings the tree's record up to date with git, and stores it. Before the base is worked out, `change` may edit
/// the record. It is given the index of the current review, and may be called more than once.
fn refresh_tree(
    ledger: &Ledger,
    repo: &Repo,
    occasion: Occasion,
    change: impl Fn(&mut TreeRecord, usize),
) -> Result<TreeState> {
    let git = ledger.lister.git(repo);
    loop {
        let checkout = Checkout::read(&git)?;
        let (stored, mut tree) = tree::find(&ledger.store.trees()?, repo);
        for deleted in branch::update_branches(&mut tree, &checkout) {
            branch::adopt_if_merged(&mut tree, &deleted, &checkout, &git)?;
        }
        let current = branch::current_review(&mut tree, &checkout, &git)?;
        change(&mut tree, current);
        tree.current = Some(tree.reviews[current].id.clone());
        let review = &mut tree.reviews[current];
        if stored.is_none() {
            resume_format_1(ledger, &git, &checkout, review)?;
        }
        let found = BaseFinder { ledger, git: &git, checkout: &checkout, review, occasion }.find()?;
        let before = review.base.replace(found.record.clone());
        let recently = ledger.clock.timestamp_before(OPENED_AT_PRECISION);
        if occasion == Occasion::Opening && review.opened_at.as_ref().is_none_or(|time| *time < recently) {
            review.opened_at = Some(ledger.clock.timestamp());
        }
        let id = review.id.clone();
        let absorbed = review.absorbed.clone();
        let is_stored = stored.as_ref() == Some(&tree) || ledger.store.replace_tree(stored.as_ref(), &tree)?;
        if !is_stored {
            // Another process or thread has changed the record since it was read, so start again from theirs.
            continue;
        }
        if let Some(before) = before
            && before.baseline.commit != found.record.baseline.commit
        {
            ledger
                .writes
                .update(&id, |batch| follow_base(ledger, &git, &id, &before.baseline.commit, &found, batch))?;
        }
        for joined in &absorbed {
            ledger.writes.update(&id, |batch| adopt_records(ledger, &git, &id, joined, &found.record, batch))?;
        }
        return Ok(TreeState { tree, current, checkout });
    }
}

impl TreeState {
    fn base(&self) -> &BaseRecord {
        self.tree.reviews[self.current].base.as_ref().expect("refreshing a tree finds its current review's base")
    }

    fn scope(&self, repo: &Repo) -> Scope {
        let review = &self.tree.reviews[self.current];
        let base = self.base();
        let others = self.tree.reviews.iter().filter(|other| other.id != review.id);
        let name = |other: &ReviewRecord| other.branch.clone().unwrap_or("a detached HEAD".into());
        Scope {
            repo: repo.clone(),
            comment_keys: review.comment_keys(),
            version_key: review.id.clone(),
            base: Arc::new(base.baseline.clone()),
            label: label(self.checkout.branch.as_deref(), base),
            old_side: OldSide::Base,
            shows_working_tree: true,
            later_paths: HashSet::new(),
            other_branches: others.map(|other| (name(other), other.comment_keys())).collect(),
        }
    }
}

fn label(branch: Option<&str>, base: &BaseRecord) -> String {
    let against = match &base.held_from {
        None => base.name.clone(),
        Some(_) if base.baseline.overrides.is_empty() => abbreviated(&base.baseline.commit),
        Some(_) => format!("{} without this review's pushed commits", base.name),
    };
    let branch = branch.unwrap_or("HEAD");
    match base.commits {
        0 if base.held_from.is_none() => format!("uncommitted changes, against {against}"),
        0 => format!("{branch} against {against}"),
        1 => format!("{branch} against {against}, 1 commit"),
        commits => format!("{branch} against {against}, {commits} commits"),
    }
}
