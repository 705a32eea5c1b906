//! What docent has checked about a change, in the shapes that agents read.

mod approvals;
mod flags;
mod receipts;
mod runs;

pub use approvals::*;
pub use flags::*;
pub use receipts::*;
pub use runs::*;
