//! Converts the approvals and the round of a format 1 store into readings. That needs the repository, so it is done
//! when a review is first listed, and not when the store is opened.

use super::Ledger;
use super::approval::shown_changes;
use super::carry::Carrier;
use super::checkout::Checkout;
use super::listing::list_from_base;
use super::readings::{load_base_versions, record_key};
use crate::change::{Blob, Changeset, File, OldSide, Scope, snapshot};
use docent_diff::text;
use docent_diff::version::{ObjectFormat, OnConflict, REGULAR_FILE, Version, merge, split_lines};
use docent_error::{LogError, Result};
use docent_git::Git;
use docent_protocol::{Change, LineNumber, LineRange, ReviewId, Side, join_ranges, ranges_contain};
use docent_store::{
    BaseRecord, Baseline, Batch, FileRecord, Format1Approval, Format1Review, Reading, ReviewRecord, Round, Snapshot,
};
use std::collections::BTreeMap;

type Records = BTreeMap<String, FileRecord>;

/// The texts of a format 1 approval. Each is `None` if the file does not exist in it.
struct ApprovedTexts {
    base: Option<Vec<u8>>,
    /// The base with the approved changes.
    approved: Option<Vec<u8>>,
}

/// Sets the base of a review that was under way to the commit of its last round, so that what has been committed
/// since then stays in view.
pub(super) fn resume_format_1(
    ledger: &Ledger,
    git: &Git,
    checkout: &Checkout,
    review: &mut ReviewRecord,
) -> Result<()> {
    let Some(round) = ledger.store.format_1_review(&review.id)?.and_then(|old| old.round) else { return Ok(()) };
    if let (Some(commit), Some(head)) = (round.snapshot.commit, &checkout.head)
        && git.find_revision(&commit)?.is_some()
        && git.repo.is_ancestor(&commit, head)?
    {
        review.base = Some(BaseRecord { baseline: Baseline::at(commit), ..BaseRecord::default() });
        review.opened_at = Some(round.finished_at);
    }
    Ok(())
}

/// Converts the review of a working tree.
pub(super) fn upgrade(ledger: &Ledger, scope: &Scope) -> Result<()> {
    ledger.writes.update(&scope.version_key, |batch| {
        let Some(old) = ledger.store.format_1_review(&scope.version_key)? else { return Ok(()) };
        let whole = Scope { old_side: OldSide::Base, ..scope.clone() };
        let changeset = list_from_base(ledger, whole, &[], &Changeset::default(), &Default::default())?;
        *batch = convert(ledger, &scope.version_key, old, &changeset, Some(scope))?;
        Ok(())
    })
}

/// Converts any review in a repository. A pull request has no working tree, so `listed` is
/// used as its whole change.
pub(super) fn upgrade_with(ledger: &Ledger, scope: &Scope, listed: &Changeset) -> Result<()> {
    if scope.repo.root.join(".git").exists() || scope.shows_working_tree {
        return upgrade(ledger, scope);
    }
    upgrade_session(ledger, &scope.version_key, listed)
}

/// Converts a review whose whole change is `changeset`.
pub(crate) fn upgrade_session(ledger: &Ledger, key: &ReviewId, changeset: &Changeset) -> Result<()> {
    ledger.writes.update(key, |batch| {
        let Some(old) = ledger.store.format_1_review(key)? else { return Ok(()) };
        *batch = convert(ledger, key, old, changeset, None)?;
        Ok(())
    })
}

fn convert(
    ledger: &Ledger,
    key: &ReviewId,
    old: Format1Review,
    changeset: &Changeset,
    scope: Option<&Scope>,
) -> Result<Batch> {
    let mut batch = Batch { converted: Some(key.clone()), ..Batch::default() };
    let mut records = Records::new();
    let mut unused = old.approvals;
    for file in changeset.complete().shown().filter(|file| file.content_id().is_some()) {
        let paths = file.previous_path.iter().chain([&file.path]);
        let approvals: Vec<_> = paths.flat_map(|path| unused.remove(path)).flatten().collect();
        if !approvals.is_empty() {
            let reading = convert_approvals(ledger, file, &approvals, scope, &mut batch)?;
            let record = records.entry(record_key(file)).or_default();
            if let Some(scope) = scope
                && reading.version == file.load_version(Side::New)?
            {
                record.superseded = Some(load_committed_id(ledger, scope, &file.path)?);
            }
            record.approved.main = if reading.base == reading.version { None } else { Some(reading) };
        }
    }
    // An approval of work that is not in the change is kept aside. It still holds for the
    // diff that it was given in.
    let format = scope.map_or(ObjectFormat::default(), |scope| ObjectFormat::of_id(&scope.base.commit));
    for (path, approvals) in unused {
        let Some(latest) = approvals.last() else { continue };
        let Some(texts) = load_approved_texts(ledger, latest)? else { continue };
        let mut store_version = |bytes: Vec<u8>| {
            let id = format.blob_id(&bytes);
            batch.contents.add(&id, &bytes);
            Version { path: path.clone(), id, mode: REGULAR_FILE }
        };
        let base = texts.base.map(&mut store_version);
        let version = texts.approved.map(&mut store_version);
        records.entry(path).or_default().approved.aside = Some(Reading { base, version, ..Reading::default() });
    }
    if let (Some(round), Some(scope)) = (old.round, scope) {
        convert_round(ledger, &round.snapshot, changeset, scope, &mut records, &mut batch)?;
        batch.round = Some((key.clone(), Round { finished_at: round.finished_at, checkpoint: None }));
    }
    batch.files = records.into_iter().map(|(path, record)| (key.clone(), path, record)).collect();
    Ok(batch)
}

fn convert_approvals(
    ledger: &Ledger,
    file: &File,
    approvals: &[Format1Approval],
    scope: Option<&Scope>,
    batch: &mut Batch,
) -> Result<Reading> {
    let old = file.load_version(Side::Old)?;
    let new = file.load_version(Side::New)?;
    let base = file.load_bytes(Side::Old)?.unwrap_or_default();
    let now = file.load_bytes(Side::New)?.unwrap_or_default();
    let hash = |side| file.load_text_or_none(side).map(|text| text.hash.clone());
    let mut approved = base.clone();
    // Where two approvals disagree, the later one stands. So it is merged first, and wins each conflict.
    for approval in approvals.iter().rev() {
        if approved == now {
            break;
        }
        let is_of_these_texts = approval.contents.old == hash(Side::Old) && approval.contents.new == hash(Side::New);
        let (then, edited) = if is_of_these_texts {
            (base.clone(), apply_changes(&base, &now, &approval.changes))
        } else if let Some(texts) = load_approved_texts(ledger, approval)? {
            (texts.base.unwrap_or_default(), texts.approved.unwrap_or_default())
        } else {
            continue;
        };
        approved = merge(&then, &edited, &approved, OnConflict::TakeTheirs).bytes;
    }
    // Whether the file's name, mode and existence were approved too.
    let has_header = match load_identity(file)? {
        Some(identity) => approvals.iter().any(|approval| approval.identity.as_ref() == Some(&identity)),
        None => approved != base,
    };
    let header = if has_header { new.as_ref().or(old.as_ref()) } else { old.as_ref() };
    let version = match header {
        _ if has_header && approved == now => new.clone(),
        Some(header) if approved != base => {
            let version = Version { id: file.object_format()?.blob_id(&approved), ..header.clone() };
            batch.contents.add(&version.id, &approved);
            Some(version)
        }
        _ => old.clone(),
    };
    let carrier = Carrier::new(ledger, None);
    for (side, known) in [(Side::Old, &old), (Side::New, &new)] {
        if let Some(known) = known {
            carrier.store_bytes_with(known, &mut batch.contents, || file.load_bytes(side))?;
        }
    }
    let base_commit = scope.map(|scope| scope.base.commit.clone()).unwrap_or_default();
    Ok(Reading { base: old, version, base_commit, ..Reading::default() })
}

/// `None` if the approval covers no lines.
fn load_approved_texts(ledger: &Ledger, approval: &Format1Approval) -> Result<Option<ApprovedTexts>> {
    let load = |hash: &Option<String>| hash.as_ref().map(|hash| ledger.store.load_content(hash)).transpose();
    let old = load(&approval.contents.old)?;
    let new = load(&approval.contents.new)?;
    if approval.changes.is_empty() {
        return Ok(None);
    }
    let approved =
        apply_changes(old.as_deref().unwrap_or_default(), new.as_deref().unwrap_or_default(), &approval.changes);
    let exists = new.is_some() || !approved.is_empty();
    Ok(Some(ApprovedTexts { base: old, approved: exists.then_some(approved) }))
}

fn load_committed_id(ledger: &Ledger, scope: &Scope, path: &str) -> Result<String> {
    Ok(ledger.lister.git(&scope.repo).find_revision(&format!("HEAD:{path}"))?.unwrap_or_default())
}

/// In format 1 a round was a commit, and the files on disk that differed from it. Each file in it becomes a seen
/// reading, carried from where that commit forked to the review's base.
fn convert_round(
    ledger: &Ledger,
    snapshot: &Snapshot,
    changeset: &Changeset,
    scope: &Scope,
    records: &mut Records,
    batch: &mut Batch,
) -> Result<()> {
    let repo = &scope.repo;
    let git = ledger.lister.git(repo);
    let mut fork = scope.base.commit.clone();
    let mut seen = BTreeMap::new();
    if let Some(commit) = &snapshot.commit
        && let Some(commit) = git.find_revision(commit)?
    {
        let is_base_a_commit = git.find_revision(&format!("{}^{{commit}}", scope.base.commit))?.is_some();
        if is_base_a_commit
            && let Some(merge_base) = repo.merge_base(&commit, std::slice::from_ref(&scope.base.commit))?
        {
            fork = merge_base;
        }
        for entry in repo.changed_between(&fork, &commit, false)? {
            seen.insert(entry.path.to_string(), entry.version(Side::New).map(Blob::from));
        }
    }
    for (path, then) in &snapshot.files {
        let Some(then) = then else {
            seen.insert(path.clone(), None);
            continue;
        };
        let blob = if let Some(file) = changeset.named(path).next()
            && snapshot::is_on_disk(then, &repo.root.join(path))
        {
            let bytes = file.load_bytes(Side::New)?.map(Into::into);
            file.load_version(Side::New)?.map(|version| Blob { version, bytes })
        } else {
            let bytes = ledger.store.find_content(&then.hash)?;
            let id = match &bytes {
                Some(bytes) => ObjectFormat::of_id(&fork).blob_id(bytes),
                // Format 1 kept only the hash of a binary file. That equals no id of git's, so the file is unseen.
                None => then.hash.clone(),
            };
            let version = Version { path: path.clone(), id, mode: then.mode.unwrap_or(REGULAR_FILE) };
            Some(Blob { version, bytes: bytes.map(Into::into) })
        };
        seen.insert(path.clone(), blob);
    }
    let paths: Vec<_> = seen.keys().map(String::as_str).collect();
    let at_fork = repo.versions_in(&fork, &paths)?;
    let at_base = load_base_versions(scope, &paths)?;
    let carrier = Carrier::new(ledger, Some(&git));
    for (path, blob) in &seen {
        let then = at_fork.get(path).cloned().map(Blob::from);
        let base = at_base.get(path).cloned().map(Blob::from);
        let carried = carrier.merge(then.as_ref(), blob.as_ref(), base.as_ref(), OnConflict::TakeTheirs)?.blob;
        carrier.store_bytes(carried.as_ref(), &mut batch.contents)?;
        carrier.store_bytes(base.as_ref(), &mut batch.contents)?;
        let base = base.map(|base| base.version);
        let version = carried.map(|blob| blob.version);
        if base != version {
            let reading = Reading { base, version, base_commit: scope.base.commit.clone(), ..Reading::default() };
            records.entry(path.clone()).or_default().seen.main = Some(reading);
        }
    }
    Ok(())
}

/// `old` with some of the changes that lead to `new`. They may come in any order, and overlap.
fn apply_changes(old: &[u8], new: &[u8], changes: &[Change]) -> Vec<u8> {
    let old = split_lines(old);
    let new = split_lines(new);
    let removed = join_ranges(changes.iter().map(|change| change.old.clone()));
    // For each added line of `new`, the line of `old` that it goes before.
    let added: BTreeMap<LineNumber, LineNumber> =
        changes.iter().flat_map(|change| change.new.clone().map(|line| (line, change.old.start))).collect();
    let mut added = added.into_iter().peekable();
    let mut bytes = Vec::new();
    for line in LineRange::of_text(old.len() as u32 + 1) {
        while let Some((new_line, _)) = added.next_if(|(_, before)| *before <= line) {
            bytes.extend_from_slice(new.get(new_line.index()).copied().unwrap_or_default());
        }
        if !ranges_contain(&removed, line) {
            bytes.extend_from_slice(old.get(line.index()).copied().unwrap_or_default());
        }
    }
    bytes
}

/// The string by which format 1 recorded the approval of anything besides lines: the file's existence, mode, binary
/// content and previous name. `None` if the change has only lines.
fn load_identity(file: &File) -> Result<Option<String>> {
    let Some(patch) = file.load_patch()? else { return Ok(None) };
    let mode = match (patch.modes.old, patch.modes.new) {
        (Some(old), Some(new)) if old != new => new,
        _ => 0,
    };
    let previous = file.previous_path.as_deref().unwrap_or_default();
    if !shown_changes(file).is_empty() && mode == 0 && previous.is_empty() {
        return Ok(None);
    }
    let exists = patch.paths.new.is_some();
    let mut content = String::new();
    if patch.binary
        && exists
        && let Some(bytes) = load_binary(file, patch.new_id.as_deref())
    {
        content = text::hash(&bytes);
    }
    Ok(Some(format!("{exists} {mode:o} {content} {previous}")))
}

/// A binary file's bytes from git, or from the disk if git has not stored them.
fn load_binary(file: &File, id: Option<&str>) -> Option<Vec<u8>> {
    if let (Some(git), Some(id)) = (file.git(), id)
        && let Some(bytes) = git.load_blob(id).or_debug("loading a binary file from git")
    {
        return Some(bytes);
    }
    std::fs::read(file.root()?.join(&file.path)).or_debug("reading a binary file")
}
