//! Rounds: recording what the person had before them, and the view of what has changed since.

use super::Session;
use super::place::review_key;
use crate::change::{Input, Snapshot, Version};
use crate::error::Result;
use crate::git::{Base, Comparison, Git, Query, Tip};
use crate::store::{Batch, CommentRecord, Round, Standing, Subject};
use docent_protocol::{Finish, ReceiptState};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

/// Allows for two clocks, when the window is on another machine.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

impl Session {
    /// Records what the person had before them. Any other file stays as the last round had it, and
    /// so does one that was edited after they stopped looking.
    pub(super) fn record_round(self: &Arc<Self>, finish: Finish, now: &str, batch: &mut Batch) -> Result<()> {
        let subject = self.subject();
        let Some(repo) = subject.input.repo().filter(|_| !matches!(subject.input, Input::Stash { .. })) else {
            return Ok(());
        };
        let (git, review) = (Arc::new(Git::new(repo.clone())), review_key(&repo.root));
        // A window can deliver its finish long afterwards.
        let finished = SystemTime::now().min(SystemTime::UNIX_EPOCH + Duration::from_millis(finish.at) + CLOCK_SLACK);
        let cutoff = finished.checked_sub(Duration::from_millis(finish.on_summary)).unwrap_or(finished);
        let is_late = |path: &Path| {
            path.symlink_metadata()
                .and_then(|found| found.modified())
                .is_ok_and(|time| time > cutoff && time <= SystemTime::now())
        };
        let tip = subject.input.query().map(|(_, query)| &query.tip);
        // Reading some other commit says nothing about this working tree.
        if is_late(&repo.git_dir.join("logs/HEAD"))
            || matches!(tip, Some(Tip::Revision(name)) if git.find(name)? != git.find("HEAD")?)
        {
            return Ok(());
        }
        let shown = self.changeset()?;
        let was_shown = |path: &str| {
            self.is_walk()
                || (!matches!(tip, Some(Tip::Revision(_)))
                    && (shown.named(path).next().is_some() || shown.renamed_from(path).is_some()))
        };
        let unstaged = Query { base: Base::Index, tip: Tip::WorkingTree { untracked: false }, pathspecs: Vec::new() };
        let unstaged = if tip == Some(&Tip::Index) { Comparison::new(&git, &unstaged)?.list()? } else { Vec::new() };
        let last = self.services.store.round(&review)?;
        let snapshot = Snapshot::take(&git, |path, disk| {
            if !was_shown(path) || is_late(disk) {
                return last.as_ref()?.snapshot.files.get(path).cloned();
            }
            Some(match unstaged.iter().any(|entry| entry.path == path) {
                true => {
                    git.blob(&format!(":0:{path}")).ok().map(|bytes| Version::of(bytes, 0, Some(&mut batch.contents)))
                }
                false => Version::on_disk(disk, Some(&mut batch.contents)),
            })
        })?;
        self.close_receipts(&review, batch)?;
        batch.round = Some((review, Round { finished_at: now.into(), snapshot }));
        Ok(())
    }

    /// Whether an agent has edited, and asked for a review again, while a finish was waiting in a window.
    /// The agent would take that finish for the person's word on what they never saw.
    pub(super) fn has_outrun(self: &Arc<Self>, finish: Finish) -> bool {
        let seen_until = SystemTime::UNIX_EPOCH + Duration::from_millis(finish.at.saturating_sub(finish.on_summary));
        // For a file that is gone, its folder tells when that happened.
        let is_later = |path: PathBuf| {
            let found = path.ancestors().find_map(|part| part.symlink_metadata().ok());
            found.and_then(|found| found.modified().ok()).is_some_and(|time| time > seen_until)
        };
        self.progress().opening != finish.opening
            && self.changeset_or_last().shown().filter_map(|file| Some(file.root()?.join(&file.path))).any(is_later)
    }

    /// A receipt ends when it is accepted, or when its edit was there to see. Any other is carried
    /// into the next round, with the edits that it has so far.
    fn close_receipts(self: &Arc<Self>, review: &str, batch: &mut Batch) -> Result<()> {
        let receipts = self.receipts()?.unwrap_or_default().receipts;
        for record in self.services.store.comments(review)?.iter().filter(|record| record.standing != Standing::Settled)
        {
            let receipt = receipts.iter().find(|receipt| receipt.comment == record.id);
            let was_seen =
                self.displayed().shows_round() && receipt.is_some_and(|receipt| receipt.state == ReceiptState::Changed);
            let standing =
                if record.standing == Standing::Accepted || was_seen { Standing::Settled } else { record.standing };
            let earlier_edits =
                receipt.and_then(|receipt| receipt.patch.clone()).filter(|_| standing != Standing::Settled);
            if (standing, &earlier_edits) != (record.standing, &record.earlier_edits) {
                let known = batch.put.iter().position(|put| put.id == record.id).map(|index| batch.put.remove(index));
                batch.put.push(CommentRecord {
                    standing,
                    earlier_edits,
                    ..known.unwrap_or_else(|| CommentRecord::clone(record))
                });
            }
        }
        Ok(())
    }

    pub(super) fn shows_round(&self) -> bool {
        matches!(self.subject().input, Input::Since { .. })
    }

    /// The session whose files a window shows: this one, or its other view.
    pub(super) fn displayed(self: &Arc<Self>) -> Arc<Session> {
        self.progress().other_view.then(|| self.other_view()).flatten().unwrap_or_else(|| self.clone())
    }

    /// Flips between what has changed since the last round and the whole change.
    pub(super) fn flip(self: &Arc<Self>) -> Result<()> {
        let other = self
            .other_view()
            .filter(|_| !self.is_walk())
            .ok_or_else(|| crate::Error::invalid("Only changes in a working tree have rounds"))?;
        if !self.progress().other_view {
            other.changeset()?;
        }
        self.update(|progress| progress.other_view ^= true);
        Ok(())
    }

    /// Whether to begin a new round with only what has changed since the last.
    pub(super) fn has_news(self: &Arc<Self>) -> bool {
        let since = self.other_view().filter(|other| other.shows_round());
        since.is_some_and(|since| since.changeset().is_ok_and(|changeset| changeset.confirmed().next().is_some()))
    }
}

/// For a change, what is new in it since the last round. For that, and for a walk, the whole change.
pub(super) fn other_subject(subject: &Subject) -> Option<Subject> {
    let repo = subject.input.repo()?.clone();
    let (title, input) = match &subject.input {
        Input::Diff { query, .. } => Input::since_round(repo, query.pathspecs.clone()),
        Input::Since { pathspecs, .. } => Input::uncommitted(repo, pathspecs.clone()),
        Input::Walk(_) => Input::uncommitted(repo, Vec::new()),
        _ => return None,
    };
    Some(Subject { input, title, ..subject.clone() })
}
