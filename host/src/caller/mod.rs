//! What only the calling process can do for a request: find its repository, read its stdin and its
//! temporary files, and launch its browser. The command line and the MCP server share it.

pub mod args;
mod input;
mod pairs;
mod resolve;
mod revisions;

pub use input::{InputReader, Stdin};
pub use resolve::Resolver;

use crate::api::open::{Locate, Open, Opened, Reload, ReloadArgs};
use crate::client::Client;
use args::OpeningCommand;
use docent_error::{Context, Result};
use docent_system::home::Home;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// Parses the words of an opening command. The command line supplies it, since its errors quote the whole grammar.
pub type ParseOpening = fn(&[String]) -> Result<OpeningCommand>;

/// Whether a browser may be launched for a session that no window has taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Browser {
    LaunchIfNeeded,
    Never,
}

/// The daemon's reply, and what the person must do before they can see the session.
#[derive(Serialize)]
pub struct Presented<T> {
    #[serde(flatten)]
    pub reply: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Browser {
    pub fn from_no_open_flag(no_open: bool) -> Self {
        if no_open { Browser::Never } else { Browser::LaunchIfNeeded }
    }
}

/// Opens a session and gets it before the person, starting the daemon if need be.
pub fn open_session(home: &Home, request: Open, cwd: &Path, browser: Browser) -> Result<Presented<Opened>> {
    let client = Client::connect_or_start(home)?;
    let reply = client.call(request, cwd)?;
    let hint = match browser {
        _ if reply.windows > 0 => None,
        Browser::LaunchIfNeeded => launch_browser(&client, &reply.url)?,
        Browser::Never => pairing_hint(&client)?,
    };
    Ok(Presented { reply, hint })
}

/// Returns a hint if the person must do something more before they see the page.
pub fn launch_browser(client: &Client, url: &str) -> Result<Option<String>> {
    if crate::browser::open(url) {
        return pairing_hint(client);
    }
    let port = client.port;
    Ok(Some(format!(
        "No browser was launched. From another machine, first run: ssh -L {port}:localhost:{port} THIS-HOST"
    )))
}

/// Under WSL, the browser's connection comes through a relay that is another user's, so the page asks for a code.
pub fn pairing_hint(client: &Client) -> Result<Option<String>> {
    if std::env::var_os("WSL_DISTRO_NAME").is_none() {
        return Ok(None);
    }
    Ok(Some(format!("If the page asks for a code, enter {}", client.pairing_code()?)))
}

/// Resolves a reload's command, in the folder that `--source` names or else where the session was opened.
pub fn resolve_reload(home: &Home, args: ReloadArgs, cwd: &Path, stdin: Stdin, parse: ParseOpening) -> Result<Reload> {
    let client = Client::connect(home)?;
    let folder = match args.source.as_ref().or(args.session_path.as_ref()) {
        Some(folder) => cwd.join(folder),
        None => {
            let opened_in = PathBuf::from(client.call(Locate { session: args.session.clone() }, cwd)?.cwd);
            if opened_in.is_dir() { opened_in } else { cwd.into() }
        }
    };
    let folder = dunce::canonicalize(&folder).context(folder.display())?;
    let open = Resolver::new(home, &folder, stdin).resolve(parse(&args.command)?)?;
    Ok(Reload { session: args.session, session_path: args.session_path, open })
}
