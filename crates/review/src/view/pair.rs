//! A session's two views: of its own subject, and of the same work seen the other way.

use super::{ListingListener, Role, View};
use crate::Services;
use docent_git::{Base, Query, Repo, Tip};
use docent_protocol::SessionId;
use docent_store::{Input, Subject};
use std::sync::Arc;

const SINCE_SUFFIX: &str = " since the last round";

#[derive(Clone)]
pub struct ViewPair {
    pub own: Arc<View>,
    /// If `own` is a whole change, this is what is new since the last round. If `own` is a round or a walk, this is
    /// the whole change.
    pub other: Option<Arc<View>>,
}

impl ViewPair {
    pub fn new(
        session_id: &SessionId,
        subject: Arc<Subject>,
        services: &Arc<Services>,
        on_listing: ListingListener,
    ) -> Self {
        let new_view = |role, subject| View::new(session_id, role, subject, services, on_listing.clone());
        let other = other_subject(&subject).map(|other| new_view(Role::Other, Arc::new(other)));
        ViewPair { own: new_view(Role::Own, subject), other }
    }

    /// The view of the change that a verdict is about.
    pub fn whole(&self) -> &Arc<View> {
        match &self.other {
            Some(other) if self.own.is_walk() || self.own.shows_round() => other,
            _ => &self.own,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<View>> {
        std::iter::once(&self.own).chain(&self.other)
    }
}

fn other_subject(subject: &Subject) -> Option<Subject> {
    let repo = subject.input.repo()?.clone();
    let pathspecs = subject.input.pathspecs().to_vec();
    let (title, input) = match &subject.input {
        Input::Diff { query, .. } if matches!(query.tip, Tip::Revision(_)) => {
            (subject.title.clone() + SINCE_SUFFIX, Input::Since { repo, pathspecs, range: Some(query.clone()) })
        }
        Input::Review { .. } | Input::Diff { .. } => Input::since_round(repo, pathspecs),
        Input::Since { range: Some(range), .. } => {
            (subject.title.trim_end_matches(SINCE_SUFFIX).into(), Input::Diff { repo, query: range.clone() })
        }
        Input::Since { range: None, .. } => Input::review(repo, pathspecs),
        Input::Walk(_) => whole_of_walk(&subject.input, repo),
        Input::Show { .. } | Input::Stash { .. } | Input::Patch(_) | Input::Files(_) | Input::Difftool(_) => {
            return None;
        }
    };
    let Subject { cwd, summary, leading, .. } = subject;
    Some(Subject { input, title, cwd: cwd.clone(), summary: summary.clone(), leading: leading.clone() })
}

/// The change that a walk is about in one of its repositories, with its title.
pub fn whole_of_walk(input: &Input, repo: Repo) -> (String, Input) {
    if let Some(walk) = input.walk()
        && let Some(base_name) = &walk.base_name
        && let Some(file) = walk.files.iter().find(|file| file.repo.as_ref() == Some(&repo))
        && let Some(commit) = &file.base
    {
        let query = Query { base: Base::Revision(commit.clone()), ..Query::uncommitted() };
        return (format!("{} {base_name}", repo.name()), Input::Diff { repo, query });
    }
    Input::review(repo, Vec::new())
}
