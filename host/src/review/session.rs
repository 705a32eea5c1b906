//! One open changeset or walk: what it shows now, where the person is, and whether they are done.

use super::Services;
use super::place::Placed;
use super::watch::Watch;
use crate::change::{Changeset, File, Lister};
use crate::error::Result;
use crate::store::{Phase, Progress, Subject};
use docent_protocol::{Focus, Mark, SessionView, StepRef};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Long enough for a page to reload.
const WINDOW_GRACE: Duration = Duration::from_secs(10);

pub struct Session {
    pub id: String,
    pub(super) services: Arc<Services>,
    state: Mutex<State>,
    /// Held while listing, so that nobody is handed a changeset that is known to be stale.
    live: Mutex<Option<(Lister, Arc<Watch>)>>,
    pub(super) placed: Mutex<Placed>,
    pub(super) approvals: Mutex<super::audit::approval::Known>,
    /// Unset in an other view, which has its owner's id and is never stored.
    is_stored: bool,
    /// It has yet to be offered to a window, so none should be told that it is waiting.
    pub(super) is_arriving: std::sync::atomic::AtomicBool,
}

struct State {
    subject: Arc<Subject>,
    progress: Progress,
    unsaved: bool,
    changeset: Option<Arc<Changeset>>,
    watch: Option<Arc<Watch>>,
    problem: Option<String>,
    other: Option<Arc<Session>>,
    /// Counts the times that it has looked at its files again.
    listings: u64,
    /// Counts the times that an agent has moved the view.
    epoch: u64,
    /// Each goes when its file changes.
    marks: Vec<(Arc<File>, Mark)>,
    windows: usize,
    last_use: Instant,
    last_window: Instant,
}

/// Why a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Finished,
    Stopped,
    Replaced,
    NoWindow,
    Timeout,
}

/// A subject with its files listed. Making one changes nothing, so it may fail.
pub struct Prepared {
    pub subject: Subject,
    lister: Lister,
    pub changeset: Arc<Changeset>,
}

/// Counts a window as showing a session, until it is dropped.
pub struct Viewing(pub Arc<Session>);

impl Reason {
    pub fn explain(self) -> &'static str {
        match self {
            Reason::Finished => "the person finished",
            Reason::Stopped => "the session was stopped",
            Reason::Replaced => "another walk replaced this one",
            Reason::NoWindow => "its window was closed",
            Reason::Timeout => "the time ran out",
        }
    }
}

impl Prepared {
    pub fn new(subject: Subject, lister: Lister, known: &Changeset) -> Result<Self> {
        let changeset = Arc::new(lister.list(&subject.input, &subject.leading, known, &HashSet::new())?);
        changeset.prepare();
        Ok(Prepared { subject, lister, changeset })
    }
}

impl Session {
    pub(super) fn new(id: String, subject: Subject, progress: Progress, services: &Arc<Services>) -> Arc<Self> {
        Self::with_state(id, subject, progress, services, true)
    }

    fn with_state(
        id: String,
        subject: Subject,
        progress: Progress,
        services: &Arc<Services>,
        is_stored: bool,
    ) -> Arc<Self> {
        let now = Instant::now();
        let (changeset, watch, problem, marks) = (None, None, None, Vec::new());
        let state = State {
            subject: Arc::new(subject),
            progress,
            unsaved: false,
            changeset,
            watch,
            problem,
            other: None,
            listings: 0,
            epoch: 0,
            marks,
            windows: 0,
            last_use: now,
            last_window: now,
        };
        Arc::new(Session {
            id,
            services: services.clone(),
            state: Mutex::new(state),
            live: Mutex::default(),
            placed: Mutex::default(),
            approvals: Mutex::default(),
            is_stored,
            is_arriving: false.into(),
        })
    }

    pub fn subject(&self) -> Arc<Subject> {
        self.state.lock().subject.clone()
    }

    pub fn progress(&self) -> Progress {
        self.state.lock().progress.clone()
    }

    pub fn phase(&self) -> Phase {
        self.state.lock().progress.phase
    }

    pub fn windows(&self) -> usize {
        self.state.lock().windows
    }

    /// Why what it shows may be out of date.
    pub fn problem(&self) -> Option<String> {
        self.state.lock().problem.clone()
    }

    /// The same working tree seen another way. See [`super::round::other_subject`].
    pub(super) fn other_view(&self) -> Option<Arc<Session>> {
        let mut state = self.state.lock();
        if state.other.is_none() && self.is_stored {
            let subject = super::round::other_subject(&state.subject)?;
            state.other =
                Some(Session::with_state(self.id.clone(), subject, Progress::default(), &self.services, false));
        }
        state.other.clone()
    }

    pub(super) fn listings(&self) -> u64 {
        self.state.lock().listings
    }

    pub fn is_walk(&self) -> bool {
        self.state.lock().subject.input.walk().is_some()
    }

    /// Shows another subject, or the same one afresh, and starts a new round if the last is over.
    pub(super) fn load(self: &Arc<Self>, prepared: Prepared, phase: Phase) -> Result<()> {
        let Prepared { subject, lister, changeset } = prepared;
        let mut live = self.live.lock();
        let mut progress =
            Progress { phase, used_at: crate::now(), collected: false, shown: self.windows() > 0, ..self.progress() };
        if progress.focus.file.is_some_and(|file| changeset.file(file).is_none())
            || subject.input.walk().is_some() != self.is_walk()
        {
            progress.focus = Focus::default();
        }
        let is_next_round =
            self.phase() == Phase::Finished || (progress.other_view && subject.input == self.subject().input);
        (progress.other_view, progress.opening) = (false, progress.opening + 1);
        self.services.store.save_session(&self.id, &subject, &progress)?;
        let watch = self.watch(&subject);
        let mut state = self.state.lock();
        (state.subject, state.progress, state.watch) = (Arc::new(subject), progress, Some(watch.clone()));
        state.other = None;
        drop(state);
        *live = Some((lister, watch));
        if is_next_round && phase == Phase::Open && self.has_news() {
            self.update(|progress| progress.other_view = true);
        }
        self.publish(changeset, None);
        Ok(())
    }

    /// The changeset as it is on disk now.
    pub fn changeset(self: &Arc<Self>) -> Result<Arc<Changeset>> {
        let mut live = self.live.lock();
        self.mark_used();
        let (subject, previous) = (self.subject(), self.snapshot());
        let (lister, watch) = live
            .get_or_insert_with(|| (super::lister(&self.services.home, &self.services.store), self.watch(&subject)));
        self.state.lock().watch = Some(watch.clone());
        let touched = match (watch.take(), &previous) {
            (None, Some(previous)) => return Ok(previous.clone()),
            (touched, _) => touched.unwrap_or_default(),
        };
        let problem = watch.problem().map(|problem| problem.to_string());
        match lister.list(&subject.input, &subject.leading, &previous.clone().unwrap_or_default(), &touched) {
            Ok(listed) => {
                let changeset = previous.filter(|previous| previous.is_same(&listed)).unwrap_or_else(|| {
                    listed.prepare();
                    Arc::new(listed)
                });
                self.publish(changeset.clone(), problem);
                Ok(changeset)
            }
            Err(error) => {
                watch.give_back(touched);
                self.state.lock().problem = Some(error.to_string());
                self.services.bell.ring();
                Err(error)
            }
        }
    }

    /// The changeset as it last was, without waiting.
    pub fn snapshot(&self) -> Option<Arc<Changeset>> {
        self.state.lock().changeset.clone()
    }

    /// For comments, which must be taken and given even if the repository is gone.
    pub fn changeset_or_last(self: &Arc<Self>) -> Arc<Changeset> {
        self.changeset().ok().or_else(|| self.snapshot()).unwrap_or_default()
    }

    pub(super) fn view(&self, came_from: Option<StepRef>) -> (SessionView, Option<Arc<Changeset>>) {
        let state = self.state.lock();
        let changeset = state.changeset.as_deref();
        let parts = [state.subject.summary.as_str(), changeset.map_or("", |changeset| &changeset.preface)];
        let view = SessionView {
            id: self.id.clone(),
            opening: state.progress.opening,
            title: state.subject.title.clone(),
            preface: parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"),
            steps: changeset.map(|changeset| changeset.steps.clone()).unwrap_or_default(),
            came_from,
            since_round: matches!(state.subject.input, crate::change::Input::Since { .. }),
            problem: state.problem.clone(),
        };
        (view, state.changeset.clone())
    }

    /// The epoch, and the focus.
    pub fn focus(&self) -> (u64, Focus) {
        let state = self.state.lock();
        (state.epoch, state.progress.focus.clone())
    }

    /// Moves every window that shows the session.
    pub fn steer(&self, focus: Focus) {
        let mut state = self.state.lock();
        // An agent's lines are those of the session's own files.
        (state.epoch, state.progress.other_view) = (state.epoch + 1, false);
        (state.progress.focus, state.progress.used_at, state.unsaved) = (focus, crate::now(), true);
        self.services.bell.ring();
    }

    pub(super) fn report_focus(&self, epoch: u64, focus: Focus) {
        let mut state = self.state.lock();
        if epoch == state.epoch {
            (state.progress.focus, state.progress.used_at, state.unsaved) = (focus, crate::now(), true);
        }
    }

    pub fn marks(&self) -> Vec<Mark> {
        self.state.lock().marks.iter().map(|(_, mark)| mark.clone()).collect()
    }

    pub fn change_marks<T>(&self, change: impl FnOnce(&mut Vec<(Arc<File>, Mark)>) -> T) -> T {
        let result = change(&mut self.state.lock().marks);
        self.services.bell.ring();
        result
    }

    /// Changes the progress in memory. [`Session::save`] stores it.
    pub fn update(&self, change: impl FnOnce(&mut Progress)) {
        let mut state = self.state.lock();
        change(&mut state.progress);
        state.unsaved = true;
        self.services.bell.ring();
    }

    pub fn mark_collected(&self) {
        if self.phase() != Phase::Open {
            self.update(|progress| progress.collected = true);
            // The comments are owed to the caller even if the disk is full.
            let _ = self.save();
        }
    }

    pub fn save(&self) -> Result<()> {
        let mut state = self.state.lock();
        if state.unsaved && self.is_stored {
            self.services.store.save_progress(&self.id, &state.progress)?;
            state.unsaved = false;
        }
        Ok(())
    }

    /// Why there is nothing more to wait for. Else when that could change with no bell rung.
    pub fn outcome(&self) -> std::result::Result<Reason, Option<Instant>> {
        let state = self.state.lock();
        let given_up = (state.progress.shown && state.windows == 0).then(|| state.last_window + WINDOW_GRACE);
        match state.progress.phase {
            Phase::Finished => Ok(Reason::Finished),
            Phase::Stopped | Phase::Closed => Ok(Reason::Stopped),
            Phase::Replaced => Ok(Reason::Replaced),
            Phase::Open if given_up.is_some_and(|at| at <= Instant::now()) => Ok(Reason::NoWindow),
            Phase::Open => Err(given_up),
        }
    }

    /// Frees the files, the gits and the watches of a session that nobody has used for `idle`.
    /// Returns whether it holds none.
    pub(super) fn unload_if_idle(&self, idle: Duration) -> bool {
        let Some(mut live) = self.live.try_lock() else { return false };
        let mut state = self.state.lock();
        if live.is_some()
            && state.windows == 0
            && state.marks.is_empty()
            && state.last_use.max(state.last_window).elapsed() >= idle
        {
            (*live, state.changeset, state.watch, state.other) = (None, None, None, None);
            drop(state);
            *self.placed.lock() = Placed::default();
            *self.approvals.lock() = Default::default();
        }
        live.is_none()
    }

    fn mark_used(&self) {
        self.state.lock().last_use = Instant::now();
    }

    fn watch(self: &Arc<Self>, subject: &Subject) -> Arc<Watch> {
        let session = Arc::downgrade(self);
        let is_first = std::sync::atomic::AtomicBool::new(true);
        Arc::new(Watch::start(&subject.input, move || {
            // With no window, an edit is only noted, and the next caller pays for it.
            let is_first = is_first.swap(false, std::sync::atomic::Ordering::SeqCst);
            if let Some(session) =
                session.upgrade().filter(|session| session.windows() > 0 || (is_first && session.snapshot().is_some()))
            {
                let _ = session.changeset();
            }
        }))
    }

    fn publish(&self, changeset: Arc<Changeset>, problem: Option<String>) {
        let mut state = self.state.lock();
        state.marks.retain(|(file, _)| changeset.file(file.id).is_some_and(|now| now.has_content_of(file)));
        (state.changeset, state.problem, state.last_use) = (Some(changeset), problem, Instant::now());
        state.listings += 1;
        self.services.bell.ring();
    }
}

impl Viewing {
    pub fn new(session: &Arc<Session>) -> Self {
        let mut state = session.state.lock();
        state.windows += 1;
        (state.progress.shown, state.progress.used_at, state.unsaved) = (true, crate::now(), true);
        state.watch.iter().for_each(|watch| watch.nudge());
        Viewing(session.clone())
    }
}

impl Drop for Viewing {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.windows -= 1;
        state.last_window = Instant::now();
        self.0.services.bell.ring();
    }
}
