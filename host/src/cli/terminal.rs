//! A window in this terminal, for an opening command and for `docent attach`.

use crate::api::select::Selector;
use crate::api::session::GetSession;
use crate::caller::place::{self, Surroundings};
use crate::client::Client;
use docent_error::{Error, Result};
use docent_protocol::SessionId;
use docent_system::config::Config;
use docent_system::home::Home;
use docent_terminal::{Ending, Endpoint, Options};
use std::path::Path;

/// A daemon that keeps dying is not started for ever.
const MAX_RESTARTS: usize = 3;

pub fn attach(home: &Home, session: Option<SessionId>) -> Result<()> {
    if !Surroundings::of_this_process().has_terminal {
        return Err(place::no_terminal());
    }
    Config::load(home)?;
    let client = Client::connect_or_start(home)?;
    match &session {
        // This refuses an id that names nothing, before the screen is taken.
        Some(id) => drop(client.call(GetSession { session: Selector::by_id(id.clone()) }, Path::new(""))?),
        None => client.check_build()?,
    }
    show(home, Options { session, deadline: None })?;
    Ok(())
}

pub fn show(home: &Home, options: Options) -> Result<Ending> {
    let daemons_home = home.clone();
    let mut restarts = 0;
    let locate = move || {
        // The person cannot type a command while docent has their terminal. One that they stopped stays stopped.
        if restarts < MAX_RESTARTS
            && let Some(port) = daemons_home.port_of_dead_daemon()
        {
            restarts += 1;
            Client::start_unannounced(&daemons_home, Some(port))?;
        }
        let Client { port, token } = Client::connect(&daemons_home)?;
        Ok(Endpoint { port, token })
    };
    let outcome = docent_terminal::run(home, options, locate)?;
    if outcome.unsent > 0 {
        // The daemon's list of comments would lack them, so none is printed.
        return Err(Error::failed("some of what you did has not reached the daemon")
            .hint("It is kept. `docent attach` delivers it, and `docent comments` then prints it."));
    }
    Ok(outcome.ending)
}

/// Passes on the Ctrl-C that the window took as a key. `git difftool` would otherwise go on to its next file.
pub fn interrupt_job() {
    #[cfg(unix)]
    {
        use docent_error::LogError;
        rustix::process::kill_current_process_group(rustix::process::Signal::INT).or_debug("interrupting the job");
    }
}
