//! `docent session`: each command is one request, and its reply is printed as it comes.

use super::args::{CommentCommand, HighlightCommand, SessionCommand};
use super::resolve::Resolver;
use super::{open, print};
use crate::api::keys::conform;
use crate::api::{CommentApply, Reload, Request, Selector};
use crate::client::Client;
use docent_error::{Context, Error, ErrorKind, Result};
use docent_system::home::Home;
use serde_json::Value;
use std::path::{Path, PathBuf};

pub(super) fn run(home: &Home, command: SessionCommand, cwd: &Path, json: bool) -> Result<()> {
    let client = match Client::connect(home) {
        Err(error) if error.kind == ErrorKind::NoDaemon && matches!(command, SessionCommand::List) => {
            return print(if json { r#"{"sessions":[]}"# } else { "No sessions." });
        }
        client => client?,
    };
    let request = match command {
        SessionCommand::List => Request::List,
        SessionCommand::Get(selector) => Request::Get(selector),
        SessionCommand::Context(selector) => Request::Context(selector),
        SessionCommand::Review(review) => Request::Review(review),
        SessionCommand::Navigate(navigate) => Request::Navigate(navigate),
        SessionCommand::Wait(wait) => Request::Wait(wait),
        SessionCommand::Approvals(selector) => Request::Approvals(selector),
        SessionCommand::Receipts(selector) => Request::Receipts(selector),
        SessionCommand::Flags(selector) => Request::Flags(selector),
        SessionCommand::Runs(selector) => Request::Runs(selector),
        SessionCommand::Close(selector) => Request::Close(selector),
        SessionCommand::Highlight(HighlightCommand::Add(add)) => Request::HighlightAdd(add),
        SessionCommand::Highlight(HighlightCommand::Clear(clear)) => Request::HighlightClear(clear),
        SessionCommand::Comment(CommentCommand::Add(add)) => Request::CommentAdd(add),
        SessionCommand::Comment(CommentCommand::List(list)) => Request::CommentList(list),
        SessionCommand::Comment(CommentCommand::Rm(rm)) => Request::CommentRm(rm),
        SessionCommand::Comment(CommentCommand::Clear(clear)) => Request::CommentClear(clear),
        SessionCommand::Comment(CommentCommand::Edit(edit)) => Request::CommentEdit(edit),
        SessionCommand::Comment(CommentCommand::Resolve(resolve)) => Request::CommentResolve(resolve),
        SessionCommand::Comment(CommentCommand::Apply { request, .. }) => {
            let mut body = Resolver::new(home, cwd, true).json("-".as_ref())?;
            let warnings = conform::<CommentApply>(&mut body);
            let Some(Value::Array(entries)) = body.get_mut("comments").map(Value::take) else {
                return Err(Error::invalid(r#"stdin must be {"comments":[…]}"#));
            };
            let parse = |(nth, entry)| {
                serde_path_to_error::deserialize::<Value, _>(entry)
                    .map_err(|error| Error::invalid(error).about(format!("comment {nth}")))
            };
            Request::CommentApply(CommentApply {
                comments: (1..).zip(entries).map(parse).collect::<Result<_>>()?,
                warnings,
                ..request
            })
        }
        SessionCommand::Reload { session, session_path, source, command } => {
            reload(home, &client, cwd, (session, session_path), source, &command, true)?
        }
    };
    print(&client.call(request, cwd, !json)?)
}

/// The command runs in `source`, else where the session was opened.
pub fn reload(
    home: &Home,
    client: &Client,
    cwd: &Path,
    (session, session_path): (Selector, Option<PathBuf>),
    source: Option<PathBuf>,
    command: &[String],
    has_stdin: bool,
) -> Result<Request> {
    let folder = match source.or(session_path.clone()) {
        Some(folder) => cwd.join(folder),
        None => {
            let found = client.call_json(Request::Locate(session.clone()), cwd)?;
            found["cwd"].as_str().map(PathBuf::from).filter(|folder| folder.is_dir()).unwrap_or(cwd.into())
        }
    };
    let folder = dunce::canonicalize(&folder).context(folder.display())?;
    Ok(Request::Reload(Reload {
        session,
        session_path,
        open: open::resolve_words(home, command, &folder, has_stdin)?.0,
    }))
}
