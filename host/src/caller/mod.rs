//! What only the calling process can do for a request: find its repository, read its stdin and its
//! temporary files, and launch its browser. The command line and the MCP server share it.

pub mod args;
mod input;
mod pairs;
mod pane;
pub mod place;
mod resolve;
mod revisions;

pub use input::{InputReader, Stdin};
pub use resolve::Resolver;

use crate::api::open::{Locate, Open, OpenFor, Opened, Reload, ReloadArgs};
use crate::client::Client;
use args::OpeningCommand;
use docent_error::{Context, Result};
use docent_review::Audience;
use docent_system::home::Home;
use place::Place;
use serde::Serialize;
use std::path::{Path, PathBuf};

/// Parses the words of an opening command. The command line supplies it, since its errors quote the whole grammar.
pub type ParseOpening = fn(&[String]) -> Result<OpeningCommand>;

/// The daemon's reply, and what the person must do before they can see the session.
#[derive(Serialize)]
pub struct Presented<T> {
    #[serde(flatten)]
    pub reply: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

/// Opens a session and gets it before the person, starting the daemon if need be. Also returns whether the caller
/// must now show it in its own terminal.
pub fn open_session(home: &Home, open: Open, cwd: &Path, place: Place) -> Result<(Presented<Opened>, bool)> {
    let client = Client::connect_or_start(home)?;
    let audience =
        if matches!(place, Place::Terminal | Place::Pane) { Audience::CallersWindow } else { Audience::AnyWindow };
    let reply = client.call(OpenFor { open, audience }, cwd)?;
    let (hint, needs_terminal) = match place {
        Place::Terminal => (None, true),
        Place::BrowserElseTerminal if reply.windows > 0 => {
            (Some("It is in a window that was already open. With --terminal, it is shown here.".into()), false)
        }
        _ if reply.windows > 0 => (None, false),
        Place::Nowhere => (pairing_hint(&client)?, false),
        Place::Browser => (launch_browser(&client, &reply.url)?, false),
        Place::BrowserElseTerminal if crate::browser::open(&reply.url) => (pairing_hint(&client)?, false),
        Place::BrowserElseTerminal => (None, true),
        Place::Pane => match pane::open(&reply.session_id) {
            Ok(()) => (Some("It is in a pane of tmux, beside this one.".into()), false),
            Err(error) => (Some(format!("{error}. To see it, run: docent attach {}", reply.session_id)), false),
        },
    };
    Ok((Presented { reply, hint }, needs_terminal))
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
