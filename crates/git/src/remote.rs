//! Other machines' repositories, and copies of them in docent's own folder. No fetch runs in a
//! user's repository, so none reads its configuration.

use super::tokens::{Login, save_token, saved_logins, users_logins};
use super::{RemoteUrl, Repo, command_outside_repository, complaint, run, spawn};
use base64::Engine;
use bstr::ByteSlice;
use docent_diff::version::ObjectFormat;
use docent_error::{Context, Error, ErrorKind, Result};
use docent_system::home::Home;
use std::cell::RefCell;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

/// A first fetch brings the whole history. One that stalls is ended much sooner, by `http.lowSpeedTime`.
const FETCH_DEADLINE: Duration = Duration::from_secs(30 * 60);
/// Git tells every helper of a login that has worked or failed, and they then store or erase it. This one stands in for them all.
const HELPER: &str =
    r#"!f() { test "$1" != get || printf 'username=%s\npassword=%s\n' "$DOCENT_GIT_USER" "$DOCENT_GIT_PASSWORD"; }; f"#;

pub struct Remote<'a> {
    home: &'a Home,
    url: &'a RemoteUrl,
    /// The user's repository, if this is its remote. Its settings then choose the credential helper.
    pub checkout: Option<&'a Repo>,
    /// The last one that it accepted.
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

    /// Those of `names` that it has.
    pub fn find_refs(&self, names: &[&str]) -> Result<Vec<RemoteRef>> {
        let listed = self.signed_in(|command| run(command.args(["ls-remote", "--", self.url.as_str()]).args(names)))?;
        let refs = listed.lines().filter_map(|line| line.to_str().ok()?.split_once('\t'));
        Ok(refs
            .filter(|(_, name)| names.contains(name))
            .map(|(id, name)| RemoteRef { name: name.into(), id: id.into() })
            .collect())
    }

    /// Saves the token once the remote has accepted it.
    pub fn authorize(&self, token: &str) -> Result<()> {
        let url = self.url.for_token()?;
        let Login { user, password: token } = Login::with_token(url, token)?;
        let login = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{token}"));
        let mut command = self.command(None)?;
        // As a header it goes with the first request, so that a public repository judges it too.
        // A redirect would carry that header to another host.
        let header = format!("--config-env=http.{}/.extraHeader=DOCENT_GIT_HEADER", url.origin().ascii_serialization());
        command.args([&header, "-c", "http.followRedirects=false"]);
        command
            .env("GIT_ALLOW_PROTOCOL", url.scheme())
            .env("DOCENT_GIT_HEADER", format!("Authorization: Basic {login}"));
        let asked = run(command.args(["ls-remote", "--", self.url.as_str(), "HEAD"]));
        // GitLab redirects an address that lacks the ending.
        if asked.as_ref().is_err_and(|error| error.message.contains("error: 30"))
            && !self.url.as_str().ends_with(".git")
        {
            return Remote::new(self.home, &RemoteUrl::parse(&format!("{}.git", self.url))?).authorize(&token);
        }
        asked.map_err(|error| {
            // Git repeats what the server says, and a server may repeat what it was sent.
            let message = error.message.replace(&token, "[token]").replace(&login, "[token]");
            match self.explain(Error { message, ..error }) {
                error if is_refusal(&error) => {
                    Error::new(ErrorKind::Forbidden, format!("{} did not accept the token", self.url))
                        .hint("Check the URL, and that the token may read it. Nothing was saved.")
                }
                error => error,
            }
        })?;
        save_token(self.home, self.url, &token)
    }

    /// `purpose` keeps apart copies that are fetched in different ways. `sample` shows which hash the remote uses.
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
        // No git is at work here, so any lock was left by one that was killed.
        let files = walkdir::WalkDir::new(&git_dir).into_iter().filter_entry(|entry| entry.file_name() != "objects");
        for left in files.flatten().filter(|entry| entry.path().extension().is_some_and(|end| end == "lock")) {
            std::fs::remove_file(left.path()).context(left.path().display())?;
        }
        let mut init = self.command(None)?;
        init.env("GIT_DIR", &git_dir).args(["init", "--quiet", "--bare", "--template=", "--object-format", format]);
        run(&mut init)?;
        Ok(Cache { repo: Repo { root, common_dir: git_dir.clone(), git_dir, index: None }, remote: self, _lock: lock })
    }

    /// Tries docent's own tokens, or none. Only if those are refused is the user's helper asked, since that may prompt them.
    fn signed_in<T>(&self, attempt: impl Fn(&mut Command) -> Result<T>) -> Result<T> {
        let known = self.login.borrow().clone();
        let own = known.map_or_else(|| saved_logins(self.home, self.url), |login| Ok(vec![login]))?;
        let none = own.is_empty().then_some(None);
        let (mut tried, mut first_refusal) = (Vec::new(), None);
        for login in
            none.into_iter().chain(own.into_iter().chain(users_logins(self.home, self.url, self.checkout)).map(Some))
        {
            if tried.contains(&login) {
                continue;
            }
            match attempt(&mut self.command(login.as_ref())?).map_err(|error| self.explain(error)) {
                Err(error) if is_refusal(&error) => first_refusal = first_refusal.or(Some(error)),
                result => {
                    self.login.replace(login);
                    return result;
                }
            }
            tried.push(login);
        }
        Err(first_refusal.expect("there is always a first attempt"))
    }

    fn command(&self, login: Option<&Login>) -> Result<Command> {
        let mut command = command_outside_repository(self.home)?;
        command.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file");
        command.args(["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60", "-c", "credential.helper="]);
        let Ok(url) = self.url.for_token() else { return Ok(command) };
        if let Some(Login { user, password }) = login {
            command.args(["-c", &format!("credential.{}.helper={HELPER}", url.origin().ascii_serialization())]);
            command.env("DOCENT_GIT_USER", user).env("DOCENT_GIT_PASSWORD", password);
        }
        // A proxy could read a token that goes to this machine over plain HTTP.
        if url.scheme() == "http" {
            command.envs([("no_proxy", "*"), ("NO_PROXY", "*")]);
        }
        Ok(command)
    }

    fn explain(&self, error: Error) -> Error {
        let says = |signs: &[&str]| signs.iter().any(|sign| error.message.contains(sign));
        if says(&[
            "could not read Username",
            "could not read Password",
            "Authentication failed",
            "error: 401",
            "error: 403",
        ]) {
            Error::new(ErrorKind::Forbidden, format!("{} needs a valid token", self.url))
                .hint(format!("Save one with `docent repo authorize {}`.", self.url))
        } else if says(&["' not found", "does not appear to be a git repository"]) {
            Error::not_found(format!("no repository at {}", self.url))
        } else {
            error
        }
    }
}

/// Hosts answer "not found" for a repository that a token may not see.
fn is_refusal(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::Forbidden | ErrorKind::NotFound)
}

impl Cache<'_> {
    /// Where all copies are.
    pub fn folder(home: &Home) -> PathBuf {
        home.data.join("remotes")
    }

    /// Brings each of the remote's refs to the name beside it. With `shallow`, without history.
    pub fn fetch(&self, refs: &[(&str, &str)], shallow: bool) -> Result<()> {
        self.remote.signed_in(|command| {
            command.env("GIT_DIR", &self.repo.git_dir);
            command.args(["fetch", "--quiet", "--prune", "--no-tags", "--no-recurse-submodules"]);
            command.args(shallow.then_some("--depth=1")).args(["--", self.remote.url.as_str()]);
            command.args(refs.iter().map(|(theirs, ours)| format!("+{theirs}:{ours}")));
            let ((), exit) = spawn(command)?.finish(FETCH_DEADLINE, |_| ()).context("git fetch")?;
            if exit.code == Some(0) { Ok(()) } else { Err(complaint(&exit.stderr)) }
        })
    }

    pub fn set_ref(&self, name: &str, id: &str) -> Result<()> {
        run(self.remote.command(None)?.env("GIT_DIR", &self.repo.git_dir).args(["update-ref", name, id])).map(drop)
    }
}
