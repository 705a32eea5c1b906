//! What is unapproved, in a change and in the index.

use super::approval::{ThreeTexts, shown_changes, work_out};
use super::readings::{Read, Readings, TrackKind};
use super::{ApprovalCache, Ledger, ListOptions};
use crate::change::{Changeset, File, Scope};
use docent_diff::patch::SUBMODULE;
use docent_diff::version::{is_between, omitted_hunks, split_lines, still_has};
use docent_error::{Error, Result};
use docent_git::{Base, Comparison, Query, Repo, Tip, pathspec};
use docent_protocol::{Approved, Change, Side, range_without};
use docent_store::Input;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

#[derive(Default)]
pub struct Report {
    /// With the lines that were approved and then withdrawn or put back.
    pub changed_lines: u32,
    pub approved_lines: u32,
    /// Those with something left to approve.
    pub files: Vec<Unapproved>,
    /// Edited files that git is told to overlook, and that are therefore in no change.
    pub overlooked: Vec<String>,
    /// Untracked files were not looked at, since the user's git is set to hide them.
    pub hides_untracked: bool,
}

pub struct Unapproved {
    pub path: String,
    pub stretches: Vec<Stretch>,
    pub reason: Option<Reason>,
    /// Why it cannot be read.
    pub error: Option<String>,
}

pub struct Stretch {
    pub side: Side,
    pub lines: Range<u32>,
    /// Approved lines are gone from above this line.
    pub is_withdrawn: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    /// An approved change to the file has been undone.
    Withdrawn,
    /// The index has a version that the working tree does not show. The lines count in that one.
    OnlyInIndex,
    /// What is staged is approved, but is not whole hunks, or leaves out one that is gone from the working tree too.
    PartlyStaged,
}

impl Report {
    pub fn of(changeset: &Changeset, approved: &[Arc<Approved>]) -> Self {
        let by_file: HashMap<_, _> = approved.iter().map(|approved| (approved.file, &**approved)).collect();
        let mut report = Report { hides_untracked: changeset.hides_untracked, ..Report::default() };
        // A walk can show a file that has no change.
        for file in changeset.shown().filter(|file| !file.is_step() || !matches!(file.patch(), Ok(None))) {
            report.add(file, by_file.get(&file.id).copied(), file.is_withdrawn().then_some(Reason::Withdrawn));
        }
        report
    }

    pub fn unapproved_lines(&self) -> u32 {
        self.changed_lines - self.approved_lines
    }

    fn add(&mut self, file: &File, approved: Option<&Approved>, reason: Option<Reason>) {
        self.changed_lines += file.changed_lines() + approved.map_or(0, Approved::count_beyond_diff);
        self.approved_lines += approved.map_or(0, Approved::count);
        if !approved.is_some_and(|approved| approved.whole) {
            let stretches = stretches(shown_changes(file), approved.unwrap_or(&Approved::default()));
            let error = file.patch().err().map(|error| error.to_string());
            self.files.push(Unapproved { path: file.path.clone(), stretches, reason, error });
        }
    }
}

fn stretches(changes: &[Change], approved: &Approved) -> Vec<Stretch> {
    let stretch = |side, lines| Stretch { side, lines, is_withdrawn: false };
    let mut stretches = Vec::new();
    for change in changes {
        for side in Side::BOTH {
            stretches.extend(
                range_without(change[side].clone(), &approved.lines[side])
                    .into_iter()
                    .map(|lines| stretch(side, lines)),
            );
        }
    }
    stretches.extend(approved.restored.iter().map(|lines| stretch(Side::New, lines.clone())));
    // Where something has taken their place, that is named already.
    let replaced: HashSet<_> =
        stretches.iter().filter(|own| own.side == Side::New).map(|own| own.lines.start).collect();
    let gone = approved.withdrawn.iter().map(|withdrawn| withdrawn.before).filter(|line| !replaced.contains(line));
    stretches.extend(gone.map(|line| Stretch { side: Side::New, lines: line..line + 1, is_withdrawn: true }));
    stretches
}

impl Ledger {
    /// `docent check`, for any change in a repository.
    pub fn check(&self, input: &Input) -> Result<Report> {
        let repo = input.repo().ok_or_else(|| Error::invalid("only changes in a repository can be checked"))?;
        let is_staged = matches!(input.query(), Some((_, Query { base: Base::Head, tip: Tip::Index, .. })));
        let review = Input::Review { repo: repo.clone(), pathspecs: input.pathspecs().to_vec() };
        let changeset = self.list(if is_staged { &review } else { input }, ListOptions::default())?;
        self.refuse_unmatched(repo, input.pathspecs(), &changeset)?;
        let mut report = if is_staged {
            self.check_staged(&changeset, input.pathspecs())?
        } else {
            Report::of(&changeset, &ApprovalCache::default().approved(self, changeset.complete(), "")?)
        };
        self.add_unlisted(&mut report, input, &changeset)?;
        Ok(report)
    }

    /// Adds what a list of the changed files does not show.
    pub fn add_unlisted(&self, report: &mut Report, input: &Input, whole: &Changeset) -> Result<()> {
        if let Some(scope) = whole.scope().filter(|scope| scope.shows_working_tree) {
            report.overlooked = scope.repo.overlooked_edits(input.pathspecs())?;
        }
        self.add_index(report, input, whole)
    }

    /// For the whole of a review, adds the unapproved versions that only the index has.
    fn add_index(&self, report: &mut Report, input: &Input, whole: &Changeset) -> Result<()> {
        let (Input::Review { pathspecs, .. }, Some(scope)) = (input, whole.scope()) else { return Ok(()) };
        let reported: HashSet<_> = report.files.iter().map(|file| file.path.clone()).collect();
        let mut differing = Vec::new();
        for file in self.list_index(scope, pathspecs)?.files {
            if !reported.contains(&file.path) && !is_as_in_working_tree(&file, whole)? {
                differing.push(file);
            }
        }
        if differing.is_empty() {
            return Ok(());
        }
        let staged_paths = self.staged_paths(scope, pathspecs)?;
        let readings = Readings::new(self, Some(scope), &scope.version_key, TrackKind::Approved)?;
        for file in &differing {
            let staged = file.load_version(Side::New)?;
            let record = readings.records.get(&file.path);
            let id = staged.as_ref().map_or("", |staged| &staged.id);
            let is_superseded = !staged_paths.contains(&file.path)
                && record.is_some_and(|record| record.superseded.as_deref() == Some(id));
            if is_superseded || record.is_some_and(|record| record.approved_before.contains(&staged)) {
                continue;
            }
            let read = readings.read(file)?;
            if self.omitted_from(&readings, file, read.as_ref())?.is_none() {
                let approved = read.map(|read| work_out(&readings, file, &read, false)).transpose()?;
                report.add(file, approved.as_ref(), Some(Reason::OnlyInIndex));
            }
        }
        Ok(())
    }

    /// `whole` is the working tree against the base.
    fn check_staged(&self, whole: &Changeset, pathspecs: &[String]) -> Result<Report> {
        let scope = &whole.scopes[0];
        let (index, staged_paths) = (self.list_index(scope, pathspecs)?, self.staged_paths(scope, pathspecs)?);
        let readings = Readings::new(self, Some(scope), &scope.version_key, TrackKind::Approved)?;
        let staged: Vec<_> = index.files.iter().filter(|file| staged_paths.contains(&file.path)).cloned().collect();
        crate::change::compare(&staged, &|| {});
        let mut report = Report::default();
        for file in &staged {
            let read = readings.read(file)?;
            let is_sound = match self.omitted_from(&readings, file, read.as_ref())?.zip(read.as_ref()) {
                Some((omitted, _)) if omitted.is_empty() => true,
                Some((omitted, read)) => {
                    let in_tree = whole.named(&file.path).find(|own| own.patch().is_ok() && !own.is_dropped());
                    let now = in_tree.map_or_else(|| file.load_bytes(Side::Old), |own| own.load_bytes(Side::New))?;
                    let approved = readings.carrier(file).load_or_empty(read.blob.as_ref())?.unwrap_or_default();
                    still_has(&split_lines(&approved), &split_lines(&now.unwrap_or_default()), &omitted)
                }
                None => false,
            };
            let mut approved = read.map(|read| work_out(&readings, file, &read, is_sound)).transpose()?;
            let is_each_row_approved = approved
                .as_ref()
                .is_some_and(|approved| approved.count() == file.changed_lines() && approved.count_beyond_diff() > 0);
            if let Some(approved) = approved.as_mut() {
                approved.whole = is_sound;
            }
            report.add(file, approved.as_ref(), is_each_row_approved.then_some(Reason::PartlyStaged));
        }
        // A commit must not go through without an approved file that has quietly been dropped.
        for file in whole.files.iter().filter(|file| index.named(&file.path).next().is_none()) {
            if file.is_withdrawn() {
                report.add(file, None, Some(Reason::Withdrawn));
            } else if staged_paths.contains(&file.path)
                && let Some(read) = readings.read(file)?
            {
                let approved = work_out(&readings, file, &read, false)?;
                if approved.count_beyond_diff() > 0 {
                    report.add(file, Some(&approved), Some(Reason::PartlyStaged));
                }
            }
        }
        Ok(report)
    }

    /// If a file of the index is its base plus whole approved hunks, the approved hunks that it leaves out.
    fn omitted_from(&self, readings: &Readings, file: &File, read: Option<&Read>) -> Result<Option<Vec<Change>>> {
        let Some(read) = read.filter(|read| !read.lacks_rename) else { return Ok(None) };
        let (old, staged) = (file.load_version(Side::Old)?, file.load_version(Side::New)?);
        if read.version() == staged.as_ref() {
            return Ok(Some(Vec::new()));
        }
        let (Some(staged), Some(approved)) = (staged, read.version()) else { return Ok(None) };
        let known = || old.iter().chain([approved]);
        if known().all(|known| known.mode != staged.mode) || known().all(|known| known.path != staged.path) {
            return Ok(None);
        }
        let Some(bytes) = ThreeTexts::load(readings, file, read)? else {
            return Ok(known().any(|known| known.id == staged.id).then(Vec::new));
        };
        // The index has only a submodule's commit, and none of its own changes.
        if staged.mode == SUBMODULE {
            return Ok(bytes.version.starts_with(&bytes.now).then(Vec::new));
        }
        let (base, approved, staged) = (split_lines(&bytes.base), split_lines(&bytes.version), split_lines(&bytes.now));
        if let Some(omitted) = omitted_hunks(&base, &approved, &staged) {
            return Ok(Some(omitted));
        }
        // Hunks that are staged one by one count from HEAD, which may have a part of the approved work.
        let committed = file.git().map(|git| git.find_blob(&format!("HEAD:{}", file.path))).transpose()?.flatten();
        let committed = committed.as_deref().map(split_lines).filter(|committed| *committed != staged);
        let committed = committed.filter(|committed| is_between(&base, committed, &approved));
        Ok(committed.and_then(|committed| omitted_hunks(&committed, &approved, &staged)))
    }

    /// The index against the review's base.
    fn list_index(&self, scope: &Scope, pathspecs: &[String]) -> Result<Changeset> {
        let query =
            Query { base: Base::Revision(scope.base.commit.clone()), tip: Tip::Index, pathspecs: pathspecs.to_vec() };
        let nothing = Changeset::default();
        let listed = self.lister.list_query(&scope.repo, &query, &nothing, &Default::default())?;
        let mut changeset = self.with_true_base(listed, scope, pathspecs, &nothing)?;
        // A file in conflict has no one version in the index, and git will not commit it.
        changeset.files.retain(|file| file.status() != docent_protocol::Status::Conflicted);
        Ok(changeset.reindexed())
    }

    /// The paths at which the index differs from HEAD.
    fn staged_paths(&self, scope: &Scope, pathspecs: &[String]) -> Result<HashSet<String>> {
        let query = Query { base: Base::Head, tip: Tip::Index, pathspecs: pathspecs.to_vec() };
        let staged = Comparison::new(&self.lister.git(&scope.repo), &query)?.list()?;
        Ok(staged.iter().flat_map(|entry| entry.paths()).map(ToString::to_string).collect())
    }

    /// A mistyped path must not pass for one that has nothing unapproved.
    fn refuse_unmatched(&self, repo: &Repo, pathspecs: &[String], changeset: &Changeset) -> Result<()> {
        let is_exclusion =
            |pathspec: &&String| [":(exclude", ":!", ":^"].iter().any(|start| pathspec.starts_with(start));
        let commit = changeset.old_commit.as_ref().unwrap_or(&changeset.scopes[0].base.commit);
        for pathspec in pathspecs.iter().filter(|pathspec| !is_exclusion(pathspec)) {
            let mut is_selected = pathspec::matcher(std::slice::from_ref(pathspec));
            let is_in_change = changeset.files.iter().any(|file| is_selected(&file.path));
            if !is_in_change && !repo.matches_anything(pathspec, commit)? {
                let name = pathspec.trim_start_matches(":(literal)");
                return Err(Error::not_found(format!("the path {name} matches no file")));
            }
        }
        Ok(())
    }
}

/// Whether the working tree has the same as a file of the index, under its name and its former one.
fn is_as_in_working_tree(staged: &File, whole: &Changeset) -> Result<bool> {
    let at = |path: &'_ str| whole.named(path).find(|file| !file.is_dropped() && !file.is_withdrawn()).cloned();
    let is_gone =
        |path: &str| at(path).map_or(whole.renamed_from(path).is_some(), |file| file.listed_paths().1.is_none());
    if staged.previous_path.as_deref().is_some_and(|previous| !is_gone(previous)) {
        return Ok(false);
    }
    match (staged.load_version(Side::New)?, at(&staged.path)) {
        (None, _) => Ok(is_gone(&staged.path)),
        (version, Some(file)) => Ok(file.load_version(Side::New).is_ok_and(|now| now == version)),
        (Some(_), None) => Ok(false),
    }
}
