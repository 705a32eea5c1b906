//! `docent repo`.

use crate::cli::print;
use docent_assist::{counted, project};
use docent_error::{Context, Error, Result};
use docent_git::{Remote, RemoteUrl, Repo, save_token};
use docent_protocol::visible;
use docent_system::home::Home;
use serde_json::json;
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

pub fn run(home: &Home, command: Command, cwd: &Path, json: bool) -> Result<()> {
    let (result, words) = match command {
        Command::Status => {
            let status = project::status(home, cwd)?;
            (json!(status), describe(&status))
        }
        Command::Authorize { url } => {
            let url = url.map_or_else(|| own_remote(cwd), |url| RemoteUrl::parse(&url))?;
            Remote::new(home, &url).authorize(&token()?)?;
            (json!({ "authorized": true }), format!("{url} accepted the token, and it is saved."))
        }
        Command::SaveToken { platform } => {
            let urls = RemoteUrl::of_platform(&platform)?;
            let token = token()?;
            urls.iter().try_for_each(|url| save_token(home, url, &token))?;
            (json!({ "saved": true }), format!("The token for {} is saved.", urls[0]))
        }
    };
    print(&if json { result.to_string() } else { words })
}

fn describe(status: &project::RepositoryStatus) -> String {
    let Some(root) = &status.root else { return "This folder is not in a git repository.".into() };
    let mut lines = vec![
        format!("root: {root}"),
        format!("branch: {}", status.branch.as_deref().unwrap_or("(detached)")),
        format!("remote: {}", status.remote_url.as_deref().unwrap_or("(none)")),
        counted(status.changes.len(), "change"),
    ];
    lines.extend(status.changes.iter().map(|change| format!("  {:8}  {}", change.status.to_lowercase(), change.file)));
    lines.iter().map(|line| visible(line)).collect::<Vec<_>>().join("\n")
}

fn own_remote(cwd: &Path) -> Result<RemoteUrl> {
    let url = Repo::discover(cwd)?.remote_url(&["origin"])?;
    RemoteUrl::without_login(&url.ok_or_else(|| Error::invalid("this repository has no remote").hint("Give a URL."))?)
}

fn token() -> Result<String> {
    if std::io::stdin().is_terminal() {
        return rpassword::prompt_password("Token: ").context("cannot read the token");
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(64 << 10).read_to_end(&mut bytes).context("cannot read the token")?;
    Ok(docent_system::input::decode_input(&bytes)?.into())
}
