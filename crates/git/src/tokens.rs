//! Tokens for remotes. docent keeps its own in a file of its own, and only ever reads the user's credential helper.

use super::command::{command_outside_repository, read_output, spawn};
use super::{RemoteUrl, Repo};
use bstr::ByteSlice;
use docent_error::{Error, ErrorKind, LogError, Result};
use docent_system::home::Home;
use url::Url;

const MAX_TOKEN_BYTES: usize = 8 << 10;

#[derive(Clone, PartialEq)]
pub(super) struct Login {
    pub user: String,
    pub password: String,
}

impl Login {
    /// Checks a token, and pairs it with the user name that its host expects.
    pub fn with_token(url: &Url, token: &str) -> Result<Self> {
        let password = match token.trim().trim_start_matches('\u{feff}') {
            "" => return Err(Error::invalid("the token is empty")),
            token if token.len() > MAX_TOKEN_BYTES => {
                return Err(Error::new(ErrorKind::TooLarge, "a token may be at most 8 KiB"));
            }
            token if token.bytes().all(|byte| byte.is_ascii_graphic()) => token.to_owned(),
            _ => return Err(Error::invalid("a token is one word of ASCII, with no spaces or line breaks")),
        };
        Ok(Login { user: user_name(url, &password).into(), password })
    }

    /// Parses a reply of `git credential`.
    fn parse(reply: &[u8]) -> Option<Self> {
        let value =
            |key: &[u8]| reply.lines().find_map(|line| line.strip_prefix(key)).map(|value| value.to_str_lossy().into());
        Some(Login { user: value(b"username=")?, password: value(b"password=")? })
    }
}

/// Saves a token for one repository, or for all of a host's if `url` has no path.
pub fn save_token(home: &Home, url: &RemoteUrl, token: &str) -> Result<()> {
    let Login { user, password } = Login::with_token(url.for_token()?, token)?;
    home.private_file(&home.tokens())?;
    let request = format!("url={}\nusername={user}\npassword={password}\n", url.identity());
    run_credential_store(home, "store", &request)?;
    Ok(())
}

/// The repository's own token, and then the latest one for its host.
pub(super) fn load_saved_logins(home: &Home, url: &RemoteUrl) -> Result<Vec<Login>> {
    let Ok(web) = url.for_token() else { return Ok(Vec::new()) };
    if !home.tokens().exists() {
        return Ok(Vec::new());
    }
    let mut logins = Vec::new();
    for address in [url.identity(), &web.origin().ascii_serialization()] {
        let reply = run_credential_store(home, "get", &format!("url={address}\n"))?;
        if let Some(saved) = Login::parse(&reply) {
            logins.push(Login::with_token(web, &saved.password)?);
        }
    }
    logins.dedup();
    Ok(logins)
}

/// What the user's own git would sign in with, and then any token that their credential helper has. The helper is
/// asked for each only when the iterator reaches it.
pub(super) fn load_helper_logins(home: &Home, url: &RemoteUrl, repo: Option<&Repo>) -> impl Iterator<Item = Login> {
    let mut requests = Vec::new();
    if let Ok(web) = url.for_token() {
        let origin = web.origin().ascii_serialization();
        let user = user_name(web, "");
        requests.push(format!("url={url}\n"));
        requests.push(format!("url={url}\nusername={user}\n"));
        requests.push(format!("url={origin}\nusername={user}\n"));
    }
    requests.into_iter().filter_map(move |request| ask_users_helper(home, repo, request))
}

fn ask_users_helper(home: &Home, repo: Option<&Repo>, request: String) -> Option<Login> {
    let mut command = command_outside_repository(home).or_warn("preparing to ask the credential helper")?;
    if let Some(repo) = repo {
        command.env("GIT_DIR", &repo.git_dir);
    }
    let process = spawn(command.args(["credential", "fill"])).or_warn("starting the credential helper")?;
    // Git fails when the helper has no login. That error is not logged, because a helper's stderr may hold a secret.
    let reply = read_output(process.with_input(request.into())).ok()?;
    Login::parse(&reply)
}

/// Runs git's `credential-store` on docent's own file of tokens.
fn run_credential_store(home: &Home, action: &str, request: &str) -> Result<Vec<u8>> {
    let mut command = command_outside_repository(home)?;
    command.args(["credential-store", "--file"]).arg(home.tokens()).arg(action);
    read_output(spawn(&mut command)?.with_input(request.into()))
}

/// The name that each host expects beside a token.
fn user_name(url: &Url, token: &str) -> &'static str {
    match url.host_str() {
        Some("github.com") => "x-access-token",
        // A person's API token has this prefix. The other name is for a repository's or a workspace's access token.
        Some("bitbucket.org") if token.starts_with("ATAT") => "x-bitbucket-api-token-auth",
        Some("bitbucket.org") => "x-token-auth",
        _ => "oauth2",
    }
}

#[test]
fn each_repository_gets_its_own_token_first_under_the_name_that_its_host_expects() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::at(folder.path());
    let url = |path| RemoteUrl::parse(&format!("https://bitbucket.org/{path}")).unwrap();
    save_token(&home, &url("a/one.git"), "ATCTT-one").unwrap();
    save_token(&home, &url("a/two"), "ATATT-two").unwrap();
    let logins = |url| {
        load_saved_logins(&home, &url)
            .unwrap()
            .iter()
            .map(|login| format!("{} {}", login.user, login.password))
            .collect::<Vec<_>>()
    };
    assert_eq!(logins(url("a/one")), ["x-token-auth ATCTT-one", "x-bitbucket-api-token-auth ATATT-two"]);
    assert_eq!(logins(url("a/three")), ["x-bitbucket-api-token-auth ATATT-two"]);
    assert!(logins(RemoteUrl::parse("https://example.com/a/one").unwrap()).is_empty());
}
