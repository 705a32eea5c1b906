//! Reading sessions, and closing them.

mod close;
mod describe;
mod focus;
mod outline;

pub use close::*;
pub use describe::*;
pub use focus::*;
pub use outline::*;
