//! A session's other view: what has changed since the last round, or the whole change.

use super::Session;
use crate::change::Changeset;
use docent_error::{Error, Result};
use docent_git::{Base, Query, Repo, Tip};
use docent_store::{Input, Subject, Track};
use std::sync::Arc;

const SINCE: &str = " since the last round";

impl Session {
    pub(super) fn shows_round(&self) -> bool {
        matches!(self.subject().input, Input::Since { .. })
    }

    /// The session whose files a window shows: this one, or its other view.
    pub fn displayed(self: &Arc<Self>) -> Arc<Session> {
        self.progress().other_view.then(|| self.other_view()).flatten().unwrap_or_else(|| self.clone())
    }

    /// The session that has the change which a verdict is about.
    pub(super) fn whole_session(self: &Arc<Self>) -> Arc<Session> {
        self.other_view().filter(|_| self.is_walk() || self.shows_round()).unwrap_or_else(|| self.clone())
    }

    /// Flips between what has changed since the last round and the whole change.
    pub(super) fn flip(self: &Arc<Self>) -> Result<()> {
        let other = self
            .other_view()
            .filter(|_| !self.is_walk())
            .ok_or_else(|| Error::invalid("Only a working tree, a range and a pull request have rounds"))?;
        if !self.progress().other_view {
            other.look_again()?;
        }
        self.update(|progress| progress.other_view ^= true);
        Ok(())
    }

    /// Whether to begin a new round with only what has changed since the last. If that cannot be
    /// told, the whole change is shown.
    pub(super) fn has_news(self: &Arc<Self>, whole: &Changeset) -> bool {
        let records = whole.scope().and_then(|scope| self.services.store.files(&scope.version_key).ok());
        let has_seen_any =
            records.is_some_and(|records| records.values().any(|record| record.seen != Track::default()));
        let since = self.other_view().filter(|other| has_seen_any && other.shows_round());
        since.is_some_and(|since| since.changeset().is_ok_and(|changeset| changeset.confirmed().next().is_some()))
    }

    pub(super) fn has_round_since_opening(&self, whole: &Changeset) -> Result<bool> {
        let round = whole.scope().map(|scope| self.services.store.round(&scope.version_key)).transpose()?.flatten();
        Ok(round.is_some_and(|round| round.finished_at >= self.progress().opened_at))
    }
}

/// For a change, what is new in it since the last round. For that, and for a walk, the whole change.
pub(super) fn other_subject(subject: &Subject) -> Option<Subject> {
    let repo = subject.input.repo()?.clone();
    let pathspecs = subject.input.pathspecs().to_vec();
    let (title, input) = match &subject.input {
        Input::Diff { query, .. } if matches!(query.tip, Tip::Revision(_)) => {
            (subject.title.clone() + SINCE, Input::Since { repo, pathspecs, range: Some(query.clone()) })
        }
        Input::Review { .. } | Input::Diff { .. } => Input::since_round(repo, pathspecs),
        Input::Since { range: Some(range), .. } => {
            (subject.title.trim_end_matches(SINCE).into(), Input::Diff { repo, query: range.clone() })
        }
        Input::Since { range: None, .. } => Input::review(repo, pathspecs),
        Input::Walk(_) => whole_of_walk(&subject.input, repo),
        Input::Show { .. } | Input::Stash { .. } | Input::Patch(_) | Input::Files(_) | Input::Difftool(_) => {
            return None;
        }
    };
    Some(Subject { input, title, ..subject.clone() })
}

/// The change that a walk is about in one of its repositories, with its title.
pub(super) fn whole_of_walk(input: &Input, repo: Repo) -> (String, Input) {
    let chosen = input.walk().and_then(|walk| {
        let file = walk.files.iter().find(|file| file.repo.as_ref() == Some(&repo))?;
        walk.base_name.as_ref().zip(file.base.clone())
    });
    match chosen {
        Some((name, commit)) => {
            let query = Query { base: Base::Revision(commit), ..Query::uncommitted() };
            (format!("{} {name}", repo.name()), Input::Diff { repo, query })
        }
        None => Input::review(repo, Vec::new()),
    }
}
