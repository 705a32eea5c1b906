//! The core: sessions, the windows that show them, and their comments. Everything here is plain
//! blocking code, which the server calls off its async workers.
//!
//! # Locks
//!
//! There are two kinds. A *state lock* guards a few fields, and is never held while git runs or the
//! disk is used. A *turn* has slow work done once and in order. A turn in which git runs belongs to
//! one working tree, view or file, so only a caller that needs that very work waits for it. The
//! turns that all sessions share are held for one write to docent's own files.
//!
//! A thread that holds one of these takes only those further down the list:
//!
//! | Lock | Kind |
//! |---|---|
//! | [`Sessions`]: opening, by working tree | turn |
//! | [`View`]: listing, then its caches of approvals, receipts and places | turn |
//! | What a changeset or a file works out once, then a git's readers | turn |
//! | [`Session`]: saving | turn |
//! | `ReviewWrites`: committing, by review | turn |
//! | The store's own locks; [`Windows`]: noting in the home that there are some | shared turn |
//! | [`Windows`], [`Window`], [`Sessions`], [`Session`], [`View`], its watch, audits, checkpoints, the pool | state |
//!
//! A review is not locked while a change to it is worked out. See `review_writes`.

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
pub use window::{Audience, Connection, Feed, MessageBatch, Window, Windows};
