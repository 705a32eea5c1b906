//! Which review a changeset belongs to. `ledger` works this out.

use docent_git::Repo;
use docent_protocol::ReviewId;
use docent_store::Baseline;
use std::collections::HashSet;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub struct Scope {
    pub repo: Repo,
    /// The ids under which the review's comments and runs are stored. New ones go under the first.
    pub comment_keys: Vec<ReviewId>,
    /// The id under which its versions and its round are stored. A commit from outside the review has one of its own.
    pub version_key: ReviewId,
    pub base: Arc<Baseline>,
    /// Names the base and counts the commits, as the end of a title.
    pub label: String,
    pub old_side: OldSide,
    /// Unset if the new side is a commit or the index.
    pub shows_working_tree: bool,
    /// The paths at which the working tree is ahead of the new side. What is approved there is not withdrawn here.
    pub later_paths: HashSet<String>,
    /// The working tree's other branches that have a review, each with its comment keys.
    pub other_branches: Vec<(String, Vec<ReviewId>)>,
}

/// What the changeset's files are compared with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OldSide {
    /// The review's base.
    Base,
    /// HEAD or the index, so the changeset is the last part of the review's change.
    Latest,
    Other,
}

impl Scope {
    pub fn review(&self) -> &ReviewId {
        &self.comment_keys[0]
    }
}
