//! `docent repo`.

use crate::api::{Format, Reply};
use crate::output::print_reply;
use docent_assist::project;
use docent_error::{Context, Error, Result};
use docent_git::{Remote, RemoteUrl, Repo, save_token};
use docent_protocol::{counted, visible};
use docent_system::home::Home;
use serde::Serialize;
use std::io::{IsTerminal, Read};
use std::path::Path;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the branch, the remote and the uncommitted changes
    Status,
    /// Check a token with a repository, then save it. The token is read from stdin or a prompt
    Authorize {
        /// This repository's remote by default
        url: Option<String>,
    },
    /// Save a token without checking it. The token is read from stdin or a prompt
    SaveToken {
        /// github, gitlab, gitee, bitbucket, or a host name
        platform: String,
    },
}

#[derive(Serialize)]
struct Authorized {
    authorized: bool,
    #[serde(skip)]
    url: RemoteUrl,
}

#[derive(Serialize)]
struct TokenSaved {
    saved: bool,
    #[serde(skip)]
    url: RemoteUrl,
}

pub fn run(home: &Home, command: Command, cwd: &Path, format: Format) -> Result<()> {
    match command {
        Command::Status => print_reply(&project::status(home, cwd)?, format),
        Command::Authorize { url } => {
            let url = match url {
                Some(url) => RemoteUrl::parse(&url)?,
                None => own_remote(cwd)?,
            };
            Remote::new(home, &url).authorize(&read_token()?)?;
            print_reply(&Authorized { authorized: true, url }, format)
        }
        Command::SaveToken { platform } => {
            let mut urls = RemoteUrl::of_platform(&platform)?;
            let token = read_token()?;
            for url in &urls {
                save_token(home, url, &token)?;
            }
            print_reply(&TokenSaved { saved: true, url: urls.remove(0) }, format)
        }
    }
}

impl Reply for Authorized {
    fn text(&self) -> String {
        format!("{} accepted the token, and it is saved.", self.url)
    }
}

impl Reply for TokenSaved {
    fn text(&self) -> String {
        format!("The token for {} is saved.", self.url)
    }
}

impl Reply for project::RepositoryStatus {
    fn text(&self) -> String {
        let Some(root) = &self.root else { return "This folder is not in a git repository.".into() };
        let mut lines = vec![
            format!("root: {root}"),
            format!("branch: {}", self.branch.as_deref().unwrap_or("(detached)")),
            format!("remote: {}", self.remote_url.as_deref().unwrap_or("(none)")),
            counted(self.changes.len(), "change"),
        ];
        lines
            .extend(self.changes.iter().map(|change| format!("  {:8}  {}", change.status.to_lowercase(), change.file)));
        lines.iter().map(|line| visible(line)).collect::<Vec<_>>().join("\n")
    }
}

fn own_remote(cwd: &Path) -> Result<RemoteUrl> {
    let url = Repo::discover(cwd)?.remote_url(&["origin"])?;
    RemoteUrl::without_login(&url.ok_or_else(|| Error::invalid("this repository has no remote").hint("Give a URL."))?)
}

fn read_token() -> Result<String> {
    if std::io::stdin().is_terminal() {
        return rpassword::prompt_password("Token: ").context("cannot read the token");
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(64 << 10).read_to_end(&mut bytes).context("cannot read the token")?;
    Ok(docent_system::input::decode_input(&bytes)?.into())
}
