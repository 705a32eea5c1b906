//! Lists an input with its review: against the right base, with what was approved and then
//! withdrawn, or as what the person has not seen.

use super::carry::Carrier;
use super::readings::{Readings, TrackKind};
use super::{Ledger, Occasion};
use crate::change;
use crate::change::{Blob, Changeset, Derived, File, NewSide, OldSide, Purpose, Replaced, Scope, Touched};
use docent_diff::anchor::is_same_file;
use docent_diff::version::{OnConflict, Version};
use docent_error::{Error, Result};
use docent_git::{Base, Query, Repo, pathspec};
use docent_protocol::{Side, Status};
use docent_store::{Baseline, Input, Reading, Walk, WalkFile};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

/// How many removed and added files are read in search of one that was renamed behind git's back.
pub const RENAME_CANDIDATES: usize = 50;

#[derive(Clone, Copy, Default)]
pub struct ListOptions<'a> {
    pub occasion: Occasion,
    /// The last listing of the same input, whose unchanged files are used again.
    pub previous: Option<&'a Changeset>,
    pub touched: Option<&'a Touched>,
    /// The paths to put first.
    pub leading: &'a [String],
}

/// A record for a path that no file of the change has, so that the path is as in the base.
struct Reverted {
    key: String,
    read: Option<Blob>,
    now: Option<Version>,
}

impl Ledger {
    pub fn list(&self, input: &Input, options: ListOptions) -> Result<Changeset> {
        let (no_changeset, no_paths) = (Changeset::default(), Touched::new());
        let (previous, touched) = (options.previous.unwrap_or(&no_changeset), options.touched.unwrap_or(&no_paths));
        self.lister.rest();
        let list_whole = |repo: &Repo, pathspecs: &[String]| {
            let scope = self.review_scope(repo, options.occasion)?;
            self.upgrade(&scope)?;
            self.list_from_base(scope, pathspecs, previous, touched)
        };
        let list_query = |repo: &Repo, query: &Query| -> Result<Changeset> {
            let listed = self.lister.list_query(repo, query, previous, touched)?;
            let mut listed = self.lister.with_each_path_once(listed, previous);
            let scope = self.query_scope(repo, query, listed.old_commit.as_deref(), options.occasion)?;
            self.upgrade_with(&scope, &listed)?;
            listed.scopes = vec![Arc::new(scope)];
            Ok(listed)
        };
        let changeset = match input {
            Input::Review { repo, pathspecs } => {
                self.with_withdrawn(list_whole(repo, pathspecs)?, pathspecs, previous)?
            }
            Input::Diff { repo, query } => self.with_withdrawn(list_query(repo, query)?, &query.pathspecs, previous)?,
            Input::Show { repo, query } | Input::Stash { repo, query } => {
                let mut listed = list_query(repo, query)?;
                listed.preface = self.preface(repo, input)?;
                listed
            }
            Input::Since { repo, pathspecs, range } => {
                let whole =
                    range.as_ref().map_or_else(|| list_whole(repo, pathspecs), |range| list_query(repo, range))?;
                self.not_seen(whole, pathspecs, previous)?
            }
            Input::Patch(hash) => self.lister.list_patch(hash, previous)?,
            Input::Files(pairs) | Input::Difftool(pairs) => self.lister.list_pairs(pairs, previous, touched),
            Input::Walk(walk) => {
                let scopes = self.walk_scopes(walk, options.occasion)?;
                self.list_walk(walk, scopes, previous, touched)
            }
        };
        Ok(changeset.with_first(options.leading))
    }

    /// The scope of each working tree that a walk has files in.
    pub fn walk_scopes(&self, walk: &Walk, occasion: Occasion) -> Result<Vec<Scope>> {
        let mut scopes: Vec<Scope> = Vec::new();
        for repo in walk.files.iter().filter_map(|file| file.repo.as_ref()) {
            if scopes.iter().all(|scope| scope.repo.root != repo.root) {
                scopes.push(self.review_scope(repo, occasion)?);
                self.upgrade(&scopes[scopes.len() - 1])?;
            }
        }
        Ok(scopes)
    }

    pub fn list_walk(&self, walk: &Walk, mut scopes: Vec<Scope>, previous: &Changeset, touched: &Touched) -> Changeset {
        let root_of = |file: &WalkFile| file.repo.as_ref().map(|repo| repo.root.clone());
        let base_of = |file: &WalkFile| match &file.base {
            Some(commit) => Some(Arc::new(Baseline::at(commit))),
            None => scopes
                .iter()
                .find(|scope| Some(&scope.repo.root) == root_of(file).as_ref())
                .map(|scope| scope.base.clone()),
        };
        let mut changeset = self.lister.list_walk(walk, base_of, previous, touched);
        for scope in &mut scopes {
            let own = walk.files.iter().find(|file| root_of(file).as_ref() == Some(&scope.repo.root));
            if own.and_then(|file| file.base.as_ref()).is_some_and(|commit| *commit != scope.base.commit) {
                scope.old_side = if walk.base_name.is_some() { OldSide::Other } else { OldSide::Latest };
            }
        }
        changeset.scopes = scopes.into_iter().map(Arc::new).collect();
        changeset
    }

    /// The working tree against a review's base.
    pub(super) fn list_from_base(
        &self,
        scope: Scope,
        pathspecs: &[String],
        previous: &Changeset,
        touched: &Touched,
    ) -> Result<Changeset> {
        let base = Base::Revision(scope.base.commit.clone());
        let query = Query { base, pathspecs: pathspecs.to_vec(), ..Query::uncommitted() };
        let listed = self.lister.list_query(&scope.repo, &query, previous, touched)?;
        let mut changeset = self.with_true_base(listed, &scope, pathspecs, previous)?;
        changeset.scopes = vec![Arc::new(scope)];
        Ok(changeset)
    }

    /// Git compares with the base's commit, and after `git rm --cached` lists a path as both deleted
    /// and untracked. Here each path comes once, against what the base has.
    pub(super) fn with_true_base(
        &self,
        listed: Changeset,
        scope: &Scope,
        pathspecs: &[String],
        previous: &Changeset,
    ) -> Result<Changeset> {
        let mut old_sides: BTreeMap<String, Option<Version>> = BTreeMap::new();
        for deleted in listed.files.iter().filter(|file| file.listed_paths().1.is_none()) {
            if listed.named(&deleted.path).nth(1).is_some() {
                old_sides.insert(deleted.path.clone(), deleted.load_version(Side::Old)?);
            }
        }
        old_sides.extend(scope.base.overrides.clone());
        if old_sides.is_empty() {
            return Ok(listed);
        }
        let git = self.lister.git(&scope.repo);
        let replaced = |old: &Option<Version>, new| {
            Derived::Replaced(Replaced {
                git: git.clone(),
                old: old.clone().map(Blob::from),
                new,
                purpose: Purpose::Change,
            })
        };
        let (mut files, mut done) = (Vec::new(), HashSet::new());
        for file in &listed.files {
            let old_path = file.previous_path.as_ref().unwrap_or(&file.path);
            let is_listed_again = file.listed_paths().1.is_none() && listed.named(&file.path).nth(1).is_some();
            match old_sides.get(old_path) {
                Some(_) if is_listed_again => {}
                Some(old) => files.push(replaced(old, NewSide::Of(file.clone()))),
                None => files.push(Derived::Same(file.clone())),
            }
            done.insert(old_path.as_str());
        }
        let mut is_selected = pathspec::matcher(pathspecs);
        let unlisted = old_sides.keys().map(String::as_str).filter(|path| !done.contains(path) && is_selected(path));
        let unlisted: Vec<_> = unlisted.collect();
        let committed = scope.repo.versions_in(&scope.base.commit, &unlisted)?;
        for path in unlisted {
            let now = committed.get(path).cloned();
            if old_sides[path] != now {
                files.push(replaced(&old_sides[path], NewSide::Fixed(now.map(Blob::from))));
            }
        }
        Ok(self.lister.derive(listed, files, previous))
    }

    /// Adds a file for each approval whose file has gone back to the base's version.
    fn with_withdrawn(&self, whole: Changeset, pathspecs: &[String], previous: &Changeset) -> Result<Changeset> {
        let scope = whole.scopes[0].clone();
        let readings = Readings::new(self, Some(&scope), &scope.version_key, TrackKind::Approved)?;
        let mut reverted = self.reverted(&readings, &whole, pathspecs)?;
        reverted.retain(|reverted| !scope.later_paths.contains(&reverted.key));
        if reverted.is_empty() {
            return Ok(whole);
        }
        let git = self.lister.git(&scope.repo);
        let withdrawn = reverted.into_iter().map(|Reverted { key, read, now }| {
            let (new, purpose) = (NewSide::Fixed(now.map(Blob::from)), Purpose::Withdrawn { key });
            Derived::Replaced(Replaced { git: git.clone(), old: read, new, purpose })
        });
        let files = withdrawn.chain(whole.shown().cloned().map(Derived::Same)).collect();
        let mut changeset = self.lister.derive(whole, files, previous);
        changeset.scopes = vec![scope];
        Ok(changeset)
    }

    /// The diff from the versions that the person saw to the files now.
    fn not_seen(&self, whole: Changeset, pathspecs: &[String], previous: &Changeset) -> Result<Changeset> {
        let scope = whole.scopes[0].clone();
        if self.store.round(&scope.version_key)?.is_none() {
            return Err(Error::not_found("no round has been finished in this review").hint("Finish a review first."));
        }
        let readings = Readings::new(self, Some(&scope), &scope.version_key, TrackKind::Seen)?;
        let reverted = self.reverted(&readings, &whole, pathspecs)?;
        let git = self.lister.git(&scope.repo);
        let since = |old, new, files, reverted| {
            Derived::Replaced(Replaced { git: git.clone(), old, new, purpose: Purpose::SinceSeen { files, reverted } })
        };
        let mut files = Vec::new();
        for file in whole.shown() {
            if self.is_known_by_stamp(&readings, file)? {
                continue;
            }
            // A file that cannot be read stays as it is, with its own row to say so.
            let Ok(new) = (if readings.has_any(file) { file.load_version(Side::New).map(Some) } else { Ok(None) })
            else {
                files.push(Derived::Same(file.clone()));
                continue;
            };
            match readings.read(file)?.zip(new) {
                Some((read, new)) if read.version() == new.as_ref() && !read.lacks_rename => {}
                Some((read, _)) if !read.lacks_rename && read.version() != file.load_version(Side::Old)?.as_ref() => {
                    files.push(since(read.blob, NewSide::Of(file.clone()), vec![file.clone()], Vec::new()));
                }
                _ => files.push(Derived::Same(file.clone())),
            }
        }
        for Reverted { key, read, now } in reverted {
            files.push(since(read, NewSide::Fixed(now.map(Blob::from)), Vec::new(), vec![key]));
        }
        self.pair_renames(&mut files, &whole)?;
        files.sort_by_cached_key(sort_key);
        let mut changeset = self.lister.derive(whole, files, previous);
        changeset.scopes = vec![scope];
        Ok(changeset)
    }

    /// The readings that no file of the change accounts for, and that differ from the base.
    fn reverted(&self, readings: &Readings, whole: &Changeset, pathspecs: &[String]) -> Result<Vec<Reverted>> {
        let Some(scope) = readings.scope.filter(|_| !readings.records.is_empty()) else { return Ok(Vec::new()) };
        let mut unsure = Vec::new();
        for file in whole.files.iter().filter(|file| readings.has_any(file) && file.may_be_dropped()) {
            if !self.is_known_by_stamp(readings, file)? {
                unsure.push(file.clone());
            }
        }
        // Git lists a file that was only touched, and that is how one that has been put back looks.
        change::compare(&unsure, &|| {});
        if scope.old_side != OldSide::Base {
            return Ok(Vec::new());
        }
        let mut accounted = HashSet::new();
        for file in whole.shown() {
            accounted.extend(readings.find(&file.path, file.listed_paths().0).into_iter().flat_map(|found| found.keys));
            accounted.extend(file.previous_path.clone().filter(|_| file.status() == Status::Renamed));
        }
        let mut is_selected = pathspec::matcher(pathspecs);
        let left = readings.records.keys().filter(|key| !accounted.contains(*key) && is_selected(key));
        let left: BTreeMap<&String, &Reading> = left.filter_map(|key| Some((key, readings.main(key)?))).collect();
        let is_as_in_base = |path: &str| {
            whole.named(path).all(|file| file.is_dropped())
                && whole.renamed_from(path).is_none()
                && readings.main(path).is_none()
        };
        // A file that was read as renamed is still there under its new name, and is back under its old one too.
        let renames = readings.renamed_to.iter().filter(|(_, new_path)| accounted.contains(*new_path));
        let returned: BTreeSet<_> =
            renames.map(|(old_path, _)| old_path).filter(|path| is_as_in_base(path) && is_selected(path)).collect();
        let base_path =
            |key: &'_ String, reading: &'_ Reading| reading.base.as_ref().map_or(key, |base| &base.path).clone();
        let paths = left.iter().flat_map(|(key, reading)| [key.to_string(), base_path(key, reading)]);
        let paths: Vec<_> = paths.chain(returned.iter().map(ToString::to_string)).collect();
        let base = self.base_versions(scope, &paths.iter().map(String::as_str).collect::<Vec<_>>())?;
        let git = self.lister.git(&scope.repo);
        let returned = returned.into_iter().filter_map(|path| base.get(path));
        let mut reverted: Vec<_> =
            returned.map(|now| Reverted { key: now.path.clone(), read: None, now: Some(now.clone()) }).collect();
        for (key, reading) in left {
            let old_path = base_path(key, reading);
            let onto = base.get(&old_path).or(base.get(key));
            let read = Carrier::new(self, Some(&git)).carry(reading, onto, OnConflict::Mark)?.blob;
            // If the old name of a rename is in the change, that file accounts for it.
            let now = base.get(key).or(onto.filter(|_| is_as_in_base(&old_path))).cloned();
            if read.as_ref().map(|read| &read.version) != now.as_ref() {
                reverted.push(Reverted { key: key.clone(), read, now });
            }
        }
        Ok(reverted)
    }

    /// Whether a file is the very one that was read whole, so that git need not hash it again.
    fn is_known_by_stamp(&self, readings: &Readings, file: &File) -> Result<bool> {
        let stamp = file.trusted_stamp();
        match readings.main(&file.path).filter(|reading| stamp.is_some() && reading.stamp == stamp) {
            Some(reading) => Ok(reading.base == file.load_version(Side::Old)?),
            None => Ok(false),
        }
    }

    /// Git cannot see that a file has been renamed since it was seen, and a rename must not pass for a rewrite.
    fn pair_renames(&self, files: &mut Vec<Derived>, whole: &Changeset) -> Result<()> {
        let is_gone = |file: &Derived| match file {
            Derived::Replaced(Replaced { old: Some(_), new: NewSide::Fixed(None), .. }) => true,
            Derived::Replaced(Replaced { old: Some(_), new: NewSide::Of(file), .. }) => file.listed_paths().1.is_none(),
            _ => false,
        };
        let added = |file: &Derived| match file {
            Derived::Same(file) if file.listed_paths().0.is_none() => Some(file.clone()),
            _ => None,
        };
        let mut candidates: Vec<_> = files.iter().filter_map(added).take(RENAME_CANDIDATES).collect();
        let mut paired = HashSet::new();
        let git = self.lister.git(&whole.scopes[0].repo);
        for gone in files.iter_mut().filter(|file| is_gone(file)).take(RENAME_CANDIDATES) {
            let Derived::Replaced(Replaced { old: Some(old), new, purpose: Purpose::SinceSeen { files, .. }, .. }) =
                gone
            else {
                continue;
            };
            let Some(bytes) = Carrier::new(self, Some(&git)).load(old)? else { continue };
            let is_same = |file: &Arc<File>| {
                file.good_text(Side::New).is_some_and(|now| is_same_file(&file.decode(&bytes), &now))
            };
            if let Some(index) = candidates.iter().position(is_same) {
                let file = candidates.remove(index);
                paired.insert(file.id);
                files.push(file.clone());
                *new = NewSide::Of(file);
            }
        }
        files.retain(|file| !matches!(file, Derived::Same(file) if paired.contains(&file.id)));
        Ok(())
    }

    fn preface(&self, repo: &Repo, input: &Input) -> Result<String> {
        let Some(commit) = input.commit() else { return Ok(String::new()) };
        let since = match input.query() {
            Some((_, Query { base: Base::Fork(since, _), .. })) => Some(since.as_str()),
            _ => None,
        };
        let mut preface = repo.describe(commit, since)?;
        if matches!(input, Input::Stash { .. })
            && let Some(untracked) = self.lister.git(repo).find(&format!("{commit}^3"))?
        {
            preface += &format!("\n\nIt has untracked files too: docent show {untracked:.12}");
        }
        Ok(preface)
    }
}

fn sort_key(file: &Derived) -> String {
    match file {
        Derived::Same(file) | Derived::Replaced(Replaced { new: NewSide::Of(file), .. }) => file.path.clone(),
        Derived::Replaced(Replaced { new: NewSide::Fixed(Some(blob)), .. })
        | Derived::Replaced(Replaced { old: Some(blob), .. }) => blob.version.path.clone(),
        Derived::Replaced(_) => String::new(),
    }
}
