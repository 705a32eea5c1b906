//! Works out a review's base.

use super::branch::Checkout;
use super::carry::Carrier;
use super::readings::TrackKind;
use super::{Ledger, Occasion, reflog};
use docent_diff::version::OnConflict;
use docent_error::Result;
use docent_git::Git;
use docent_protocol::Side;
use docent_store::{BaseRecord, Baseline, Batch, Reading, ReviewRecord, Standing};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

/// A review with no branch to compare with starts afresh when it has been left alone for this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// The commits that HEAD's merge base is taken with.
struct Target {
    name: String,
    commits: Vec<String>,
}

/// Works out one review's base at one moment.
pub struct BaseFinder<'a> {
    pub ledger: &'a Ledger,
    pub git: &'a Git,
    pub checkout: &'a Checkout,
    pub review: &'a ReviewRecord,
    pub occasion: Occasion,
}

/// A base, and whether it has moved past commits of the review's own.
pub struct FoundBase {
    pub record: BaseRecord,
    pub has_landed: bool,
}

impl BaseFinder<'_> {
    pub fn find(&self) -> Result<FoundBase> {
        let Some(head) = &self.checkout.head else {
            return self.found(Baseline::at(self.git.repo.empty_tree()?), None, None, false);
        };
        let target = self.target()?;
        if let Some(known) = self.still_true(target.as_ref())? {
            return Ok(FoundBase { record: known.clone(), has_landed: false });
        }
        let merge_base = target.as_ref().map(|target| self.git.repo.merge_base(head, &target.commits)).transpose()?;
        match (merge_base.flatten(), &target) {
            (Some(merge_base), Some(target)) => self.behind_own_commits(merge_base, target),
            _ => self.as_when_opened(head),
        }
    }

    fn target(&self) -> Result<Option<Target>> {
        let of_ref = |full_name: &str| -> Result<Option<Target>> {
            let short =
                ["refs/heads/", "refs/remotes/", "refs/tags/"].iter().find_map(|start| full_name.strip_prefix(start));
            let name = short.map_or_else(|| abbreviated(full_name), String::from);
            Ok(self.git.find(&format!("{full_name}^{{commit}}"))?.map(|commit| Target { name, commits: vec![commit] }))
        };
        if let Some(chosen) = self.review.chosen_base.as_deref().map(of_ref).transpose()?.flatten() {
            return Ok(Some(chosen));
        }
        let Some(branch) = self.checkout.branch.as_deref() else { return Ok(None) };
        match (self.checkout.default_branch(), self.checkout.local(branch)) {
            (Some((name, commits)), _) if name != branch => Ok(Some(Target { name: name.into(), commits })),
            (_, Some(local)) if !local.upstream.is_empty() => of_ref(&local.upstream),
            _ => Ok(None),
        }
    }

    /// The stored base, if nothing that it was worked out from has changed.
    fn still_true(&self, target: Option<&Target>) -> Result<Option<&BaseRecord>> {
        let Some(known) = &self.review.base else { return Ok(None) };
        let is_same = known.head == self.checkout.head
            && known.targets == target.map_or(&[][..], |target| &target.commits)
            && target.is_none_or(|target| target.name == known.name);
        let may_advance = target.is_none() && known.commits > 0 && self.occasion == Occasion::Opening;
        let is_true = is_same
            && !may_advance
            && (known.held_from.is_none() || self.is_held()?)
            && self.git.find(&known.baseline.commit)?.is_some();
        Ok(is_true.then_some(known))
    }

    /// The merge base, unless it has passed commits that were made here and are still under review.
    fn behind_own_commits(&self, merge_base: String, target: &Target) -> Result<FoundBase> {
        let known = self.review.base.as_ref().filter(|_| self.review.opened_at.is_some());
        let start = known.map(|known| known.held_from.as_ref().unwrap_or(&known.baseline.commit));
        let Some(start) = start.map(|start| self.git.find(start)).transpose()?.flatten() else {
            return self.found(Baseline::at(merge_base), Some(target), None, false);
        };
        let passed = self.git.repo.commits_between(&start, &merge_base)?;
        let made_here = self.own_commits(&passed, target)?;
        let Some(oldest) = passed.iter().rposition(|(commit, _)| made_here.contains(commit)) else {
            return self.found(Baseline::at(merge_base), Some(target), None, false);
        };
        if !self.is_held()? {
            return self.found(Baseline::at(merge_base), Some(target), None, true);
        }
        let since = &passed[..=oldest];
        let is_own_line = since.iter().all(|(commit, parents)| made_here.contains(commit) && parents.len() < 2);
        let baseline = if passed.iter().all(|(commit, _)| made_here.contains(commit)) {
            Baseline::at(&start)
        } else if is_own_line {
            Baseline::at(since[oldest].1.first().cloned().map_or_else(|| self.git.repo.empty_tree(), Ok)?)
        } else {
            self.without_own_commits(merge_base, since, &made_here)?
        };
        self.found(baseline, Some(target), Some(start), false)
    }

    /// Those of some commits that were made on this branch, or merged into it from a branch of this repository.
    fn own_commits(&self, commits: &[(String, Vec<String>)], target: &Target) -> Result<HashSet<String>> {
        let moves = if commits.is_empty() { Vec::new() } else { self.git.repo.head_reflog()? };
        let mut upstream_names = HashSet::new();
        for name in moves.iter().filter_map(reflog::merged_name).collect::<HashSet<_>>() {
            let is_no_local_branch = name == "FETCH_HEAD" || name.contains('@') || name.starts_with("refs/");
            if name == target.name || is_no_local_branch || self.git.find(&format!("refs/remotes/{name}"))?.is_some() {
                upstream_names.insert(name);
            }
        }
        let is_upstream = |name: &str| upstream_names.contains(name);
        let made = reflog::commits_made_on(&moves, self.checkout.branch.as_deref(), is_upstream);
        let among = commits.iter().map(|(commit, _)| commit).filter(|commit| made.contains(commit.as_str()));
        let mut own: HashSet<_> = among.cloned().collect();
        for pair in moves.windows(2).filter(|pair| reflog::merged_name(&pair[1]).is_some_and(|name| !is_upstream(name)))
        {
            if own.contains(&pair[1].commit) {
                let merged = self.git.repo.commits_between(&pair[0].commit, &pair[1].commit)?;
                own.extend(merged.into_iter().map(|(commit, _)| commit));
            }
        }
        Ok(own)
    }

    /// Upstream's commits lie on top of the review's own, so no commit is the base. It is the merge
    /// base with the review's commits undone, file by file.
    fn without_own_commits(
        &self,
        merge_base: String,
        commits: &[(String, Vec<String>)],
        made_here: &HashSet<String>,
    ) -> Result<Baseline> {
        let carrier = Carrier::new(self.ledger, Some(self.git));
        let (mut overrides, mut batch) = (BTreeMap::new(), Batch::default());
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
                carrier.keep(before.as_ref(), &mut batch.contents)?;
                self.ledger.store.commit(std::mem::take(&mut batch))?;
                overrides.insert(path, before.map(|blob| blob.version));
            }
        }
        Ok(Baseline { commit: merge_base, overrides })
    }

    /// With nothing to compare HEAD with, the base stays where it was when the review was opened. It
    /// catches up only when the next review is opened, and only past work that has been read.
    fn as_when_opened(&self, head: &str) -> Result<FoundBase> {
        let at = |commit: &str, has_landed| self.found(Baseline::at(commit), None, None, has_landed);
        let Some((known, opened_at)) = self.review.base.as_ref().zip(self.review.opened_at.as_ref()) else {
            return at(head, false);
        };
        if self.checkout.branch.is_none() && known.head.as_deref() != Some(head) {
            let moves = self.git.repo.head_reflog()?;
            let since_last_look = moves.iter().rposition(|entry| Some(&entry.commit) == known.head.as_ref());
            if let Some(commit) = reflog::last_checkout(&moves[since_last_look.map_or(0, |index| index + 1)..]) {
                return at(commit, false);
            }
        }
        if self.git.find(&known.baseline.commit)?.is_none() {
            let parent = known.parent.as_deref().map(|parent| self.git.find(parent)).transpose()?.flatten();
            return at(parent.as_deref().unwrap_or(head), false);
        }
        if self.occasion == Occasion::Opening && known.baseline.commit != head && !self.is_held()? {
            let is_abandoned = *opened_at < self.ledger.clock.timestamp_before(ABANDONED_AFTER);
            if is_abandoned || self.has_read_commits(&known.baseline.commit, head)? {
                return at(head, true);
            }
        }
        self.found(known.baseline.clone(), None, None, false)
    }

    /// Whether all that is committed has been approved. For a person who approves nothing, whether it has been seen.
    fn has_read_commits(&self, base: &str, head: &str) -> Result<bool> {
        let records = self.ledger.store.files(&self.review.id)?;
        let approves = records.values().any(|record| record.approved.main.is_some());
        let kind = if approves { TrackKind::Approved } else { TrackKind::Seen };
        let mut read = HashMap::new();
        for (path, reading) in records.iter().filter_map(|(path, record)| Some((path, kind.of(record).main.as_ref()?)))
        {
            if let Some(renamed) = &reading.base {
                read.entry(renamed.path.as_str()).or_insert(None);
            }
            read.insert(path.as_str(), reading.version.clone());
        }
        let committed = self.git.repo.changed_between(base, head, false)?;
        Ok(committed.iter().all(|entry| read.get(entry.path.to_string().as_str()) == Some(&entry.version(Side::New))))
    }

    /// Whether a session is open on the working tree, or the person has a comment that is not done with.
    fn is_held(&self) -> Result<bool> {
        let store = &self.ledger.store;
        for key in self.review.comment_keys() {
            let comments = store.comments(&key)?;
            let done: HashSet<_> =
                comments.iter().filter(|own| own.standing != Standing::Unchecked).map(|own| &own.id).collect();
            let mut the_persons = comments.iter().filter(|comment| comment.source.is_the_persons(comment.verdict));
            if the_persons.any(|comment| !done.contains(comment.thread())) {
                return Ok(true);
            }
        }
        let is_open_here = |(_, subject, progress): &(String, docent_store::Subject, docent_store::Progress)| {
            progress.phase.is_unfinished()
                && !progress.is_expired(&self.ledger.clock)
                && subject.input.is_work_in_progress()
                && (subject.input.root() == Some(&self.git.repo.root)
                    || progress.reviews.values().any(|keys| keys.contains(&self.review.id)))
        };
        Ok(store.sessions()?.iter().any(is_open_here))
    }

    fn found(
        &self,
        baseline: Baseline,
        target: Option<&Target>,
        held_from: Option<String>,
        has_landed: bool,
    ) -> Result<FoundBase> {
        let head = self.checkout.head.clone();
        let commits = head.as_ref().map(|head| self.git.repo.commits_between(&baseline.commit, head)).transpose()?;
        let is_empty_tree = head.is_none() || self.git.find(&format!("{}^{{commit}}", baseline.commit))?.is_none();
        let name = match target {
            Some(target) => target.name.clone(),
            None if is_empty_tree => "the empty repository".into(),
            None => abbreviated(&baseline.commit),
        };
        let record = BaseRecord {
            name,
            parent: if is_empty_tree { None } else { self.git.find(&format!("{}^", baseline.commit))? },
            head,
            targets: target.map(|target| target.commits.clone()).unwrap_or_default(),
            held_from,
            commits: commits.map_or(0, |commits| commits.len() as u32),
            baseline,
        };
        Ok(FoundBase { record, has_landed })
    }
}

pub fn abbreviated(commit: &str) -> String {
    commit.chars().take(7).collect()
}
