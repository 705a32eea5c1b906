//! Rounds: recording what the person had before them, and the view of what has changed since.

use super::Session;
use super::place::review_key;
use crate::change::{Input, Snapshot};
use crate::error::Result;
use crate::git::{Git, Query, Tip};
use crate::store::{Batch, Round, Subject};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

/// Allows for two clocks, when the window is on another machine.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

impl Session {
    /// `at` is when the person finished, in milliseconds since 1970. A window can deliver that long
    /// afterwards, and what was edited in between must not be taken for seen.
    pub(super) fn record_round(&self, at: u64, now: &str, batch: &mut Batch) -> Result<()> {
        let subject = self.subject();
        let Some(repo) = subject.input.repo().filter(|_| !matches!(subject.input, Input::Stash { .. })) else {
            return Ok(());
        };
        let git = Arc::new(Git::new(repo.clone()));
        let tip = subject.input.query().map_or(Tip::WorkingTree { untracked: true }, |(_, query)| query.tip.clone());
        // Reading some other commit says nothing about this working tree.
        if let Tip::Revision(name) = &tip
            && git.find(name)? != git.find("HEAD")?
        {
            return Ok(());
        }
        let taken = Snapshot::take(&git, &tip, true)?;
        let finished = SystemTime::UNIX_EPOCH + Duration::from_millis(at) + CLOCK_SLACK;
        if taken.last_edit.is_none_or(|edit| edit <= finished || finished >= SystemTime::now()) {
            batch.contents = taken.contents;
            batch.round = Some((review_key(&repo.root), Round { finished_at: now.into(), snapshot: taken.snapshot }));
        }
        Ok(())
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
        let since = self.other_view().filter(|other| matches!(other.subject().input, Input::Since { .. }));
        since.is_some_and(|since| since.changeset().is_ok_and(|changeset| changeset.confirmed().next().is_some()))
    }
}

/// For a change, what is new in it since the last round. For that, and for a walk, the whole change.
pub(super) fn other_subject(subject: &Subject) -> Option<Subject> {
    let repo = subject.input.repo()?.clone();
    let (label, input) = match &subject.input {
        Input::Diff { query, .. } => {
            ("since the last round", Input::Since { repo: repo.clone(), pathspecs: query.pathspecs.clone() })
        }
        Input::Since { pathspecs, .. } => (
            "uncommitted changes",
            Input::Diff { repo: repo.clone(), query: Query { pathspecs: pathspecs.clone(), ..Query::uncommitted() } },
        ),
        Input::Walk(_) => ("uncommitted changes", Input::Diff { repo: repo.clone(), query: Query::uncommitted() }),
        _ => return None,
    };
    Some(Subject { input, title: format!("{} {label}", repo.name()), ..subject.clone() })
}
