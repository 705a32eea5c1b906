//! The core: sessions, the windows that show them, and their comments. Everything here is plain
//! blocking code, which the server calls off its async workers. It and the commands only translate.
//!
//! # Locks
//!
//! There are two kinds. A *state lock* guards a few fields, and is never held while git runs or the
//! disk is used. A *turn* has slow work done once and in order. It belongs to one working tree, view,
//! session or review, so only a caller that needs that very work waits for it.
//!
//! A thread that holds one of these takes only those further down the list:
//!
//! | Lock | Kind |
//! |---|---|
//! | [`Sessions`]: opening, by working tree | turn |
//! | [`View`]: listing, then its caches of approvals, receipts and places | turn |
//! | [`Session`]: saving | turn |
//! | `ReviewWrites`: committing, by review | turn |
//! | The store's own locks. SQLite has one writer, and never waits for git | turn |
//! | [`Windows`], [`Window`], [`Sessions`], [`Session`], [`View`], its watch, the pool | state |
//!
//! Changes to a review are worked out with no lock at all. See `comments::edit`.

mod assistant;
mod audit;
pub mod change;
mod checkpoints;
pub mod comments;
mod hub;
pub mod ledger;
mod operations;
mod review_writes;
mod services;
mod session;
mod view;
pub mod walk;
mod window;

pub use assistant::Assistant;
pub use audit::flags::find as find_flags;
pub use audit::{Checks, Conclusion};
pub use hub::Hub;
pub use services::{Services, Surroundings};
pub use session::{Reason, Session, Sessions, WaitState};
pub use view::View;
pub use window::{Connection, Feed, MessageBatch, Window, Windows};
