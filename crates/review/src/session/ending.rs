//! What a finish does to a session's progress.

use docent_protocol::Delivery;
use docent_store::{Phase, Progress};

/// It is worked out while git runs, so it holds only what the finish decides. The rest of the progress may have moved on.
pub struct Ending {
    /// The opening of the session that it ends.
    pub opening: u32,
    pub is_postponed: bool,
    pub at: String,
    pub delivery: Delivery,
}

impl Ending {
    pub fn apply_to(&self, progress: &mut Progress) {
        progress.phase = match progress.phase {
            Phase::Replaced | Phase::Closed => progress.phase,
            _ if self.is_postponed => Phase::Postponed,
            _ => Phase::Finished,
        };
        if progress.phase != Phase::Postponed {
            progress.finished_at = Some(self.at.clone());
        }
        progress.used_at.clone_from(&self.at);
        progress.collected = false;
        progress.delivery = Some(self.delivery.clone());
    }
}
