//! Works out a review's base.

use super::carry::Carrier;
use super::checkout::Checkout;
use super::readings::TrackKind;
use super::{Ledger, Occasion, reflog};
use docent_diff::version::OnConflict;
use docent_error::Result;
use docent_git::Git;
use docent_protocol::{SessionId, Side};
use docent_store::{BaseRecord, Baseline, Batch, Progress, Reading, ReviewRecord, Standing, Subject};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

/// A review with no branch to compare with starts afresh when it has been left alone for this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// The branch or commit that the review is compared with. The base is HEAD's merge base with it.
struct Target {
    name: String,
    /// A default branch has several: its local copy and its remote ones.
    commits: Vec<String>,
}

/// A commit's id, and the ids of its parents.
type CommitWithParents = (String, Vec<String>);

/// Works out one review's base at one moment.
pub(super) struct BaseFinder<'a> {
    pub ledger: &'a Ledger,
    pub git: &'a Git,
    pub checkout: &'a Checkout,
    pub review: &'a ReviewRecord,
    pub occasion: Occasion,
}

pub(super) struct FoundBase {
    pub record: BaseRecord,
    /// The base has moved past some of the review's own commits, which are therefore no longer under review.
    pub has_landed: bool,
}

impl FoundBase {
    fn new(record: BaseRecord) -> Self {
        FoundBase { record, has_landed: false }
    }

    fn landed(record: BaseRecord) -> Self {
        FoundBase { record, has_landed: true }
    }
}

impl BaseFinder<'_> {
    pub fn find(&self) -> Result<FoundBase> {
        let Some(head) = &self.checkout.head else {
            return self.load_record(Baseline::at(self.git.repo.empty_tree()?), None).map(FoundBase::new);
        };
        let target = self.find_target()?;
        if let Some(stored) = self.reusable_base(target.as_ref())? {
            return Ok(FoundBase::new(stored.clone()));
        }
        if let Some(target) = &target
            && let Some(merge_base) = self.git.repo.merge_base(head, &target.commits)?
        {
            return self.find_from_merge_base(merge_base, target);
        }
        self.find_without_target(head)
    }

    /// What `--base` named, or else the default branch, or else the upstream if the default branch is checked out.
    fn find_target(&self) -> Result<Option<Target>> {
        if let Some(chosen) = &self.review.chosen_base
            && let Some(target) = self.resolve_target(chosen)?
        {
            return Ok(Some(target));
        }
        let Some(branch) = self.checkout.branch.as_deref() else { return Ok(None) };
        if let Some((name, commits)) = self.checkout.default_branch()
            && name != branch
        {
            return Ok(Some(Target { name: name.into(), commits }));
        }
        match self.checkout.local(branch) {
            Some(local) if !local.upstream.is_empty() => self.resolve_target(&local.upstream),
            _ => Ok(None),
        }
    }

    /// `full_name` is a full ref or a commit id.
    fn resolve_target(&self, full_name: &str) -> Result<Option<Target>> {
        let Some(commit) = self.git.find_revision(&format!("{full_name}^{{commit}}"))? else { return Ok(None) };
        let short_name =
            ["refs/heads/", "refs/remotes/", "refs/tags/"].iter().find_map(|start| full_name.strip_prefix(start));
        let name = short_name.map_or_else(|| abbreviated(full_name), String::from);
        Ok(Some(Target { name, commits: vec![commit] }))
    }

    /// The stored base, if nothing that it was worked out from has changed.
    fn reusable_base(&self, target: Option<&Target>) -> Result<Option<&BaseRecord>> {
        let Some(stored) = &self.review.base else { return Ok(None) };
        let has_same_target = match target {
            Some(target) => stored.targets == target.commits && stored.name == target.name,
            None => stored.targets.is_empty(),
        };
        if stored.head != self.checkout.head || !has_same_target {
            return Ok(None);
        }
        let may_catch_up_with_head = target.is_none() && stored.commits > 0 && self.occasion == Occasion::Opening;
        if may_catch_up_with_head {
            return Ok(None);
        }
        if stored.held_from.is_some() && !self.is_held()? {
            return Ok(None);
        }
        if self.git.find_revision(&stored.baseline.commit)?.is_none() {
            return Ok(None);
        }
        Ok(Some(stored))
    }

    /// The base is normally the merge base. But pushing moves the merge base past commits that were made here, and
    /// while those are still under review the base is held back, so that they stay in the change.
    fn find_from_merge_base(&self, merge_base: String, target: &Target) -> Result<FoundBase> {
        let at_merge_base = || self.load_record(Baseline::at(&merge_base), Some(target));
        let Some(start) = self.find_previous_base()? else { return at_merge_base().map(FoundBase::new) };
        // The commits that the merge base has moved past, newest first.
        let passed = self.git.repo.commits_between(&start, &merge_base)?;
        let made_here = self.find_own_commits(&passed, target)?;
        let Some(oldest_own) = passed.iter().rposition(|(commit, _)| made_here.contains(commit)) else {
            return at_merge_base().map(FoundBase::new);
        };
        if !self.is_held()? {
            return at_merge_base().map(FoundBase::landed);
        }
        let since_oldest_own = &passed[..=oldest_own];
        let is_own_line =
            since_oldest_own.iter().all(|(commit, parents)| made_here.contains(commit) && parents.len() < 2);
        let baseline = if passed.iter().all(|(commit, _)| made_here.contains(commit)) {
            Baseline::at(&start)
        } else if is_own_line {
            // The review's commits lie in one line on top of upstream's, so the base is the commit under them.
            let (_, parents) = &passed[oldest_own];
            match parents.first() {
                Some(parent) => Baseline::at(parent),
                None => Baseline::at(self.git.repo.empty_tree()?),
            }
        } else {
            self.undo_own_commits(merge_base, since_oldest_own, &made_here)?
        };
        let record = self.load_record(baseline, Some(target))?;
        Ok(FoundBase::new(BaseRecord { held_from: Some(start), ..record }))
    }

    /// The commit from which to look for pushed commits. `None` if the review has never been opened, or if git no
    /// longer has that commit.
    fn find_previous_base(&self) -> Result<Option<String>> {
        match &self.review.base {
            Some(stored) if self.review.opened_at.is_some() => {
                self.git.find_revision(stored.held_from.as_ref().unwrap_or(&stored.baseline.commit))
            }
            _ => Ok(None),
        }
    }

    /// Which of `commits` were made on this branch, or merged into it from another local branch.
    fn find_own_commits(&self, commits: &[CommitWithParents], target: &Target) -> Result<HashSet<String>> {
        let moves = if commits.is_empty() { Vec::new() } else { self.git.repo.head_reflog()? };
        let mut upstream_names = HashSet::new();
        for name in moves.iter().filter_map(reflog::merged_name).collect::<HashSet<_>>() {
            let is_no_local_branch = name == "FETCH_HEAD" || name.contains('@') || name.starts_with("refs/");
            if name == target.name
                || is_no_local_branch
                || self.git.find_revision(&format!("refs/remotes/{name}"))?.is_some()
            {
                upstream_names.insert(name);
            }
        }
        let is_upstream = |name: &str| upstream_names.contains(name);
        let made = reflog::commits_made_on(&moves, self.checkout.branch.as_deref(), is_upstream);
        let among = commits.iter().map(|(commit, _)| commit).filter(|commit| made.contains(commit.as_str()));
        let mut own: HashSet<_> = among.cloned().collect();
        // The reflog names only the tip of a local merge. The commits that it brought in are the review's too.
        for pair in moves.windows(2) {
            let before = &pair[0];
            let after = &pair[1];
            let is_local_merge = reflog::merged_name(after).is_some_and(|name| !is_upstream(name));
            if is_local_merge && own.contains(&after.commit) {
                let merged = self.git.repo.commits_between(&before.commit, &after.commit)?;
                own.extend(merged.into_iter().map(|(commit, _)| commit));
            }
        }
        Ok(own)
    }

    /// Builds a base for when upstream's commits lie on top of the review's own, so that no commit can serve. It is
    /// the merge base with the review's commits undone, file by file. `commits` must be newest first.
    fn undo_own_commits(
        &self,
        merge_base: String,
        commits: &[CommitWithParents],
        made_here: &HashSet<String>,
    ) -> Result<Baseline> {
        let carrier = Carrier::new(self.ledger, Some(self.git));
        let mut overrides = BTreeMap::new();
        for (commit, parents) in commits.iter().filter(|(commit, _)| made_here.contains(commit)) {
            let [parent] = &parents[..] else { continue };
            let undone = self.git.repo.changed_between(commit, parent, false)?;
            let paths: Vec<_> = undone.iter().map(|entry| entry.path.to_string()).collect();
            let upstream =
                self.git.repo.versions_in(&merge_base, &paths.iter().map(String::as_str).collect::<Vec<_>>())?;
            for (entry, path) in undone.iter().zip(paths) {
                let current = overrides.get(&path).cloned().unwrap_or_else(|| upstream.get(&path).cloned());
                // Where upstream has rewritten the same lines, the base has them as they were before either.
                let later = Reading { base: entry.version(Side::Old), version: current, ..Reading::default() };
                let before = carrier.carry(&later, entry.version(Side::New).as_ref(), OnConflict::TakeTheirs)?.blob;
                // It is stored at once, because undoing an older commit to the same file will load it.
                let mut batch = Batch::default();
                carrier.store_bytes(before.as_ref(), &mut batch.contents)?;
                self.ledger.store.commit(batch)?;
                overrides.insert(path, before.map(|blob| blob.version));
            }
        }
        Ok(Baseline { commit: merge_base, overrides })
    }

    /// With nothing to compare HEAD with, the base stays where it was when the review was opened. It catches up with
    /// HEAD only at a later opening, and only past work that has been read or abandoned.
    fn find_without_target(&self, head: &str) -> Result<FoundBase> {
        let at = |commit: &str| self.load_record(Baseline::at(commit), None);
        let (Some(stored), Some(opened_at)) = (&self.review.base, &self.review.opened_at) else {
            return at(head).map(FoundBase::new);
        };
        // All detached HEADs share one review, so checking out another commit starts it again from there.
        if self.checkout.branch.is_none() && stored.head.as_deref() != Some(head) {
            let moves = self.git.repo.head_reflog()?;
            let last_known = moves.iter().rposition(|entry| Some(&entry.commit) == stored.head.as_ref());
            let later_moves = &moves[last_known.map_or(0, |index| index + 1)..];
            if let Some(commit) = reflog::last_checkout(later_moves) {
                return at(commit).map(FoundBase::new);
            }
        }
        // The base commit has been rewritten and garbage-collected.
        if self.git.find_revision(&stored.baseline.commit)?.is_none() {
            let parent = match &stored.parent {
                Some(parent) => self.git.find_revision(parent)?,
                None => None,
            };
            return at(parent.as_deref().unwrap_or(head)).map(FoundBase::new);
        }
        if self.occasion == Occasion::Opening && stored.baseline.commit != head && !self.is_held()? {
            let is_abandoned = *opened_at < self.ledger.clock.timestamp_before(ABANDONED_AFTER);
            if is_abandoned || self.has_read_commits(&stored.baseline.commit, head)? {
                return at(head).map(FoundBase::landed);
            }
        }
        self.load_record(stored.baseline.clone(), None).map(FoundBase::new)
    }

    /// Whether all that is committed has been approved. For a person who approves nothing, whether it has been seen.
    fn has_read_commits(&self, base: &str, head: &str) -> Result<bool> {
        let records = self.ledger.store.files(&self.review.id)?;
        let approves = records.values().any(|record| record.approved.main.is_some());
        let kind = if approves { TrackKind::Approved } else { TrackKind::Seen };
        let mut read = HashMap::new();
        for (path, record) in records.iter() {
            let Some(reading) = &kind.of(record).main else { continue };
            // If the file was read as renamed, its old name was read as deleted.
            if let Some(base) = &reading.base {
                read.entry(base.path.as_str()).or_insert(None);
            }
            read.insert(path.as_str(), reading.version.clone());
        }
        let committed = self.git.repo.changed_between(base, head, false)?;
        Ok(committed.iter().all(|entry| read.get(entry.path.to_string().as_str()) == Some(&entry.version(Side::New))))
    }

    /// Whether the base must stay put, because a session is open on the working tree or the person has a comment
    /// whose receipt they have not checked.
    fn is_held(&self) -> Result<bool> {
        let store = &self.ledger.store;
        for key in self.review.comment_keys() {
            let comments = store.comments(&key)?;
            let checked = comments.iter().filter(|comment| comment.standing != Standing::Unchecked);
            let checked: HashSet<_> = checked.map(|comment| &comment.id).collect();
            let mut by_the_person = comments.iter().filter(|comment| comment.source.is_the_persons(comment.verdict));
            if by_the_person.any(|comment| !checked.contains(comment.thread())) {
                return Ok(true);
            }
        }
        let is_open_here = |(_, subject, progress): &(SessionId, Subject, Progress)| {
            progress.phase.is_unfinished()
                && !progress.is_expired(&self.ledger.clock)
                && subject.input.is_work_in_progress()
                && (subject.input.root() == Some(&self.git.repo.root)
                    || progress.reviews.values().any(|keys| keys.contains(&self.review.id)))
        };
        Ok(store.sessions()?.iter().any(is_open_here))
    }

    /// Asks git for the rest of what is recorded with a base.
    fn load_record(&self, baseline: Baseline, target: Option<&Target>) -> Result<BaseRecord> {
        let head = self.checkout.head.clone();
        let commits = match &head {
            Some(head) => self.git.repo.commits_between(&baseline.commit, head)?.len() as u32,
            None => 0,
        };
        let is_empty_tree =
            head.is_none() || self.git.find_revision(&format!("{}^{{commit}}", baseline.commit))?.is_none();
        let name = match target {
            Some(target) => target.name.clone(),
            None if is_empty_tree => "the empty repository".into(),
            None => abbreviated(&baseline.commit),
        };
        Ok(BaseRecord {
            name,
            parent: if is_empty_tree { None } else { self.git.find_revision(&format!("{}^", baseline.commit))? },
            head,
            targets: target.map(|target| target.commits.clone()).unwrap_or_default(),
            held_from: None,
            commits,
            baseline,
        })
    }
}

pub(super) fn abbreviated(commit: &str) -> String {
    commit.chars().take(7).collect()
}
