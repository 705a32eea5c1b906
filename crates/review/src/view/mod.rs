//! A view of a change: the files of one subject, kept up to date as they are edited. It knows nothing
//! of the person. A session has two, and gets new ones each time that it is opened.

mod pair;
mod watch;

pub(crate) use pair::{ViewPair, whole_of_walk};

use crate::change::Changeset;
use crate::comments::PlaceCache;
use crate::ledger::{ApprovalCache, Ledger, ListOptions};
use crate::{Services, ledger};
use docent_error::{LogError, Result};
use docent_protocol::{Approved, SessionId};
use docent_store::{Input, Subject};
use docent_system::pool::{Lane, Priority};
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};
use watch::{Trigger, Watch};

/// The files are looked at again this often, whatever the watcher says, since some file systems send no events.
const LOOK_INTERVAL: Duration = Duration::from_millis(1500);
/// Where looking is slow, the interval is this many times as long as a look.
const LOOK_REST_FACTOR: u32 = 50;

/// Called with each changeset that a view has listed, just before the view takes it as its own.
pub(crate) type ListingListener = Arc<dyn Fn(&View, &Changeset) + Send + Sync>;

pub struct View {
    pub subject: Arc<Subject>,
    role: Role,
    /// Files that are in no repository have their approvals stored under the session's id.
    session_id: SessionId,
    services: Arc<Services>,
    on_listing: ListingListener,
    this: Weak<View>,
    ledger: OnceLock<Arc<Ledger>>,
    state: Mutex<State>,
    /// Held while listing, so that nobody is handed a changeset that is known to be stale.
    listing: Mutex<()>,
    /// Compares the files that are not on screen.
    scanner: Lane,
    approvals: Mutex<ApprovalCache>,
    /// The last listing that receipts were worked out from, whose unchanged files are used again.
    receipt_listing: Mutex<Option<Arc<Changeset>>>,
    pub(crate) places: Mutex<PlaceCache>,
}

struct State {
    changeset: Option<Arc<Changeset>>,
    problem: Option<String>,
    /// The last listing failed, so `changeset` is known to be out of date.
    has_failed: bool,
    watch: Option<Arc<Watch>>,
    /// The changeset that the scanner was last given.
    scanned: Weak<Changeset>,
    followers: usize,
    look_count: u64,
    revision: u64,
    next_look: Instant,
    last_use: Instant,
}

/// Has a view list its files after every edit, until it is dropped. Otherwise an edit is only noted,
/// and the next caller pays for it.
pub(crate) struct Follower {
    pub view: Arc<View>,
}

/// Which of its session's two views it is.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Own,
    Other,
}

#[derive(Clone, Copy, PartialEq)]
enum Relist {
    IfEdited,
    Always,
}

impl View {
    fn new(
        session_id: &SessionId,
        role: Role,
        subject: Arc<Subject>,
        services: &Arc<Services>,
        on_listing: ListingListener,
    ) -> Arc<Self> {
        let now = services.clock.instant();
        let state = State {
            changeset: None,
            problem: None,
            has_failed: false,
            watch: None,
            scanned: Weak::new(),
            followers: 0,
            look_count: 0,
            revision: services.revisions.next(),
            next_look: now,
            last_use: now,
        };
        Arc::new_cyclic(|this| View {
            subject,
            role,
            session_id: session_id.clone(),
            services: services.clone(),
            on_listing,
            this: this.clone(),
            ledger: OnceLock::new(),
            state: Mutex::new(state),
            listing: Mutex::default(),
            scanner: services.pool.lane(),
            approvals: Mutex::default(),
            receipt_listing: Mutex::default(),
            places: Mutex::default(),
        })
    }

    /// Gives a new view the files that were listed when its subject was opened.
    pub(crate) fn start_from(&self, ledger: Arc<Ledger>, changeset: Arc<Changeset>) {
        self.ledger.get_or_init(|| ledger);
        let watch = self.new_watch();
        let mut state = self.state.lock();
        state.watch = Some(watch);
        state.changeset = Some(changeset);
        state.next_look = self.services.clock.instant() + LOOK_INTERVAL;
    }

    /// A review's title names its base, which can move.
    pub fn title(&self) -> String {
        let changeset = self.last_changeset();
        let scope = changeset.as_ref().and_then(|changeset| changeset.scope());
        let (Input::Review { pathspecs, .. }, Some(scope)) = (&self.subject.input, scope) else {
            return self.subject.title.clone();
        };
        let mut title = format!("{} {}", self.subject.title, scope.label);
        if !pathspecs.is_empty() {
            let paths: Vec<_> = pathspecs.iter().map(|pathspec| pathspec.trim_start_matches(":(literal)")).collect();
            title += &format!(", only {}", paths.join(" "));
        }
        title
    }

    /// Whether it is of the subject that its session was opened on.
    pub(crate) fn is_own(&self) -> bool {
        self.role == Role::Own
    }

    pub(crate) fn is_walk(&self) -> bool {
        self.subject.input.walk().is_some()
    }

    /// Whether it has only what has changed since the last round.
    pub(crate) fn shows_round(&self) -> bool {
        matches!(self.subject.input, Input::Since { .. })
    }

    pub(crate) fn ledger(&self) -> &Arc<Ledger> {
        self.ledger.get_or_init(|| self.services.load_ledger())
    }

    /// The changeset as it last was, without waiting.
    pub fn last_changeset(&self) -> Option<Arc<Changeset>> {
        self.state.lock().changeset.clone()
    }

    /// Why the last changeset may be out of date.
    pub fn problem(&self) -> Option<String> {
        self.state.lock().problem.clone()
    }

    /// The changeset as it is on disk now, as far as the watcher can tell.
    pub fn load_changeset(&self) -> Result<Arc<Changeset>> {
        self.look(Relist::IfEdited)
    }

    /// The changeset as it is on disk now, whatever the watcher says.
    pub(crate) fn reload_changeset(&self) -> Result<Arc<Changeset>> {
        self.look(Relist::Always)
    }

    /// For comments, which must be taken and given even if the repository is gone. A failure is kept
    /// as the view's [problem](View::problem).
    pub fn load_changeset_or_last(&self) -> Arc<Changeset> {
        let listed = self.load_changeset().or_debug("listing the files");
        listed.or_else(|| self.last_changeset()).unwrap_or_default()
    }

    /// The changeset that a window has, or would get. It lists the files only if they never have been.
    pub(crate) fn shown_changeset(&self) -> Arc<Changeset> {
        self.last_changeset().unwrap_or_else(|| self.load_changeset_or_last())
    }

    /// Of the files that have been compared, and have something on record.
    pub fn load_approvals(&self, changeset: &Changeset) -> Result<Vec<Arc<Approved>>> {
        self.approvals.lock().approved(self.ledger(), changeset, &self.session_id)
    }

    pub(crate) fn list_for_receipts(&self, input: &Input) -> Result<Arc<Changeset>> {
        let mut last = self.receipt_listing.lock();
        let listed = Arc::new(ledger::list(
            self.ledger(),
            input,
            ListOptions { previous: last.as_deref(), ..Default::default() },
        )?);
        *last = Some(listed.clone());
        Ok(listed)
    }

    /// Differs after every look at which something may have changed, and between any two views.
    pub(crate) fn revision(&self) -> u64 {
        self.state.lock().revision
    }

    /// Counts the times that the files have been looked at.
    pub(crate) fn look_count(&self) -> u64 {
        self.state.lock().look_count
    }

    pub(crate) fn last_use(&self) -> Instant {
        self.state.lock().last_use
    }

    /// Has the files looked at in the pool, if a window shows them and it is time to.
    pub(crate) fn look_if_due(&self) {
        let state = self.state.lock();
        let is_due = state.followers > 0 && self.services.clock.instant() >= state.next_look;
        if is_due && let Some(watch) = &state.watch {
            watch.request_look();
        }
    }

    /// Compares all of a changeset's files in the pool, once. A walk's files wait to be asked for.
    pub(crate) fn scan(&self, changeset: &Arc<Changeset>) {
        let mut state = self.state.lock();
        if self.is_walk() || state.scanned.as_ptr() == Arc::as_ptr(changeset) {
            return;
        }
        state.scanned = Arc::downgrade(changeset);
        drop(state);
        let (changeset, notifier) = (changeset.clone(), self.services.notifier.clone());
        self.scanner.cancel();
        self.scanner.run(Priority::Normal, move |cancel| changeset.scan(cancel, &notifier));
    }

    fn look(&self, relist: Relist) -> Result<Arc<Changeset>> {
        let _listing = self.listing.lock();
        let now = self.services.clock.instant();
        let (previous, is_due) = {
            let mut state = self.state.lock();
            state.last_use = now;
            (state.changeset.clone(), relist == Relist::Always || state.has_failed || now >= state.next_look)
        };
        let watch = self.current_watch(is_due);
        let touched = watch.take_touched();
        if let (None, Some(previous)) = (&touched, &previous)
            && (!is_due || watch.is_fixed())
        {
            return Ok(previous.clone());
        }
        let may_have_changed = relist == Relist::Always || touched.is_some();
        let touched = touched.unwrap_or_default();
        let options = ListOptions {
            previous: previous.as_deref(),
            touched: Some(&touched),
            leading: &self.subject.leading,
            ..Default::default()
        };
        let listed = match self.list(options) {
            Ok(listed) => listed,
            Err(error) => {
                watch.give_back(touched);
                self.note_failure(error.to_string());
                return Err(error);
            }
        };
        let (changeset, is_new) = match previous {
            Some(previous) if previous.is_same(&listed) => (previous, false),
            _ => {
                listed.compare_first_screen();
                (Arc::new(listed), true)
            }
        };
        self.publish(changeset.clone(), watch.problem(), is_new || may_have_changed);
        Ok(changeset)
    }

    fn list(&self, options: ListOptions) -> Result<Changeset> {
        let started = Instant::now();
        let listed = ledger::list(self.ledger(), &self.subject.input, options).and_then(|listed| {
            ledger::upgrade_session(self.ledger(), &self.session_id.own_review(), &listed)?;
            Ok(listed)
        });
        let interval = LOOK_INTERVAL.max(started.elapsed() * LOOK_REST_FACTOR);
        self.state.lock().next_look = self.services.clock.instant() + interval;
        listed
    }

    fn publish(&self, changeset: Arc<Changeset>, problem: Option<String>, may_have_changed: bool) {
        (self.on_listing)(self, &changeset);
        let mut state = self.state.lock();
        if may_have_changed || state.problem != problem {
            state.revision = self.services.revisions.next();
        }
        state.look_count += 1;
        state.problem = problem;
        state.has_failed = false;
        state.last_use = self.services.clock.instant();
        let replaced = state.changeset.replace(changeset);
        drop(state);
        self.services.notifier.notify();
        drop(replaced);
    }

    fn note_failure(&self, problem: String) {
        let mut state = self.state.lock();
        if state.problem.is_none() {
            state.revision = self.services.revisions.next();
        }
        state.problem = Some(problem);
        state.has_failed = true;
        self.services.notifier.notify();
    }

    /// Checking whether its folder has been replaced takes the disk's time, so that is done only when a look is due.
    fn current_watch(&self, is_look_due: bool) -> Arc<Watch> {
        let current = self.state.lock().watch.clone();
        match &current {
            Some(watch) if !is_look_due || !watch.has_lost_its_folder() => watch.clone(),
            _ => {
                let watch = self.new_watch();
                // `current` keeps the lost watch alive, so it is not ended under the lock.
                self.state.lock().watch = Some(watch.clone());
                watch
            }
        }
    }

    fn new_watch(&self) -> Arc<Watch> {
        let view = self.this.clone();
        Watch::new(&self.subject.input, &self.services, move |trigger| {
            let Some(view) = view.upgrade() else { return };
            // Edits from before the watch started raise no event, so the files are listed now, ahead of the next request.
            if trigger == Trigger::Started || view.state.lock().followers > 0 {
                // A failure is kept as the view's problem, which its windows show.
                view.load_changeset().or_debug("listing the files after an edit");
            }
        })
    }
}

impl Follower {
    pub fn new(view: Arc<View>) -> Self {
        let mut state = view.state.lock();
        state.followers += 1;
        if let Some(watch) = &state.watch {
            watch.request_look();
        }
        drop(state);
        Follower { view }
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.view.state.lock().followers -= 1;
    }
}
