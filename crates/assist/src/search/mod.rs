//! The code index: where each name is defined and used. Each project and each remote branch has a
//! file of its own, which any of docent's processes may read or update.

mod find;
mod lookup;
mod source;
mod tables;
pub mod words;

pub use find::Search;
pub use lookup::{IndexSelector, Lookup, LookupReply};

use docent_error::{Context, Error, LogError, Result};
use docent_git::{Cache, Git, Remote, RemoteUrl, Repo, Tip};
use docent_protocol::{AssistProgress, Occurrence};
use docent_store::{Subject, choose_journal};
use docent_system::config::Config;
use docent_system::home::{Home, is_on_network};
use rusqlite::{Connection, ErrorCode};
use serde::Serialize;
use source::Source;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tables::ERROR_CONTEXT;

/// How long a search waits for another process's update before it uses the old index.
const PATIENCE: Duration = Duration::from_millis(300);

pub struct Index {
    home: Home,
    target: Target,
    file: PathBuf,
}

enum Target {
    WorkingTree(Repo),
    /// A pull request's head in the cache, or a bare repository's HEAD.
    Revision(Repo, String),
    LocalBranch(Repo, String),
    RemoteBranch(RemoteUrl, String),
}

/// The right to update an index, until it is dropped.
pub struct Turn(#[expect(dead_code, reason = "it holds the lock")] File);

#[derive(Serialize)]
pub struct Status {
    pub state: State,
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub files: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(into = "&str")]
pub enum State {
    Missing,
    Indexing,
    Ready,
    Stale,
    Failed,
}

impl From<State> for &str {
    fn from(state: State) -> Self {
        match state {
            State::Missing => "missing",
            State::Indexing => "indexing",
            State::Ready => "ready",
            State::Stale => "stale",
            State::Failed => "failed",
        }
    }
}

impl Index {
    /// Of a remote, or with no URL of the repository that holds `folder`. Its branch that is checked out is read from the disk.
    pub fn locate(home: &Home, folder: &Path, IndexSelector { url, branch }: &IndexSelector) -> Result<Self> {
        let is_odd = |character: char| character.is_control() || " ~^:?*[\\".contains(character);
        if let Some(branch) = branch.as_ref().filter(|branch| branch.is_empty() || branch.contains(is_odd)) {
            return Err(Error::invalid(format!("{branch:?} is not a branch's name")));
        }
        if let Some(url) = url {
            return Ok(Self::new(
                home,
                Target::RemoteBranch(RemoteUrl::parse(url)?, branch.clone().unwrap_or("main".into())),
            ));
        }
        let repo = Repo::discover(folder)?;
        let Some(branch) = branch else { return Ok(Self::of_project(home, repo)) };
        if repo.branch()?.as_ref() == Some(branch) {
            return Ok(Self::of_project(home, repo));
        }
        if Git::new(repo.clone()).find_revision(&format!("refs/heads/{branch}"))?.is_none() {
            return Err(Error::not_found(format!("{} has no branch {branch}", repo.name())));
        }
        Ok(Self::new(home, Target::LocalBranch(repo, branch.clone())))
    }

    pub fn of_project(home: &Home, repo: Repo) -> Self {
        Self::new(home, if repo.is_bare() { Target::Revision(repo, "HEAD".into()) } else { Target::WorkingTree(repo) })
    }

    pub fn for_subject(home: &Home, subject: &Subject) -> Result<Self> {
        let repo = super::project::repo_of(subject)?;
        Ok(match subject.input.query().map(|(_, query)| &query.tip) {
            Some(Tip::Revision(tip)) if repo.root.starts_with(Cache::folder(home)) => {
                Self::new(home, Target::Revision(repo, tip.clone()))
            }
            _ => Self::of_project(home, repo),
        })
    }

    fn new(home: &Home, target: Target) -> Self {
        let name = match &target {
            Target::WorkingTree(repo) | Target::Revision(repo, _) => {
                docent_diff::text::hash(repo.root.as_os_str().as_encoded_bytes())
            }
            Target::LocalBranch(repo, branch) => {
                docent_diff::text::hash(format!("{}\n{branch}", repo.root.display()).as_bytes())
            }
            Target::RemoteBranch(url, branch) => {
                docent_diff::text::hash(format!("{}\n{branch}", url.identity()).as_bytes())
            }
        };
        Index { file: home.data.join(format!("index/{name}-{}.db", tables::FORMAT)), home: home.clone(), target }
    }

    /// It asks nothing of a remote, so a remote's index is never `stale`.
    pub fn status(&self) -> Result<Status> {
        let lock = File::open(self.file.with_extension("lock"));
        let is_busy = lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)));
        let last_failure = fs::read_to_string(self.file.with_extension("failure")).ok();
        let (read, read_failure) = match self.read() {
            Ok(read) => (read, None),
            Err(error) => (None, Some(error.to_string())),
        };
        let error = if is_busy { None } else { last_failure.or(read_failure) };
        let state = match (&read, &self.target) {
            _ if is_busy => State::Indexing,
            _ if error.is_some() => State::Failed,
            (None, _) => State::Missing,
            (Some(_), Target::RemoteBranch(..)) => State::Ready,
            (Some((connection, built)), _) => {
                let source = self.source(&|_| {})?;
                let is_at_head = built.branch == source.branch && built.commit == source.commit;
                if is_at_head && tables::is_current(connection, &source)? { State::Ready } else { State::Stale }
            }
        };
        let tables::Built { branch, commit, files } = read.map(|(_, built)| built).unwrap_or_default();
        let branch = match &self.target {
            Target::RemoteBranch(_, name) | Target::LocalBranch(_, name) => Some(name.clone()),
            Target::WorkingTree(repo) if branch.is_none() && commit.is_none() => repo.branch()?,
            _ => branch,
        };
        Ok(Status { state, branch, commit, files, error })
    }

    /// `None` if another update goes on for longer than a moment.
    pub fn try_turn(&self) -> Result<Option<Turn>> {
        let lock = self.lock()?;
        let started = Instant::now();
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Some(Turn(lock))),
                Err(TryLockError::WouldBlock) if started.elapsed() > PATIENCE => return Ok(None),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
                Err(TryLockError::Error(error)) => return Err(error).context(ERROR_CONTEXT),
            }
        }
    }

    pub fn turn(&self, progress: &dyn Fn(AssistProgress)) -> Result<Turn> {
        if let Some(turn) = self.try_turn()? {
            return Ok(turn);
        }
        progress(AssistProgress::WaitingForIndex);
        let lock = self.lock()?;
        lock.lock().context(ERROR_CONTEXT)?;
        Ok(Turn(lock))
    }

    /// Indexes what has changed, or `afresh` everything. Returns how many contents that took.
    pub fn update(&self, _turn: Turn, afresh: bool, progress: &dyn Fn(AssistProgress)) -> Result<(usize, Status)> {
        let result = self.update_tables(afresh, progress);
        // Another process may be the one to report how it went.
        let failure = self.file.with_extension("failure");
        match &result {
            Ok(_) => fs::remove_file(failure).or_debug("forgetting the index's last failure"),
            Err(error) => fs::write(failure, error.to_string()).or_warn("noting that the index could not be updated"),
        };
        result
    }

    fn update_tables(&self, afresh: bool, progress: &dyn Fn(AssistProgress)) -> Result<(usize, Status)> {
        let source = self.source(progress)?;
        // It is only a cache, so one that is damaged is made anew.
        if self.read().is_err_and(|error| afresh || is_damage(&error)) {
            for extension in ["db", "db-wal", "db-shm"] {
                fs::remove_file(self.file.with_extension(extension)).or_debug("removing a damaged index");
            }
        }
        // Closing any other handle on the file would drop SQLite's locks.
        if !self.file.exists() {
            self.home.private_file(&self.file)?;
        }
        let mut connection = Connection::open(&self.file).context(ERROR_CONTEXT)?;
        choose_journal(&connection, is_on_network(&self.home.data)).context(ERROR_CONTEXT)?;
        let indexed = tables::update(&mut connection, &source, afresh, progress)?;
        let tables::Built { branch, commit, files } = tables::load_build_info(&connection)?.unwrap_or_default();
        Ok((indexed, Status { state: State::Ready, branch, commit, files, error: None }))
    }

    /// Makes the index fit to search. A remote is only fetched the first time, and a rebuild that is
    /// under way is only waited for if there is no older index.
    pub fn refresh(&self, progress: &dyn Fn(AssistProgress)) -> Result<()> {
        let turn = match (self.read()?.is_some(), &self.target) {
            (false, _) => Some(self.turn(progress)?),
            (true, Target::RemoteBranch(..)) => None,
            (true, _) => self.try_turn()?,
        };
        if let Some(turn) = turn {
            self.update(turn, false, progress)?;
        }
        Ok(())
    }

    /// Searches the files as they are now, or if that fails as they last were.
    pub fn search_now(&self, search: &Search, progress: &dyn Fn(AssistProgress)) -> Result<Vec<Occurrence>> {
        search.parts()?;
        match self.refresh(progress) {
            Err(error) if !matches!(self.read(), Ok(Some(_))) => return Err(error),
            Err(error) => progress(AssistProgress::UsingOldIndex { error: error.to_string() }),
            Ok(()) => {}
        }
        self.search(search)
    }

    /// Searches the index as it stands.
    pub fn search(&self, search: &Search) -> Result<Vec<Occurrence>> {
        let missing = || Error::not_found("there is no index yet").hint("Build it with `docent index rebuild`.");
        search.run(&self.read()?.ok_or_else(missing)?.0)
    }

    fn read(&self) -> Result<Option<(Connection, tables::Built)>> {
        let read = || {
            let connection = Connection::open(&self.file).context(ERROR_CONTEXT)?;
            Ok(tables::load_build_info(&connection)?.map(|built| (connection, built)))
        };
        let found: Result<_> = if self.file.exists() { read() } else { Ok(None) };
        found.map_err(|error| error.hint("Make it anew with `docent index rebuild`."))
    }

    fn lock(&self) -> Result<File> {
        self.home.private_file(&self.file.with_extension("lock"))
    }

    fn source(&self, progress: &dyn Fn(AssistProgress)) -> Result<Source> {
        let (repo, branch, revision) = match &self.target {
            Target::WorkingTree(repo) => (repo.clone(), repo.branch()?, None),
            Target::Revision(repo, revision) => (repo.clone(), None, Some(revision.clone())),
            Target::LocalBranch(repo, branch) => {
                (repo.clone(), Some(branch.clone()), Some(format!("refs/heads/{branch}")))
            }
            Target::RemoteBranch(url, branch) => {
                let remote = Remote::new(&self.home, url);
                let theirs = format!("refs/heads/{branch}");
                progress(AssistProgress::Fetching { branch: branch.clone(), url: url.to_string() });
                let found = remote.find_refs(&[&theirs])?.pop();
                let found = found.ok_or_else(|| Error::not_found(format!("{url} has no branch {branch}")))?;
                let cache = remote.cache("branches", &found)?;
                // The ref is named by a hash, since `a` and `a/b` cannot both be refs.
                let ours = format!("refs/docent/{}", docent_diff::text::hash(branch.as_bytes()));
                cache.fetch(&[(&theirs, &ours)], true)?;
                (cache.repo, Some(branch.clone()), Some(ours))
            }
        };
        let git = Git::new(repo);
        let commit = match &revision {
            Some(revision) => Some(git.resolve(revision)?),
            None => git.find_revision("HEAD")?,
        };
        let encoding = Config::load(&self.home).or_debug("reading the configuration").unwrap_or_default().encoding;
        Ok(Source { git, branch, commit, is_on_disk: revision.is_none(), encoding })
    }
}

fn is_damage(error: &Error) -> bool {
    let cause = error.source.as_deref().and_then(|source| source.downcast_ref::<rusqlite::Error>());
    let code = cause.and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt))
}
