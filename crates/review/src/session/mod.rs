//! One open changeset or walk: what it is about, where the person is, and whether they are done.
//! Its files are in its [views](crate::View).

mod ending;
mod opening;
mod presence;
mod registry;
mod replaced;

pub(crate) use ending::Ending;
pub(crate) use opening::Prepared;
pub(crate) use presence::{Attention, PresenceGuard};
pub use presence::{Reason, WaitState};
pub use registry::Sessions;
pub(crate) use replaced::{HeldFile, HeldFiles};

use crate::Services;
use crate::change::{Changeset, File};
use crate::view::{View, ViewPair};
use docent_error::{Error, LogError, Result};
use docent_protocol::{Focus, Mark, SessionId};
use docent_store::{Phase, Progress, Subject};
use parking_lot::Mutex;
use presence::Presence;
use replaced::ReplacedFiles;
use std::sync::{Arc, Weak};
use std::time::Duration;

pub struct Session {
    pub id: SessionId,
    pub(crate) services: Arc<Services>,
    this: Weak<Session>,
    state: Mutex<State>,
    /// Held from reading the progress until it is stored, so that an older one never overwrites a newer.
    saving: Mutex<()>,
}

struct State {
    subject: Arc<Subject>,
    progress: Progress,
    is_saved: bool,
    /// The agent was last told that the finish's approval no longer holds.
    has_lapsed: bool,
    /// Unset while nobody is using the session.
    views: Option<ViewPair>,
    replaced: ReplacedFiles,
    /// Counts the times that an agent has moved the view.
    epoch: u64,
    /// Each mark goes when its file changes.
    marks: Vec<(Arc<File>, Mark)>,
    presence: Presence,
}

impl Session {
    fn new(id: SessionId, subject: Subject, progress: Progress, services: Arc<Services>) -> Arc<Self> {
        let state = State {
            subject: Arc::new(subject),
            progress,
            is_saved: true,
            has_lapsed: false,
            views: None,
            replaced: ReplacedFiles::default(),
            epoch: 0,
            marks: Vec::new(),
            presence: Presence::new(services.clock.instant()),
        };
        let (state, saving) = (Mutex::new(state), Mutex::default());
        Arc::new_cyclic(|this| Session { id, services, this: this.clone(), state, saving })
    }

    pub fn subject(&self) -> Arc<Subject> {
        self.state.lock().subject.clone()
    }

    pub fn is_walk(&self) -> bool {
        self.state.lock().subject.input.walk().is_some()
    }

    pub fn title(&self) -> String {
        match self.loaded_views() {
            Some(views) => views.own.title(),
            None => self.subject().title.clone(),
        }
    }

    pub fn progress(&self) -> Progress {
        self.state.lock().progress.clone()
    }

    pub fn phase(&self) -> Phase {
        self.state.lock().progress.phase
    }

    /// The view of the subject that the session was opened on. An agent's files and lines count in this one.
    pub fn own_view(&self) -> Arc<View> {
        self.views().own
    }

    /// The view that its windows show.
    pub fn displayed_view(&self) -> Arc<View> {
        let views = self.views();
        let shows_other = self.state.lock().progress.other_view;
        views.other.filter(|_| shows_other).unwrap_or(views.own)
    }

    /// Making them reads nothing. Each lists its files when they are first asked for.
    pub(crate) fn views(&self) -> ViewPair {
        let mut state = self.state.lock();
        let subject = state.subject.clone();
        state.views.get_or_insert_with(|| self.new_views(subject)).clone()
    }

    pub(crate) fn loaded_views(&self) -> Option<ViewPair> {
        self.state.lock().views.clone()
    }

    /// Flips between what has changed since the last round and the whole change.
    pub(crate) fn flip_view(&self) -> Result<()> {
        let Some(other) = self.views().other.filter(|_| !self.is_walk()) else {
            return Err(Error::invalid("Only a working tree, a range and a pull request have rounds"));
        };
        if !self.progress().other_view {
            other.reload_changeset()?;
        }
        self.update_progress(|progress| progress.other_view = !progress.other_view);
        Ok(())
    }

    /// The files that a window may have shown lately.
    pub(crate) fn held_files(&self) -> HeldFiles {
        let views = self.views();
        // A view reports the files that it replaces before it lets go of them, so in this order none is missed.
        let current: Vec<_> = views.other.iter().chain([&views.own]).filter_map(|view| view.last_changeset()).collect();
        let replaced = self.state.lock().replaced.clone();
        replaced.together_with(&current)
    }

    pub fn focus(&self) -> Focus {
        self.state.lock().progress.focus.clone()
    }

    /// The focus, and the number of times that an agent has moved it.
    pub(crate) fn focus_with_epoch(&self) -> (Focus, u64) {
        let state = self.state.lock();
        (state.progress.focus.clone(), state.epoch)
    }

    /// Moves every window that shows the session.
    pub fn steer(&self, focus: Focus) {
        let mut state = self.state.lock();
        state.epoch += 1;
        state.progress.other_view = false;
        state.progress.focus = focus;
        self.note_use(&mut state);
        self.services.notifier.notify();
    }

    /// A report from before the agent's last move is ignored.
    pub(crate) fn report_focus(&self, epoch: u64, focus: Focus) {
        let mut state = self.state.lock();
        if epoch == state.epoch {
            state.progress.focus = focus;
            self.note_use(&mut state);
        }
    }

    pub fn marks(&self) -> Vec<Mark> {
        self.state.lock().marks.iter().map(|(_, mark)| mark.clone()).collect()
    }

    pub fn change_marks<T>(&self, change: impl FnOnce(&mut Vec<(Arc<File>, Mark)>) -> T) -> T {
        let result = change(&mut self.state.lock().marks);
        self.services.notifier.notify();
        result
    }

    /// Changes the progress in memory. [`Session::save`] stores it.
    pub(crate) fn update_progress(&self, change: impl FnOnce(&mut Progress)) {
        let mut state = self.state.lock();
        change(&mut state.progress);
        state.is_saved = false;
        self.services.notifier.notify();
    }

    pub(crate) fn save(&self) -> Result<()> {
        let _saving = self.saving.lock();
        let progress = {
            let mut state = self.state.lock();
            if state.is_saved {
                return Ok(());
            }
            state.is_saved = true;
            state.progress.clone()
        };
        self.services.store.save_progress(&self.id, &progress).inspect_err(|_| self.state.lock().is_saved = false)
    }

    /// Notes that an agent has fetched the comments of a session that has ended.
    pub fn mark_collected(&self) {
        if self.phase() != Phase::Open {
            self.update_progress(|progress| progress.collected = true);
            // The comments are owed to the caller even if the disk is full.
            self.save().or_warn("storing that the comments were fetched");
        }
    }

    pub(crate) fn note_whether_approval_has_lapsed(&self, has_lapsed: bool) {
        self.state.lock().has_lapsed = has_lapsed;
        self.services.notifier.notify();
    }

    /// Ends the session, once its finish is stored. Returns false if an agent has opened it again in the meantime.
    pub(crate) fn conclude(&self, ending: &Ending) -> bool {
        self.state.lock().has_lapsed = false;
        let mut is_same_opening = false;
        let saving = self.saving.lock();
        self.update_progress(|progress| {
            is_same_opening = progress.opening == ending.opening;
            if is_same_opening {
                ending.apply_to(progress);
            }
        });
        drop(saving);
        // The finish's batch was stored without the `saving` lock, so the store may have an older progress than memory.
        self.save().or_warn("storing a session's progress");
        is_same_opening
    }

    /// The person has come back to a session that they had left for later.
    pub(crate) fn resume(&self) {
        if self.phase() == Phase::Postponed {
            self.update_progress(|progress| {
                progress.phase = Phase::Open;
                progress.delivery = None;
                progress.collected = false;
            });
        }
    }

    /// How many windows show it.
    pub fn window_count(&self) -> usize {
        self.state.lock().presence.showing
    }

    pub fn wait_state(&self) -> WaitState {
        let state = self.state.lock();
        state.presence.wait_state(&state.progress, &self.services.clock)
    }

    /// Frees the files, the gits and the watches of a session that nobody has used for `idle`.
    pub(crate) fn unload_if_idle(&self, idle: Duration) {
        let mut state = self.state.lock();
        let Some(views) = &state.views else { return };
        let last_use = views.own.last_use().max(state.presence.last_change);
        if state.presence.showing > 0 || !state.marks.is_empty() || self.services.clock.since(last_use) < idle {
            return;
        }
        let unloaded = (state.views.take(), std::mem::take(&mut state.replaced));
        // Dropping a view waits for its gits to end.
        drop(state);
        drop(unloaded);
    }

    fn note_use(&self, state: &mut State) {
        state.progress.used_at = self.services.clock.timestamp();
        state.is_saved = false;
    }

    fn new_views(&self, subject: Arc<Subject>) -> ViewPair {
        let session = self.this.clone();
        let on_listing = move |view: &View, changeset: &Changeset| {
            if let Some(session) = session.upgrade() {
                session.note_listing(view, changeset);
            }
        };
        ViewPair::new(&self.id, subject, &self.services, Arc::new(on_listing))
    }

    /// One of its views is about to replace its changeset with this one.
    fn note_listing(&self, view: &View, changeset: &Changeset) {
        let gone = ReplacedFiles::between(view.last_changeset().as_deref(), changeset);
        let mut state = self.state.lock();
        let Some(views) = &state.views else { return };
        // A view from before the session was last opened may still be listing.
        if !views.iter().any(|current| std::ptr::eq(&**current, view)) {
            return;
        }
        let is_own = view.is_own();
        let is_walk = state.subject.input.walk().is_some();
        state.replaced.add(gone);
        if is_own {
            state.drop_stale_marks(changeset);
        }
        // A walk, and a session that is over, stay with their review when another branch is checked out.
        let follows_branch = state.progress.phase.is_unfinished() && !is_walk;
        let reviews = changeset.comment_keys_by_root();
        if (follows_branch || (is_own && state.progress.reviews.is_empty())) && state.progress.reviews != reviews {
            state.progress.reviews = reviews;
            state.is_saved = false;
        }
    }
}

impl State {
    fn drop_stale_marks(&mut self, changeset: &Changeset) {
        self.marks.retain(|(marked, _)| changeset.file(marked.id).is_some_and(|now| now.has_content_of(marked)));
    }
}
