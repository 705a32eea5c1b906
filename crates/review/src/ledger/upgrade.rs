//! Converts the approvals and the round of a format 1 store into versions. That takes the
//! repository, so it is done when a review is first looked at.

use super::Ledger;
use super::approval::shown_changes;
use super::branch::Checkout;
use super::carry::Carrier;
use super::readings::record_key;
use crate::change::{Blob, Changeset, File, OldSide, Scope, snapshot};
use docent_diff::text;
use docent_diff::version::{ObjectFormat, OnConflict, REGULAR_FILE, Version, merge, split_lines};
use docent_error::Result;
use docent_git::Git;
use docent_protocol::{Change, Side, join_ranges, ranges_contain};
use docent_store::{
    BaseRecord, Baseline, Batch, FileRecord, Format1Approval, Format1Review, Reading, ReviewRecord, Round, Snapshot,
};
use std::collections::{BTreeMap, BTreeSet};

type Records = BTreeMap<String, FileRecord>;

impl Ledger {
    /// A review that was under way keeps in view what has been committed since its last round.
    pub(super) fn resume_format_1(&self, git: &Git, checkout: &Checkout, review: &mut ReviewRecord) -> Result<()> {
        let Some(round) = self.store.format_1_review(&review.id)?.and_then(|old| old.round) else { return Ok(()) };
        if let Some((commit, head)) = round.snapshot.commit.zip(checkout.head.as_ref())
            && git.find(&commit)?.is_some()
            && git.repo.is_within(&commit, head)?
        {
            review.base = Some(BaseRecord { baseline: Baseline::at(commit), ..BaseRecord::default() });
            review.opened_at = Some(round.finished_at);
        }
        Ok(())
    }

    /// For the review of a working tree.
    pub(super) fn upgrade(&self, scope: &Scope) -> Result<()> {
        let Some(old) = self.store.format_1_review(&scope.version_key)? else { return Ok(()) };
        let whole = Scope { old_side: OldSide::Base, ..scope.clone() };
        let changeset = self.list_from_base(whole, &[], &Changeset::default(), &Default::default())?;
        self.convert(&scope.version_key, old, &changeset, Some(scope))
    }

    /// For any review in a repository. A pull request has no working tree, and `listed` is all of it.
    pub(super) fn upgrade_with(&self, scope: &Scope, listed: &Changeset) -> Result<()> {
        if scope.repo.root.join(".git").exists() || scope.shows_working_tree {
            return self.upgrade(scope);
        }
        self.upgrade_session(&scope.version_key, listed)
    }

    /// For a review that is all in one changeset.
    pub fn upgrade_session(&self, key: &str, changeset: &Changeset) -> Result<()> {
        self.store.format_1_review(key)?.map_or(Ok(()), |old| self.convert(key, old, changeset, None))
    }

    fn convert(&self, key: &str, old: Format1Review, changeset: &Changeset, scope: Option<&Scope>) -> Result<()> {
        let mut batch = Batch { converted: Some(key.into()), ..Batch::default() };
        let (mut records, mut unused) = (Records::new(), old.approvals);
        for file in changeset.complete().shown().filter(|file| file.content_id().is_some()) {
            let paths = file.previous_path.iter().chain([&file.path]);
            let approvals: Vec<_> = paths.flat_map(|path| unused.remove(path)).flatten().collect();
            if !approvals.is_empty() {
                let reading = self.convert_approvals(file, &approvals, scope, &mut batch)?;
                let record = records.entry(record_key(file)).or_default();
                if reading.version == file.load_version(Side::New)? {
                    record.superseded = scope.map(|scope| self.committed_id(scope, &file.path)).transpose()?;
                }
                record.approved.main = Some(reading).filter(|reading| reading.base != reading.version);
            }
        }
        // Approvals of work that is not in the change still hold for the very diff that they were given in.
        let format = scope.map_or(ObjectFormat::default(), |scope| ObjectFormat::of_id(&scope.base.commit));
        for (path, approvals) in unused {
            let Some([base, approved]) = approvals.last().map(|last| self.approved_texts(last)).transpose()?.flatten()
            else {
                continue;
            };
            let mut version = |bytes: Option<Vec<u8>>| {
                let id = format.blob_id(bytes.as_ref()?);
                batch.contents.add(&id, &bytes?);
                Some(Version { path: path.clone(), id, mode: REGULAR_FILE })
            };
            let reading = Reading { base: version(base), version: version(approved), ..Reading::default() };
            records.entry(path).or_default().approved.aside = Some(reading);
        }
        if let Some((round, scope)) = old.round.zip(scope) {
            self.convert_round(&round.snapshot, changeset, scope, &mut records, &mut batch)?;
            batch.round = Some((key.into(), Round { finished_at: round.finished_at, checkpoint: None }));
        }
        batch.files = records.into_iter().map(|(path, record)| (key.into(), path, record)).collect();
        self.store.commit(batch)
    }

    fn convert_approvals(
        &self,
        file: &File,
        approvals: &[Format1Approval],
        scope: Option<&Scope>,
        batch: &mut Batch,
    ) -> Result<Reading> {
        let (old, new) = (file.load_version(Side::Old)?, file.load_version(Side::New)?);
        let (base, now) =
            (file.load_bytes(Side::Old)?.unwrap_or_default(), file.load_bytes(Side::New)?.unwrap_or_default());
        let hash = |side| file.good_text(side).map(|text| text.hash.clone());
        let mut approved = base.clone();
        // Where two approvals disagree, the later one stands.
        for approval in approvals.iter().rev() {
            if approved == now {
                break;
            }
            let (then, edited) =
                if (&approval.contents.old, &approval.contents.new) == (&hash(Side::Old), &hash(Side::New)) {
                    (base.clone(), apply(&base, &now, &approval.changes))
                } else if let Some([then, edited]) = self.approved_texts(approval)? {
                    (then.unwrap_or_default(), edited.unwrap_or_default())
                } else {
                    continue;
                };
            approved = merge(&then, &edited, &approved, OnConflict::TakeTheirs).bytes;
        }
        let has_header = match identity(file)? {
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
        let carrier = Carrier::new(self, None);
        for (side, known) in [(Side::Old, &old), (Side::New, &new)] {
            if let Some(known) = known {
                carrier.keep_with(known, &mut batch.contents, || file.load_bytes(side))?;
            }
        }
        let base_commit = scope.map(|scope| scope.base.commit.clone()).unwrap_or_default();
        Ok(Reading { base: old, version, base_commit, ..Reading::default() })
    }

    /// The old text of an approval, and that text with the approved changes. `None` if it has no lines.
    fn approved_texts(&self, approval: &Format1Approval) -> Result<Option<[Option<Vec<u8>>; 2]>> {
        let [old, new] = [&approval.contents.old, &approval.contents.new]
            .map(|hash| hash.as_ref().map(|hash| self.store.content(hash)));
        let (old, new) = (old.transpose()?, new.transpose()?);
        let approved = apply(old.as_deref().unwrap_or_default(), new.as_deref().unwrap_or_default(), &approval.changes);
        let exists = new.is_some() || !approved.is_empty();
        Ok((!approval.changes.is_empty()).then(|| [old, exists.then_some(approved)]))
    }

    fn committed_id(&self, scope: &Scope, path: &str) -> Result<String> {
        Ok(self.lister.git(&scope.repo).find(&format!("HEAD:{path}"))?.unwrap_or_default())
    }

    /// A round was a commit, and the files on disk that differed from it.
    fn convert_round(
        &self,
        snapshot: &Snapshot,
        changeset: &Changeset,
        scope: &Scope,
        records: &mut Records,
        batch: &mut Batch,
    ) -> Result<()> {
        let (repo, git) = (&scope.repo, self.lister.git(&scope.repo));
        let commit = snapshot.commit.as_ref().map(|commit| git.find(commit)).transpose()?.flatten();
        let is_base_a_commit = git.find(&format!("{}^{{commit}}", scope.base.commit))?.is_some();
        let fork = commit
            .as_ref()
            .filter(|_| is_base_a_commit)
            .map(|commit| repo.merge_base(commit, std::slice::from_ref(&scope.base.commit)));
        let fork = fork.transpose()?.flatten().unwrap_or(scope.base.commit.clone());
        let committed =
            commit.map(|commit| repo.changed_between(&fork, &commit, false)).transpose()?.unwrap_or_default();
        let mut seen: BTreeMap<_, _> =
            committed.iter().map(|entry| (entry.path.to_string(), entry.version(Side::New).map(Blob::from))).collect();
        for (path, then) in &snapshot.files {
            let unchanged = changeset
                .named(path)
                .next()
                .filter(|_| then.as_ref().is_some_and(|then| snapshot::is_on_disk(then, &repo.root.join(path))));
            let blob = match (then, unchanged) {
                (None, _) => None,
                (_, Some(file)) => {
                    let bytes = file.load_bytes(Side::New)?.map(Into::into);
                    file.load_version(Side::New)?.map(|version| Blob { version, bytes })
                }
                (Some(then), None) => {
                    // Format 1 kept only the hash of a binary file, which names no version that a file can have.
                    let bytes = self.store.find_content(&then.hash)?;
                    let id =
                        bytes.as_ref().map_or(then.hash.clone(), |bytes| ObjectFormat::of_id(&fork).blob_id(bytes));
                    let version = Version { path: path.clone(), id, mode: then.mode.unwrap_or(REGULAR_FILE) };
                    Some(Blob { version, bytes: bytes.map(Into::into) })
                }
            };
            seen.insert(path.clone(), blob);
        }
        let paths: BTreeSet<_> = seen.keys().map(String::as_str).collect();
        let paths: Vec<_> = paths.into_iter().collect();
        let (then, now) = (repo.versions_in(&fork, &paths)?, self.base_versions(scope, &paths)?);
        let carrier = Carrier::new(self, Some(&git));
        for (path, blob) in &seen {
            let [then, base] = [&then, &now].map(|versions| versions.get(path).cloned().map(Blob::from));
            let carried = carrier.merge(then.as_ref(), blob.as_ref(), base.as_ref(), OnConflict::TakeTheirs)?.blob;
            carrier.keep(carried.as_ref(), &mut batch.contents)?;
            carrier.keep(base.as_ref(), &mut batch.contents)?;
            let (base, version) = (base.map(|base| base.version), carried.map(|blob| blob.version));
            if base != version {
                let reading = Reading { base, version, base_commit: scope.base.commit.clone(), ..Reading::default() };
                records.entry(path.clone()).or_default().seen.main = Some(reading);
            }
        }
        Ok(())
    }
}

/// `old` with some of the changes that lead to `new`. They may come in any order, and overlap.
fn apply(old: &[u8], new: &[u8], changes: &[Change]) -> Vec<u8> {
    let (old, new) = (split_lines(old), split_lines(new));
    let removed = join_ranges(changes.iter().map(|change| change.old.clone()));
    let added: BTreeMap<u32, u32> =
        changes.iter().flat_map(|change| change.new.clone().map(|line| (line, change.old.start))).collect();
    let mut added = added.into_iter().peekable();
    let mut bytes = Vec::new();
    for line in 1..=old.len() as u32 + 1 {
        while let Some((new_line, _)) = added.next_if(|(_, before)| *before <= line) {
            bytes.extend_from_slice(new.get(new_line as usize - 1).copied().unwrap_or_default());
        }
        if !ranges_contain(&removed, line) {
            bytes.extend_from_slice(old.get(line as usize - 1).copied().unwrap_or_default());
        }
    }
    bytes
}

/// What format 1 recorded of a change besides its lines, if it has more.
fn identity(file: &File) -> Result<Option<String>> {
    let Some(patch) = file.patch()? else { return Ok(None) };
    let stored = || file.git()?.blob(patch.new_id.as_ref()?).ok();
    let on_disk = || std::fs::read(file.root()?.join(&file.path)).ok();
    let binary = (patch.binary && patch.paths.new.is_some()).then(|| stored().or_else(on_disk)).flatten();
    let content = binary.map(|bytes| text::hash(&bytes)).unwrap_or_default();
    let mode = patch.modes.old.zip(patch.modes.new).filter(|(old, new)| old != new).map_or(0, |(_, new)| new);
    let previous = file.previous_path.as_deref().unwrap_or_default();
    let has_more = shown_changes(file).is_empty() || mode != 0 || !previous.is_empty();
    Ok(has_more.then(|| format!("{} {mode:o} {content} {previous}", patch.paths.new.is_some())))
}
