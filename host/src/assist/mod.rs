use crate::review::{Hub, Window};
use std::sync::Arc;
pub fn answer(_: &Arc<Hub>, _: &Arc<Window>, _: docent_protocol::Ask) {}
pub fn forget(_: &Window) {}
