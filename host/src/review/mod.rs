//! The core: sessions, the windows that show them, and their comments. Everything here is plain
//! blocking code. The server and the commands only translate for it.

mod audit;
mod comments;
mod feed;
mod hub;
mod place;
mod round;
mod session;
mod walk;
mod watch;
mod window;

pub use audit::approval::unapproved;
pub use audit::flags::{Sighting, find as find_flags};
pub use comments::Draft;
pub use feed::Feed;
pub use hub::Hub;
pub use place::{open_comments, review_key};
pub use session::{Reason, Session};
pub use walk::{StepSpec, line_number, parse_steps};
pub use window::Window;

use crate::bell::Bell;
use crate::change::{Changeset, Input, Lister, Sources};
use crate::colour::Colours;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::home::Home;
use crate::store::Store;
use docent_protocol::Approved;
use parking_lot::Mutex;
use std::sync::Arc;

/// What all sessions share.
pub struct Services {
    pub home: Home,
    pub store: Arc<Store>,
    pub bell: Bell,
    pub colours: Arc<Colours>,
    /// Held from reading a comment until its change is stored.
    editing: Mutex<()>,
}

/// A change, and what is approved in it, straight from the store.
pub fn approvals_of(home: &Home, input: &Input) -> Result<(Changeset, Vec<Approved>)> {
    let (store, root) = (
        Arc::new(Store::open(home)?),
        input.root().ok_or_else(|| Error::invalid("only changes in a repository can be checked"))?,
    );
    let changeset = lister(home, &store).list(input, &[], &Changeset::default(), &Default::default())?;
    let approved = audit::approval::Known::default().approved(&store, changeset.complete(), |_| review_key(root))?;
    Ok((changeset, approved))
}

/// A mistake in the configuration is reported by the command and in the window, and must not also
/// keep a stored session from coming back.
pub fn lister(home: &Home, store: &Arc<Store>) -> Lister {
    Lister::new(Sources { store: store.clone(), encoding: Config::load(home).unwrap_or_default().encoding })
}
