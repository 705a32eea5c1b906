//! What the core needs of the model and the search, which are built on top of it.

use crate::{Services, Window};
use docent_protocol::{Ask, RequestId};
use std::sync::Arc;

pub trait Assistant: Send + Sync {
    /// Returns at once. The answers are sent to the window as they come.
    fn answer(&self, services: &Arc<Services>, window: &Arc<Window>, id: RequestId, ask: Ask);

    /// Stops the work of a window that has gone.
    fn forget(&self, window: &Window);
}
