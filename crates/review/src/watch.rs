//! Notices when what a session shows may have changed.

use crate::ledger::folder_mark;
use docent_error::{Error, Result};
use docent_git::{Git, Repo, Tip};
use docent_store::{Content, Input};
use notify::{EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

/// Setting up watches must not compete with the first screen. It waits for a window or a request, up
/// to the first of these, and then for the second.
const UNASKED: Duration = Duration::from_secs(1);
const HEAD_START: Duration = Duration::from_millis(120);
/// One save is several events.
const SETTLE: Duration = Duration::from_millis(15);
/// Git is asked what is ignored only while edits come more often than this, so that a lone save does not wait for that.
const BUSY: Duration = Duration::from_secs(1);

/// Watching ends when this is dropped.
pub struct Watch {
    plan: Arc<Plan>,
    seen: Arc<Mutex<Seen>>,
    wake: mpsc::Sender<bool>,
    /// The working tree's folder and its git folder, with what named them on the disk when watching began.
    folders: Vec<(PathBuf, Option<String>)>,
    is_fixed: bool,
    /// A look was asked for, whatever has been written.
    is_nudged: Arc<AtomicBool>,
}

#[derive(Default)]
struct Seen {
    /// Until it is set, an edit could go unnoticed.
    armed: bool,
    is_asked_for: bool,
    /// Only the folders of tracked files are watched, so a change to the index can add some.
    is_tracked_only: bool,
    touched: HashSet<PathBuf>,
    /// The index or a rule has been written, so other paths may now be ignored.
    has_new_rules: bool,
    last_burst: Option<Instant>,
    /// Set when there may be new folders to watch.
    grown: Vec<PathBuf>,
    problem: Option<Error>,
}

#[derive(Default)]
struct Plan {
    tree: Option<Git>,
    repos: HashSet<Repo>,
    files: HashSet<PathBuf>,
}

impl Watch {
    /// Calls `changed`, on a thread of its own, after each burst of edits.
    pub fn start(input: &Input, uses_events: bool, changed: impl Fn() + Send + 'static) -> Self {
        let plan = Arc::new(Plan::new(input));
        let is_fixed = plan.repos.is_empty() && plan.files.is_empty();
        let seen = Arc::new(Mutex::new(Seen { armed: is_fixed || !uses_events, ..Seen::default() }));
        let (wake, woken) = mpsc::channel();
        let is_nudged = Arc::new(AtomicBool::new(false));
        let folders = plan.repos.iter().flat_map(|repo| [&repo.root, &repo.git_dir]);
        let folders = folders.map(|folder| (folder.clone(), folder_mark(folder))).collect();
        let watch = Watch {
            plan: plan.clone(),
            seen: seen.clone(),
            wake: wake.clone(),
            folders,
            is_fixed,
            is_nudged: is_nudged.clone(),
        };
        if is_fixed {
            return watch;
        }
        std::thread::spawn(move || {
            if !uses_events {
                return woken.iter().take_while(|go_on| *go_on).for_each(|_| changed());
            }
            if woken.recv_timeout(UNASKED) == Ok(false) {
                return;
            }
            std::thread::sleep(HEAD_START);
            if woken.try_iter().any(|go_on| !go_on) {
                return;
            }
            seen.lock().is_tracked_only = plan.is_tracked_only();
            let mut watcher = watcher(plan.clone(), seen.clone(), wake);
            let mut grown = vec![plan.root()];
            loop {
                let started = Instant::now();
                if !grown.is_empty() {
                    let problem = watcher
                        .as_mut()
                        .map_err(|error| error.clone())
                        .and_then(|watcher| plan.cover(watcher, &grown))
                        .err();
                    let mut seen = seen.lock();
                    // Whatever was written before its folder was watched is found by looking again.
                    seen.touched.extend(grown);
                    seen.problem = problem.or(seen.problem.take());
                    seen.armed = seen.problem.is_none();
                }
                changed();
                // Resting as long as the work took keeps a file that never stops changing from taking a core.
                let rested = Instant::now() + started.elapsed();
                loop {
                    if woken.recv() != Ok(true) {
                        return;
                    }
                    std::thread::sleep(rested.saturating_duration_since(Instant::now()).max(SETTLE));
                    if woken.try_iter().any(|go_on| !go_on) {
                        return;
                    }
                    let has_news = plan.forget_ignored(&seen);
                    seen.lock().last_burst = Some(Instant::now());
                    if is_nudged.swap(false, SeqCst) || has_news {
                        break;
                    }
                }
                grown = std::mem::take(&mut seen.lock().grown);
            }
        });
        watch
    }

    /// The paths written since the last call, or `None` if certainly nothing was.
    pub fn take(&self) -> Option<HashSet<PathBuf>> {
        self.plan.forget_ignored(&self.seen);
        let mut seen = self.seen.lock();
        if !seen.armed && !std::mem::replace(&mut seen.is_asked_for, true) {
            self.nudge();
        }
        (!seen.armed || !seen.touched.is_empty()).then(|| std::mem::take(&mut seen.touched))
    }

    /// Whether what it watches can never change.
    pub fn is_fixed(&self) -> bool {
        self.is_fixed
    }

    /// Whether another folder has taken the place of the one that it watches.
    pub fn has_lost_its_folder(&self) -> bool {
        self.folders.iter().any(|(folder, mark)| folder.is_dir() && folder_mark(folder) != *mark)
    }

    pub fn give_back(&self, touched: HashSet<PathBuf>) {
        self.seen.lock().touched.extend(touched);
    }

    pub fn problem(&self) -> Option<Error> {
        self.seen.lock().problem.clone()
    }

    /// Has `changed` called again.
    pub fn nudge(&self) {
        self.is_nudged.store(true, SeqCst);
        let _ = self.wake.send(true);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.wake.send(false);
    }
}

fn watcher(plan: Arc<Plan>, seen: Arc<Mutex<Seen>>, wake: mpsc::Sender<bool>) -> Result<RecommendedWatcher> {
    let handle = move |event: notify::Result<notify::Event>| {
        // What an error has swallowed is found by looking at everything again.
        let event =
            event.unwrap_or_else(|_| notify::Event::new(EventKind::Other).set_flag(notify::event::Flag::Rescan));
        let mut seen = seen.lock();
        let may_add =
            matches!(event.kind, EventKind::Create(_) | EventKind::Modify(notify::event::ModifyKind::Name(_)));
        let root = || plan.root();
        let lost = event.need_rescan().then(root);
        seen.grown.extend(lost.clone());
        for path in event.paths.into_iter().filter(|path| plan.concerns(path)).chain(lost) {
            if path.ends_with("info/exclude") || (seen.is_tracked_only && path.ends_with("index")) {
                seen.grown.push(root());
            } else if path.ends_with(".gitignore") {
                seen.grown.extend(path.parent().map(Path::to_owned));
            } else if may_add && path.is_dir() {
                seen.grown.push(path.clone());
            }
            seen.has_new_rules |=
                path.ends_with(".gitignore") || plan.repos.iter().any(|repo| path.starts_with(&repo.common_dir));
            seen.touched.insert(path);
            let _ = wake.send(true);
        }
    };
    // Reading is left out, or our own look at a change would count as another.
    let config = notify::Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
    RecommendedWatcher::new(handle, config).map_err(failure)
}

impl Plan {
    fn new(input: &Input) -> Self {
        let mut plan = Plan::default();
        if let Input::Diff { repo, query } = input {
            plan.tree = matches!(query.tip, Tip::WorkingTree { .. }).then(|| Git::new(repo.clone()));
            plan.repos.insert(repo.clone());
        }
        if let Input::Review { repo, .. } | Input::Since { repo, .. } = input {
            plan.tree = input.is_work_in_progress().then(|| Git::new(repo.clone()));
            plan.repos.insert(repo.clone());
        }
        for file in input.walk().iter().flat_map(|walk| &walk.files) {
            plan.files.insert(file.path.clone());
            plan.repos.extend(file.repo.clone());
        }
        let contents = input.pairs().iter().flat_map(|pair| [&pair.contents.old, &pair.contents.new]).flatten();
        plan.files.extend(
            contents.filter_map(|content| if let Content::Disk(path) = content { Some(path.clone()) } else { None }),
        );
        plan
    }

    fn root(&self) -> PathBuf {
        self.tree.as_ref().map(|git| git.repo.root.clone()).unwrap_or_default()
    }

    fn is_tracked_only(&self) -> bool {
        self.tree.as_ref().is_some_and(|git| git.hides_untracked() == Ok(true))
    }

    /// A build can write among the sources for minutes on end. If all that was written is ignored, that is
    /// forgotten. Returns whether there is anything else.
    fn forget_ignored(&self, seen: &Mutex<Seen>) -> bool {
        let Some(git) = &self.tree else { return true };
        let touched = seen.lock().touched.clone();
        if std::mem::take(&mut seen.lock().has_new_rules) {
            git.rest();
            return true;
        }
        let is_busy = seen.lock().last_burst.is_some_and(|time| time.elapsed() < BUSY);
        if !is_busy || !touched.iter().all(|path| git.is_ignored(path) == Ok(true)) {
            return true;
        }
        let mut seen = seen.lock();
        seen.touched.retain(|path| !touched.contains(path));
        seen.grown.retain(|path| !touched.contains(path));
        !seen.grown.is_empty()
    }

    fn concerns(&self, path: &Path) -> bool {
        let mut git_dirs = self.repos.iter().flat_map(|repo| [&repo.git_dir, &repo.common_dir]);
        match git_dirs.find_map(|git_dir| path.strip_prefix(git_dir).ok()) {
            Some(_) if path.extension().is_some_and(|ending| ending == "lock") => false,
            Some(inner) => {
                ["HEAD", "index", "packed-refs", "refs", "reftable", "info"].iter().any(|name| inner.starts_with(name))
            }
            None => self.tree.is_some() || self.files.iter().any(|file| file.starts_with(path)),
        }
    }

    /// Watches what is not watched yet. In a working tree, it looks only below the `grown` folders.
    fn cover(&self, watcher: &mut RecommendedWatcher, grown: &[PathBuf]) -> Result<()> {
        use RecursiveMode::{NonRecursive, Recursive};
        // A folder can go between being listed and being watched.
        let mut watch = |path: &Path, mode| match watcher.watch(path, mode) {
            Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => Err(failure(error)),
            _ => Ok(()),
        };
        for repo in &self.repos {
            watch(&repo.git_dir, NonRecursive)?;
            watch(&repo.common_dir, NonRecursive)?;
            ["refs", "reftable", "info"].iter().try_for_each(|name| watch(&repo.common_dir.join(name), Recursive))?;
        }
        // A file is saved by replacing it, so its folder is watched. So is the one above, in case that goes.
        let folders: HashSet<_> = self
            .files
            .iter()
            .flat_map(|file| file.ancestors().skip(1).filter(|folder| folder.is_dir()).take(2))
            .collect();
        folders.into_iter().try_for_each(|folder| watch(folder, NonRecursive))?;
        let Some(Git { repo, .. }) = &self.tree else { return Ok(()) };
        if self.is_tracked_only() {
            return repo.tracked_folders()?.iter().try_for_each(|folder| watch(folder, NonRecursive));
        }
        if !cfg!(target_os = "linux") {
            return watch(&repo.root, Recursive);
        }
        // Each folder costs Linux a watch, so build output and dependencies are left out.
        let ignored: HashSet<_> = repo.ignored_folders().unwrap_or_default().into_iter().collect();
        let is_wanted = |entry: &walkdir::DirEntry| {
            entry.file_type().is_dir() && entry.file_name() != ".git" && !ignored.contains(entry.path())
        };
        let tops = grown.iter().filter(|top| top.starts_with(&repo.root) && !top.starts_with(&repo.common_dir));
        tops.flat_map(|top| walkdir::WalkDir::new(top).into_iter().filter_entry(is_wanted).flatten())
            .try_for_each(|entry| watch(entry.path(), NonRecursive))
    }
}

fn failure(error: notify::Error) -> Error {
    Error::failed(format!("edits are not being followed: {error}"))
        .hint("On Linux, raise fs.inotify.max_user_watches and max_user_instances.")
}
