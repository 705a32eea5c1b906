//! All sessions and windows, and which window shows what.

use super::{Assistant, Services, Session, Surroundings, Window};
use crate::change::Changeset;
use crate::ledger::{Ledger, ListOptions, Occasion};
use docent_error::Result;
use docent_protocol::{SessionEntry, ToViewer};
use docent_store::{Input, Phase, Progress, Store, Subject};
use docent_syntax::Colours;
use docent_system::bell::Bell;
use docent_system::home::Home;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// How long a session with no window keeps its files in memory, if it is open and if it is not.
const LOADED_OPEN: Duration = Duration::from_secs(600);
const LOADED_OVER: Duration = Duration::from_secs(30);
/// Windows try to reconnect at least this often.
const RECONNECT: Duration = Duration::from_millis(1300);

pub struct Hub {
    pub services: Arc<Services>,
    pub started: Instant,
    /// Oldest first.
    sessions: Mutex<Vec<Arc<Session>>>,
    pub windows: Mutex<Vec<Arc<Window>>>,
    /// Held from looking for a session until it is in the list, so that a race opens one.
    pub(super) opening: Mutex<()>,
}

/// A subject with its files listed. Making one changes nothing, so it may fail.
pub struct Prepared {
    pub subject: Subject,
    pub ledger: Arc<Ledger>,
    pub changeset: Arc<Changeset>,
}

impl Hub {
    pub fn new(home: Home, assistant: Box<dyn Assistant>, surroundings: Surroundings) -> Result<Arc<Self>> {
        let Surroundings { clock, has_no_file_events } = surroundings;
        let store = Arc::new(Store::open(&home)?);
        // A full disk must not keep what is stored from being read.
        if let Err(error) = store.tidy(|progress| progress.is_expired(&clock)) {
            eprintln!("docent: {error}");
        }
        let (stored, bell) = (store.sessions()?, Bell::default());
        let services = Arc::new(Services {
            home,
            store,
            colours: Colours::start(bell.clone()),
            assistant,
            bell,
            clock,
            has_no_file_events,
            editing: Mutex::default(),
            checkpointing: Mutex::default(),
        });
        let sessions =
            stored.into_iter().map(|(id, subject, progress)| Session::new(id, subject, progress, &services)).collect();
        Ok(Arc::new(Hub {
            services,
            started: Instant::now(),
            sessions: Mutex::new(sessions),
            windows: Mutex::default(),
            opening: Mutex::default(),
        }))
    }

    pub fn session(&self, id: &str) -> Option<Arc<Session>> {
        self.sessions.lock().iter().find(|session| session.id == id).cloned()
    }

    /// Every stored session, oldest first.
    pub fn sessions(&self) -> Vec<Arc<Session>> {
        self.sessions.lock().clone()
    }

    /// The sessions that are open, or that were finished lately.
    pub fn listed(&self) -> Vec<Arc<Session>> {
        let is_listed = |session: &Arc<Session>| {
            let progress = session.progress();
            !matches!(progress.phase, Phase::Closed | Phase::Replaced)
                && (session.windows() > 0 || !progress.is_expired(&self.services.clock))
        };
        self.sessions().into_iter().filter(is_listed).collect()
    }

    pub(super) fn entries(&self) -> Vec<SessionEntry> {
        let entry = |session: &Arc<Session>| {
            let subject = session.subject();
            let folder = subject.input.root().unwrap_or(&subject.cwd).display().to_string();
            let progress = session.progress();
            SessionEntry {
                id: session.id.clone(),
                title: session.title(),
                folder,
                finished: !progress.phase.is_unfinished(),
                windows: session.windows(),
                delivery: progress.delivery,
                collected: progress.collected,
            }
        };
        self.listed().iter().rev().filter(|session| !session.is_arriving.load(SeqCst)).map(entry).collect()
    }

    pub fn window_count(&self) -> usize {
        self.windows.lock().len()
    }

    /// Opens a subject, or reopens the session that has it.
    pub fn open(&self, subject: Subject) -> Result<Arc<Session>> {
        self.open_as(subject, |_| Phase::Open)
    }

    /// `phase` is given the phase of the session that is being reopened.
    pub(super) fn open_as(&self, subject: Subject, phase: impl FnOnce(Option<Phase>) -> Phase) -> Result<Arc<Session>> {
        let prepared = self.prepare(subject)?;
        let _opening = self.opening.lock();
        match self.sessions().into_iter().rfind(|session| is_same_thing(&session.subject(), &prepared.subject)) {
            Some(session) => session.load(prepared, phase(Some(session.phase()))).map(|()| session),
            None => self.insert(prepared, phase(None)),
        }
    }

    /// Replaces what a session shows. A failure changes nothing.
    pub fn reload(&self, session: &Arc<Session>, subject: Subject) -> Result<()> {
        session.load(self.prepare(Subject { cwd: session.subject().cwd.clone(), ..subject })?, Phase::Open)
    }

    fn prepare(&self, subject: Subject) -> Result<Prepared> {
        let ledger = self.services.new_ledger();
        let options = ListOptions { occasion: Occasion::Opening, leading: &subject.leading, ..ListOptions::default() };
        let changeset = Arc::new(ledger.list(&subject.input, options)?);
        changeset.prepare();
        Ok(Prepared { subject, ledger, changeset })
    }

    pub(super) fn insert(&self, prepared: Prepared, phase: Phase) -> Result<Arc<Session>> {
        let progress = Progress { launched_at: self.services.clock.timestamp(), ..Progress::default() };
        let session = Session::new(docent_system::random_id(5), prepared.subject.clone(), progress, &self.services);
        session.load(prepared, phase)?;
        session.is_arriving.store(true, SeqCst);
        self.sessions.lock().push(session.clone());
        Ok(session)
    }

    /// Puts a session before the person, in its own window or an idle one. With neither, the busy
    /// ones are told of it, and it returns false.
    pub fn present(&self, session: &Arc<Session>) -> bool {
        // Just after a restart, windows are still on their way back.
        while self.window_count() == 0 && self.started.elapsed() < RECONNECT && self.services.home.had_windows() {
            std::thread::sleep(Duration::from_millis(20));
        }
        let windows = self.windows.lock();
        if session.windows() == 0 {
            match windows.iter().filter(|window| window.is_idle()).max_by_key(|window| window.idle_since()) {
                Some(window) => window.show(Some(session)),
                None => windows.iter().for_each(|window| window.send(ToViewer::Waiting { title: session.title() })),
            }
        }
        session.is_arriving.store(false, SeqCst);
        self.services.bell.ring();
        session.windows() > 0
    }

    /// Ends a session for a reason other than the person finishing.
    pub fn end(&self, session: &Arc<Session>, phase: Phase) -> Result<()> {
        session.update(|progress| {
            progress.phase = phase;
            progress.used_at = self.services.clock.timestamp();
            progress.collected = false;
        });
        self.release(session);
        session.save()
    }

    pub fn tell_all(&self, notice: &str) {
        for window in self.windows.lock().iter() {
            window.send(ToViewer::Notice(notice.into()));
        }
        self.services.bell.ring();
    }

    pub(super) fn tell(&self, session: &Session, notice: &str) {
        let windows = self.windows.lock();
        windows
            .iter()
            .filter(|window| window.belongs_to(session))
            .for_each(|window| window.send(ToViewer::Notice(notice.into())));
    }

    /// Sends a session's windows back to what they showed before it.
    pub(super) fn release(&self, session: &Session) {
        self.hand_over(session, None);
    }

    pub(super) fn hand_over(&self, from: &Session, to: Option<&Arc<Session>>) {
        self.windows.lock().iter().filter(|window| window.belongs_to(from)).for_each(|window| window.show(to));
        self.services.bell.ring();
    }

    /// Stores where people are, looks at the files that they see, and frees what nobody is using.
    pub fn tick(&self) {
        let mut all_unloaded = true;
        for session in self.sessions() {
            // It stays unsaved if this fails, and the next tick tries again.
            let _ = session.save();
            session.look_if_due();
            all_unloaded &= session.unload_if_idle(match session.phase() {
                Phase::Open | Phase::Postponed => LOADED_OPEN,
                Phase::Finished | Phase::Stopped => LOADED_OVER,
                Phase::Replaced | Phase::Closed => Duration::ZERO,
            });
        }
        if all_unloaded {
            docent_diff::text::forget_all();
            self.services.store.forget_files();
            docent_system::memory::give_back();
        }
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.services.colours.stop();
    }
}

fn is_same_thing(a: &Subject, b: &Subject) -> bool {
    match (&a.input, &b.input) {
        // `show HEAD` is the same thing after a commit, though it then names another.
        (Input::Show { repo, query }, Input::Show { repo: other_repo, query: other })
        | (Input::Stash { repo, query }, Input::Stash { repo: other_repo, query: other }) => {
            (repo, &query.pathspecs, &a.title) == (other_repo, &other.pathspecs, &b.title)
        }
        (Input::Review { .. } | Input::Diff { .. } | Input::Since { .. }, _) => a.input == b.input,
        _ => a.input == b.input && a.cwd == b.cwd,
    }
}
