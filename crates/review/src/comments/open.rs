//! The comments of a working tree, straight from the store, with no daemon and no session.

use super::placer::{Placer, Places};
use crate::change::Changeset;
use crate::ledger;
use crate::ledger::{Ledger, ListOptions};
use docent_error::{LogError, Result};
use docent_git::Repo;
use docent_protocol::{Comment, ReviewId};
use docent_store::{CommentRecord, Input, Store};
use docent_system::home::Home;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

/// What `docent comments` prints.
#[derive(Default)]
pub struct OpenComments {
    pub comments: Vec<Comment>,
    /// The working tree's other branches, each with its comments.
    pub elsewhere: Vec<(String, Vec<Comment>)>,
}

/// The comments of the review around `folder`, and of the other things that were opened there.
pub fn open_comments(home: &Home, folder: &Path) -> Result<OpenComments> {
    let mut found = OpenComments::default();
    if !home.store().exists() {
        return Ok(found);
    }
    let ledger = Ledger::open(home)?;
    let store = &ledger.store;
    let repo = Repo::discover(folder).or_debug("looking for a repository");
    let mut reviews_done = HashSet::new();
    if let Some(repo) = &repo {
        let input = Input::Review { repo: repo.clone(), pathspecs: Vec::new() };
        let changeset = ledger::list(&ledger, &input, ListOptions::default())?;
        let mut place = |reviews: &[ReviewId]| {
            reviews_done.extend(reviews.iter().cloned());
            let roots = reviews.iter().map(|review| (review.clone(), repo.root.clone())).collect();
            Placer::new(store, &changeset, roots).place_all(&records_in(store, reviews)?, &mut Places::new())
        };
        let scope = &changeset.scopes[0];
        found.comments = place(&scope.comment_keys)?;
        for (branch, reviews) in &scope.other_branches {
            found.elsewhere.push((branch.clone(), place(reviews)?));
        }
    }
    for (id, subject, progress) in store.sessions()? {
        let was_opened_here = match &repo {
            Some(repo) => Repo::nearest_root(&subject.cwd) == Some(&repo.root),
            None => subject.cwd == folder,
        };
        if !was_opened_here {
            continue;
        }
        // A pull request or a remote branch has a review of its own. Another working tree's review is left out.
        let mut reviews = Vec::new();
        if !subject.input.is_work_in_progress() {
            reviews.extend(progress.reviews.into_values().flatten());
        }
        reviews.push(id.own_review());
        reviews.retain(|review| reviews_done.insert(review.clone()));
        let records = records_in(store, &reviews)?;
        if !records.is_empty() {
            // The comments are printed as they were written if what they are on has gone.
            let listed =
                ledger::list(&ledger, &subject.input, ListOptions::default()).or_debug("listing a session's files");
            let changeset: Changeset = listed.unwrap_or_default();
            found
                .comments
                .extend(Placer::new(store, &changeset, HashMap::new()).place_all(&records, &mut Places::new())?);
        }
    }
    Ok(found)
}

fn records_in(store: &Store, reviews: &[ReviewId]) -> Result<Vec<Arc<CommentRecord>>> {
    let mut records = Vec::new();
    for review in reviews {
        records.extend(store.comments(review)?.iter().filter(|record| !record.removed).cloned());
    }
    Ok(records)
}
