//! Notices when what a view shows may have changed.

mod events;
mod targets;

use crate::Services;
use crate::change::Touched;
use crate::ledger::read_folder_mark;
use docent_error::{Error, LogError, Result};
use docent_store::Input;
use docent_system::pool::{Lane, Priority};
use events::Events;
use notify::{EventKindMask, RecommendedWatcher, Watcher};
use parking_lot::Mutex;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use targets::Targets;

/// One save is several events, so a look waits this long for the rest.
const SETTLE: Duration = Duration::from_millis(15);
/// Git is asked what is ignored only while edits come more often than this, so that a lone save does not wait for that.
const BUSY_INTERVAL: Duration = Duration::from_secs(1);

/// Why the files should be looked at.
#[derive(Clone, Copy, PartialEq)]
pub enum Trigger {
    /// Watching has just begun, and anything may have been written before that.
    Started,
    Edited,
}

/// Nothing is watched until a window or a request needs it. Watching ends when this is dropped.
pub struct Watch {
    targets: Arc<Targets>,
    events: Arc<Mutex<Events>>,
    scheduler: Scheduler,
    on_trigger: Box<dyn Fn(Trigger) + Send + Sync>,
    /// Only the lane's job uses it.
    watcher: Mutex<Option<Result<RecommendedWatcher>>>,
    state: Mutex<State>,
    /// Each repository's folders, with what named them on the disk when this was made.
    folder_marks: Vec<(PathBuf, Option<String>)>,
}

struct State {
    stage: Stage,
    /// A look was asked for, whatever has been written.
    is_look_requested: bool,
    last_burst: Option<Instant>,
    /// Resting as long as the last look took keeps a file that never stops changing from taking a core.
    rest_until: Instant,
    problem: Option<Error>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    NotStarted,
    /// An edit could still go unnoticed. It stays so if the system refuses a watch.
    Incomplete,
    Watching,
    /// There are no events to be had, or the view can never change.
    WithoutEvents,
}

/// Has [`Watch::work`] run in the pool. It does not keep the watch alive, so the system's watcher can hold one.
#[derive(Clone)]
struct Scheduler {
    lane: Arc<Lane>,
    watch: Weak<Watch>,
}

impl Watch {
    /// `on_trigger` is called in the pool, after each burst of edits.
    pub fn new(input: &Input, services: &Services, on_trigger: impl Fn(Trigger) + Send + Sync + 'static) -> Arc<Self> {
        let targets = Arc::new(Targets::of(input));
        let has_events = !targets.is_empty() && !services.has_no_file_events;
        let state = State {
            stage: if has_events { Stage::NotStarted } else { Stage::WithoutEvents },
            is_look_requested: false,
            last_burst: None,
            rest_until: Instant::now(),
            problem: None,
        };
        Arc::new_cyclic(|watch| Watch {
            folder_marks: targets.repo_folders().map(|folder| (folder.clone(), read_folder_mark(folder))).collect(),
            targets,
            events: Arc::default(),
            scheduler: Scheduler { lane: Arc::new(services.pool.lane()), watch: watch.clone() },
            on_trigger: Box::new(on_trigger),
            watcher: Mutex::default(),
            state: Mutex::new(state),
        })
    }

    /// The paths written since the last call, or `None` if certainly nothing was. It starts the watching.
    pub fn take_touched(&self) -> Option<Touched> {
        self.discard_ignored_paths();
        let stage = self.state.lock().stage;
        if stage == Stage::NotStarted {
            self.request_look();
        }
        let touched = std::mem::take(&mut self.events.lock().touched);
        let could_have_missed_some = matches!(stage, Stage::NotStarted | Stage::Incomplete);
        (could_have_missed_some || !touched.is_empty()).then_some(touched)
    }

    /// For paths that were taken, and could not be looked at.
    pub fn give_back(&self, touched: Touched) {
        self.events.lock().touched.extend(touched);
    }

    /// Has `on_trigger` called, and starts the watching if need be.
    pub fn request_look(&self) {
        if self.is_fixed() {
            return;
        }
        let mut state = self.state.lock();
        state.is_look_requested = true;
        // Setting up watches must not compete with the first screen.
        let priority = if state.stage == Stage::NotStarted { Priority::Background } else { Priority::Normal };
        self.scheduler.schedule(Duration::ZERO, priority);
    }

    /// Whether what it watches can never change.
    pub fn is_fixed(&self) -> bool {
        self.targets.is_empty()
    }

    /// Whether another folder has taken the place of the one that it watches.
    pub fn has_lost_its_folder(&self) -> bool {
        self.folder_marks.iter().any(|(folder, mark)| folder.is_dir() && read_folder_mark(folder) != *mark)
    }

    /// Why edits are not being followed.
    pub fn problem(&self) -> Option<String> {
        self.state.lock().problem.as_ref().map(Error::to_string)
    }

    fn work(&self) {
        let started = Instant::now();
        let mut state = self.state.lock();
        if started < state.rest_until {
            return self.scheduler.schedule(state.rest_until - started, Priority::Normal);
        }
        let is_look_requested = std::mem::take(&mut state.is_look_requested);
        let stage = state.stage;
        drop(state);
        match stage {
            Stage::WithoutEvents => return (self.on_trigger)(Trigger::Edited),
            Stage::NotStarted => {
                self.start();
                (self.on_trigger)(Trigger::Started);
            }
            Stage::Incomplete | Stage::Watching => {
                let has_news = self.discard_ignored_paths();
                self.state.lock().last_burst = Some(Instant::now());
                if !has_news && !is_look_requested {
                    return;
                }
                let new_folders = std::mem::take(&mut self.events.lock().new_folders);
                self.watch_below(new_folders);
                (self.on_trigger)(Trigger::Edited);
            }
        }
        self.state.lock().rest_until = Instant::now() + started.elapsed();
    }

    fn start(&self) {
        let hides_untracked = self.targets.hides_untracked();
        let (targets, events, scheduler) = (self.targets.clone(), self.events.clone(), self.scheduler.clone());
        let handle = move |event: notify::Result<notify::Event>| {
            if let Some(news) = Events::of(event.or_debug("watching for edits"), &targets, hides_untracked) {
                events.lock().add(news);
                scheduler.schedule(SETTLE, Priority::Normal);
            }
        };
        // Reading is left out, or our own look at a change would count as another.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
        *self.watcher.lock() = Some(RecommendedWatcher::new(handle, config).map_err(targets::cannot_watch));
        self.watch_below(vec![self.targets.root()]);
    }

    fn watch_below(&self, folders: Vec<PathBuf>) {
        if folders.is_empty() {
            return;
        }
        let result = match self.watcher.lock().as_mut().expect("it has been started") {
            Ok(watcher) => self.targets.add_watches(watcher, &folders),
            Err(error) => Err(error.clone()),
        };
        // Whatever was written before its folder was watched is found by looking again.
        self.events.lock().touched.extend(folders);
        let mut state = self.state.lock();
        if let Err(error) = result {
            state.problem = Some(error);
        }
        state.stage = if state.problem.is_some() { Stage::Incomplete } else { Stage::Watching };
    }

    /// A build can write among the sources for minutes on end. If all that was written is ignored by
    /// git, that is forgotten. Returns whether there may be anything else.
    fn discard_ignored_paths(&self) -> bool {
        let Some(git) = self.targets.working_tree() else { return true };
        let mut events = self.events.lock();
        let touched = events.touched.clone();
        let has_new_rules = std::mem::take(&mut events.has_new_ignore_rules);
        drop(events);
        if has_new_rules {
            // The git that answers has read the old rules.
            git.stop_processes();
            return true;
        }
        let is_busy = self.state.lock().last_burst.is_some_and(|time| time.elapsed() < BUSY_INTERVAL);
        let is_ignored = |path: &PathBuf| git.is_ignored(path).or_debug("asking what is ignored") == Some(true);
        if !is_busy || !touched.iter().all(is_ignored) {
            return true;
        }
        let mut events = self.events.lock();
        events.touched.retain(|path| !touched.contains(path));
        events.new_folders.retain(|path| !touched.contains(path));
        !events.new_folders.is_empty()
    }
}

impl Scheduler {
    fn schedule(&self, delay: Duration, priority: Priority) {
        let watch = self.watch.clone();
        self.lane.run_after(delay, priority, move |_| {
            if let Some(watch) = watch.upgrade() {
                watch.work();
            }
        });
    }
}
