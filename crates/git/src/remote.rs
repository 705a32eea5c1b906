//! Other machines' repositories, and copies of them in docent's own folder. No fetch runs in a
//! user's repository, so none reads its configuration.

use super::command::{Cause, Failure, check_success, command_outside_repository, run, run_with_cause, spawn};
use super::tokens::{Login, load_helper_logins, load_saved_logins, save_token};
use super::{RemoteUrl, Repo};
use base64::Engine;
use bstr::ByteSlice;
use docent_diff::version::ObjectFormat;
use docent_error::{Context, Error, ErrorKind, Result};
use docent_system::home::Home;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// A first fetch brings the whole history. One that stalls is ended much sooner, by `http.lowSpeedTime`.
const FETCH_DEADLINE: Duration = Duration::from_secs(30 * 60);
/// The only credential helper that git is given. It answers with a login from the environment. The user's own helpers
/// are left out, because git would tell them to store a login that worked and to erase one that failed.
const READ_ONLY_HELPER: &str =
    r#"!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$DOCENT_GIT_USER" "$DOCENT_GIT_PASSWORD"; }; f"#;

pub struct Remote<'a> {
    home: &'a Home,
    url: &'a RemoteUrl,
    /// The user's repository, if this is its remote. Its settings then choose the credential helper.
    pub checkout: Option<&'a Repo>,
    /// The login that the remote last accepted.
    login: RefCell<Option<Login>>,
}

pub struct RemoteRef {
    pub name: String,
    pub id: String,
}

/// A copy of some of a remote's refs, with no files checked out. Only one process has it at a time.
pub struct Cache<'a> {
    pub repo: Repo,
    remote: &'a Remote<'a>,
    _lock: std::fs::File,
}

impl<'a> Remote<'a> {
    pub fn new(home: &'a Home, url: &'a RemoteUrl) -> Self {
        Remote { home, url, checkout: None, login: RefCell::default() }
    }

    /// Asks the remote which of the refs in `names` it has.
    pub fn find_refs(&self, names: &[&str]) -> Result<Vec<RemoteRef>> {
        let listed = self.run_signed_in(|command| {
            run_with_cause(command.args(["ls-remote", "--", self.url.as_str()]).args(names))
        })?;
        let mut refs = Vec::new();
        for line in listed.lines() {
            if let Ok(line) = line.to_str()
                && let Some((id, name)) = line.split_once('\t')
                && names.contains(&name)
            {
                refs.push(RemoteRef { name: name.into(), id: id.into() });
            }
        }
        Ok(refs)
    }

    /// Saves the token once the remote has accepted it.
    pub fn authorize(&self, token: &str) -> Result<()> {
        let url = self.url.for_token()?;
        let Login { user, password: token } = Login::with_token(url, token)?;
        let login = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{token}"));
        let mut command = self.command(None)?;
        // Sent as a header, the token goes with the first request, so even a public repository checks it. Redirects are
        // turned off, because git would send that header on to another host.
        let header = format!("--config-env=http.{}/.extraHeader=DOCENT_GIT_HEADER", url.origin().ascii_serialization());
        command.args([&header, "-c", "http.followRedirects=false"]);
        command
            .env("GIT_ALLOW_PROTOCOL", url.scheme())
            .env("DOCENT_GIT_HEADER", format!("Authorization: Basic {login}"));
        let Err(mut failure) = run_with_cause(command.args(["ls-remote", "--", self.url.as_str(), "HEAD"])) else {
            return save_token(self.home, self.url, &token);
        };
        // GitLab redirects an address that does not end in `.git`.
        if failure.cause == Cause::Redirected && !self.url.as_str().ends_with(".git") {
            let full_url = RemoteUrl::parse(&format!("{}.git", self.url))?;
            return Remote::new(self.home, &full_url).authorize(&token);
        }
        if is_refusal(&failure) {
            return Err(Error::new(ErrorKind::Forbidden, format!("{} did not accept the token", self.url))
                .hint("Check the URL, and that the token may read it. Nothing was saved."));
        }
        // Git repeats what the server says, and a server may repeat what it was sent.
        failure.error.message = failure.error.message.replace(&token, "[token]").replace(&login, "[token]");
        Err(failure.error)
    }

    /// Opens docent's copy of this remote, creating it if need be, and waits for its lock. `purpose` keeps apart copies
    /// that are fetched in different ways. `sample` is any of the remote's refs, whose id shows which hash it uses.
    pub fn cache(&self, purpose: &str, sample: &RemoteRef) -> Result<Cache<'_>> {
        let (format, suffix) = match ObjectFormat::of_id(&sample.id) {
            ObjectFormat::Sha1 => ("sha1", ""),
            ObjectFormat::Sha256 => ("sha256", "-sha256"),
        };
        let name = format!("{purpose}-{}{suffix}", &docent_diff::text::hash(self.url.identity().as_bytes())[..16]);
        let root = Cache::folder(self.home).join(name);
        let lock = self.home.private_file(&root.join("lock"))?;
        lock.lock().context(root.display())?;
        let git_dir = root.join("git");
        remove_stale_locks(&git_dir)?;
        let mut init = self.command(None)?;
        init.env("GIT_DIR", &git_dir).args(["init", "--quiet", "--bare", "--template=", "--object-format", format]);
        run(&mut init)?;
        Ok(Cache { repo: Repo { root, common_dir: git_dir.clone(), git_dir, index: None }, remote: self, _lock: lock })
    }

    /// Runs `attempt` with one login after another until the remote does not refuse it. The first are docent's own
    /// tokens, or no login if it has none. The user's credential helper is asked last, since it may prompt them.
    fn run_signed_in<T>(&self, attempt: impl Fn(&mut Command) -> std::result::Result<T, Failure>) -> Result<T> {
        let accepted = self.login.borrow().clone();
        let mut own_logins: Vec<Option<Login>> = match accepted {
            Some(login) => vec![Some(login)],
            None => load_saved_logins(self.home, self.url)?.into_iter().map(Some).collect(),
        };
        if own_logins.is_empty() {
            own_logins.push(None);
        }
        let helper_logins = load_helper_logins(self.home, self.url, self.checkout).map(Some);

        let mut tried = Vec::new();
        let mut first_refusal = None;
        for login in own_logins.into_iter().chain(helper_logins) {
            if tried.contains(&login) {
                continue;
            }
            match attempt(&mut self.command(login.as_ref())?) {
                Err(failure) if is_refusal(&failure) => {
                    first_refusal.get_or_insert(failure);
                }
                result => {
                    self.login.replace(login);
                    return result.map_err(|failure| self.explain(failure));
                }
            }
            tried.push(login);
        }
        Err(self.explain(first_refusal.expect("there is always a first attempt")))
    }

    fn command(&self, login: Option<&Login>) -> Result<Command> {
        let mut command = command_outside_repository(self.home)?;
        command.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file");
        command.args(["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60", "-c", "credential.helper="]);
        let Ok(url) = self.url.for_token() else { return Ok(command) };
        if let Some(Login { user, password }) = login {
            command
                .args(["-c", &format!("credential.{}.helper={READ_ONLY_HELPER}", url.origin().ascii_serialization())]);
            command.env("DOCENT_GIT_USER", user).env("DOCENT_GIT_PASSWORD", password);
        }
        // A proxy could read a token that goes to this machine over plain HTTP.
        if url.scheme() == "http" {
            command.envs([("no_proxy", "*"), ("NO_PROXY", "*")]);
        }
        Ok(command)
    }

    /// Replaces git's message with one that names the next step, where the cause is known.
    fn explain(&self, failure: Failure) -> Error {
        match failure.cause {
            Cause::Unauthorized => Error::new(ErrorKind::Forbidden, format!("{} needs a valid token", self.url))
                .hint(format!("Save one with `docent repo authorize {}`.", self.url)),
            Cause::RemoteNotFound => Error::not_found(format!("no repository at {}", self.url)),
            Cause::NotARepository | Cause::NoWorkingTree | Cause::Redirected | Cause::Other => failure.error,
        }
    }
}

/// Whether another login might succeed. Hosts answer "not found" for a repository that a token may not see.
fn is_refusal(failure: &Failure) -> bool {
    matches!(failure.cause, Cause::Unauthorized | Cause::RemoteNotFound)
}

/// The caller must hold the copy's lock. No git is then running in it, so any lock file was
/// left by one that was killed.
fn remove_stale_locks(git_dir: &Path) -> Result<()> {
    let entries = walkdir::WalkDir::new(git_dir).into_iter().filter_entry(|entry| entry.file_name() != "objects");
    // Errors are skipped: the folder is absent before the first fetch, and git reports one that it cannot read.
    for entry in entries.flatten() {
        if entry.path().extension().is_some_and(|extension| extension == "lock") {
            std::fs::remove_file(entry.path()).context(entry.path().display())?;
        }
    }
    Ok(())
}

impl Cache<'_> {
    /// The folder that holds the copies of all remotes.
    pub fn folder(home: &Home) -> PathBuf {
        home.data.join("remotes")
    }

    /// Fetches refs, each given as its name on the remote and its name here. A `shallow` fetch brings no history.
    pub fn fetch(&self, refs: &[(&str, &str)], shallow: bool) -> Result<()> {
        self.remote.run_signed_in(|command| {
            command.env("GIT_DIR", &self.repo.git_dir);
            command.args(["fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules"]);
            if shallow {
                command.arg("--depth=1");
            }
            command.args(["--", self.remote.url.as_str()]);
            command.args(refs.iter().map(|(theirs, ours)| format!("+{theirs}:{ours}")));
            let ((), exit) = spawn(command)?.finish(FETCH_DEADLINE, |_| ()).context("git fetch")?;
            check_success(&exit)
        })
    }

    pub fn set_ref(&self, name: &str, id: &str) -> Result<()> {
        let mut command = self.remote.command(None)?;
        run(command.env("GIT_DIR", &self.repo.git_dir).args(["update-ref", name, id]))?;
        Ok(())
    }
}
