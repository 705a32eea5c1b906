//! Tokens for remotes. docent keeps its own in a file of its own, and only ever reads the user's credential helper.

use super::{RemoteUrl, Repo, command_outside_repository, output, spawn};
use bstr::ByteSlice;
use docent_error::{Error, ErrorKind, Result};
use docent_system::home::Home;
use url::Url;

const MAX_TOKEN_BYTES: usize = 8 << 10;

#[derive(Clone, PartialEq)]
pub(super) struct Login {
    pub user: String,
    pub password: String,
}

impl Login {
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

    /// From the reply of `git credential`.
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
    ask_own_file(home, "store", &format!("url={}\nusername={user}\npassword={password}\n", url.identity())).map(drop)
}

/// The repository's own token, and then the latest one for its host.
pub(super) fn saved_logins(home: &Home, url: &RemoteUrl) -> Result<Vec<Login>> {
    let (Ok(web), true) = (url.for_token(), home.tokens().exists()) else { return Ok(Vec::new()) };
    let mut logins = Vec::new();
    for address in [url.identity(), &web.origin().ascii_serialization()] {
        let found = Login::parse(&ask_own_file(home, "get", &format!("url={address}\n"))?);
        logins.extend(found.map(|found| Login::with_token(web, &found.password)).transpose()?);
    }
    logins.dedup();
    Ok(logins)
}

/// What the user's own git would sign in with, and then any token that their helper has. Each is looked for when it is needed.
pub(super) fn users_logins(home: &Home, url: &RemoteUrl, repo: Option<&Repo>) -> impl Iterator<Item = Login> {
    let questions = url.for_token().ok().into_iter().flat_map(move |web| {
        let (origin, user) = (web.origin().ascii_serialization(), user_name(web, ""));
        [format!("url={url}\n"), format!("url={url}\nusername={user}\n"), format!("url={origin}\nusername={user}\n")]
    });
    questions.filter_map(move |question| {
        let mut command = command_outside_repository(home).ok()?;
        command.envs(repo.map(|repo| ("GIT_DIR", &repo.git_dir)));
        Login::parse(&output(spawn(command.args(["credential", "fill"])).ok()?.with_input(question.into())).ok()?)
    })
}

fn ask_own_file(home: &Home, action: &str, question: &str) -> Result<Vec<u8>> {
    let mut command = command_outside_repository(home)?;
    command.args(["credential-store", "--file"]).arg(home.tokens()).arg(action);
    output(spawn(&mut command)?.with_input(question.into()))
}

/// The name that each host expects beside a token.
fn user_name(url: &Url, token: &str) -> &'static str {
    match url.host_str() {
        Some("github.com") => "x-access-token",
        // A person's API token starts so. The other name is for a repository's or a workspace's access token.
        Some("bitbucket.org") if token.starts_with("ATAT") => "x-bitbucket-api-token-auth",
        Some("bitbucket.org") => "x-token-auth",
        _ => "oauth2",
    }
}

#[test]
fn each_repository_gets_its_own_token_first_under_the_name_that_its_host_expects() {
    let folder = tempfile::tempdir().unwrap();
    let (home, url) =
        (Home::at(folder.path()), |path| RemoteUrl::parse(&format!("https://bitbucket.org/{path}")).unwrap());
    save_token(&home, &url("a/one.git"), "ATCTT-one").unwrap();
    save_token(&home, &url("a/two"), "ATATT-two").unwrap();
    let logins = |url| {
        saved_logins(&home, &url)
            .unwrap()
            .iter()
            .map(|login| format!("{} {}", login.user, login.password))
            .collect::<Vec<_>>()
    };
    assert_eq!(logins(url("a/one")), ["x-token-auth ATCTT-one", "x-bitbucket-api-token-auth ATATT-two"]);
    assert_eq!(logins(url("a/three")), ["x-bitbucket-api-token-auth ATATT-two"]);
    assert!(logins(RemoteUrl::parse("https://example.com/a/one").unwrap()).is_empty());
}
