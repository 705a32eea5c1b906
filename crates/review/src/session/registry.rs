//! All the sessions of a host.

use super::{Prepared, Session};
use crate::Services;
use docent_error::Result;
use docent_protocol::{SessionEntry, SessionId};
use docent_store::{Input, Phase, Progress, Subject};
use docent_system::keyed_lock::{KeyedGuard, KeyedLock};
use parking_lot::Mutex;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Sessions {
    services: Arc<Services>,
    /// Oldest first.
    list: Mutex<Vec<Arc<Session>>>,
    /// Held from looking for a session in a folder until it is in the list, so that a race opens only one.
    opening: KeyedLock<PathBuf>,
}

impl Sessions {
    pub(crate) fn load(services: Arc<Services>) -> Result<Self> {
        let stored = services.store.sessions()?.into_iter();
        let list =
            stored.map(|(id, subject, progress)| Session::new(id, subject, progress, services.clone())).collect();
        Ok(Sessions { services, list: Mutex::new(list), opening: KeyedLock::default() })
    }

    pub fn find(&self, id: &SessionId) -> Option<Arc<Session>> {
        self.list.lock().iter().find(|session| session.id == *id).cloned()
    }

    /// Every stored session, oldest first.
    pub fn all(&self) -> Vec<Arc<Session>> {
        self.list.lock().clone()
    }

    /// The sessions that are open, or that were finished lately.
    pub fn listed(&self) -> Vec<Arc<Session>> {
        let mut sessions = self.all();
        sessions.retain(|session| {
            let progress = session.progress();
            let is_in_use = session.window_count() > 0 || !progress.is_expired(&self.services.clock);
            is_in_use && !matches!(progress.phase, Phase::Closed | Phase::Replaced)
        });
        sessions
    }

    /// The rows of a window's switcher, latest first.
    pub(crate) fn entries(&self) -> Vec<SessionEntry> {
        let sessions = self.listed();
        sessions.iter().rev().filter(|session| !session.state.lock().presence.is_arriving).map(|s| entry(s)).collect()
    }

    /// Opens a subject, or reopens the session that has it.
    pub fn open(&self, subject: Subject) -> Result<Arc<Session>> {
        self.open_in_phase(subject, |_| Phase::Open)
    }

    /// Lists a subject without asking for the person's attention. A new session for it counts as closed.
    pub(crate) fn open_quietly(&self, subject: Subject) -> Result<Arc<Session>> {
        self.open_in_phase(subject, |last_phase| last_phase.unwrap_or(Phase::Closed))
    }

    /// Replaces what a session shows. A failure changes nothing.
    pub fn reload(&self, session: &Session, subject: Subject) -> Result<()> {
        let subject = Subject { cwd: session.subject().cwd.clone(), ..subject };
        Prepared::list(subject, &self.services)?.open_in(session, Phase::Open)
    }

    pub(crate) fn lock_opening(&self, subject: &Subject) -> KeyedGuard<'_, PathBuf> {
        self.opening.lock(vec![folder_of(subject).into()])
    }

    /// Call it with the opening lock held.
    pub(crate) fn insert(&self, prepared: Prepared, phase: Phase) -> Result<Arc<Session>> {
        let progress = Progress { launched_at: self.services.clock.timestamp(), ..Progress::default() };
        let session =
            Session::new(docent_system::random_id(5).into(), prepared.subject.clone(), progress, self.services.clone());
        prepared.open_in(&session, phase)?;
        session.state.lock().presence.is_arriving = true;
        self.list.lock().push(session.clone());
        Ok(session)
    }

    /// Has windows list a new session, now that it has been offered to them.
    pub(crate) fn note_offered(session: &Session) {
        session.state.lock().presence.is_arriving = false;
    }

    /// `phase` is given the phase of the session that is being reopened, if one is.
    fn open_in_phase(&self, subject: Subject, phase: impl FnOnce(Option<Phase>) -> Phase) -> Result<Arc<Session>> {
        let prepared = Prepared::list(subject, &self.services)?;
        let _opening = self.lock_opening(&prepared.subject);
        let same = self.all().into_iter().rfind(|session| is_same_thing(&session.subject(), &prepared.subject));
        let Some(session) = same else { return self.insert(prepared, phase(None)) };
        prepared.open_in(&session, phase(Some(session.phase())))?;
        Ok(session)
    }
}

fn entry(session: &Session) -> SessionEntry {
    let progress = session.progress();
    SessionEntry {
        id: session.id.clone(),
        title: session.title(),
        folder: folder_of(&session.subject()).display().to_string(),
        finished: !progress.phase.is_unfinished(),
        windows: session.window_count(),
        delivery: progress.delivery,
        collected: progress.collected,
        has_lapsed: session.state.lock().has_lapsed,
    }
}

/// Its working tree, or else where the command ran.
fn folder_of(subject: &Subject) -> &Path {
    subject.input.root().unwrap_or(&subject.cwd)
}

fn is_same_thing(a: &Subject, b: &Subject) -> bool {
    match (&a.input, &b.input) {
        // `show HEAD` is the same thing after a commit, though it then names another.
        (Input::Show { repo, query }, Input::Show { repo: other_repo, query: other })
        | (Input::Stash { repo, query }, Input::Stash { repo: other_repo, query: other }) => {
            repo == other_repo && query.pathspecs == other.pathspecs && a.title == b.title
        }
        (Input::Review { .. } | Input::Diff { .. } | Input::Since { .. }, _) => a.input == b.input,
        _ => a.input == b.input && a.cwd == b.cwd,
    }
}
