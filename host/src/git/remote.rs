//! Other machines' repositories: tokens for them, and copies of them in docent's own folder. No
//! command here runs in a user's repository, so none reads its configuration.

use super::{LOCAL_VARIABLES, RemoteUrl, Repo, bare_command, complaint, is_private, output, run, spawn};
use crate::error::{Context, Error, ErrorKind, Result};
use crate::home::Home;
use base64::Engine;
use bstr::ByteSlice;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use url::Url;

/// A first fetch brings the whole history. One that stalls is ended much sooner, by `http.lowSpeedTime`.
const FETCH_DEADLINE: Duration = Duration::from_secs(30 * 60);
const MAX_TOKEN_BYTES: usize = 8 << 10;

pub struct Remote<'a> {
    pub home: &'a Home,
    pub url: &'a RemoteUrl,
}

/// A copy of some of a remote's refs, with no files checked out. Only one process has it at a time.
pub struct Cache<'a> {
    pub repo: Repo,
    remote: &'a Remote<'a>,
    _lock: std::fs::File,
}

impl Remote<'_> {
    /// Which of `refs` it has.
    pub fn has(&self, refs: &[&str]) -> Result<Vec<String>> {
        let listed = run(self.with_saved_token()?.args(["ls-remote", "--", self.url.as_str()]).args(refs));
        let listed = listed.map_err(|error| self.explain(error))?;
        let names = listed.lines().filter_map(|line| line.split_once_str("\t")).map(|(_, name)| name.to_str_lossy());
        Ok(names.filter(|name| refs.contains(&&**name)).map(String::from).collect())
    }

    /// Saves the token once the remote has accepted it.
    pub fn authorize(&self, token: &str) -> Result<()> {
        let (url, token) = (self.url.for_token()?, checked(token)?);
        let login = base64::engine::general_purpose::STANDARD.encode(format!("{}:{token}", user_name(url)));
        let mut command = self.command()?;
        // As a header it goes with the first request, so that a public repository judges it too.
        // A redirect would carry that header to another host.
        command.args(["-c", "credential.helper=", "-c", "http.followRedirects=false"]).envs([
            ("GIT_ALLOW_PROTOCOL", url.scheme()),
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", &format!("http.{}/.extraHeader", url.origin().ascii_serialization())),
            ("GIT_CONFIG_VALUE_0", &format!("Authorization: Basic {login}")),
        ]);
        let asked = run(command.args(["ls-remote", "--", self.url.as_str(), "HEAD"]));
        // GitLab redirects an address that lacks the ending.
        if asked.as_ref().is_err_and(|error| error.message.contains("error: 30"))
            && !self.url.as_str().ends_with(".git")
        {
            return Remote { home: self.home, url: &RemoteUrl::parse(&format!("{}.git", self.url))? }.authorize(token);
        }
        asked.map_err(|error| {
            // Git repeats what the server says, and a server may repeat what it was sent.
            let message = error.message.replace(token, "[token]").replace(&login, "[token]");
            match self.explain(Error { message, ..error }) {
                // Hosts answer "not found" for a repository that the token may not see.
                Error { kind: ErrorKind::Forbidden | ErrorKind::NotFound, .. } => {
                    Error::new(ErrorKind::Forbidden, format!("{} did not accept the token", self.url))
                        .hint("Check the URL, and that the token may read it. Nothing was saved.")
                }
                error => error,
            }
        })?;
        self.save_token(token)
    }

    /// For all of a platform's addresses.
    pub fn save_token_for(home: &Home, urls: &[RemoteUrl], token: &str) -> Result<()> {
        urls.iter().try_for_each(|url| Remote { home, url }.save_token(token))
    }

    fn save_token(&self, token: &str) -> Result<()> {
        let (url, token) = (self.url.for_token()?, checked(token)?);
        let credential = |action, more: &str| {
            let input = format!("url={}\nusername={}\n{more}\n", self.url, user_name(url));
            output(spawn(self.with_saved_token()?.args(["credential", action]))?.fed(input.into()))
        };
        let password = format!("password={token}\n");
        credential("approve", &password)?;
        // Git reports success even when no helper kept it.
        if credential("fill", "").is_ok_and(|kept| kept.contains_str(&password)) {
            return Ok(());
        }
        Err(Error::failed("git's credential helper did not keep the token")
            .hint("See `git config --global --get-regexp credential`, and sign in with that helper's own tool."))
    }

    /// `purpose` keeps apart copies that are fetched in different ways.
    pub fn cache(&self, purpose: &str) -> Result<Cache<'_>> {
        let name = format!("{purpose}-{}", &crate::text::hash(self.url.identity().as_bytes())[..16]);
        let (mut init, root) = (self.command()?, Cache::folder(self.home).join(name));
        let lock = self.home.private_file(&root.join("lock"))?;
        lock.lock().context(root.display())?;
        let git_dir = root.join("git");
        run(init.env("GIT_DIR", &git_dir).args(["init", "--quiet", "--bare", "--template="]))?;
        Ok(Cache { repo: Repo { root, common_dir: git_dir.clone(), git_dir, index: None }, remote: self, _lock: lock })
    }

    fn with_saved_token(&self) -> Result<Command> {
        let mut command = self.command()?;
        let Some(url) = self.url.web() else { return Ok(command) };
        let has_helper = || {
            let helper = run(self.command()?.args(["config", "--get-urlmatch", "credential.helper", url.as_str()]));
            Ok::<_, Error>(helper.is_ok_and(|helper| !helper.trim().is_empty()))
        };
        if !is_private(url) {
            command.args(["-c", "credential.helper="]);
        } else if !has_helper()? {
            let file = self.token_file();
            let file = shlex::try_quote(&file.to_string_lossy()).context("docent's folder")?.into_owned();
            command.args(["-c", &format!("credential.helper=store --file={file}")]);
        }
        Ok(command)
    }

    fn token_file(&self) -> PathBuf {
        self.home.data.join("git-credentials")
    }

    fn command(&self) -> Result<Command> {
        self.home.private_file(&self.token_file())?;
        let mut command = bare_command();
        for name in LOCAL_VARIABLES {
            command.env_remove(name);
        }
        // A folder that is no repository keeps git from finding one further up.
        command.current_dir(&self.home.data).env("GIT_DIR", self.home.data.join("no-repository"));
        command.envs([("GIT_ASKPASS", ""), ("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file")]);
        command.args(["-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60"]);
        // A proxy could read a token that goes to this machine over plain HTTP.
        if self.url.for_token().is_ok_and(|url| url.scheme() == "http") {
            command.envs([("no_proxy", "*"), ("NO_PROXY", "*")]);
        }
        Ok(command)
    }

    fn explain(&self, error: Error) -> Error {
        let says = |signs: &[&str]| signs.iter().any(|sign| error.message.contains(sign));
        if says(&["could not read Username", "Authentication failed", "error: 401", "error: 403"]) {
            Error::new(ErrorKind::Forbidden, format!("{} needs a valid token", self.url))
                .hint(format!("Save one with `docent repo authorize {}`.", self.url))
        } else if says(&["' not found", "does not appear to be a git repository"]) {
            Error::not_found(format!("no repository at {}", self.url))
        } else {
            error
        }
    }
}

impl Cache<'_> {
    /// Where all copies are.
    pub fn folder(home: &Home) -> PathBuf {
        home.data.join("remotes")
    }

    /// Brings each of the remote's refs to the name beside it. With `shallow`, without history.
    pub fn fetch(&self, refs: &[(&str, &str)], shallow: bool) -> Result<()> {
        let mut command = self.remote.with_saved_token()?;
        command.env("GIT_DIR", &self.repo.git_dir).args(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"]);
        command.args(shallow.then_some("--depth=1")).args(["--", self.remote.url.as_str()]);
        command.args(refs.iter().map(|(theirs, ours)| format!("+{theirs}:{ours}")));
        let ((), exit) = spawn(&mut command)?.finish(FETCH_DEADLINE, |_| ()).context("git fetch")?;
        if exit.code == Some(0) { Ok(()) } else { Err(self.remote.explain(complaint(&exit.stderr))) }
    }

    pub fn set_ref(&self, name: &str, id: &str) -> Result<()> {
        run(self.remote.command()?.env("GIT_DIR", &self.repo.git_dir).args(["update-ref", name, id])).map(drop)
    }
}

fn checked(token: &str) -> Result<&str> {
    match token.trim().trim_start_matches('\u{feff}') {
        "" => Err(Error::invalid("the token is empty")),
        token if token.len() > MAX_TOKEN_BYTES => Err(Error::new(ErrorKind::TooLarge, "a token may be at most 8 KiB")),
        token if token.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(token),
        _ => Err(Error::invalid("a token is one word of ASCII, with no spaces or line breaks")),
    }
}

/// The name that each host expects beside a token.
fn user_name(url: &Url) -> &'static str {
    match url.host_str() {
        Some("github.com") => "x-access-token",
        Some("bitbucket.org") => "x-token-auth",
        _ => "oauth2",
    }
}
