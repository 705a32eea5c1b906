//! The code index: where each name is defined and used. Each project and each remote branch has a
//! file of its own, which any of docent's processes may read or update.

mod find;
mod lookup;
mod source;
mod tables;
pub mod words;

pub use find::Search;
pub use lookup::{Lookup, Which};

use docent_error::{Context, Error, Result};
use docent_git::{Cache, Git, Remote, RemoteUrl, Repo, Tip};
use docent_protocol::Occurrence;
use docent_store::{Subject, choose_journal};
use docent_system::config::Config;
use docent_system::home::{Home, is_on_network};
use rusqlite::Connection;
use serde::Serialize;
use source::Source;
use std::fs::{
    File, TryLockError, {self},
};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tables::FAULT;

/// How long a search waits for another process's update before it uses the old index.
const PATIENCE: Duration = Duration::from_millis(300);

pub struct Index {
    home: Home,
    of: Of,
    file: PathBuf,
}

enum Of {
    WorkingTree(Repo),
    /// A pull request's head in the cache, or a bare repository's HEAD.
    Revision(Repo, String),
    LocalBranch(Repo, String),
    Branch(RemoteUrl, String),
}

/// The right to update an index, until it is dropped.
pub struct Turn(#[expect(dead_code, reason = "it holds the lock")] File);

#[derive(Serialize)]
pub struct Status {
    /// missing, indexing, ready, stale or failed.
    pub state: &'static str,
    pub branch: Option<String>,
    pub commit: Option<String>,
    pub files: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Index {
    /// Of a remote, or with no URL of the repository that holds `folder`. Its branch that is checked out is read from the disk.
    pub fn locate(home: &Home, folder: &Path, Which { url, branch }: &Which) -> Result<Self> {
        let is_odd = |character: char| character.is_control() || " ~^:?*[\\".contains(character);
        if let Some(branch) = branch.as_ref().filter(|branch| branch.is_empty() || branch.contains(is_odd)) {
            return Err(Error::invalid(format!("{branch:?} is not a branch's name")));
        }
        if let Some(url) = url {
            return Ok(Self::new(home, Of::Branch(RemoteUrl::parse(url)?, branch.clone().unwrap_or("main".into()))));
        }
        let repo = Repo::discover(folder)?;
        let Some(branch) = branch else { return Ok(Self::of_project(home, repo)) };
        if repo.branch()?.as_ref() == Some(branch) {
            return Ok(Self::of_project(home, repo));
        }
        if Git::new(repo.clone()).find(&format!("refs/heads/{branch}"))?.is_none() {
            return Err(Error::not_found(format!("{} has no branch {branch}", repo.name())));
        }
        Ok(Self::new(home, Of::LocalBranch(repo, branch.clone())))
    }

    pub fn of_project(home: &Home, repo: Repo) -> Self {
        Self::new(home, if repo.is_bare() { Of::Revision(repo, "HEAD".into()) } else { Of::WorkingTree(repo) })
    }

    pub fn for_subject(home: &Home, subject: &Subject) -> Result<Self> {
        let repo = super::project::repo_of(subject)?;
        Ok(match subject.input.query().map(|(_, query)| &query.tip) {
            Some(Tip::Revision(tip)) if repo.root.starts_with(Cache::folder(home)) => {
                Self::new(home, Of::Revision(repo, tip.clone()))
            }
            _ => Self::of_project(home, repo),
        })
    }

    fn new(home: &Home, of: Of) -> Self {
        let name = match &of {
            Of::WorkingTree(repo) | Of::Revision(repo, _) => {
                docent_diff::text::hash(repo.root.as_os_str().as_encoded_bytes())
            }
            Of::LocalBranch(repo, branch) => {
                docent_diff::text::hash(format!("{}\n{branch}", repo.root.display()).as_bytes())
            }
            Of::Branch(url, branch) => docent_diff::text::hash(format!("{}\n{branch}", url.identity()).as_bytes()),
        };
        Index { file: home.data.join(format!("index/{name}-{}.db", tables::FORMAT)), home: home.clone(), of }
    }

    /// It asks nothing of a remote, so a remote's index is never `stale`.
    pub fn status(&self) -> Result<Status> {
        let lock = File::open(self.file.with_extension("lock"));
        let is_busy = lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)));
        let read = self.read();
        let error = fs::read_to_string(self.file.with_extension("failure")).ok();
        let error = error.or(read.as_ref().err().map(Error::to_string)).filter(|_| !is_busy);
        let read = read.ok().flatten();
        let state = match (&read, &self.of) {
            _ if is_busy => "indexing",
            _ if error.is_some() => "failed",
            (None, _) => "missing",
            (Some(_), Of::Branch(..)) => "ready",
            (Some((connection, built)), _) => {
                let source = self.source(&|_| {})?;
                let is_at_head = (&built.branch, &built.commit) == (&source.branch, &source.commit);
                if is_at_head && tables::is_current(connection, &source)? { "ready" } else { "stale" }
            }
        };
        let tables::Built { branch, commit, files } = read.map(|(_, built)| built).unwrap_or_default();
        let branch = match &self.of {
            Of::Branch(_, name) | Of::LocalBranch(_, name) => Some(name.clone()),
            Of::WorkingTree(repo) if branch.is_none() && commit.is_none() => repo.branch()?,
            _ => branch,
        };
        Ok(Status { state, branch, commit, files, error })
    }

    /// `None` if another update goes on for longer than a moment.
    pub fn try_turn(&self) -> Result<Option<Turn>> {
        let (lock, started) = (self.lock()?, Instant::now());
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Some(Turn(lock))),
                Err(TryLockError::WouldBlock) if started.elapsed() > PATIENCE => return Ok(None),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
                Err(TryLockError::Error(error)) => return Err(error).context(FAULT),
            }
        }
    }

    pub fn turn(&self, progress: &dyn Fn(String)) -> Result<Turn> {
        self.try_turn()?.map(Ok).unwrap_or_else(|| {
            progress("Waiting for another update of the index".into());
            let lock = self.lock()?;
            lock.lock().context(FAULT).map(|()| Turn(lock))
        })
    }

    /// Indexes what has changed, or `afresh` everything. Returns how many contents that took.
    pub fn update(&self, _turn: Turn, afresh: bool, progress: &dyn Fn(String)) -> Result<(usize, Status)> {
        let result = self.source(progress).and_then(|source| {
            // It is only a cache, so one that is damaged is made anew.
            let is_damage =
                |error: Error| ["not a database", "malformed"].iter().any(|sign| error.message.contains(sign));
            if self.read().is_err_and(|error| afresh || is_damage(error)) {
                ["db", "db-wal", "db-shm"]
                    .into_iter()
                    .for_each(|end| drop(fs::remove_file(self.file.with_extension(end))));
            }
            // Closing any other handle on the file would drop SQLite's locks.
            if !self.file.exists() {
                self.home.private_file(&self.file)?;
            }
            let mut connection = Connection::open(&self.file).context(FAULT)?;
            choose_journal(&connection, is_on_network(&self.home.data)).context(FAULT)?;
            let indexed = tables::update(&mut connection, &source, afresh, progress)?;
            let tables::Built { branch, commit, files } = tables::built(&connection)?.unwrap_or_default();
            Ok((indexed, Status { state: "ready", branch, commit, files, error: None }))
        });
        let failure = self.file.with_extension("failure");
        let _ = match &result {
            Ok(_) => fs::remove_file(failure),
            Err(error) => fs::write(failure, error.to_string()),
        };
        result
    }

    /// Makes the index fit to search. A remote is only fetched the first time, and a rebuild that is
    /// under way is only waited for if there is no older index.
    pub fn refresh(&self, progress: &dyn Fn(String)) -> Result<()> {
        let turn = match (self.read()?.is_some(), &self.of) {
            (false, _) => Some(self.turn(progress)?),
            (true, Of::Branch(..)) => None,
            (true, _) => self.try_turn()?,
        };
        turn.map(|turn| self.update(turn, false, progress)).transpose().map(drop)
    }

    /// Searches the files as they are now, or if that fails as they last were.
    pub fn search_now(&self, search: &Search, progress: &dyn Fn(String)) -> Result<Vec<Occurrence>> {
        search.parts()?;
        match self.refresh(progress) {
            Err(error) if !matches!(self.read(), Ok(Some(_))) => return Err(error),
            Err(error) => progress(format!("This is from the old index, since it could not be updated: {error}")),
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
            let connection = Connection::open(&self.file).context(FAULT)?;
            Ok(tables::built(&connection)?.map(|built| (connection, built)))
        };
        let found: Result<_> = if self.file.exists() { read() } else { Ok(None) };
        found.map_err(|error| error.hint("Make it anew with `docent index rebuild`."))
    }

    fn lock(&self) -> Result<File> {
        self.home.private_file(&self.file.with_extension("lock"))
    }

    fn source(&self, progress: &dyn Fn(String)) -> Result<Source> {
        let (repo, branch, revision) = match &self.of {
            Of::WorkingTree(repo) => (repo.clone(), repo.branch()?, None),
            Of::Revision(repo, revision) => (repo.clone(), None, Some(revision.clone())),
            Of::LocalBranch(repo, branch) => (repo.clone(), Some(branch.clone()), Some(format!("refs/heads/{branch}"))),
            Of::Branch(url, branch) => {
                let (remote, theirs) = (Remote::new(&self.home, url), format!("refs/heads/{branch}"));
                progress(format!("Fetching {branch} from {url}"));
                let found = remote.find_refs(&[&theirs])?.pop();
                let found = found.ok_or_else(|| Error::not_found(format!("{url} has no branch {branch}")))?;
                // By its hash, since `a` and `a/b` cannot both be refs.
                let (cache, ours) = (
                    remote.cache("branches", &found)?,
                    format!("refs/docent/{}", docent_diff::text::hash(branch.as_bytes())),
                );
                cache.fetch(&[(&theirs, &ours)], true)?;
                (cache.repo, Some(branch.clone()), Some(ours))
            }
        };
        let git = Git::new(repo);
        let commit = revision.as_ref().map_or_else(|| git.find("HEAD"), |revision| git.resolve(revision).map(Some))?;
        let encoding = Config::load(&self.home).unwrap_or_default().encoding;
        Ok(Source { git, branch, commit, is_on_disk: revision.is_none(), encoding })
    }
}
