//! One open changeset or walk: what it shows now, where the person is, and whether they are done.

use super::Services;
use super::held::{HeldFile, ReplacedFiles};
use super::hub::Prepared;
use super::listed::Listed;
use super::place::Placed;
use super::presence::{Presence, Reason};
use super::watch::Watch;
use crate::change::{Changeset, File};
use crate::ledger::{ApprovalCache, Ledger, ListOptions};
use docent_error::Result;
use docent_protocol::{ContentId, FileId, Focus, Mark, SessionView, StepRef};
use docent_store::{Input, Phase, Progress, Subject};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub struct Session {
    pub id: String,
    pub(super) services: Arc<Services>,
    state: Mutex<State>,
    /// Held while listing, so that nobody is handed a changeset that is known to be stale.
    live: Mutex<Option<Arc<Watch>>>,
    pub(super) placed: Mutex<Placed>,
    pub(super) approvals: Mutex<ApprovalCache>,
    /// The last listing that receipts were worked out from, whose unchanged files are used again.
    pub(super) receipt_listing: Mutex<Option<Arc<Changeset>>>,
    /// Unset in an other view, which has its owner's id and is never stored.
    is_stored: bool,
    /// It has yet to be offered to a window, so none should be told that it is waiting.
    pub(super) is_arriving: std::sync::atomic::AtomicBool,
}

struct State {
    subject: Arc<Subject>,
    progress: Progress,
    unsaved: bool,
    listed: Listed,
    ledger: Option<Arc<Ledger>>,
    watch: Option<Arc<Watch>>,
    other: Option<Arc<Session>>,
    /// Counts the times that an agent has moved the view.
    epoch: u64,
    /// Each goes when its file changes.
    marks: Vec<(Arc<File>, Mark)>,
    presence: Presence,
    last_use: Instant,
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
        let now = services.clock.instant();
        let state = State {
            subject: Arc::new(subject),
            progress,
            unsaved: false,
            listed: Listed::new(now),
            ledger: None,
            watch: None,
            other: None,
            epoch: 0,
            marks: Vec::new(),
            presence: Presence::new(now),
            last_use: now,
        };
        Arc::new(Session {
            id,
            services: services.clone(),
            state: Mutex::new(state),
            live: Mutex::default(),
            placed: Mutex::default(),
            approvals: Mutex::default(),
            receipt_listing: Mutex::default(),
            is_stored,
            is_arriving: false.into(),
        })
    }

    pub fn subject(&self) -> Arc<Subject> {
        self.state.lock().subject.clone()
    }

    /// A review's title names its base, which can move.
    pub fn title(&self) -> String {
        let state = self.state.lock();
        let scope = state.listed.changeset.as_ref().and_then(|changeset| changeset.scope());
        match (&state.subject.input, scope) {
            (Input::Review { pathspecs, .. }, Some(scope)) => {
                let paths =
                    pathspecs.iter().map(|pathspec| pathspec.trim_start_matches(":(literal)")).collect::<Vec<_>>();
                let only = if paths.is_empty() { String::new() } else { format!(", only {}", paths.join(" ")) };
                format!("{} {}{only}", state.subject.title, scope.label)
            }
            _ => state.subject.title.clone(),
        }
    }

    pub fn ledger(&self) -> Arc<Ledger> {
        self.state.lock().ledger.get_or_insert_with(|| self.services.new_ledger()).clone()
    }

    pub fn progress(&self) -> Progress {
        self.state.lock().progress.clone()
    }

    pub fn phase(&self) -> Phase {
        self.state.lock().progress.phase
    }

    pub fn windows(&self) -> usize {
        self.state.lock().presence.windows
    }

    /// Why what it shows may be out of date.
    pub fn problem(&self) -> Option<String> {
        self.state.lock().listed.problem.clone()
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
        self.state.lock().listed.listings
    }

    pub(super) fn looks(&self) -> u64 {
        self.state.lock().listed.looks
    }

    pub fn is_walk(&self) -> bool {
        self.state.lock().subject.input.walk().is_some()
    }

    /// Shows another subject, or the same one afresh, and starts a new round if the last is over.
    pub(super) fn load(self: &Arc<Self>, prepared: Prepared, phase: Phase) -> Result<()> {
        let Prepared { subject, ledger, changeset } = prepared;
        let mut live = self.live.lock();
        let used_at = self.services.clock.timestamp();
        let mut progress =
            Progress { phase, used_at, collected: false, delivery: None, shown: self.windows() > 0, ..self.progress() };
        if progress.focus.file.is_some_and(|file| changeset.file(file).is_none())
            || subject.input.walk().is_some() != self.is_walk()
        {
            progress.focus = Focus::default();
        }
        let is_same_input = subject.input == self.subject().input;
        // The last round of a review may have been finished in another session, such as a walk.
        let is_new_review = matches!(subject.input, Input::Review { .. })
            && (progress.opening == 0 || !is_same_input || self.has_round_since_opening(&changeset)?);
        let is_next_round = self.phase() == Phase::Finished || is_new_review || (progress.other_view && is_same_input);
        progress.other_view = false;
        progress.opening += 1;
        progress.opened_at = progress.used_at.clone();
        progress.reviews = comment_keys(&changeset);
        ledger.upgrade_session(&self.id, &changeset)?;
        self.services.store.save_session(&self.id, &subject, &progress)?;
        let watch = self.watch(&subject);
        let mut state = self.state.lock();
        state.subject = Arc::new(subject);
        state.progress = progress;
        state.watch = Some(watch.clone());
        state.ledger = Some(ledger);
        state.listed.schedule_look(self.services.clock.instant(), Duration::ZERO);
        let last_view = state.other.take();
        drop(state);
        self.keep_replaced(last_view.and_then(|view| view.snapshot()).as_deref(), &changeset);
        *live = Some(watch);
        if is_next_round && phase == Phase::Open && self.has_news(&changeset) {
            self.update(|progress| progress.other_view = true);
        }
        self.publish(changeset, None, true);
        Ok(())
    }

    /// The changeset as it is on disk now, as far as the watcher can tell.
    pub fn changeset(self: &Arc<Self>) -> Result<Arc<Changeset>> {
        self.refresh(false)
    }

    /// The changeset as it is on disk now, whatever the watcher says.
    pub fn look_again(self: &Arc<Self>) -> Result<Arc<Changeset>> {
        self.refresh(true)
    }

    /// Has the watcher's thread look at the files, if a window shows them and it is time to.
    pub(super) fn look_if_due(&self) {
        let state = self.state.lock();
        if let Some(watch) = state
            .watch
            .as_ref()
            .filter(|_| state.presence.windows > 0 && state.listed.is_due(self.services.clock.instant()))
        {
            watch.nudge();
        }
        let other = state.other.clone();
        drop(state);
        if let Some(other) = other {
            other.look_if_due();
        }
    }

    fn refresh(self: &Arc<Self>, is_forced: bool) -> Result<Arc<Changeset>> {
        let mut live = self.live.lock();
        self.mark_used();
        let (subject, previous, clock) = (self.subject(), self.snapshot(), &self.services.clock);
        let is_due = is_forced || self.state.lock().listed.is_due(clock.instant());
        if is_due {
            live.take_if(|watch| watch.has_lost_its_folder());
        }
        let watch = live.get_or_insert_with(|| self.watch(&subject));
        self.state.lock().watch = Some(watch.clone());
        let touched = match (watch.take(), &previous) {
            (None, Some(previous)) if !is_due || watch.is_fixed() => return Ok(previous.clone()),
            (touched, _) => touched,
        };
        let may_have_changed = is_forced || touched.is_some();
        let (touched, started, ledger) = (touched.unwrap_or_default(), Instant::now(), self.ledger());
        let options = ListOptions {
            previous: previous.as_deref(),
            touched: Some(&touched),
            leading: &subject.leading,
            ..Default::default()
        };
        let listed = ledger.list(&subject.input, options).and_then(|listed| {
            ledger.upgrade_session(&self.id, &listed)?;
            Ok(listed)
        });
        self.state.lock().listed.schedule_look(clock.instant(), started.elapsed());
        match listed {
            Ok(listed) => {
                let changeset = previous.filter(|previous| previous.is_same(&listed)).unwrap_or_else(|| {
                    listed.prepare();
                    Arc::new(listed)
                });
                self.publish(changeset.clone(), watch.problem().map(|problem| problem.to_string()), may_have_changed);
                Ok(changeset)
            }
            Err(error) => {
                watch.give_back(touched);
                self.state.lock().listed.note_failure(error.to_string());
                self.services.bell.ring();
                Err(error)
            }
        }
    }

    /// The files that a window may have shown lately, by the content that it would name.
    pub(super) fn held_files(&self) -> HashMap<(FileId, ContentId), HeldFile> {
        let state = self.state.lock();
        let (replaced, changeset, other) =
            (state.listed.replaced.clone(), state.listed.changeset.clone(), state.other.clone());
        drop(state);
        let mut held = other.map(|other| other.held_files()).unwrap_or_default();
        held.extend(replaced.with_current(changeset.as_deref()));
        held
    }

    /// The changeset as it last was, without waiting.
    pub fn snapshot(&self) -> Option<Arc<Changeset>> {
        self.state.lock().listed.changeset.clone()
    }

    /// For comments, which must be taken and given even if the repository is gone.
    pub fn changeset_or_last(self: &Arc<Self>) -> Arc<Changeset> {
        self.changeset().ok().or_else(|| self.snapshot()).unwrap_or_default()
    }

    pub(super) fn view(&self, came_from: Option<StepRef>) -> (SessionView, Option<Arc<Changeset>>) {
        let title = self.title();
        let state = self.state.lock();
        let changeset = state.listed.changeset.as_deref();
        let parts = [state.subject.summary.as_str(), changeset.map_or("", |changeset| &changeset.preface)];
        let view = SessionView {
            id: self.id.clone(),
            opening: state.progress.opening,
            review: state.subject.input.root().and_then(|root| state.progress.reviews.get(root)?.first().cloned()),
            inherits: state.progress.inherits.clone(),
            title,
            preface: parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n"),
            steps: changeset.map(|changeset| changeset.steps.clone()).unwrap_or_default(),
            came_from,
            since_round: matches!(state.subject.input, Input::Since { .. }),
            hides_untracked: changeset.is_some_and(|changeset| changeset.hides_untracked),
            problem: state.listed.problem.clone(),
        };
        (view, state.listed.changeset.clone())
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
        (state.progress.focus, state.progress.used_at, state.unsaved) = (focus, self.services.clock.timestamp(), true);
        self.services.bell.ring();
    }

    pub(super) fn report_focus(&self, epoch: u64, focus: Focus) {
        let mut state = self.state.lock();
        if epoch == state.epoch {
            (state.progress.focus, state.progress.used_at, state.unsaved) =
                (focus, self.services.clock.timestamp(), true);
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
            if let Err(error) = self.save() {
                eprintln!("docent: {error}");
            }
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

    /// See [`Presence::outcome`].
    pub fn outcome(&self) -> std::result::Result<Reason, Option<Duration>> {
        let state = self.state.lock();
        state.presence.outcome(&state.progress, &self.services.clock)
    }

    pub(super) fn change_presence(&self, change: impl FnOnce(&mut Presence)) {
        let presence = &mut self.state.lock().presence;
        change(presence);
        presence.last_window = self.services.clock.instant();
        self.services.bell.ring();
    }

    pub(super) fn mark_shown(&self) {
        let mut state = self.state.lock();
        (state.progress.shown, state.progress.used_at, state.unsaved) = (true, self.services.clock.timestamp(), true);
        state.watch.iter().for_each(|watch| watch.nudge());
    }

    /// Frees the files, the gits and the watches of a session that nobody has used for `idle`.
    /// Returns whether it holds none.
    pub(super) fn unload_if_idle(&self, idle: Duration) -> bool {
        let Some(mut live) = self.live.try_lock() else { return false };
        let mut state = self.state.lock();
        if live.is_some()
            && state.presence.windows == 0
            && state.marks.is_empty()
            && self.services.clock.since(state.last_use.max(state.presence.last_window)) >= idle
        {
            (*live, state.watch, state.other) = (None, None, None);
            state.ledger = None;
            state.listed.unload();
            drop(state);
            *self.receipt_listing.lock() = None;
            *self.placed.lock() = Placed::default();
            *self.approvals.lock() = Default::default();
        }
        live.is_none()
    }

    fn mark_used(&self) {
        self.state.lock().last_use = self.services.clock.instant();
    }

    fn watch(self: &Arc<Self>, subject: &Subject) -> Arc<Watch> {
        let session = Arc::downgrade(self);
        let is_first = std::sync::atomic::AtomicBool::new(true);
        Arc::new(Watch::start(&subject.input, !self.services.has_no_file_events, move || {
            // With no window, an edit is only noted, and the next caller pays for it.
            let is_first = is_first.swap(false, std::sync::atomic::Ordering::SeqCst);
            if let Some(session) =
                session.upgrade().filter(|session| session.windows() > 0 || (is_first && session.snapshot().is_some()))
            {
                // A failure is kept as the session's problem, which its windows show.
                let _ = session.changeset();
            }
        }))
    }

    fn publish(&self, changeset: Arc<Changeset>, problem: Option<String>, may_have_changed: bool) {
        let previous = self.snapshot();
        let is_new = previous.as_ref().is_none_or(|previous| !Arc::ptr_eq(previous, &changeset));
        if is_new {
            self.keep_replaced(previous.as_deref(), &changeset);
        }
        let mut state = self.state.lock();
        // A walk, and a session that is over, stay with their review when another branch is checked out.
        let follows_branch = state.progress.phase.is_unfinished() && state.subject.input.walk().is_none();
        let keys = comment_keys(&changeset);
        if (follows_branch || state.progress.reviews.is_empty()) && state.progress.reviews != keys {
            state.progress.reviews = keys;
            state.unsaved = true;
        }
        state.marks.retain(|(file, _)| changeset.file(file.id).is_some_and(|now| now.has_content_of(file)));
        state.listed.note_look(changeset, problem, is_new || may_have_changed);
        state.last_use = self.services.clock.instant();
        self.services.bell.ring();
    }

    fn keep_replaced(&self, previous: Option<&Changeset>, next: &Changeset) {
        if let Some(gone) = previous.map(|previous| ReplacedFiles::between(previous, next)) {
            self.state.lock().listed.replaced.add(gone);
        }
    }
}

fn comment_keys(changeset: &Changeset) -> std::collections::BTreeMap<std::path::PathBuf, Vec<String>> {
    changeset.scopes.iter().map(|scope| (scope.repo.root.clone(), scope.comment_keys.clone())).collect()
}
