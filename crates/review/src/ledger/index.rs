//! Checks the index against what was approved, since the index is what a commit will take.

use super::approval::{LaterWork, ThreeTexts, compute_approved};
use super::check::{Reason, Report};
use super::listing::with_true_base;
use super::readings::{ReadVersion, Readings, TrackKind};
use super::{Ledger, is_deletion};
use crate::change::{self, Changeset, File, Scope};
use docent_diff::patch::SUBMODULE;
use docent_diff::version::{is_between, omitted_hunks, split_lines, still_has};
use docent_error::{LogError, Result};
use docent_git::{Base, Comparison, Query, Tip};
use docent_protocol::{Change, Side, Status};
use docent_store::Input;
use std::collections::HashSet;

/// For the whole of a review, adds the unapproved versions that the index has and the working tree does not.
pub(super) fn add_index_only_versions(
    ledger: &Ledger,
    report: &mut Report,
    input: &Input,
    whole: &Changeset,
) -> Result<()> {
    let (Input::Review { pathspecs, .. }, Some(scope)) = (input, whole.scope()) else { return Ok(()) };
    let reported: HashSet<_> = report.files.iter().map(|file| file.path.clone()).collect();
    let mut differing = Vec::new();
    for file in list_index(ledger, scope, pathspecs)?.files {
        if !reported.contains(&file.path) && !is_as_in_working_tree(&file, whole)? {
            differing.push(file);
        }
    }
    if differing.is_empty() {
        return Ok(());
    }
    let staged_paths = list_staged_paths(ledger, scope, pathspecs)?;
    let readings = Readings::new(ledger, Some(scope), &scope.version_key, TrackKind::Approved)?;
    for file in &differing {
        let staged = file.load_version(Side::New)?;
        if let Some(record) = readings.records.get(&file.path) {
            // With nothing staged, the index has HEAD's version, and a later one has been approved in its place.
            let id = staged.as_ref().map_or("", |staged| &staged.id);
            let is_superseded = !staged_paths.contains(&file.path) && record.superseded.as_deref() == Some(id);
            if is_superseded || record.approved_before.contains(&staged) {
                continue;
            }
        }
        let Some(read) = readings.load(file)? else {
            report.add(file, None, Some(Reason::OnlyInIndex));
            continue;
        };
        if find_omitted_hunks(&readings, file, &read)?.is_none() {
            let approved = compute_approved(&readings, file, &read, LaterWork::Absent)?;
            report.add(file, Some(&approved), Some(Reason::OnlyInIndex));
        }
    }
    Ok(())
}

/// `docent check --staged`. `whole` is the working tree against the base.
pub(super) fn check_staged(ledger: &Ledger, whole: &Changeset, pathspecs: &[String]) -> Result<Report> {
    let scope = &whole.scopes[0];
    let index = list_index(ledger, scope, pathspecs)?;
    let staged_paths = list_staged_paths(ledger, scope, pathspecs)?;
    let readings = Readings::new(ledger, Some(scope), &scope.version_key, TrackKind::Approved)?;
    let staged: Vec<_> = index.files.iter().filter(|file| staged_paths.contains(&file.path)).cloned().collect();
    change::compare(&staged, &|| {});
    let mut report = Report::default();
    for file in &staged {
        let Some(read) = readings.load(file)? else {
            report.add(file, None, None);
            continue;
        };
        let may_commit = may_be_committed(&readings, file, &read, whole)?;
        let later_work = if may_commit { LaterWork::Present } else { LaterWork::Absent };
        let mut approved = compute_approved(&readings, file, &read, later_work)?;
        approved.whole = may_commit;
        let is_partly_staged = approved.count() == file.changed_lines() && approved.count_beyond_diff() > 0;
        report.add(file, Some(&approved), is_partly_staged.then_some(Reason::PartlyStaged));
    }
    // A commit must not go through without an approved file that has quietly been dropped.
    for file in whole.files.iter().filter(|file| index.named(&file.path).next().is_none()) {
        if file.is_withdrawn() {
            report.add(file, None, Some(Reason::Withdrawn));
        } else if staged_paths.contains(&file.path)
            && let Some(read) = readings.load(file)?
        {
            let approved = compute_approved(&readings, file, &read, LaterWork::Absent)?;
            if approved.count_beyond_diff() > 0 {
                report.add(file, Some(&approved), Some(Reason::PartlyStaged));
            }
        }
    }
    Ok(report)
}

/// Lists the index against the review's base.
fn list_index(ledger: &Ledger, scope: &Scope, pathspecs: &[String]) -> Result<Changeset> {
    let query =
        Query { base: Base::Revision(scope.base.commit.clone()), tip: Tip::Index, pathspecs: pathspecs.to_vec() };
    let no_previous = Changeset::default();
    let listed = ledger.lister.list_query(&scope.repo, &query, &no_previous, &Default::default())?;
    let mut changeset = with_true_base(ledger, listed, scope, pathspecs, &no_previous)?;
    // A file in conflict has no single version in the index, and git will not commit it.
    changeset.files.retain(|file| file.status() != Status::Conflicted);
    Ok(changeset.reindexed())
}

/// The paths at which the index differs from HEAD.
fn list_staged_paths(ledger: &Ledger, scope: &Scope, pathspecs: &[String]) -> Result<HashSet<String>> {
    let query = Query { base: Base::Head, tip: Tip::Index, pathspecs: pathspecs.to_vec() };
    let staged = Comparison::new(&ledger.lister.git(&scope.repo), &query)?.list()?;
    Ok(staged.iter().flat_map(|entry| entry.paths()).map(ToString::to_string).collect())
}

/// Whether a staged file is its base plus whole approved hunks, and the working tree still has the hunks that it
/// leaves out. If one is gone from there too, it has been withdrawn without the person seeing that.
fn may_be_committed(readings: &Readings, staged: &File, read: &ReadVersion, whole: &Changeset) -> Result<bool> {
    let Some(omitted) = find_omitted_hunks(readings, staged, read)? else { return Ok(false) };
    if omitted.is_empty() {
        return Ok(true);
    }
    let in_working_tree = whole.named(&staged.path).find(|file| file.load_patch().is_ok() && !file.is_dropped());
    let now = match in_working_tree {
        Some(file) => file.load_bytes(Side::New)?,
        None => staged.load_bytes(Side::Old)?,
    };
    let approved = readings.carrier(staged).load_or_empty(read.blob.as_ref())?.unwrap_or_default();
    Ok(still_has(&split_lines(&approved), &split_lines(&now.unwrap_or_default()), &omitted))
}

/// If a file of the index is its base plus whole approved hunks, returns the approved hunks that it leaves out.
fn find_omitted_hunks(readings: &Readings, file: &File, read: &ReadVersion) -> Result<Option<Vec<Change>>> {
    if read.lacks_rename {
        return Ok(None);
    }
    let old = file.load_version(Side::Old)?;
    let staged = file.load_version(Side::New)?;
    if read.version() == staged.as_ref() {
        return Ok(Some(Vec::new()));
    }
    let (Some(staged), Some(approved)) = (staged, read.version()) else { return Ok(None) };
    // The mode and the name must each be the base's or the approved one. So must the content, if it has no lines.
    let allowed = || old.iter().chain([approved]);
    if allowed().all(|version| version.mode != staged.mode) || allowed().all(|version| version.path != staged.path) {
        return Ok(None);
    }
    let Some(bytes) = ThreeTexts::load(readings, file, read)? else {
        return Ok(allowed().any(|version| version.id == staged.id).then(Vec::new));
    };
    // The index has only a submodule's commit, and none of its own changes.
    if staged.mode == SUBMODULE {
        return Ok(bytes.version.starts_with(&bytes.now).then(Vec::new));
    }
    let base_lines = split_lines(&bytes.base);
    let approved_lines = split_lines(&bytes.version);
    let staged_lines = split_lines(&bytes.now);
    if let Some(omitted) = omitted_hunks(&base_lines, &approved_lines, &staged_lines) {
        return Ok(Some(omitted));
    }
    // `git add -p` offers the hunks of a diff from HEAD. Those differ from ours if HEAD has a
    // part of the approved work.
    let Some(git) = file.git() else { return Ok(None) };
    let Some(committed) = git.find_blob(&format!("HEAD:{}", file.path))? else { return Ok(None) };
    let committed_lines = split_lines(&committed);
    if committed_lines == staged_lines || !is_between(&base_lines, &committed_lines, &approved_lines) {
        return Ok(None);
    }
    Ok(omitted_hunks(&committed_lines, &approved_lines, &staged_lines))
}

/// Whether the working tree agrees with a file of the index, both under its name and under its former one.
fn is_as_in_working_tree(staged: &File, whole: &Changeset) -> Result<bool> {
    let changed_at = |path: &'_ str| whole.named(path).find(|file| !file.is_dropped() && !file.is_withdrawn()).cloned();
    let is_gone = |path: &str| match changed_at(path) {
        Some(file) => is_deletion(&file),
        None => whole.renamed_from(path).is_some(),
    };
    if let Some(previous_path) = &staged.previous_path
        && !is_gone(previous_path)
    {
        return Ok(false);
    }
    let Some(version) = staged.load_version(Side::New)? else { return Ok(is_gone(&staged.path)) };
    let Some(file) = changed_at(&staged.path) else { return Ok(false) };
    let now = file.load_version(Side::New).or_debug("comparing a file with the index").flatten();
    Ok(now == Some(version))
}
