//! Lists an input together with its review, so that its files are compared with the right base.

use super::reverted::with_withdrawn;
use super::scope::{query_scope, review_scope};
use super::unseen::only_unseen;
use super::upgrade::{upgrade, upgrade_with};
use super::{Ledger, Occasion, is_deletion};
use crate::change::{Blob, Changeset, Derived, NewSide, OldSide, Purpose, Replaced, Scope, Touched};
use docent_diff::version::Version;
use docent_error::Result;
use docent_git::{Base, Query, Repo, pathspec};
use docent_protocol::Side;
use docent_store::{Baseline, Input, Walk, WalkFile};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

#[derive(Clone, Copy, Default)]
pub struct ListOptions<'a> {
    pub occasion: Occasion,
    /// The last listing of the same input, whose unchanged files are used again.
    pub previous: Option<&'a Changeset>,
    pub touched: Option<&'a Touched>,
    /// The paths to put first.
    pub leading: &'a [String],
}

pub fn list(ledger: &Ledger, input: &Input, options: ListOptions) -> Result<Changeset> {
    let no_changeset = Changeset::default();
    let no_paths = Touched::new();
    let previous = options.previous.unwrap_or(&no_changeset);
    let touched = options.touched.unwrap_or(&no_paths);
    ledger.lister.stop_processes();
    let list_whole = |repo: &Repo, pathspecs: &[String]| {
        let scope = review_scope(ledger, repo, options.occasion)?;
        upgrade(ledger, &scope)?;
        list_from_base(ledger, scope, pathspecs, previous, touched)
    };
    let list_query = |repo: &Repo, query: &Query| -> Result<Changeset> {
        let listed = ledger.lister.list_query(repo, query, previous, touched)?;
        let mut listed = ledger.lister.with_each_path_once(listed, previous);
        let scope = query_scope(ledger, repo, query, listed.old_commit.as_deref(), options.occasion)?;
        upgrade_with(ledger, &scope, &listed)?;
        listed.scopes = vec![Arc::new(scope)];
        Ok(listed)
    };
    let changeset = match input {
        Input::Review { repo, pathspecs } => with_withdrawn(ledger, list_whole(repo, pathspecs)?, pathspecs, previous)?,
        Input::Diff { repo, query } => with_withdrawn(ledger, list_query(repo, query)?, &query.pathspecs, previous)?,
        Input::Show { repo, query } | Input::Stash { repo, query } => {
            let mut listed = list_query(repo, query)?;
            listed.preface = load_preface(ledger, repo, input)?;
            listed
        }
        Input::Since { repo, pathspecs, range } => {
            let whole = match range {
                Some(range) => list_query(repo, range)?,
                None => list_whole(repo, pathspecs)?,
            };
            only_unseen(ledger, whole, pathspecs, previous)?
        }
        Input::Patch(hash) => ledger.lister.list_patch(hash, previous)?,
        Input::Files(pairs) | Input::Difftool(pairs) => ledger.lister.list_pairs(pairs, previous, touched),
        Input::Walk(walk) => {
            let scopes = walk_scopes(ledger, walk, options.occasion)?;
            list_walk(ledger, walk, scopes, previous, touched)
        }
    };
    Ok(changeset.with_first(options.leading))
}

/// The scope of each working tree that a walk has files in.
pub(crate) fn walk_scopes(ledger: &Ledger, walk: &Walk, occasion: Occasion) -> Result<Vec<Scope>> {
    let mut scopes: Vec<Scope> = Vec::new();
    for repo in walk.files.iter().filter_map(|file| file.repo.as_ref()) {
        if scopes.iter().all(|scope| scope.repo.root != repo.root) {
            let scope = review_scope(ledger, repo, occasion)?;
            upgrade(ledger, &scope)?;
            scopes.push(scope);
        }
    }
    Ok(scopes)
}

pub(crate) fn list_walk(
    ledger: &Ledger,
    walk: &Walk,
    mut scopes: Vec<Scope>,
    previous: &Changeset,
    touched: &Touched,
) -> Changeset {
    let is_in = |file: &WalkFile, scope: &Scope| file.repo.as_ref().is_some_and(|repo| repo.root == scope.repo.root);
    let base_of = |file: &WalkFile| match &file.base {
        Some(commit) => Some(Arc::new(Baseline::at(commit))),
        None => scopes.iter().find(|scope| is_in(file, scope)).map(|scope| scope.base.clone()),
    };
    let mut changeset = ledger.lister.list_walk(walk, base_of, previous, touched);
    for scope in &mut scopes {
        if let Some(file) = walk.files.iter().find(|file| is_in(file, scope))
            && let Some(commit) = &file.base
            && *commit != scope.base.commit
        {
            scope.old_side = if walk.base_name.is_some() { OldSide::Other } else { OldSide::Latest };
        }
    }
    changeset.scopes = scopes.into_iter().map(Arc::new).collect();
    changeset
}

/// Lists the working tree against a review's base.
pub(super) fn list_from_base(
    ledger: &Ledger,
    scope: Scope,
    pathspecs: &[String],
    previous: &Changeset,
    touched: &Touched,
) -> Result<Changeset> {
    let base = Base::Revision(scope.base.commit.clone());
    let query = Query { base, pathspecs: pathspecs.to_vec(), ..Query::uncommitted() };
    let listed = ledger.lister.list_query(&scope.repo, &query, previous, touched)?;
    let mut changeset = with_true_base(ledger, listed, &scope, pathspecs, previous)?;
    changeset.scopes = vec![Arc::new(scope)];
    Ok(changeset)
}

/// Corrects git's list in two ways. Git compares with the base's commit, so the base's overrides are put in as old
/// sides. And after `git rm --cached` git lists a path as both deleted and untracked, so those two become one file.
pub(super) fn with_true_base(
    ledger: &Ledger,
    listed: Changeset,
    scope: &Scope,
    pathspecs: &[String],
    previous: &Changeset,
) -> Result<Changeset> {
    let mut old_sides: BTreeMap<String, Option<Version>> = BTreeMap::new();
    for deleted in listed.files.iter().filter(|file| is_deletion(file)) {
        if listed.named(&deleted.path).nth(1).is_some() {
            old_sides.insert(deleted.path.clone(), deleted.load_version(Side::Old)?);
        }
    }
    old_sides.extend(scope.base.overrides.clone());
    if old_sides.is_empty() {
        return Ok(listed);
    }
    let git = ledger.lister.git(&scope.repo);
    let replaced = |old: &Option<Version>, new| {
        Derived::Replaced(Replaced {
            git: git.clone(),
            old: old.clone().map(Blob::from),
            new,
            purpose: Purpose::Change,
        })
    };
    let mut files = Vec::new();
    let mut listed_paths = HashSet::new();
    for file in &listed.files {
        let old_path = file.previous_path.as_ref().unwrap_or(&file.path);
        let is_listed_again = is_deletion(file) && listed.named(&file.path).nth(1).is_some();
        match old_sides.get(old_path) {
            Some(_) if is_listed_again => {}
            Some(old) => files.push(replaced(old, NewSide::Of(file.clone()))),
            None => files.push(Derived::Same(file.clone())),
        }
        listed_paths.insert(old_path.as_str());
    }
    // A file that is as in the commit is not in git's list, but may still differ from its override.
    let mut is_selected = pathspec::matcher(pathspecs);
    let unlisted =
        old_sides.keys().map(String::as_str).filter(|path| !listed_paths.contains(path) && is_selected(path));
    let unlisted: Vec<_> = unlisted.collect();
    let committed = scope.repo.versions_in(&scope.base.commit, &unlisted)?;
    for path in unlisted {
        let now = committed.get(path).cloned();
        if old_sides[path] != now {
            files.push(replaced(&old_sides[path], NewSide::Fixed(now.map(Blob::from))));
        }
    }
    Ok(ledger.lister.derive(listed, files, previous))
}

/// The commit messages to show above a commit, a range or a stash.
fn load_preface(ledger: &Ledger, repo: &Repo, input: &Input) -> Result<String> {
    let Some(commit) = input.commit() else { return Ok(String::new()) };
    let since = match input.query() {
        Some((_, Query { base: Base::Fork(since, _), .. })) => Some(since.as_str()),
        _ => None,
    };
    let mut preface = repo.describe_commits(commit, since)?;
    // A stash keeps its untracked files in a third parent.
    if matches!(input, Input::Stash { .. })
        && let Some(untracked) = ledger.lister.git(repo).find_revision(&format!("{commit}^3"))?
    {
        preface += &format!("\n\nIt has untracked files too: docent show {untracked:.12}");
    }
    Ok(preface)
}
