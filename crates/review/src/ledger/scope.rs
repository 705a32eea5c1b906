//! Finds the review that a change belongs to.

use super::base::{BaseFinder, abbreviated};
use super::branch::{
    Checkout, {self},
};
use super::{Ledger, tree};
use crate::change::{OldSide, Scope};
use docent_error::{Error, Result};
use docent_git::{Base, Comparison, Git, Query, Repo, Tip};
use docent_store::{BaseRecord, Baseline, ReviewRecord, TreeRecord};
use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

/// A review's time of opening is stored again only when it is this old.
const OPENED_AT_PRECISION: Duration = Duration::from_secs(60 * 60);
/// The refs of a pull request in docent's cache start with this.
const PULL_REQUEST_REFS: &str = "refs/docent/";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Occasion {
    /// A session is being opened for the person.
    Opening,
    #[default]
    Looking,
}

/// A working tree as it is now.
struct Located {
    tree: TreeRecord,
    current: usize,
    checkout: Checkout,
}

impl Ledger {
    /// The scope of a working tree's whole review.
    pub fn review_scope(&self, repo: &Repo, occasion: Occasion) -> Result<Scope> {
        Ok(self.locate(repo, occasion, |_, _| {})?.scope(repo))
    }

    /// Remembers `--base` for the branch that is checked out.
    pub fn choose_base(&self, repo: &Repo, revision: &str) -> Result<()> {
        let git = self.lister.git(repo);
        let commit = git.find(&format!("{}^{{commit}}", git.resolve(revision)?))?;
        let commit = commit.ok_or_else(|| Error::invalid(format!("--base: {revision} is not a commit")))?;
        if let Some(head) = git.find("HEAD")?
            && repo.merge_base(&head, std::slice::from_ref(&commit))?.is_none()
        {
            return Err(Error::invalid(format!("--base: {revision} and HEAD have no common ancestor")));
        }
        // A branch is followed as it moves, but not the one under review, whose commits would then vanish.
        let own = repo.branch()?.map(|name| format!("refs/heads/{name}"));
        let chosen = repo.full_ref_name(revision)?.filter(|name| Some(name) != own.as_ref()).unwrap_or(commit);
        let choose = |tree: &mut TreeRecord, current: usize| {
            let review = &mut tree.reviews[current];
            if review.chosen_base.as_ref() != Some(&chosen) {
                review.chosen_base = Some(chosen.clone());
                review.base = None;
            }
        };
        self.locate(repo, Occasion::Looking, choose).map(drop)
    }

    /// The scope of a comparison that git was asked for. `old_commit` is its old side, unless that is the index.
    pub(super) fn query_scope(
        &self,
        repo: &Repo,
        query: &Query,
        old_commit: Option<&str>,
        occasion: Occasion,
    ) -> Result<Scope> {
        let git = self.lister.git(repo);
        let own_base = Arc::new(Baseline::at(old_commit.unwrap_or_default()));
        if matches!(&query.tip, Tip::Revision(name) if name.starts_with(PULL_REQUEST_REFS)) {
            let key = repo.root.to_string_lossy().into_owned();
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
        let occasion = if matches!(query.tip, Tip::Revision(_)) { Occasion::Looking } else { occasion };
        let located = self.locate(repo, occasion, |_, _| {})?;
        let whole = located.scope(repo);
        let old_side = match old_commit {
            Some(commit) if commit == whole.base.commit && whole.base.overrides.is_empty() => OldSide::Base,
            commit if commit.is_none() || commit == located.checkout.head.as_deref() => OldSide::Latest,
            _ => OldSide::Other,
        };
        let (name, newer_than) = match &query.tip {
            Tip::WorkingTree { .. } => return Ok(Scope { old_side, ..whole }),
            Tip::Index => (None, Base::Index),
            Tip::Revision(name) => (Some(name), Base::Revision(name.clone())),
        };
        let apart = Scope { base: own_base, old_side: OldSide::Base, shows_working_tree: false, ..whole.clone() };
        if let Some(name) = name
            && let Some(scope) = self.scope_outside_review(&git, &located, name, apart)?
        {
            return Ok(scope);
        }
        let mut later_paths = HashSet::new();
        if !self.store.files(&whole.version_key)?.is_empty() {
            let later = Comparison::new(&git, &Query { base: newer_than, ..Query::uncommitted() })?.list()?;
            later_paths.extend(later.iter().flat_map(|entry| entry.paths()).map(ToString::to_string));
        }
        Ok(Scope { old_side, shows_working_tree: false, later_paths, ..whole })
    }

    /// `None` if the revision is one of the review's own commits. Otherwise what is approved and
    /// seen in it must not count for the branch that is checked out.
    fn scope_outside_review(&self, git: &Git, located: &Located, name: &str, apart: Scope) -> Result<Option<Scope>> {
        let repo = &git.repo;
        let is_other_branch =
            located.checkout.local(name).is_some() && located.checkout.branch.as_deref() != Some(name);
        if is_other_branch {
            let located = self.locate(repo, Occasion::Looking, |tree, _| _ = branch::review_of(tree, Some(name)))?;
            let review = located.tree.reviews.iter().find(|review| review.branch.as_deref() == Some(name));
            let keys = review.map(ReviewRecord::comment_keys).ok_or_else(|| Error::failed("the branch has gone"))?;
            return Ok(Some(Scope {
                version_key: keys[0].clone(),
                comment_keys: keys,
                other_branches: Vec::new(),
                ..apart
            }));
        }
        let commit = git.find(&format!("{}^{{commit}}", git.resolve(name)?))?;
        let base = located.base();
        if let Some((commit, head)) = commit.as_ref().zip(located.checkout.head.as_ref()) {
            let is_own = commit == head
                || (base.commits > 0
                    && repo.commits_between(&base.baseline.commit, head)?.iter().any(|own| own.0 == *commit));
            if is_own {
                return Ok(None);
            }
        }
        let key = format!("{}\n{name}", located.tree.id);
        let is_remote_branch = git.find(&format!("refs/remotes/{name}"))?.is_some();
        let comment_keys = if is_remote_branch { vec![key.clone()] } else { apart.comment_keys.clone() };
        Ok(Some(Scope { version_key: key, comment_keys, ..apart }))
    }

    /// Brings the tree's record up to date, after `change` has had its say.
    fn locate(&self, repo: &Repo, occasion: Occasion, change: impl Fn(&mut TreeRecord, usize)) -> Result<Located> {
        let git = self.lister.git(repo);
        loop {
            let checkout = Checkout::read(&git)?;
            let (stored, mut tree) = tree::find(&self.store.trees()?, repo);
            for deleted in branch::note_branches(&mut tree, &checkout) {
                branch::follow_merge(&mut tree, &deleted, &checkout, &git)?;
            }
            let current = branch::current_review(&mut tree, &checkout, &git)?;
            change(&mut tree, current);
            tree.current = Some(tree.reviews[current].id.clone());
            let review = &mut tree.reviews[current];
            if stored.is_none() {
                self.resume_format_1(&git, &checkout, review)?;
            }
            let found = BaseFinder { ledger: self, git: &git, checkout: &checkout, review, occasion }.find()?;
            let before = review.base.replace(found.record.clone());
            let recently = self.clock.timestamp_before(OPENED_AT_PRECISION);
            if occasion == Occasion::Opening && review.opened_at.as_ref().is_none_or(|time| *time < recently) {
                review.opened_at = Some(self.clock.timestamp());
            }
            let (id, absorbed) = (review.id.clone(), review.absorbed.clone());
            // Another process or thread may have got there first, and the look is then made again.
            if stored.as_ref() == Some(&tree) || self.store.replace_tree(stored.as_ref(), &tree)? {
                if let Some(before) = before.filter(|before| before.baseline.commit != found.record.baseline.commit) {
                    self.follow_base(&git, &id, &before.baseline.commit, &found)?;
                }
                for joined in &absorbed {
                    self.adopt_records(&git, &id, joined, &found.record)?;
                }
                return Ok(Located { tree, current, checkout });
            }
        }
    }
}

impl Located {
    fn base(&self) -> &BaseRecord {
        self.tree.reviews[self.current].base.as_ref().expect("it was found when the tree was located")
    }

    fn scope(&self, repo: &Repo) -> Scope {
        let (review, base) = (&self.tree.reviews[self.current], self.base());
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
